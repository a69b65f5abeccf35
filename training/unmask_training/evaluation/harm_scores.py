"""How well scores tell harmful rows from harmless ones, at any threshold."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unmask.encoders.backend import Floats

Mask = NDArray[np.bool_]

THRESHOLD_GRID = np.round(np.arange(0.01, 1, 0.01), 2)
_CALIBRATION_BINS = 15


def calibration_error(confidences: Floats, outcomes: Mask) -> float:
    """Expected calibration error, over equal-width bins."""
    bins = np.minimum((confidences * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, confidences - outcomes)).sum() / len(confidences))


@dataclass(frozen=True)
class HarmScores:
    """The rows known to be either harmful or harmless, with the score that each was given."""

    scores: Floats
    harmful: Mask

    @classmethod
    def of(cls, probabilities: Floats, candidates: Mask, benign: Mask) -> Self:
        may_be_harmful, may_be_benign = (np.asarray(candidates[:, side].any(axis=1)) for side in (~benign, benign))
        known = may_be_harmful != may_be_benign
        return cls(probabilities[known][:, ~benign].sum(axis=1), may_be_harmful[known])

    def precision(self, threshold: float) -> float:
        return _mean(self.harmful[self.scores >= threshold])

    def recall(self, threshold: float) -> float:
        return _mean(self.scores[self.harmful] >= threshold)

    def false_positive_rate(self, threshold: float) -> float:
        return _mean(self.scores[~self.harmful] >= threshold)

    def macro_f1(self, threshold: float) -> float:
        flagged = self.scores >= threshold
        pairs = ((flagged, self.harmful), (~flagged, ~self.harmful))
        return float(np.mean([2 * (said & true).sum() / max(1, said.sum() + true.sum()) for said, true in pairs]))

    def lowest_threshold_for_precision(self, wanted: float) -> float | None:
        return next((float(threshold) for threshold in THRESHOLD_GRID if self.precision(threshold) >= wanted), None)

    def lowest_threshold_for_false_positives(self, rate: float) -> float | None:
        return next((float(threshold) for threshold in THRESHOLD_GRID if self.false_positive_rate(threshold) <= rate), None)

    def best_threshold(self) -> float:
        """By macro-F1, smoothed over neighbouring thresholds since a small sample makes it jagged. Ties go towards 0.5."""
        f1 = np.array([self.macro_f1(threshold) for threshold in THRESHOLD_GRID])
        smoothed = np.convolve(np.pad(f1, 7, mode="edge"), np.ones(15) / 15, mode="valid")
        return float(THRESHOLD_GRID[np.argmax(smoothed - 0.01 * np.abs(THRESHOLD_GRID - 0.5))])


def _mean(values: Mask) -> float:
    return float(values.mean()) if len(values) else 0.0
