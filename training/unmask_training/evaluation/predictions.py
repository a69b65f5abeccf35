"""One model's verdicts on a set of rows, and the figures that follow from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from tqdm import tqdm

from unmask.engine.moderator import Moderator
from unmask.engine.verdict import Assessment, Verdict
from unmask.errors import InputError
from unmask.model.folder import Fingerprints
from unmask.reading.languages.detector import ENGLISH
from unmask_training.data.categories import category_targets, with_any_of_its_labels
from unmask_training.data.dataset import fingerprint, listing
from unmask_training.data.labels import LabelSet, expand_any_harmful, labels_of, map_labels, require_known
from unmask_training.data.loading import DataOptions
from unmask_training.data.rows import Row, read_rows
from unmask_training.evaluation.metrics import (
    LANGUAGE_COLUMNS,
    Figures,
    HarmScores,
    average_precisions,
    cells_by_language,
    figures_by_label,
)
from unmask_training.recipes.recipe import DataSettings

_ROWS_A_CALL = 512


def held_out_rows(
    paths: Sequence[Path], options: DataOptions, models: Sequence[Moderator], use_labels: bool = True
) -> tuple[list[Row], list[str]]:
    """Rows with the first model's labels or with none, and lines that say what was left out."""
    table = read_rows(paths, replace(options.columns, need_labels=False))
    labels = labels_of(models[0])
    rows = [row if use_labels else replace(row, labels=(), categories=None) for row in table.rows]
    if options.columns.label and use_labels and not any(row.labels for row in rows):
        raise InputError(f"no row has a label in the column {options.columns.label!r}")
    rows = map_labels(rows, options.mapping(labels), (*labels.names, *labels.side_categories))
    require_known(rows, (*labels.names, *labels.side_categories))
    rows = [with_any_of_its_labels(row, labels) for row in rows]
    used = [Fingerprints.read(model.folder.path) for model in models]
    made_a_model = frozenset[int]().union(*(each.trained | (each.calibrated or set()) for each in used))
    held_out = [row for row in rows if fingerprint(row) not in made_a_model]
    if not held_out:
        raise InputError(f"all {len(rows)} rows trained or calibrated the model, so they cannot test it: use other rows")
    notes = [f"rows: {len(held_out)}", f"left out, since they trained or calibrated the model: {len(rows) - len(held_out)}"]
    if 2 * len(held_out) < len(rows) and any(each.calibrated is None for each in used):
        notes.append("warning: the model does not record its calibration rows, so the rest may be those, and flatter it")
    if 0 < (unlabelled := sum(not row.labels for row in held_out)) < len(held_out):
        notes.append(f"with no label, so in no figure: {unlabelled}")
    return held_out, notes + listing("skipped rows", table.skipped)


def assess_all(model: Moderator, rows: Sequence[Row], policy: str) -> Iterator[Assessment]:
    for start in tqdm(range(0, len(rows), _ROWS_A_CALL), desc="classifying", unit="batch", delay=3, leave=False, mininterval=2):
        chunk = rows[start : start + _ROWS_A_CALL]
        posts = iter(model.assess((row.text for row in chunk if not row.is_name), policy))
        names = iter(model.assess((row.text for row in chunk if row.is_name), policy, format="username"))
        yield from (next(names if row.is_name else posts) for row in chunk)


