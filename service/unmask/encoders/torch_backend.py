"""The PyTorch back end: half precision on CUDA. It also runs on a CPU, in float32, to check the other one."""

import logging
import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from unmask.encoders.backend import BatchBudget, Encoded, EncoderFiles, Floats, Pooling, TokenRow
from unmask.encoders.early_exits import EarlyRow
from unmask.encoders.fixed_shape import Capture, FixedShape
from unmask.encoders.weights import Weights

_LEAST_PADDED_LENGTH = 16

logger = logging.getLogger(__name__)


def load_transformer(folder: Path, config: Any = None, **options: Any) -> Any:
    """A model folder's encoder as a transformers model, however its weights are stored."""
    config, weights = config or transformers.AutoConfig.from_pretrained(folder, local_files_only=True), Weights(folder)
    state = {name: torch.from_numpy(weights.floats(name)) for name in weights.names}
    return transformers.MODEL_MAPPING[type(config)].from_pretrained(None, config=config, state_dict=state, **options)


def pool(output: Any, mask: torch.Tensor, pooling: Pooling) -> torch.Tensor:
    """L2-normalised float32 embeddings from a transformers model's output."""
    if pooling == "mean":
        # A sum is enough, as normalising removes the count.
        pooled = (output.last_hidden_state.float() * mask[..., None]).sum(dim=1)
    else:
        pooled = output.pooler_output if pooling == "pooler_output" else output.last_hidden_state[:, 0]
    return torch.nn.functional.normalize(pooled.float(), dim=-1)


def skip_unread_tokens(model: Any, pooling: Pooling) -> None:
    """Unless the mean is taken, nothing reads the last layer's other tokens, which are most of that layer's cost."""
    if pooling != "mean":
        model.encoder.layer[-1].attention.output.register_forward_pre_hook(lambda _, inputs: tuple(x[:, :1] for x in inputs))


@contextmanager
def first_token_states(model: Any, layers: Sequence[int]) -> Iterator[list[torch.Tensor]]:
    """A list that a pass fills with the first token's state after each of those numbers of layers."""
    states: list[torch.Tensor] = []
    with ExitStack() as hooks:
        for count in layers:
            hooks.enter_context(model.encoder.layer[count - 1].register_forward_hook(lambda *call: states.append(call[2][:, 0])))
        yield states


def _forward(
    model: Any, pooling: Pooling, prototypes: torch.Tensor, exits: Sequence[Any], ids: torch.Tensor, mask: torch.Tensor
) -> torch.Tensor:
    """[rows, 1 or 2, values], for one copy back: by every layer, and as a row that may leave early gets them.

    The values are the embedding, the cosines and the exit. A recorded graph cannot branch, so here an exit saves no time.
    """
    # transformers passes a four-dimensional mask on unread. It would inspect any other, which waits for the device.
    attended = mask[:, None, None, :].expand(-1, 1, ids.shape[1], -1)
    with first_token_states(model, [early.layers for early in exits]) as states:
        whole = pool(model(input_ids=ids, attention_mask=attended), mask, pooling)
    whole = hasty = torch.nn.functional.pad(whole, (0, 1))
    for early, state in zip(exits[::-1], states[::-1], strict=True):
        estimate = torch.nn.functional.pad(state.float() @ early.projection + early.offset, (0, 1), value=early.layers)
        hasty = torch.where((state.float() @ early.gate < early.bound)[:, None], estimate, hasty)
    both = torch.stack([whole, hasty] if exits else [whole], dim=1)
    return torch.cat([both[..., :-1], both[..., :-1] @ prototypes.T, both[..., -1:]], dim=2)


class TorchBackend:
    """Batches are padded to powers of two each way, so that a few recorded shapes cover them all."""

    concurrency = 1
    budget = BatchBudget(rows=512, padded_tokens=16_384)

    def __init__(self, files: EncoderFiles, device: str) -> None:
        on_gpu = device == "cuda"
        transformers.logging.disable_progress_bar()
        options = {"dtype": torch.float16 if on_gpu else torch.float32, "attn_implementation": "sdpa"}
        self._model = load_transformer(files.path, **options).to(device).eval()
        skip_unread_tokens(self._model, files.pooling)
        self._window_tokens = files.window_tokens
        self._width = self._model.config.hidden_size
        vectors = torch.zeros(0, self._width) if files.prototypes is None else torch.from_numpy(files.prototypes)
        arrays = ("gate", "projection", "offset")
        tensor: Any = partial(torch.tensor, device=device)
        exits = [each._replace(**{name: tensor(getattr(each, name)) for name in arrays}) for each in files.exits]
        self.has_exits = bool(exits)
        # Not a method: the shapes hold it, and a reference cycle would keep a replaced model on the device.
        self._forward = partial(_forward, self._model, files.pooling, vectors.to(device), exits)
        self._shapes: dict[tuple[int, int], FixedShape] = {}
        self._capture = Capture(torch.cuda.Stream(), torch.cuda.graph_pool_handle()) if on_gpu else None
        self._most_padded_tokens = 2 * self.budget.padded_tokens
        self._running = threading.Lock()
        self.description = f"PyTorch, float16, on {torch.cuda.get_device_name()}" if on_gpu else "PyTorch on the CPU"
        if on_gpu:
            self._record_every_shape()

    def encode(self, rows: Sequence[TokenRow]) -> Encoded:
        with self._running, torch.inference_mode():
            both = self._run(rows)
        values = both[np.arange(len(rows)), [-1 if isinstance(row, EarlyRow) else 0 for row in rows]]
        return Encoded(values[:, : self._width], values[:, self._width : -1], values[:, -1].astype(np.int64))

    def _run(self, rows: Sequence[TokenRow]) -> Floats:
        shape = (_power_of_two(len(rows)), self._padded_length(max(map(len, rows))))
        if len(rows) == 1 or math.prod(shape) <= self._most_padded_tokens:
            try:
                if shape not in self._shapes:
                    pad_id = self._model.config.pad_token_id
                    self._shapes[shape] = FixedShape(self._forward, *shape, pad_id, self._capture)
                return self._shapes[shape].run(rows)
            except torch.OutOfMemoryError:
                if len(rows) == 1:
                    raise
                self._most_padded_tokens = math.prod(shape) // 2
                logger.warning("out of memory: batches now have at most %d padded tokens", self._most_padded_tokens)
            torch.cuda.empty_cache()
        half = shape[0] // 2
        return np.concatenate([self._run(rows[:half]), self._run(rows[half:])])

    def _padded_length(self, tokens: int) -> int:
        return min(max(_power_of_two(tokens), _LEAST_PADDED_LENGTH), self._window_tokens)

    def _record_every_shape(self) -> None:
        """Before serving, so that no request waits for a recording. The largest first: the rest then reuse its memory."""
        for rows in sorted({_power_of_two(count) for count in range(1, self.budget.rows + 1)}, reverse=True):
            for tokens in sorted({self._padded_length(count) for count in range(1, self._window_tokens + 1)}, reverse=True):
                self.encode([[0] * tokens] * rows)


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()
