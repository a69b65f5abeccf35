"""A pretrained BERT- or RoBERTa-family model as a sentence encoder."""

import copy
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer

from unmask.encoders.backend import Pooling, TokenRow
from unmask.encoders.onnx_graph import first_position
from unmask.encoders.torch_backend import first_token_states, load_transformer, pool, skip_unread_tokens
from unmask.errors import InputError
from unmask.model.folder import MANIFEST, TOKENIZER, ModelFolder
from unmask_training.encoder.bertweet import convert_tokenizer, embed_added_pieces_as_unknown
from unmask_training.recipes.recipe import EncoderSettings

_FAMILIES = ("bert", "roberta", "xlm-roberta", "camembert")


class Encoder(torch.nn.Module):
    def __init__(self, transformer: Any, pooling: Pooling) -> None:
        super().__init__()
        self.transformer = transformer
        self.pooling = pooling
        skip_unread_tokens(transformer, pooling)

    def forward(self, rows: Sequence[TokenRow], cutoff: torch.Tensor | None = None) -> torch.Tensor:
        """[rows, width], L2-normalised. `cutoff` multiplies the input embeddings."""
        ids, mask = _pad(rows, self.transformer.config.pad_token_id, self.transformer.device)
        with ExitStack() as hooks:
            if cutoff is not None:
                hooks.enter_context(
                    self.transformer.embeddings.register_forward_hook(lambda *call: call[2] * cutoff.to(ids.device))
                )
            return pool(self.transformer(input_ids=ids, attention_mask=mask), mask, self.pooling)

    def with_early_states(self, rows: Sequence[TokenRow], layers: Sequence[int]) -> tuple[torch.Tensor, list[torch.Tensor]]:
        """The embeddings, and the first token's state after each of those numbers of layers."""
        with first_token_states(self.transformer, layers) as states:
            return self(rows), states

    @contextmanager
    def keeping(self, share: float) -> Iterator[None]:
        """Takes back that share of what the block changes. The mean of two points of a run is steadier than either."""
        before = [(weights, weights.detach().clone()) for weights in self.parameters()] if share else []
        yield
        for weights, old in before:
            weights.detach().lerp_(old.to(weights.device), share)

    def add_tokens(self, embeddings: torch.Tensor) -> None:
        old = self.transformer.get_input_embeddings()
        table = torch.cat([old.weight.detach(), embeddings.to(old.weight.device)])
        wider = torch.nn.Embedding.from_pretrained(table, freeze=not old.weight.requires_grad, padding_idx=old.padding_idx)
        self.transformer.set_input_embeddings(wider)
        self.transformer.config.vocab_size = len(table)

    def save(self, folder: Path, tokenizer: Tokenizer) -> None:
        """In float16, which halves the file and is all the precision that either back end uses."""
        # Under today's names: an old checkpoint calls its norms' weights gamma and beta, and would be saved so again.
        copy.deepcopy(self.transformer).to("cpu", torch.float16).save_pretrained(folder, save_original_format=False)
        tokenizer.save(str(folder / TOKENIZER), pretty=False)


def _pad(rows: Sequence[TokenRow], pad_id: int, device: torch.device | str) -> tuple[torch.Tensor, torch.Tensor]:
    """Token ids and their mask, each [rows, longest]."""
    longest = max(map(len, rows))
    ids = torch.tensor([[*row, *[pad_id] * (longest - len(row))] for row in rows], device=device)
    return ids, torch.arange(longest, device=device) < torch.tensor([len(row) for row in rows], device=device)[:, None]


def load_encoder(settings: EncoderSettings, window_tokens: int) -> tuple[Encoder, Tokenizer]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # Else loading a model that has only pickled weights asks the hub to convert them, in the background.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    own = ModelFolder.open(settings.name) if (Path(settings.name) / MANIFEST).is_file() else None
    pooling = settings.pooling or (own.manifest.pooling if own else "mean")
    try:
        config = transformers.AutoConfig.from_pretrained(settings.name)
        _check_servable(config, settings, window_tokens)
        config.hidden_dropout_prob = config.attention_probs_dropout_prob = settings.dropout
        # On a CPU, the fused attention's backward pass is the slower one.
        attention = "sdpa" if torch.cuda.is_available() else "eager"
        load = partial(load_transformer, own.path) if own else partial(transformers.AutoModel.from_pretrained, settings.name)
        transformer = load(config=config, dtype=torch.float32, attn_implementation=attention)
        tokenizer = Tokenizer.from_file(str(own.path / TOKENIZER)) if own else _load_tokenizer(settings.name, transformer)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load the encoder {settings.name!r}: {error}") from error
    if settings.layers:
        transformer.encoder.layer = torch.nn.ModuleList(transformer.encoder.layer[index] for index in settings.layers)
        transformer.config.num_hidden_layers = len(settings.layers)
    transformer.get_input_embeddings().requires_grad_(settings.train_word_embeddings)
    transformer.pooler.requires_grad_(pooling == "pooler_output")
    return Encoder(transformer, pooling), tokenizer


def _load_tokenizer(name: str, transformer: Any) -> Tokenizer:
    loaded = transformers.AutoTokenizer.from_pretrained(name)
    if isinstance(loaded, transformers.BertweetTokenizer):
        tokenizer = convert_tokenizer(loaded)
        embed_added_pieces_as_unknown(transformer, loaded, tokenizer)
        return tokenizer
    if not loaded.is_fast:
        raise ValueError(f"its {type(loaded).__name__} has no tokenizer.json form, which serving needs")
    return Tokenizer.from_str(loaded.backend_tokenizer.to_str())


def _check_servable(config: Any, settings: EncoderSettings, window_tokens: int) -> None:
    """Better now than after the training."""
    if config.model_type not in _FAMILIES:
        raise ValueError(f"it is a {config.model_type} model, and the families that can be served are {', '.join(_FAMILIES)}")
    if config.hidden_act != "gelu" or getattr(config, "position_embedding_type", "absolute") != "absolute":
        raise ValueError("only encoders with GELU and absolute positions can be served")
    if window_tokens > (longest := config.max_position_embeddings - first_position(config.to_dict())):
        raise ValueError(f"it reads at most {longest} tokens, and text.window_tokens is {window_tokens}")
    layers = settings.layers or ()
    if len(set(layers)) < len(layers) or not all(0 <= index < config.num_hidden_layers for index in layers):
        raise ValueError(f"encoder.layers must be distinct numbers from 0 to {config.num_hidden_layers - 1}")