@dataclass(frozen=True)
class Predictions:
    model: Moderator
    policy: str
    rows: Sequence[Row]
    verdicts: Sequence[Verdict]
    labels: LabelSet
    """The rows' labels. Those that the policy ignores count as benign."""

    @classmethod
    def of(cls, model: Moderator, policy: str, rows: Sequence[Row], labels: LabelSet | None = None) -> Self:
        own = labels_of(model)
        labels = labels or replace(own, benign=(*own.benign, *sorted(model.policy(policy).ignore.intersection(own.names))))
        rows = expand_any_harmful(rows, labels)
        return cls(model, policy, rows, [each.verdict for each in assess_all(model, rows, policy)], labels)

    @cached_property
    def labelled(self) -> list[tuple[Row, Verdict]]:
        return [(row, verdict) for row, verdict in zip(self.rows, self.verdicts, strict=True) if row.labels]

    @cached_property
    def decided(self) -> list[tuple[Row, Verdict, bool]]:
        """The rows whose labels say whether they are harmful, and whether they are."""
        kinds = ((row, verdict, {label in self.labels.harmful for label in row.labels}) for row, verdict in self.labelled)
        return [(row, verdict, True in kind) for row, verdict, kind in kinds if len(kind) == 1]

    @cached_property
    def harm(self) -> HarmScores:
        scores = np.array([verdict.score for _, verdict, _ in self.decided])
        return HarmScores(scores, np.array([harmful for _, _, harmful in self.decided], bool), np.ones(len(scores)))

    @cached_property
    def by_label(self) -> dict[str, Figures]:
        """The labels that some row has, or that the model gave."""
        truth, said = [row.labels for row, _ in self.labelled], [verdict.label for _, verdict in self.labelled]
        figures = figures_by_label(self.labels.names, truth, said)
        return {label: each for label, each in figures.items() if each.rows or label in said}

    @cached_property
    def by_named_label(self) -> dict[str, Figures]:
        """Less those that are only ever candidates: rows that say just "harmful" cannot tell one harmful label from another."""
        alone = {row.labels[0] for row, _ in self.labelled if len(row.labels) == 1}
        shared = {label for row, _ in self.labelled for label in row.labels} - alone
        return {label: each for label, each in self.by_label.items() if label not in shared}

    @cached_property
    def by_action(self) -> dict[str, Figures]:
        names = ("not flagged", "flagged")
        truth = [(names[harmful],) for _, _, harmful in self.decided]
        return figures_by_label(names, truth, [names[verdict.flagged] for _, verdict, _ in self.decided])

    @cached_property
    def by_category(self) -> dict[str, tuple[int, float]]:
        """Of a model that was trained for them: the rows that hold each, and its average precision."""
        labels = labels_of(self.model)
        targets = category_targets([row for row, _ in self.labelled], labels, DataSettings())
        said = [[verdict.categories[name] for name in labels.categories] for _, verdict in self.labelled]
        return average_precisions(labels.categories, np.array(said).reshape(targets.shape), targets)

    @cached_property
    def by_language(self) -> dict[str, tuple[str, ...]]:
        """As the rows name it, or else as it was detected."""
        naming = {row.source for row in self.rows if row.language}
        languages = [(row.language or ENGLISH) if row.source in naming else verdict.language for row, verdict, _ in self.decided]
        return cells_by_language(languages, self.harm, np.array([verdict.flagged for _, verdict, _ in self.decided]))

    @cached_property
    def headline(self) -> dict[str, float]:
        named = self.by_named_label
        names_harm = any(each.rows for label, each in named.items() if label not in self.labels.benign)
        groups = {
            "macro-F1 of flagged or not": list(self.by_action.values()),
            "macro-F1 of the labels": list(named.values()) if names_harm else [],
        }
        present = {name: [each.f1 for each in figures if each.rows] for name, figures in groups.items()}
        return {name: float(np.mean(scores)) for name, scores in present.items() if scores}

    def table(self) -> str:
        groups = (self.by_named_label, self.by_action)
        width = max(len(name) for group in groups for name in group)
        lines = [f"{'':<{width}}     rows  precision  recall     F1"]
        for group in groups:
            lines += ["{:<{}}  {:>7}  {:>9}  {:>6}  {:>5}".format(name, width, *each.cells) for name, each in group.items()]
            lines.append("")
        if self.by_category:
            lines.append(f"{'category':<{width}}     rows  average precision")
            lines += [*(f"{name:<{width}}  {rows:>7}  {each:>17.3f}" for name, (rows, each) in self.by_category.items()), ""]
        if self.by_language:
            grid = [tuple(map(str.lower, LANGUAGE_COLUMNS)), *((name, *cells) for name, cells in self.by_language.items())]
            lines += [*("{:<8}  {:>7}  {:>12}  {:>16}  {:>8}  {:>5}".format(*cells) for cells in grid), ""]
        if undecided := len(self.labelled) - len(self.decided):
            lines.append(f"in neither of those two lines, since their labels are both harmful and harmless: {undecided}")
        return "\n".join(lines + [f"{name}: {value:.3f}" for name, value in self.headline.items()])
