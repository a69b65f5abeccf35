"""Converts BERTweet's pure-Python tokenizer to a `tokenizer.json`, which gives offsets and keeps no post in a cache."""

from typing import Any

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors

_GOES_ON = "@@"
_ENDS_WORD = "</w>"


def convert_tokenizer(slow: Any) -> Tokenizer:
    """Gives the same ids, but for two things.

    A line break parts words like any space, where the original glues it to the word before. And the pieces that merges pass
    through need ids, although BERTweet has none for some: they are numbered on from its last one.
    """
    special = {token: slow.convert_tokens_to_ids(token) for token in slow.all_special_tokens}
    vocabulary = dict(special)
    for token, index in slow.encoder.items():
        if token not in special:
            vocabulary[token.removesuffix(_GOES_ON) if token.endswith(_GOES_ON) else token + _ENDS_WORD] = index
    merges = [pair for pair in sorted(slow.bpe_ranks, key=slow.bpe_ranks.get) if len(pair) == 2]
    unnumbered = dict.fromkeys(piece for pair in merges for piece in (*pair, "".join(pair)) if piece not in vocabulary)
    vocabulary |= {piece: index for index, piece in enumerate(unnumbered, start=max(vocabulary.values()) + 1)}

    tokenizer = Tokenizer(models.BPE(vocabulary, merges, unk_token=slow.unk_token, end_of_word_suffix=_ENDS_WORD))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    markers = [(token, special[token]) for token in (slow.bos_token, slow.eos_token)]
    tokenizer.post_processor = processors.TemplateProcessing(f"{slow.bos_token} $A {slow.eos_token}", special_tokens=markers)
    return tokenizer


def embed_added_pieces_as_unknown(transformer: Any, slow: Any, tokenizer: Tokenizer) -> None:
    """The original reads those pieces as <unk>, so they get its embedding."""
    first_added, size = max(slow.get_vocab().values()) + 1, max(tokenizer.get_vocab().values()) + 1
    if size > transformer.config.vocab_size:
        transformer.resize_token_embeddings(size, mean_resizing=False)
    weights = transformer.get_input_embeddings().weight
    with torch.no_grad():
        weights[first_added:size] = weights[slow.unk_token_id].clone()
