"""From the cosines of a post's windows to their scores."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from unmask.encoders.backend import Floats
from unmask.reading.windows import Window
from unmask.scoring.calibration import Calibrator
from unmask.scoring.prototypes import Prototypes

DECIMALS = 6


class WindowScores(NamedTuple):
    window: Window
    probabilities: dict[str, float]
    similarities: dict[str, float]


class Scorer:
    def __init__(self, labels: Sequence[str], prototypes: Prototypes, calibrator: Calibrator) -> None:
        self._labels = labels
        self._prototypes = prototypes
        self._calibrator = calibrator

    def score(self, windows: Sequence[Window], cosines: Floats, chances: int) -> list[WindowScores]:
        """`cosines` is [windows, prototypes], for one post that has so many `chances` of a false alarm."""
        similarities = self._prototypes.nearest_by_label(cosines)
        probabilities = self._calibrator.probabilities(similarities, chances)
        return list(map(WindowScores, windows, self._by_label(probabilities), self._by_label(similarities)))

    def _by_label(self, values: Floats) -> list[dict[str, float]]:
        return [dict(zip(self._labels, row, strict=True)) for row in values.astype(float).round(DECIMALS).tolist()]


def highest_by_label(windows: Sequence[WindowScores], labels: Iterable[str]) -> dict[str, float]:
    return {label: max([each.probabilities[label] for each in windows]) for label in labels}
