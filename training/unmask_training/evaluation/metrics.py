"""Precision, recall, F1 and calibration error, where a row may have several candidate labels."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, roc_auc_score

from unmask.encoders.backend import Floats
from unmask.reading.languages.detector import UNDETERMINED

Mask = NDArray[np.bool_]

LANGUAGE_COLUMNS = ("Language", "Posts", "Harm flagged", "Harmless flagged", "Macro-F1", "AUROC")
THRESHOLD_GRID = np.round(np.arange(0.01, 1, 0.01), 2)
_CALIBRATION_BINS = 15


def calibration_error(confidences: Floats, outcomes: Mask, weights: Floats | None = None) -> float:
    """Expected calibration error, over equal-width bins."""
    bins = np.minimum((confidences * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    weights = np.ones(len(bins)) if weights is None else weights
    return float(np.abs(np.bincount(bins, (confidences - outcomes) * weights)).sum() / weights.sum())


@dataclass(frozen=True)
class HarmScores:
    """The rows known to be either harmful or harmless, with the score that each was given."""

    scores: Floats
    harmful: Mask
    weights: Floats

    def among(self, chosen: Mask) -> Self:
        return replace(self, scores=self.scores[chosen], harmful=self.harmful[chosen], weights=self.weights[chosen])

    def precision(self, threshold: float) -> float:
        return self._share(self.harmful, self.scores >= threshold)

    def recall(self, threshold: float) -> float:
        return self._share(self.scores >= threshold, self.harmful)

    def false_positive_rate(self, threshold: float) -> float:
        return self._share(self.scores >= threshold, ~self.harmful)

    def macro_f1(self, threshold: float) -> float:
        flagged, weights = self.scores >= threshold, self.weights
        pairs = ((flagged, self.harmful), (~flagged, ~self.harmful))
        return float(np.mean([2 * weights @ (said & true) / (weights @ said + weights @ true or 1) for said, true in pairs]))

    def _share(self, counted: Mask, of: Mask) -> float:
        return float(self.weights @ (counted & of) / (self.weights @ of or 1))

    def best_threshold(self) -> float:
        """By macro-F1, smoothed over neighbouring thresholds since a small sample makes it jagged. Ties go towards 0.5."""
        f1 = np.array([self.macro_f1(threshold) for threshold in THRESHOLD_GRID])
        smoothed = np.convolve(np.pad(f1, 7, mode="edge"), np.ones(15) / 15, mode="valid")
        return float(THRESHOLD_GRID[np.argmax(smoothed - 0.01 * np.abs(THRESHOLD_GRID - 0.5))])


def cells_by_language(languages: Sequence[str], harm: HarmScores, flagged: Mask) -> dict[str, tuple[str, ...]]:
    """For each, commonest first, the cells of LANGUAGE_COLUMNS. Empty if there is only one language."""
    found = {}
    for language, count in Counter(languages).most_common():
        own = np.array(languages) == language
        scores, actions = harm.among(own), replace(harm, scores=flagged.astype(float)).among(own)
        some, all_ = scores.harmful.any(), scores.harmful.all()
        shares = (
            actions.recall(1) if some else None,
            None if all_ else actions.false_positive_rate(1),
            *((actions.macro_f1(1), roc_auc_score(scores.harmful, scores.scores)) if some and not all_ else (None, None)),
        )
        found[language] = (str(count), *("-" if share is None else f"{share:.3f}" for share in shares))
    return found if len(found.keys() - {UNDETERMINED}) > 1 else {}


def lowest_threshold(meets: Callable[[float], bool], grid: Floats = THRESHOLD_GRID) -> float | None:
    return next((float(threshold) for threshold in grid if meets(threshold)), None)


def average_precisions(names: Sequence[str], probabilities: Floats, targets: Floats) -> dict[str, tuple[int, float]]:
    """For each category that some rows surely hold and some surely do not: how many hold it, and its average precision."""
    found = {}
    for name, said, true in zip(names, probabilities.T, targets.T, strict=True):
        sure = np.isin(true, (0, 1))
        if len(set(true[sure])) == 2:
            found[name] = int(true[sure].sum()), float(average_precision_score(true[sure], said[sure]))
    return found


@dataclass(frozen=True)
class Figures:
    rows: float
    precision: float
    recall: float
    said: int
    """How many rows the model gave this label."""

    @property
    def f1(self) -> float:
        return 2 * self.precision * self.recall / (self.precision + self.recall) if self.recall else 0.0

    @property
    def cells(self) -> tuple[str, ...]:
        """Rows, precision, recall and F1. A share of no rows is a dash, and not 0."""
        shares = ((self.precision, self.said and self.rows), (self.recall, self.rows), (self.f1, self.rows))
        return f"{self.rows:.0f}", *(f"{share:.3f}" if of else "-" for share, of in shares)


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
        figures[label] = Figures(rows, right / said[label] if right else 0.0, right / rows if right else 0.0, said[label])
    return figures
