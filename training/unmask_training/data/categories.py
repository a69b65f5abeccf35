"""A row has one label, and any number of categories. This finds each from the other."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from unmask.records import column_name
from unmask_training.data.labels import LabelSet
from unmask_training.data.rows import Row
from unmask_training.recipes.recipe import DataSettings

# With more harmful candidates than this beside a harmless one, a row is vague and not disputed.
_MOST_DISPUTED = 2


def with_one_label(rows: Sequence[Row], labels: LabelSet, precedence: Sequence[str]) -> list[Row]:
    """Of a row's categories the first in `precedence` is its label, or else the rarest, which says the most."""
    counts = Counter(label for row in rows for label in row.labels)
    ranks = {column_name(name): rank for rank, name in enumerate(precedence)}
    order = sorted(labels.harmful, key=lambda name: (ranks.get(column_name(name), np.inf), counts[name]))
    return [_with_one_label(row, labels, order) for row in rows]


def _with_one_label(row: Row, labels: LabelSet, order: list[str]) -> Row:
    sure, disputed = row.categories, row.disputed
    if sure is None:
        if not (side := tuple(name for name in row.labels if name in labels.side_categories)):
            return row
        if others := tuple(name for name in row.labels if name not in side):
            return replace(row, labels=others, disputed=side)
        sure = side
    first = next((at for at, name in enumerate(order) if name in sure), len(order))
    benign = next((name for name in row.labels if name in labels.benign), labels.benign[0])
    candidates = (*(name for name in order[:first] if name in disputed), [*order, benign][first])
    return replace(row, labels=candidates, categories=tuple(name for name in sure if name not in labels.benign))


def with_any_of_its_labels(row: Row, labels: LabelSet) -> Row:
    """For a test, where each of the labels that a row holds is right."""
    if set(labels.side_categories).isdisjoint(row.labels):
        return row
    others = tuple(name for name in row.labels if name not in labels.side_categories)
    return replace(row, labels=others or labels.benign[:1], categories=row.categories if others else row.labels)


def category_targets(rows: Sequence[Row], labels: LabelSet, settings: DataSettings) -> NDArray[np.float32]:
    """[rows, categories]: 1 where a row holds one, 0 where it does not, a half if disputed, and NaN if nobody judged it."""
    return np.array([_targets(row, labels, settings) for row in rows], np.float32).reshape(len(rows), len(labels.categories))


def _targets(row: Row, labels: LabelSet, settings: DataSettings) -> list[float]:
    source, harmful = settings.source(row.source), [name for name in row.labels if name not in labels.benign]
    known = dict.fromkeys(labels.categories, 0.0)
    if row.categories is None and harmful:
        if not source.lists_all:
            first = min((at for at, name in enumerate(settings.precedence) if name in harmful), default=0)
            known |= {name: np.nan for name in settings.hidden_categories if name not in settings.precedence[:first]}
        if len(harmful) < len(row.labels):
            known |= dict.fromkeys(harmful, 0.5 if len(harmful) <= _MOST_DISPUTED else np.nan)
        else:
            known |= {name: 1.0 if len(harmful) == 1 or name in source.holds else np.nan for name in harmful}
    known |= dict.fromkeys(row.disputed, 0.5) | dict.fromkeys(row.categories or (), 1.0)
    return [known[name] if source.judges is None or name in source.judges else np.nan for name in labels.categories]
