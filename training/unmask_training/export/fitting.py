"""Fits prototypes, calibration and thresholds to embeddings."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp
from sklearn.cluster import KMeans

from unmask.encoders.backend import Backend, Floats
from unmask.encoders.batches import encode_all
from unmask.policy.file import Thresholds
from unmask.reading.reader import PostReader
from unmask.scoring.calibration import Calibration
from unmask_training.data.labels import LabelSet
from unmask_training.data.rows import Row
from unmask_training.evaluation.metrics import HarmScores, Mask, lowest_threshold
from unmask_training.recipes.recipe import VerdictSettings

_LEAST_ROWS_A_PROTOTYPE = 20


def embed_rows(rows: Sequence[Row], reader: PostReader, backend: Backend) -> Floats:
    """By one window of each, the one that training reads of a harmful row."""
    return encode_all(backend, [reader.most_watched_window(reader.read(row.text)).ids for row in rows]).embeddings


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


def fit_thresholds(harm: HarmScores, labels: LabelSet, settings: VerdictSettings) -> dict[str, Thresholds]:
    rate = settings.review_false_positive_rate
    review = harm.best_threshold() if rate is None else lowest_threshold(lambda at: harm.false_positive_rate(at) <= rate) or 0.99
    block = lowest_threshold(lambda at: harm.precision(at) >= settings.block_precision)
    # A calibrated score is a post's chance of being harmful, so no sample justifies blocking on a low one.
    block = block and max(block, review, *settings.review.values(), 0.9)
    return {
        label: Thresholds(review=settings.review.get(label, review), block=None if label in settings.never_block else block)
        for label in labels.harmful
    }
