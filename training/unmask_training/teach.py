"""Adds examples, or whole labels, to a model by moving prototypes. The encoder does not change."""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from unmask.engine.moderator import Moderator
from unmask.errors import InputError, ModelError
from unmask.model import folder
from unmask.model.manifest import Manifest, Thresholds
from unmask.model.prototypes import Calibrator, Floats, Prototypes
from unmask_training.calibration import Mask, embed_rows
from unmask_training.data.dataset import fingerprint, listing
from unmask_training.data.labels import LabelSet
from unmask_training.data.loading import DataOptions, label_rows, require_own_rows
from unmask_training.data.rows import Row, read_rows
from unmask_training.data.seen import read_seen, write_seen
from unmask_training.evaluation.figures import figures_by_label

# However many rows made a mean, it counts for no more than this, or a team's few examples could not move it.
_MOST_OLD_ROWS = 100
# The share of traffic that a new label is taken to have, whatever the number of its examples.
_NEW_LABEL_SHARE = 0.03


def labels_of(model: Moderator) -> LabelSet:
    manifest = model.folder.manifest
    if not manifest.labels:
        raise ModelError(f"the model {model.model_id} has no labels: train some with --encoder {model.folder.path}")
    return LabelSet(manifest.labels, manifest.benign_labels)


def teach(paths: Sequence[Path], out: Path, model: Path | None, options: DataOptions) -> str:
    """Returns a report of what changed."""
    folder.check_free(out)
    base = Moderator.load(model, device="cpu")
    table, known = read_rows(paths, options.columns), labels_of(base)
    labelled, labels = label_rows(table.rows, options, known)
    skipped = table.skipped + [f"{row.source}, line {row.line}: more than one label" for row in labelled if len(row.labels) > 1]
    rows = list({row.duplicate_key: row for row in labelled if len(row.labels) == 1}.values())
    if not rows:
        raise InputError("teach needs rows that have one label each")
    require_own_rows(rows, labels, known)
    manifest, prototypes = with_examples(base, rows, labels)
    manifest = manifest.model_copy(update={"name": out.absolute().name})
    report = _report(base, manifest, prototypes, rows)
    with folder.staged(out) as path:
        for name in base.folder.manifest.sha256:
            shutil.copyfile(base.folder.path / name, path / name)
        write_seen(path, read_seen(base.folder.path) | set(map(fingerprint, rows)))
        card = base.folder.path / folder.CARD
        inherited = f"\nThe card of that model follows.\n\n{card.read_text('utf-8')}" if card.is_file() else ""
        (path / folder.CARD).write_text(f"# {manifest.name}\n\nTaught from `{base.model_id}`.\n\n{report}\n{inherited}", "utf-8")
        folder.seal(path, manifest, prototypes)
    return "\n".join([*listing("skipped rows", skipped), "", report])


def with_examples(base: Moderator, rows: Sequence[Row], labels: LabelSet) -> tuple[Manifest, Prototypes]:
    """`labels` are the model's own, then the new ones. Each row has one."""
    manifest, old = base.folder.manifest, base.folder.prototypes
    assert old and manifest.calibration
    if not rows:
        return manifest, old
    embeddings, truth = embed_rows(rows, base.reader, base.backend), labels.candidates(rows)
    means, counts, indices = list(old.means), old.row_counts.tolist(), old.label_indices.tolist()
    for label in np.flatnonzero(truth.any(axis=0)):
        examples = embeddings[truth[:, label]]
        own = np.flatnonzero(old.label_indices == label)
        if not len(own):
            means.append(examples.mean(axis=0))
            counts.append(len(examples))
            indices.append(int(label))
            continue
        nearest = own[(examples @ old.vectors[own].T).argmax(axis=1)]
        for at in np.unique(nearest):
            added, weight = examples[nearest == at], min(counts[at], _MOST_OLD_ROWS)
            means[at] = (means[at] * weight + added.sum(axis=0)) / (weight + len(added))
            counts[at] += len(added)

    stored_truth = np.pad(old.validation_labels, ((0, 0), (0, len(labels.names) - len(manifest.labels))))
    prototypes = replace(old, means=np.stack(means), row_counts=np.array(counts), label_indices=np.array(indices))
    prototypes = replace(prototypes, validation_labels=stored_truth)
    biases = _refitted_biases(manifest, prototypes, embeddings, truth)
    calibration = manifest.calibration.model_copy(update={"biases": dict(zip(labels.names, biases, strict=True))})
    # A few examples are no ground for blocking anyone.
    cautious = Thresholds(review=max(each.review for each in manifest.thresholds.values()), block=None)
    thresholds = {label: manifest.thresholds.get(label, cautious) for label in labels.harmful}
    changes = {"labels": labels.names, "benign_labels": labels.benign, "calibration": calibration, "thresholds": thresholds}
    return manifest.model_copy(update=changes), prototypes


