"""Untrained encoders of a few thousand weights, so that training tests need no download."""

import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from keyword_model import stored_tables
from servers import example_rows
from unmask.model.folder import TABLES

SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}


def write_tiny_encoder(folder, family="bert"):
    splitter = pre_tokenizers.BertPreTokenizer()
    words = sorted({word for row in example_rows() for word, _ in splitter.pre_tokenize_str(" ".join(row).lower())})
    vocabulary = {word: index for index, word in enumerate(["[CLS]", "[PAD]", "[SEP]", "[UNK]", *words])}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), splitter
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    config = transformers.AutoConfig.for_model(
        family, vocab_size=len(vocabulary), pad_token_id=1, max_position_embeddings=130, **SIZES
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    stored_tables().write(folder / TABLES)
    return folder
