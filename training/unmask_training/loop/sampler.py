"""Draws each step's batch. A batch depends only on the seed and its number, so that a run can resume anywhere."""

import math
from collections import Counter
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unmask.reading.reader import Post, PostReader
from unmask.reading.windows import Window
from unmask_training.augment.augmenter import Augmenter
from unmask_training.data.categories import category_targets
from unmask_training.data.dataset import Dataset, source_weight
from unmask_training.data.rows import Row
from unmask_training.loop.keys import Keys
from unmask_training.objectives.dual_encoder import Batch
from unmask_training.recipes.recipe import Recipe

# Rows are sorted by length among this many batches: enough to spare most padding, too few to order an epoch.
_BATCHES_SORTED_TOGETHER = 24
_EASY_LOSS = 0.08
_PAIR_WEIGHT = 6


class _Drawn(NamedTuple):
    row_index: int
    row: Row
    """As augmented."""
    plain: str
    ids: list[int]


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
        self._sorted_run: tuple[int, list[list[_Drawn]]] | None = None
        self.keys = Keys(dataset, recipe.objective, reader)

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
        indices, rows, plains, queries = (list(part) for part in zip(*self._sorted_run[1][position], strict=True))
        random = Random(f"{self._recipe.seed} keys {self._epoch} {number}")
        if self._recipe.objective.keys == "own_text":
            single = [(row.labels[0], plain) for row, plain in zip(rows, plains, strict=True) if len(row.labels) == 1]
            keys = [self.keys.key(label, plain) for label, plain in single]
            key_labels = [self._labels.names.index(label) for label, _ in single]
        else:
            keys, key_labels = self.keys.of_labels(random)
        targets = category_targets(rows, self._labels, self._recipe.data)
        return Batch(indices, queries, self._labels.candidates(rows), keys, key_labels, targets, self.keys.of_categories(random))

    def _prepare_run(self, run: int) -> list[list[_Drawn]]:
        size = self._recipe.loop.batch_rows
        random = Random(f"{self._recipe.seed} {self._epoch} {run}")
        first = run * _BATCHES_SORTED_TOGETHER * size
        prepared = []
        for index in self._order[first : first + _BATCHES_SORTED_TOGETHER * size]:
            row = self._augmenter.augment(self._rows[index], random)
            post = self._reader.read(row.text)
            prepared.append(_Drawn(int(index), row, post.revealed.plain, self._window(row, post, random).ids))
        prepared.sort(key=lambda drawn: len(drawn.ids))
        batches = [prepared[start : start + size] for start in range(0, len(prepared), size)]
        random.shuffle(batches)
        return batches

    def _window(self, row: Row, post: Post, random: Random) -> Window:
        if not self._labels.is_benign(row) or row.categories:
            return self._reader.most_watched_window(post)
        # Every part of a harmless post is harmless, except a quote without its reply. A quote with it is the harder to read.
        weights = [(_PAIR_WEIGHT if self._recipe.text.quotes_with_reply else 0) if each.quoted else 1 for each in post.windows]
        return random.choices(post.windows, weights if any(weights) else None)[0]


def _row_weights(dataset: Dataset, recipe: Recipe) -> NDArray[np.float64]:
    weights = np.array([source_weight(row, dataset.labels, recipe.data) for row in dataset.training])
    counts = Counter(row.labels for row in dataset.training)
    balanced = weights * np.array([counts[row.labels] for row in dataset.training]) ** -recipe.data.balance
    foreign = np.array([bool(row.language) for row in dataset.training])
    if (share := recipe.data.foreign_share) is not None and balanced[foreign].any() and balanced[~foreign].any():
        balanced *= np.where(foreign, share / balanced[foreign].sum(), (1 - share) / balanced[~foreign].sum())
    return np.asarray(balanced * weights.sum() / balanced.sum())
