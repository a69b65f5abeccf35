"""A forward pass for one batch shape. On CUDA it is recorded as a graph, since launching its kernels one by one takes longer
than running them."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch

from unmask.encoders.backend import Floats, TokenRow

Forward = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
"""From token ids and their mask, each [rows, tokens], to [rows, ...]. It must never wait for the device."""

_PASSES_BEFORE_RECORDING = 2


class Capture(NamedTuple):
    """One back end's own. Shapes that share it share their working memory, so they must not run at once.

    On torch's default capture stream, freeing one model's graphs can free memory that another's use (pytorch/pytorch#193402).
    """

    stream: "torch.cuda.Stream"
    pool: Any


class FixedShape:
    def __init__(self, forward: Forward, rows: int, tokens: int, pad_id: int, capture: Capture | None) -> None:
        """With no `capture`, it runs on the CPU."""
        on_gpu = capture is not None
        self._forward = forward
        self._pad_id = pad_id
        # Each row's length and then its ids, so that one copy carries both.
        self._staged = torch.ones((rows, 1 + tokens), dtype=torch.int64, pin_memory=on_gpu)
        self._input = self._staged.to("cuda" if on_gpu else "cpu")
        self._graph: torch.cuda.CUDAGraph | None = None
        if capture:
            self._record(capture)

    def run(self, rows: Sequence[TokenRow]) -> Floats:
        staged, lengths = self._staged.numpy(), np.fromiter(map(len, rows), np.int64)
        # A spare row keeps one token, since attention over none gives NaN.
        staged[:, 0], staged[:, 1:] = 1, self._pad_id
        staged[: len(rows), 0] = lengths
        filled = np.arange(staged.shape[1] - 1) < lengths[:, None]
        staged[: len(rows), 1:][filled] = np.fromiter(chain.from_iterable(rows), np.int64)
        if not self._graph:
            return self._pass().numpy()[: len(rows)]
        self._input.copy_(self._staged, non_blocking=True)
        self._graph.replay()
        self._returned.copy_(self._output, non_blocking=True)
        # This releases the GIL, so the next batch is tokenized meanwhile.
        torch.cuda.current_stream().synchronize()
        return self._returned.numpy()[: len(rows)].copy()

    def _pass(self) -> torch.Tensor:
        lengths, ids = self._input[:, :1], self._input[:, 1:]
        return self._forward(ids, torch.arange(ids.shape[1], device=ids.device) < lengths)

    def _record(self, capture: Capture) -> None:
        # Libraries set up their workspaces on first use, which must not be recorded.
        side = capture.stream
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(_PASSES_BEFORE_RECORDING):
                self._pass()
        side.synchronize()
        graph = torch.cuda.CUDAGraph()
        # thread_local, since during a reload the old model goes on serving from another thread.
        with torch.cuda.graph(graph, pool=capture.pool, stream=side, capture_error_mode="thread_local"):
            self._output = self._pass()
        self._returned = torch.empty(self._output.shape, dtype=self._output.dtype, pin_memory=True)
        self._graph = graph
