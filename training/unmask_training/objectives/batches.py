"""What the objectives take: rows of token ids."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Batch:
    row_indices: list[int]
    queries: list[list[int]]
    query_labels: NDArray[np.bool_]
    """[queries, labels]: the candidates of each."""
    keys: list[list[int]]
    key_labels: list[int]


@dataclass(frozen=True)
class TextBatch:
    row_indices: list[int]
    anchors: list[list[int]]
    positives: list[list[int]]
    negatives: list[list[int]]
