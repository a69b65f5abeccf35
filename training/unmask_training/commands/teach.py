"""`unmask teach`: from a file of examples to a new model folder, with a report of what changed."""

import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from unmask.encoders.backend import Floats
from unmask.engine.moderator import Moderator
from unmask.errors import InputError
from unmask.model import folder
from unmask.model.manifest import Manifest
from unmask.scoring.prototypes import Prototypes
from unmask_training.data.dataset import fingerprint, listing
from unmask_training.data.labels import labels_of
from unmask_training.data.loading import DataOptions, label_rows, require_own_rows
from unmask_training.data.rows import Row, read_rows
from unmask_training.evaluation.metrics import figures_by_label
from unmask_training.export.examples import with_examples
from unmask_training.export.fitting import embed_rows
from unmask_training.recipes.recipe import DataSettings


def teach(paths: Sequence[Path], out: Path, model: Path | None, options: DataOptions) -> str:
    """Returns a report of what changed."""
    folder.check_free(out)
    base = Moderator.load(model, device="cpu")
    table, known = read_rows(paths, options.columns), labels_of(base)
    labelled, labels = label_rows(table.rows, options, DataSettings(), known)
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
        used = folder.Fingerprints.read(base.folder.path)
        used._replace(trained=used.trained.union(map(fingerprint, rows))).write(path)
        card = base.folder.path / folder.CARD
        inherited = f"\nThe card of that model follows.\n\n{card.read_text('utf-8')}" if card.is_file() else ""
        (path / folder.CARD).write_text(f"# {manifest.name}\n\nTaught from `{base.model_id}`.\n\n{report}\n{inherited}", "utf-8")
        folder.seal(path, manifest, prototypes)
    return "\n".join([*listing("skipped rows", skipped), "", report])


def _likeliest(manifest: Manifest, prototypes: Prototypes, embeddings: Floats) -> list[str]:
    probabilities = manifest.calibrator.probabilities(prototypes.similarities(embeddings))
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
