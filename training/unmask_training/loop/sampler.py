"""Draws each step's batch. A batch depends only on the seed and its number, so that a run can resume anywhere."""

import math
from collections import Counter
from random import Random

import numpy as np
from numpy.typing import NDArray

from unmask.reading.reader import PostReader
from unmask_training.augment.augmenter import Augmenter
from unmask_training.data.dataset import Dataset, source_weight
from unmask_training.data.rows import Row
from unmask_training.objectives.dual_encoder import Batch
from unmask_training.recipes.recipe import Recipe

# Rows are sorted by length among this many batches: enough to spare most padding, too few to order an epoch.
_BATCHES_SORTED_TOGETHER = 24
_EASY_LOSS = 0.08
_SHORT_ROWS_A_LABEL = 300


class Sampler:
    def __init__(self, dataset: Dataset, recipe: Recipe, reader: PostReader, augmenter: Augmenter) -> None:
        self._rows = dataset.training
        self._labels = dataset.labels
        self._recipe = recipe
        self._reader = reader
        self._augmenter = augmenter
        self._weights = _row_weights(dataset, recipe)
        self._rows_per_epoch = recipe.data.rows_per_epoch or round(self._weights.sum())
        self.batches_per_epoch = math.ceil(self._rows_per_epoch / recipe.loop.batch_rows)
        self.row_count = len(self._rows)
        self._order = np.zeros(0, np.intp)
        self._epoch = 0
        self._sorted_run: tuple[int, list[list[tuple[int, str, list[int]]]]] | None = None

        # A key is there to carry its label, and a short one does that as well as a long one.
        by_label = {label: [row for row in self._rows if row.labels == (label,)] for label in self._labels.names}
        self._key_rows = [_shortest(rows) for rows in by_label.values()]

    def start_epoch(self, epoch: int, row_losses: NDArray[np.float32]) -> None:
        """`row_losses` has each row's loss when it was last drawn, or NaN."""
        weights = self._weights * np.where(row_losses < _EASY_LOSS, self._recipe.data.easy_row_weight, 1)
        random = np.random.default_rng([self._recipe.seed, epoch])
        count = self.batches_per_epoch * self._recipe.loop.batch_rows
        # Systematic sampling: each row is drawn as nearly its due number of times as whole numbers allow.
        shuffled = random.permutation(len(weights))
        edges = np.cumsum(weights[shuffled])
        drawn = np.searchsorted(edges, (np.arange(count) + random.random()) * (edges[-1] / count))
        self._order = random.permutation(shuffled[np.minimum(drawn, len(weights) - 1)])
        self._epoch, self._sorted_run = epoch, None

    def batch(self, number: int) -> Batch:
        run, position = divmod(number % self.batches_per_epoch, _BATCHES_SORTED_TOGETHER)
        if not self._sorted_run or self._sorted_run[0] != run:
            self._sorted_run = (run, self._prepare_run(run))
        indices, plains, queries = (list(part) for part in zip(*self._sorted_run[1][position], strict=True))
        rows = [self._rows[index] for index in indices]
        if self._recipe.objective.keys == "own_text":
            single = [(row.labels[0], plain) for row, plain in zip(rows, plains, strict=True) if len(row.labels) == 1]
            keys = [self._key(label, plain) for label, plain in single]
            key_labels = [self._labels.names.index(label) for label, _ in single]
        else:
            keys, key_labels = self.keys_per_label(Random(f"{self._recipe.seed} keys {self._epoch} {number}"))
        return Batch(indices, queries, self._labels.candidates(rows), keys, key_labels)

    def keys_per_label(self, random: Random) -> tuple[list[list[int]], list[int]]:
        objective = self._recipe.objective
        keys, key_labels = [], []
        for index, (label, rows) in enumerate(zip(self._labels.names, self._key_rows, strict=True)):
            for _ in range(objective.keys_per_label):
                ids = self._key(label, self._reader.revealer.reveal(random.choice(rows).text).plain if rows else "")
                keys.append([*ids[:-1][: objective.key_tokens - 1], ids[-1]])
                key_labels.append(index)
        return keys, key_labels

    def _key(self, label: str, plain: str) -> list[int]:
        return self._reader.windows(f"{label}: {plain}")[0].ids

    def _prepare_run(self, run: int) -> list[list[tuple[int, str, list[int]]]]:
        size = self._recipe.loop.batch_rows
        random = Random(f"{self._recipe.seed} {self._epoch} {run}")
        first = run * _BATCHES_SORTED_TOGETHER * size
        prepared = []
        for index in self._order[first : first + _BATCHES_SORTED_TOGETHER * size]:
            row = self._rows[index]
            post = self._reader.read(self._augmenter.augment(row, random))
            # Every part of a harmless post is harmless, except a quote without its reply.
            harmless = [each for each in post.windows if not each.quoted or self._recipe.text.quotes_with_reply] or post.windows
            window = random.choice(harmless) if self._labels.is_benign(row) else self._reader.most_watched_window(post)
            prepared.append((int(index), post.revealed.plain, window.ids))
        prepared.sort(key=lambda item: len(item[2]))
        batches = [prepared[start : start + size] for start in range(0, len(prepared), size)]
        random.shuffle(batches)
        return batches


def _shortest(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: len(row.text))[: max(_SHORT_ROWS_A_LABEL, len(rows) // 3)]


def _row_weights(dataset: Dataset, recipe: Recipe) -> NDArray[np.float64]:
    weights = np.array([source_weight(row, dataset.labels, recipe.data) for row in dataset.training])
    counts = Counter(row.labels for row in dataset.training)
    balanced = weights * np.array([counts[row.labels] for row in dataset.training]) ** -recipe.data.balance
    return np.asarray(balanced * weights.sum() / balanced.sum())
