"""`unmask teach`: from a file of examples to a new model folder, with a report of what changed."""

import shutil
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import numpy as np

from unmask.engine.moderator import Moderator
from unmask.engine.verdict import Verdict
from unmask.errors import InputError
from unmask.model import folder
from unmask.model.manifest import CORRECTIONS, Manifest
from unmask.policy.file import DEFAULT_POLICY
from unmask.records import column_name
from unmask.scoring.prototypes import Prototypes
from unmask_training.data.dataset import fingerprint, listing
from unmask_training.data.labels import LabelSet, decision_map, labels_of, parse_label_map
from unmask_training.data.loading import DataOptions, label_rows, require_own_rows
from unmask_training.data.rows import Columns, Row, read_rows
from unmask_training.evaluation.comparison import Comparison, flip_lines
from unmask_training.evaluation.metrics import figures_by_label
from unmask_training.evaluation.predictions import Predictions, assess_all
from unmask_training.export.corrections import is_right, is_surely_right, with_corrections
from unmask_training.export.examples import stored_verdicts, with_examples
from unmask_training.recipes.recipe import DataSettings

_MOST_OTHERS_FLIPPED = 0.005
# Every post is compared with each, and so many double what a harmless one costs.
_MOST_CORRECTIONS = 5000


def teach(
    paths: Sequence[Path], out: Path, model: Path | None, lexicon: Path | None, options: DataOptions, check: Sequence[Path]
) -> str:
    """Returns a report of what changed. `check` are files of other posts."""
    folder.check_free(out)
    base = Moderator.load(model, lexicon=lexicon, device="cpu")
    rows, labels, skipped = _read(paths, options, labels_of(base))
    taught = {row.duplicate_key for row in rows}
    others = [
        row for row in read_rows(check, Columns(options.columns.text, need_labels=False)).rows if row.duplicate_key not in taught
    ]
    manifest, prototypes = with_examples(base, [row for row in rows if len(row.labels) == 1], labels)
    manifest = manifest.model_copy(update={"name": out.absolute().name})
    with folder.staged(out) as path:
        # The early exits know nothing of a new label, and would let its posts through.
        for name in base.folder.manifest.sha256.keys() - ({folder.EXITS} if manifest.labels != labels_of(base).names else set()):
            shutil.copyfile(base.folder.path / name, path / name)
        used = folder.Fingerprints.read(base.folder.path)
        used._replace(trained=used.trained.union(map(fingerprint, rows))).write(path)
        folder.seal(path, manifest, prototypes)
        new, after = _corrected(path, lexicon, rows)
        before = _verdicts(base, rows)
        table = _table(base, manifest, prototypes, rows, before, after)
        card = base.folder.path / folder.CARD
        inherited = f"\nThe card of that model follows.\n\n{card.read_text('utf-8')}" if card.is_file() else ""
        (path / folder.CARD).write_text(f"# {manifest.name}\n\nTaught from `{base.model_id}`.\n\n{table}\n{inherited}", "utf-8")
    triples = list(zip(rows, before, after, strict=True))
    flips = [(row, old, now) for row, old, now in triples if (old.action, old.label) != (now.action, now.label)]
    lines = [
        *listing("skipped rows", skipped),
        "",
        table,
        "",
        f"taught posts that flip: {len(flips)} of {len(rows)}",
        *flip_lines(flips),
    ]
    if wrong := [f"{row.source}, line {row.line}" for row, _, now in triples if not is_right(row, now)]:
        causes = (
            f"another row says otherwise in the same words, or there are over {_MOST_CORRECTIONS}, for which use `train --from`"
        )
        lines += listing(f"not taught, since {causes}", wrong)
    return "\n".join([*lines, *(_other_flips(base, new, others) if others else ())])


def _read(paths: Sequence[Path], options: DataOptions, known: LabelSet) -> tuple[list[Row], LabelSet, list[str]]:
    table = read_rows(paths, options.columns)
    labelled, labels = label_rows(table.rows, options, DataSettings(), known)
    typed = {column_name(label) for row in table.rows for label in row.labels} - parse_label_map(options.label_map).keys()
    if not (options.benign or typed.isdisjoint(decision_map(known))) and (
        odd := typed & set(map(column_name, labels.names[len(known.names) :]))
    ):
        raise InputError(
            f"{min(odd)!r} is neither a decision nor a label of the model: map it, as in --label-map {min(odd)}=LABEL"
        )

    def problem(row: Row) -> str | None:
        if len({label in labels.benign for label in row.labels}) > 1:
            return "both harmless and harmful"
        return "only a category, which `train --from` learns" if labels.is_benign(row) and row.categories else None

    # The last word on a post stands.
    rows = list({row.same_post_key: row for row in labelled if not problem(row)}.values())
    if not rows:
        raise InputError("teach needs rows that are either harmless or harmful")
    require_own_rows(rows, labels, known)
    return rows, labels, table.skipped + [f"{row.source}, line {row.line}: {problem(row)}" for row in labelled if problem(row)]


