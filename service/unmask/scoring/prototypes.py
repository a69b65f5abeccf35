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
    category_means: Floats | None = None
    """[2 * categories, width]: for each, "holds it" and then "does not"."""

    @cached_property
    def vectors(self) -> NDArray[np.float32]:
        """The labels'."""
        return self.all_vectors[: len(self.means)]

    @cached_property
    def all_vectors(self) -> NDArray[np.float32]:
        """The labels', and then the categories'. Cosines are in this order."""
        means = self.means if self.category_means is None else np.concatenate([self.means, self.category_means])
        return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True), np.float32)

    @cached_property
    def _label_starts(self) -> NDArray[np.intp]:
        return np.flatnonzero(np.diff(self.label_indices, prepend=-1))

    def nearest_by_label(self, cosines: Floats) -> Floats:
        """[rows, prototypes] to [rows, labels]."""
        return np.maximum.reduceat(cosines[:, : len(self.means)], self._label_starts, axis=1)

    def category_leads(self, cosines: Floats) -> Floats:
        """[rows, prototypes] to [rows, categories]: how much nearer "holds it" is than "does not"."""
        return cosines[:, len(self.means) :: 2] - cosines[:, len(self.means) + 1 :: 2]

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
        if self.category_means is not None:
            tensors["category_means"] = self.category_means.astype(np.float32)
        save_file({name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}, path)
