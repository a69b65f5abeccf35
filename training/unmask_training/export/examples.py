"""Changes a model's prototypes and calibration to take in labelled examples. The encoder does not change."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import logsumexp

from unmask.encoders.backend import Floats
from unmask.engine.moderator import Moderator
from unmask.model.manifest import Manifest
from unmask.policy.file import Thresholds
from unmask.scoring.calibration import Calibration, softmax
from unmask.scoring.prototypes import Prototypes
from unmask_training.data.labels import LabelSet
from unmask_training.data.rows import Row
from unmask_training.export.fitting import embed_rows

# However many rows made a mean, it counts for no more than this, or a team's few examples could not move it.
_MOST_OLD_ROWS = 100
# The share of traffic that a new label is taken to have, whatever the number of its examples.
_NEW_LABEL_SHARE = 0.1
_MOST_STORED_ROWS_TAKEN = 0.01
# Prototypes move by the first of these that flips no more. Stored rows are harder than traffic, which flips less still.
_PULLS = [0.5**halvings for halvings in range(12)]
_MOST_STORED_ROWS_FLIPPED = 0.001
# Fewer say little about a label, and their corrections are enough for them.
_LEAST_EXAMPLES_TO_MOVE = 10
_SHRINKAGE = 0.1
_MOST_KEPT_EXAMPLES = 200


@dataclass(frozen=True)
class _Classifier:
    manifest: Manifest
    prototypes: Prototypes

    @property
    def calibration(self) -> Calibration:
        assert self.manifest.calibration
        return self.manifest.calibration

    def logits(self, embeddings: Floats) -> Floats:
        return self.manifest.calibrator.logits(self.prototypes.similarities(embeddings))

    def calibrated(self, label: str, bias: float, temperature: float | None = None) -> Calibration:
        own = {label: temperature} if temperature else {}
        biases, temperatures = self.calibration.biases | {label: round(bias, 4)}, self.calibration.own_temperatures | own
        return self.calibration.model_copy(update={"biases": biases, "own_temperatures": temperatures})


def with_examples(base: Moderator, rows: Sequence[Row], labels: LabelSet) -> tuple[Manifest, Prototypes]:
    """`labels` are the model's own, then the new ones. Each row has one, and each new label has a row."""
    assert base.folder.prototypes
    model = _Classifier(base.folder.manifest, base.folder.prototypes)
    examples = {
        label: embed_rows(own_rows, base.reader, base.backend)
        for label in labels.names
        if (own_rows := [row for row in rows if row.labels == (label,)])
    }
    means = {
        label: examples.pop(label)
        for label in model.manifest.labels
        if label in examples.keys() - model.calibration.own_temperatures
    }
    stored, before = model.prototypes.validation_embeddings, model
    for pull in _PULLS:
        moved = before
        for label, embeddings in means.items():
            moved = _move_means(moved, label, embeddings, pull) if len(embeddings) >= _LEAST_EXAMPLES_TO_MOVE else moved
        verdicts = (stored_verdicts(each.manifest, each.prototypes, stored) for each in (before, moved))
        if np.not_equal(*verdicts).mean() <= _MOST_STORED_ROWS_FLIPPED:
            model = moved
            break
    for label, embeddings in examples.items():
        model = _set_apart(model, label, embeddings)
    # A few examples are no ground for blocking anyone.
    cautious = Thresholds(review=0.5, block=None)
    thresholds = {label: model.manifest.thresholds.get(label, cautious) for label in labels.harmful}
    return model.manifest.model_copy(update={"benign_labels": labels.benign, "thresholds": thresholds}), model.prototypes


def stored_verdicts(manifest: Manifest, prototypes: Prototypes, embeddings: Floats) -> NDArray[np.intp]:
    """A number for each action and label under the model's own thresholds, which is 0 for allowed."""
    harmful = manifest.harmful_labels
    probabilities = manifest.calibrator.probabilities(prototypes.similarities(embeddings))[:, np.isin(manifest.labels, harmful)]
    likeliest, scores = probabilities.argmax(axis=1), probabilities.sum(axis=1)
    thresholds = np.array([(manifest.thresholds[label].review, manifest.thresholds[label].block or np.inf) for label in harmful])
    reviewed, blocked = (scores[:, None] >= thresholds[likeliest]).T
    return np.asarray(reviewed * (1 + 2 * likeliest + blocked))


