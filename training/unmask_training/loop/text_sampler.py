"""Reads and draws the rows that SimCSE learns from: lone texts, or triplets."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from unmask.errors import InputError
from unmask.reading.reader import PostReader
from unmask.records import column_name
from unmask_training.data.rows import data_files, records_of
from unmask_training.objectives.simcse import TextBatch

_TRIPLET_COLUMNS = ("anchor", "positive", "negative")

Example = tuple[str, ...]
"""A text alone, or an anchor with its positive and its hard negative."""


def read_triplets(paths: Iterable[Path]) -> tuple[list[Example], list[str]]:
    """The triplets, and the rows that were skipped."""
    triplets: list[Example] = []
    skipped = []
    for path in data_files(paths):
        count_before = len(triplets)
        for line, cells, problem in records_of(path, lambda names: set(_TRIPLET_COLUMNS) <= set(names)):
            named = {column_name(name): str(cell or "").strip() for name, cell in cells.items()}
            if missing := [column for column in _TRIPLET_COLUMNS if not named.get(column)]:
                skipped.append(f"{path}, line {line}: {problem or f'no {missing[0]}'}")
            else:
                triplets.append(tuple(named[column] for column in _TRIPLET_COLUMNS))
        if len(triplets) == count_before:
            raise InputError(f"{path} has no rows with the columns {', '.join(_TRIPLET_COLUMNS)}")
    return triplets, skipped


class TextSampler:
    """Batches are not sorted by length, which would let length alone tell a positive from the negatives."""

    def __init__(
        self, examples: Sequence[Example], reader: PostReader, batch_rows: int, epoch_rows: int | None, seed: int
    ) -> None:
        if len(examples) < 2:
            raise InputError("SimCSE needs at least two distinct rows")
        self._examples = examples
        self._reader = reader
        self._batch_rows = min(batch_rows, len(examples))
        self._seed = seed
        self._order = np.zeros(0, np.int64)
        self.row_count = len(examples)
        self.batches_per_epoch = max(1, min(epoch_rows or self.row_count, self.row_count) // self._batch_rows)

    def start_epoch(self, epoch: int, row_losses: NDArray[np.float32]) -> None:
        self._order = np.random.default_rng([self._seed, epoch]).permutation(self.row_count)

    def batch(self, number: int) -> TextBatch:
        first = number % self.batches_per_epoch * self._batch_rows
        indices = self._order[first : first + self._batch_rows].tolist()
        texts = zip(*(self._examples[index] for index in indices), strict=True)
        anchors, *others = ([self._reader.read(text).windows[0].ids for text in column] for column in texts)
        positives, negatives = others or (anchors, [])
        return TextBatch(indices, anchors, positives, negatives)
