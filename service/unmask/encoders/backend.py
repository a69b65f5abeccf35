"""The interface that the back ends share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from unmask.encoders.early_exits import EarlyExit

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
PACKED_WEIGHTS = "model.int8.safetensors"
"""Under a name of its own, since transformers would take its integers for the weights."""

Device = Literal["auto", "cpu", "cuda"]
Pooling = Literal["mean", "first_token", "pooler_output"]
TokenRow = Sequence[int]
Floats = NDArray[np.floating]


class EncoderFiles(NamedTuple):
    path: Path
    """A folder with CONFIG, and WEIGHTS or PACKED_WEIGHTS."""
    pooling: Pooling
    window_tokens: int
    prototypes: Floats | None = None
    exits: tuple[EarlyExit, ...] = ()


class Encoded(NamedTuple):
    embeddings: Floats
    """[rows, width], L2-normalised. That of a row which left early is an estimate, and a little shorter."""
    cosines: Floats
    """[rows, prototypes]"""
    exit_layers: NDArray[np.int64]
    """[rows]: after how many layers each left early, or 0."""


class BatchBudget(NamedTuple):
    rows: int
    padded_tokens: int


class Backend(Protocol):
    description: str
    concurrency: int
    """How many threads may usefully call `encode` at once."""
    budget: BatchBudget
    """The batch size that suits it."""
    has_exits: bool

    def encode(self, rows: Sequence[TokenRow]) -> Encoded:
        """A row's result does not depend on the other rows."""
        ...
