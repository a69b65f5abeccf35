"""Precision, recall and F1, where a row may have several candidate labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Figures:
    rows: float
    precision: float
    recall: float

    @property
    def f1(self) -> float:
        return 2 * self.precision * self.recall / (self.precision + self.recall) if self.recall else 0.0


def confusion(truth: Sequence[Sequence[str]], predicted: Sequence[str]) -> dict[tuple[str, str], float]:
    """By true and predicted label. Any candidate is right, and a miss is shared among the candidates."""
    counts: dict[tuple[str, str], float] = {}
    for candidates, said in zip(truth, predicted, strict=True):
        for label in (said,) if said in candidates else candidates:
            counts[label, said] = counts.get((label, said), 0) + (1 if said in candidates else 1 / len(candidates))
    return counts


def figures_by_label(labels: Sequence[str], truth: Sequence[Sequence[str]], predicted: Sequence[str]) -> dict[str, Figures]:
    counts, said = confusion(truth, predicted), Counter(predicted)
    figures = {}
    for label in labels:
        right, rows = counts.get((label, label), 0), sum(count for (true, _), count in counts.items() if true == label)
        figures[label] = Figures(rows, right / said[label] if right else 0.0, right / rows if right else 0.0)
    return figures