def _move_means(model: _Classifier, label: str, examples: Floats, pull: float) -> _Classifier:
    """Each example joins its label's nearest prototype, and the label's bias is fitted again. Each counts as `pull` of a row."""
    old, index = model.prototypes, model.manifest.labels.index(label)
    means, counts = old.means.copy(), old.row_counts.copy()
    own = np.flatnonzero(old.label_indices == index)
    nearest = own[(examples @ old.vectors[own].T).argmax(axis=1)]
    for at in np.unique(nearest):
        added, weight = examples[nearest == at], min(int(counts[at]), _MOST_OLD_ROWS)
        means[at] = (means[at] * weight + pull * added.sum(axis=0)) / (weight + pull * len(added))
        counts[at] += len(added)
    # What it said of the stored rows, and not their labels, which would undo a calibration to another share of harm.
    said_before = softmax(model.logits(old.validation_embeddings))
    model = replace(model, prototypes=replace(old, means=means, row_counts=counts))

    is_label = np.arange(len(model.manifest.labels)) == index
    logits = model.logits(np.concatenate([old.validation_embeddings, examples]))
    targets = np.concatenate([said_before, np.tile(is_label, (len(examples), 1))])
    weights = np.repeat([1, pull], [len(said_before), len(examples)])

    def loss(shift: Floats) -> float:
        shifted = logits + shift * is_label
        return float(weights @ (logsumexp(shifted, axis=1) - (targets * shifted).sum(axis=1)) + 0.1 * shift[0] ** 2)

    calibration = model.calibrated(label, model.calibration.biases[label] + float(minimize(loss, np.zeros(1)).x[0]))
    return replace(model, manifest=model.manifest.model_copy(update={"calibration": calibration}))


def _set_apart(model: _Classifier, label: str, examples: Floats) -> _Classifier:
    """Gives a label that the encoder was not trained on a prototype, and a temperature of its own.

    Training packs each label's posts tightly, so the plain mean of new examples lies almost on the prototype of the label that
    they get now. So that prototype is taken, and turned towards what sets the examples apart: their linear discriminant.
    """
    old, names = model.prototypes, tuple(dict.fromkeys([*model.manifest.labels, label]))
    index = names.index(label)
    stored_labels = np.pad(old.validation_labels, ((0, 0), (0, len(names) - len(model.manifest.labels))))
    earlier = stored_labels[:, index]
    others = old.validation_embeddings[~earlier].astype(np.float64)
    examples = np.concatenate([examples, old.validation_embeddings[earlier]])
    direction, leads = _discriminant(examples, others)

    logits = model.logits(np.concatenate([others, examples]))
    logits[:, index : index + 1] = -np.inf
    rival = int(logits[len(others) :].mean(axis=0).argmax())
    rival_vectors = old.vectors[old.label_indices == rival]
    rival_vector = rival_vectors[(rival_vectors @ examples.mean(axis=0)).argmax()] / model.calibration.temperature_of(
        names[rival]
    )
    head_starts = np.concatenate([others, examples]) @ rival_vector - logsumexp(logits, axis=1)
    slope, bias = _fit_odds(head_starts, leads, len(others))
    weights = rival_vector + slope * direction
    length = float(np.linalg.norm(weights))

    kept, at = old.label_indices != index, int((old.label_indices < index).sum())
    # Kept, so that more can be added to them later, and so that a later label is set apart from this one too.
    stored = examples[:_MOST_KEPT_EXAMPLES]
    prototypes = Prototypes(
        np.insert(old.means[kept], at, weights / length, axis=0),
        np.insert(old.label_indices[kept], at, index),
        np.insert(old.row_counts[kept], at, len(examples)),
        np.concatenate([others, stored]),
        np.concatenate([stored_labels[~earlier], np.tile(np.arange(len(names)) == index, (len(stored), 1))]),
        category_means=old.category_means,
    )
    changes = {"labels": names, "calibration": model.calibrated(label, bias, 1 / length)}
    return _Classifier(model.manifest.model_copy(update=changes), prototypes)


def _discriminant(examples: Floats, others: Floats) -> tuple[Floats, Floats]:
    """Its direction, and how far along it the others and then the examples lie, each example as if it had been left out."""
    centre = others.mean(axis=0)
    covariance = (others - centre).T @ (others - centre) / len(others)
    covariance += (_SHRINKAGE * covariance.diagonal().mean() + 1e-6) * np.eye(len(centre))
    whitened = np.linalg.solve(covariance, (examples - centre).T).T
    direction = whitened.mean(axis=0)
    without_own = (whitened.sum(axis=0) - whitened) / (len(examples) - 1) if len(examples) > 1 else whitened
    leads = np.concatenate([others @ direction, ((examples - centre) * without_own).sum(axis=1) + centre @ direction])
    return direction / leads.std(), leads / leads.std()


def _fit_odds(head_starts: Floats, leads: Floats, others: int) -> tuple[float, float]:
    """The slope and bias with which `head_start + slope * lead + bias` is the label's log-odds. The examples come last."""
    is_example = np.arange(len(leads)) >= others
    weights = np.where(is_example, _NEW_LABEL_SHARE / is_example.sum(), (1 - _NEW_LABEL_SHARE) / others)

    def loss(parameters: Floats) -> float:
        odds = head_starts + parameters[0] * leads + parameters[1]
        return float(weights @ np.logaddexp(0, np.where(is_example, -odds, odds)) + 1e-5 * parameters[0] ** 2)

    slope, bias = minimize(loss, np.array([1.0, 0.0]), bounds=[(0, None), (None, None)]).x
    highest_bias = -np.quantile((head_starts + slope * leads)[:others], 1 - _MOST_STORED_ROWS_TAKEN)
    return float(slope), float(min(bias, highest_bias))
