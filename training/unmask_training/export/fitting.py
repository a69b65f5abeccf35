"""Fits prototypes, calibration and thresholds to embeddings."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import logsumexp
from sklearn.cluster import KMeans

from unmask.encoders.backend import Backend, Floats
from unmask.encoders.batches import encode_all
from unmask.policy.file import Thresholds
from unmask.reading.reader import PostReader
from unmask.scoring.calibration import Calibration, Calibrator, CategoryCalibration
from unmask.scoring.prototypes import Prototypes
from unmask_training.data.rows import Row
from unmask_training.evaluation.metrics import lowest_threshold
from unmask_training.export.held_out import HeldOut, Windows

_LEAST_ROWS_A_PROTOTYPE = 20
_LOG_SLOPES = (0.0, np.log(2000))
# A calibrated score is a post's chance of being harmful, so no sample justifies blocking on a low one.
_BLOCK_GRID = np.round(np.arange(0.9, 1, 0.002), 3)


def embed_rows(rows: Sequence[Row], reader: PostReader, backend: Backend) -> Floats:
    """By one window of each, the one that training reads of a harmful row."""
    return encode_all(backend, [reader.most_watched_window(reader.read(row.text)).ids for row in rows]).embeddings


def label_means(embeddings: Floats, wanted: int, seed: int) -> list[tuple[Floats, int]]:
    """One label's prototypes, each as a mean and its count of rows."""
    count = max(1, min(wanted, len(embeddings) // _LEAST_ROWS_A_PROTOTYPE))
    clusters = KMeans(count, random_state=seed, n_init=3).fit_predict(embeddings) if count > 1 else np.zeros(len(embeddings))
    return [(embeddings[clusters == each].mean(axis=0), int((clusters == each).sum())) for each in np.unique(clusters)]


def fit_calibration(windows: Windows, prototypes: Prototypes, held_out: HeldOut) -> tuple[Calibration, NDArray[np.intp]]:
    """With the index of the window that decides each post."""
    labels, penalty = held_out.dataset.labels, held_out.recipe.verdicts.window_penalty
    cosines = (windows.embeddings @ prototypes.all_vectors.T).astype(np.float64)
    similarities, handicaps = prototypes.nearest_by_label(cosines), penalty * np.log(windows.counts)
    calibration = Calibration(temperature=0.1, biases=dict.fromkeys(labels.names, 0), window_penalty=penalty)
    # Which window decides depends a little on the calibration.
    for _ in range(2):
        probabilities = Calibrator(calibration, labels.names, labels.benign).probabilities(similarities)
        deciding = windows.highest(probabilities[:, ~labels.benign_mask].sum(axis=1))
        calibration = calibration.model_copy(update=_fit_labels(similarities[deciding], handicaps, held_out))
    categories = {
        name: _fit_category(leads[windows.highest(leads)], handicaps, targets, held_out.weights)
        for name, leads, targets in zip(
            labels.categories, prototypes.category_leads(cosines).T, held_out.category_targets.T, strict=True
        )
    }
    return calibration.model_copy(update={"categories": categories}), deciding


def _fit_labels(similarities: Floats, handicaps: Floats, held_out: HeldOut) -> dict[str, object]:
    """Maximises the probability given to each row's candidates."""
    labels, rows = held_out.dataset.labels, len(similarities)
    offsets = -handicaps[:, None] * ~labels.benign_mask
    # One imagined mistake, so that a small, cleanly separated sample cannot make the model certain.
    doubt = 1 / (rows + 2)

    def loss(parameters: Floats) -> float:
        logits = similarities * np.exp(parameters[0]) + parameters[1:] + offsets
        logs = logits - logsumexp(logits, axis=1, keepdims=True)
        right = np.average(logsumexp(np.where(held_out.candidates, logs, -np.inf), axis=1), weights=held_out.weights)
        return float(-(1 - doubt) * right - doubt * logs.mean() + 0.1 * np.square(parameters[1:]).sum() / rows)

    bounds = [_LOG_SLOPES] + [(None, None)] * len(labels.names)
    fitted = minimize(loss, np.array([np.log(10)] + [0.0] * len(labels.names)), method="L-BFGS-B", bounds=bounds).x
    biases = {label: round(float(bias), 4) for label, bias in zip(labels.names, fitted[1:], strict=True)}
    return {"temperature": round(float(np.exp(-fitted[0])), 6), "biases": biases}


def _fit_category(leads: Floats, handicaps: Floats, targets: Floats, weights: Floats) -> CategoryCalibration:
    weights, targets = weights * ~np.isnan(targets), np.nan_to_num(targets)
    start = np.array([np.log(10), 0.0])

    def loss(parameters: Floats) -> float:
        log_odds = leads * np.exp(parameters[0]) + parameters[1] - handicaps
        # Held lightly to the scale of training, for a category with few rows.
        return float(weights @ (np.logaddexp(0, log_odds) - targets * log_odds) + np.square(parameters - start) @ [1, 0.1])

    log_slope, bias = minimize(loss, start, method="L-BFGS-B", bounds=[_LOG_SLOPES, (None, None)]).x
    return CategoryCalibration(temperature=round(float(np.exp(-log_slope)), 6), bias=round(float(bias), 4))


def fit_thresholds(scores: Floats, probabilities: Floats, held_out: HeldOut) -> dict[str, Thresholds]:
    """From each post's `score` and `scores`."""
    labels, settings, harm = held_out.dataset.labels, held_out.recipe.verdicts, held_out.harm(scores)
    rate = settings.review_false_positive_rate
    review = harm.best_threshold() if rate is None else lowest_threshold(lambda at: harm.false_positive_rate(at) <= rate) or 0.99
    likeliest = np.array(labels.harmful)[probabilities[:, ~labels.benign_mask].argmax(axis=1)]
    blockable = harm.among(~np.isin(likeliest, settings.never_block)[held_out.decided])
    block = lowest_threshold(lambda at: blockable.precision(at) >= settings.block_precision, _BLOCK_GRID)
    block = block and max(block, review, *settings.review.values())
    return {
        label: Thresholds(review=settings.review.get(label, review), block=None if label in settings.never_block else block)
        for label in labels.harmful
    }
