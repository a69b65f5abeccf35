"""From the cosines of a post's windows to their scores."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from unmask.encoders.backend import Floats
from unmask.reading.windows import Window
from unmask.scoring.calibration import Calibration, Calibrator, CategoryCalibrator, Chances
from unmask.scoring.prototypes import Prototypes

DECIMALS = 6


class WindowScores(NamedTuple):
    window: Window
    probabilities: dict[str, float]
    similarities: dict[str, float]
    categories: dict[str, float]


class Scorer:
    def __init__(
        self, labels: tuple[str, ...], benign_labels: tuple[str, ...], prototypes: Prototypes, calibration: Calibration
    ) -> None:
        self._labels = labels
        self._prototypes = prototypes
        self._calibrator = Calibrator(calibration, labels, benign_labels)
        self._categories = CategoryCalibrator(calibration, labels, benign_labels)

    def score_posts(self, windows_by_post: Sequence[Sequence[Window]], cosines: Floats) -> list[list[WindowScores]]:
        """All at once, since NumPy takes about as long over one row as over a hundred."""
        chances = np.array([[len(windows)] for windows in windows_by_post for _ in windows])
        scores = iter(self.score([window for windows in windows_by_post for window in windows], cosines, chances))
        return [list(islice(scores, len(windows))) for windows in windows_by_post]

    def score(self, windows: Sequence[Window], cosines: Floats, chances: Chances) -> list[WindowScores]:
        """`cosines` is [windows, prototypes]."""
        similarities = self._prototypes.nearest_by_label(cosines)
        probabilities = self._calibrator.probabilities(similarities, chances)
        categories = self._categories.probabilities(self._prototypes.category_leads(cosines), probabilities, chances)
        by_label = (_named(self._labels, probabilities), _named(self._labels, similarities))
        return list(map(WindowScores, windows, *by_label, _named(self._categories.names, categories)))


def _named(names: Sequence[str], values: Floats) -> list[dict[str, float]]:
    return [dict(zip(names, row, strict=True)) for row in values.astype(float).round(DECIMALS).tolist()]


def highest_categories(windows: Sequence[WindowScores]) -> dict[str, float]:
    first = windows[0].categories
    return first if len(windows) == 1 else {name: max([each.categories[name] for each in windows]) for name in first}
