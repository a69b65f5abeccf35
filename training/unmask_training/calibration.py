"""Fits prototypes, calibration and thresholds to embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import logsumexp
from sklearn.cluster import KMeans

from unmask.engine.batches import encode_all
from unmask.engine.windows import PostReader
from unmask.model.backend import Backend
from unmask.model.manifest import Calibration, Thresholds
from unmask.model.prototypes import Floats
from unmask_training.data.labels import LabelSet
from unmask_training.data.rows import Row
from unmask_training.data.telling_window import likeliest_window
from unmask_training.recipe import VerdictSettings

Mask = NDArray[np.bool_]

THRESHOLD_GRID = np.round(np.arange(0.01, 1, 0.01), 2)
_LEAST_ROWS_A_PROTOTYPE = 20
_CALIBRATION_BINS = 15


def embed_rows(rows: Sequence[Row], reader: PostReader, backend: Backend) -> Floats:
    """By one window of each, the one that training reads of a harmful row."""
    return encode_all(backend, [likeliest_window(reader.read(row.text), reader).ids for row in rows]).embeddings


def label_means(embeddings: Floats, wanted: int, seed: int) -> list[tuple[Floats, int]]:
    """One label's prototypes, each as a mean and its count of rows."""
    count = max(1, min(wanted, len(embeddings) // _LEAST_ROWS_A_PROTOTYPE))
    clusters = KMeans(count, random_state=seed, n_init=3).fit_predict(embeddings) if count > 1 else np.zeros(len(embeddings))
    return [(embeddings[clusters == each].mean(axis=0), int((clusters == each).sum())) for each in np.unique(clusters)]


def fit_calibration(similarities: Floats, candidates: Mask, labels: LabelSet, window_penalty: float) -> Calibration:
    """Maximises the probability given to each row's candidates."""
    similarities = similarities.astype(np.float64)
    rows = len(similarities)
    # One imagined mistake, so that a small, cleanly separated sample cannot make the model certain.
    doubt = 1 / (rows + 2)

    def loss(parameters: Floats) -> float:
        logits = similarities * np.exp(parameters[0]) + parameters[1:]
        logs = logits - logsumexp(logits, axis=1, keepdims=True)
        right = logsumexp(np.where(candidates, logs, -np.inf), axis=1)
        return float(-(1 - doubt) * right.mean() - doubt * logs.mean() + 0.1 * np.square(parameters[1:]).sum() / rows)

    bounds = [(0.0, np.log(2000))] + [(None, None)] * len(labels.names)
    fitted = minimize(loss, np.array([np.log(10)] + [0.0] * len(labels.names)), method="L-BFGS-B", bounds=bounds).x
    biases = {label: round(float(bias), 4) for label, bias in zip(labels.names, fitted[1:], strict=True)}
    return Calibration(temperature=round(float(np.exp(-fitted[0])), 6), biases=biases, window_penalty=window_penalty)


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


def fit_thresholds(harm: HarmScores, labels: LabelSet, settings: VerdictSettings) -> dict[str, Thresholds]:
    rate = settings.review_false_positive_rate
    review = harm.best_threshold() if rate is None else harm.lowest_threshold_for_false_positives(rate) or 0.99
    block = harm.lowest_threshold_for_precision(settings.block_precision)
    # A calibrated score is a post's chance of being harmful, so no sample justifies blocking on a low one.
    block = block and max(block, review, *settings.review.values(), 0.9)
    return {
        label: Thresholds(review=settings.review.get(label, review), block=None if label in settings.never_block else block)
        for label in labels.harmful
    }
