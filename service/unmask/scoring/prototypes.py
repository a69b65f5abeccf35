"""Class prototypes, and the file that holds them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from unmask.encoders.backend import Floats


@dataclass(frozen=True)
class Prototypes:
    means: Floats
    """[prototypes, width], grouped by label. Not normalised, so that rows can be added to a mean later."""
    label_indices: NDArray[np.int64]
    row_counts: NDArray[np.int64]
    validation_embeddings: Floats
    """A sample, to recalibrate on."""
    validation_labels: NDArray[np.bool_]
    """[sample, labels]: each row's candidate labels."""
    encoder_sha256: str = ""

    @cached_property
    def vectors(self) -> NDArray[np.float32]:
        return np.asarray(self.means / np.linalg.norm(self.means, axis=1, keepdims=True), np.float32)

    @cached_property
    def _label_starts(self) -> NDArray[np.intp]:
        return np.flatnonzero(np.diff(self.label_indices, prepend=-1))

    def nearest_by_label(self, cosines: Floats) -> Floats:
        """[rows, prototypes] to [rows, labels]."""
        return np.maximum.reduceat(cosines, self._label_starts, axis=1)

    def similarities(self, embeddings: Floats) -> Floats:
        return self.nearest_by_label(embeddings.astype(np.float32) @ self.vectors.T)

    @classmethod
    def read(cls, path: Path) -> Self:
        tensors = load_file(path)
        return cls(encoder_sha256=tensors.pop("encoder_sha256").tobytes().hex(), **tensors)

    def write(self, path: Path, encoder_sha256: str) -> None:
        tensors = {
            "means": self.means.astype(np.float32),
            "label_indices": self.label_indices,
            "row_counts": self.row_counts,
            "validation_embeddings": self.validation_embeddings.astype(np.float16),
            "validation_labels": self.validation_labels,
            "encoder_sha256": np.frombuffer(bytes.fromhex(encoder_sha256), np.uint8),
        }
        save_file({name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}, path)