def _refitted_biases(manifest: Manifest, prototypes: Prototypes, embeddings: Floats, truth: Mask) -> list[float]:
    """Those of the labels that got examples, on the stored validation rows and the examples together."""
    assert manifest.calibration
    known, taught = len(manifest.labels), truth.any(axis=0)
    stored = len(prototypes.validation_labels)
    logits = (
        prototypes.similarities(np.concatenate([prototypes.validation_embeddings, embeddings])) / manifest.calibration.temperature
    )
    candidates = np.concatenate([prototypes.validation_labels, truth])
    label_of_row = truth.argmax(axis=1)
    new_weights = _NEW_LABEL_SHARE * stored / truth.sum(axis=0)[label_of_row]
    weights = np.concatenate([np.ones(stored), np.where(label_of_row >= known, new_weights, 1)])
    biases = np.pad([manifest.calibration.biases[label] for label in manifest.labels], (0, len(taught) - known))

    def loss(shifts: Floats) -> float:
        shifted = logits + biases + shifts * taught
        right = logsumexp(np.where(candidates, shifted, -np.inf), axis=1)
        return float(weights @ (logsumexp(shifted, axis=1) - right) + 0.1 * np.square(shifts).sum())

    fitted = biases + minimize(loss, np.zeros(len(taught)), method="L-BFGS-B").x * taught
    return [round(float(bias), 4) for bias in fitted]


def _likeliest(manifest: Manifest, prototypes: Prototypes, embeddings: Floats) -> list[str]:
    probabilities = Calibrator.of(manifest).probabilities(prototypes.similarities(embeddings))
    return [manifest.labels[index] for index in probabilities.argmax(axis=1)]


def _report(base: Moderator, manifest: Manifest, prototypes: Prototypes, rows: Sequence[Row]) -> str:
    old_manifest, old = base.folder.manifest, base.folder.prototypes
    assert old
    truth = [tuple(np.array(old_manifest.labels)[row].tolist()) for row in old.validation_labels]
    models = ((old_manifest, old), (manifest, prototypes))
    before, after = (figures_by_label(manifest.labels, truth, _likeliest(*each, old.validation_embeddings)) for each in models)
    embeddings = embed_rows(rows, base.reader, base.backend)
    right = [
        Counter(row.labels[0] for row, said in zip(rows, _likeliest(*each, embeddings), strict=True) if said in row.labels)
        for each in models
    ]
    counts = Counter(row.labels[0] for row in rows)
    lines = ["| Label | Examples | Right before | Right now | F1 before | F1 now |", "|---|---|---|---|---|---|"]
    for label in manifest.labels:
        f1 = f"{before[label].f1:.3f} | {after[label].f1:.3f}" if label in old_manifest.labels else "new | new"
        lines.append(f"| {label} | {counts[label]} | {right[0][label]} | {right[1][label]} | {f1} |")
    return "\n".join(
        [*lines, "", f"F1 is that of the likeliest label, on the {len(truth):,} validation rows stored in the model."]
    )