def _verdicts(model: Moderator, rows: Sequence[Row]) -> list[Verdict]:
    return [each.verdict for each in assess_all(model, rows, DEFAULT_POLICY)]


def _corrected(path: Path, lexicon: Path | None, rows: Sequence[Row]) -> tuple[Moderator, list[Verdict]]:
    """Gives the folder its corrections. Returns its model, and that one's verdicts."""
    model = Moderator.load(path, lexicon=lexicon, device="cpu")
    # With every layer, as a stricter policy would serve it.
    uncorrected = Moderator.load(path, lexicon=lexicon, device="cpu", early_exit=False)
    uncorrected.corrector = None
    verdicts, room = _verdicts(uncorrected, rows), _MOST_CORRECTIONS
    # First where the model is wrong or unsure. Then the posts that it gets right, but which are too like one of those.
    for is_settled, rewordings_too in ((is_surely_right, True), (is_right, False)):
        unsettled = [(row, verdict) for row, verdict in zip(rows, verdicts, strict=True) if not is_settled(row, verdict)]
        chosen = [row for row, _ in sorted(unsettled, key=lambda each: not is_right(*each))[max(0, len(unsettled) - room) :]]
        if chosen:
            taught = list(zip(chosen, assess_all(uncorrected, chosen, DEFAULT_POLICY), strict=True))
            with_corrections(model, taught, rewordings_too).write(path / CORRECTIONS)
            folder.seal(path, model.folder.manifest, model.folder.prototypes)
            model = Moderator(folder.ModelFolder.open(path), model.backend, lexicon=lexicon)
        verdicts, room = _verdicts(model, rows), room - len(chosen)
    return model, verdicts


def _other_flips(base: Moderator, new: Moderator, rows: Sequence[Row]) -> list[str]:
    bare = [Row(row.text, (), row.source, line=row.line) for row in rows]
    flips = Comparison(*(Predictions.of(each, DEFAULT_POLICY, bare) for each in (base, new))).flips
    lines = ["", f"other posts that flip: {len(flips)} of {len(rows)} ({len(flips) / len(rows):.2%})", *flip_lines(flips)]
    return lines + ["warning: that is many, so read them before you serve it"] * (len(flips) > _MOST_OTHERS_FLIPPED * len(rows))


def _table(
    base: Moderator,
    manifest: Manifest,
    prototypes: Prototypes,
    rows: Sequence[Row],
    before: Sequence[Verdict],
    after: Sequence[Verdict],
) -> str:
    old_manifest, old = base.folder.manifest, base.folder.prototypes
    assert old
    stored, models = old.validation_embeddings, ((old_manifest, old), (manifest, prototypes))
    truth = [tuple(np.array(old_manifest.labels)[row].tolist()) for row in old.validation_labels]
    likeliest = (
        [own.labels[at] for at in own.calibrator.logits(each.similarities(stored)).argmax(axis=1)] for own, each in models
    )
    f1_before, f1_after = (figures_by_label(manifest.labels, truth, said) for said in likeliest)
    names = [row.labels[0] if len(row.labels) == 1 else "any harm" for row in rows]
    right = [Counter(compress(names, map(is_right, rows, verdicts))) for verdicts in (before, after)]
    lines = ["| Label | Examples | Right before | Right now | F1 before | F1 now |", "|---|---|---|---|---|---|"]
    for name in dict.fromkeys([*manifest.labels, *names]):
        f1 = "new | new" if name in manifest.labels else "- | -"
        f1 = f"{f1_before[name].f1:.3f} | {f1_after[name].f1:.3f}" if name in old_manifest.labels else f1
        lines.append(f"| {name} | {names.count(name)} | {right[0][name]} | {right[1][name]} | {f1} |")
    flipped = np.not_equal(*(stored_verdicts(*each, stored) for each in models)).sum()
    summary = (
        f"F1 is that of the likeliest label, on the {len(truth):,} validation rows stored in the model. {flipped} of those flip."
    )
    if base.backend.has_exits and manifest.labels != old_manifest.labels:
        summary += " With a new label it has no early exits, so it is slower."
    return "\n".join([*lines, "", summary])
