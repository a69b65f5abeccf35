"""Cleans labelled rows, and splits off the validation rows."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from unmask.errors import InputError
from unmask.model.folder import Fingerprints
from unmask.reading.languages.detector import foreign_code
from unmask.reading.reader import PostReader
from unmask_training.data.labels import LabelSet
from unmask_training.data.near_copies import near_copies
from unmask_training.data.rows import Row
from unmask_training.recipes.recipe import DataSettings

_MOST_HELD_OUT = 0.5
_LISTED = 10


@dataclass(frozen=True)
class Dataset:
    labels: LabelSet
    training: list[Row]
    validation: list[Row]
    duplicates: int
    conflicts: list[str]
    fingerprints: Fingerprints = Fingerprints()  # noqa: RUF009
    """With those of the starting model."""

    def summary(self, skipped: Sequence[str]) -> str:
        training, validation = (Counter("|".join(row.labels) for row in rows) for rows in (self.training, self.validation))
        names = sorted(training | validation, key=lambda name: ("|" in name, -training[name]))
        width = max(map(len, [*names, "label"])) + len(" (benign)")
        lines = [f"{'label':<{width}}  training  validation"]
        for name in names:
            title = f"{name} (benign)" if name in self.labels.benign else name
            lines.append(f"{title:<{width}}  {training[name]:>8}  {validation[name]:>10}")
        lines.append(f"duplicates merged: {self.duplicates}")
        lines += listing("conflicting labels, kept as one row with either label", self.conflicts)
        return "\n".join(lines + listing("skipped rows", skipped))


def listing(title: str, items: Sequence[str]) -> list[str]:
    more = [f"  and {len(items) - _LISTED} more"] if len(items) > _LISTED else []
    return [f"{title}: {len(items)}", *(f"  {item}" for item in items[:_LISTED]), *more]


def fingerprint(row: Row) -> int:
    """The same for duplicates. Too short to find a text from, and long enough to tell which rows a model was trained on."""
    return int.from_bytes(hashlib.blake2b(row.duplicate_key.encode(), digest_size=4).digest())


def source_weight(row: Row, labels: LabelSet, settings: DataSettings) -> float:
    source = settings.source(row.source)
    return source.benign_weight if source.benign_weight is not None and labels.is_benign(row) else source.weight


def clean(rows: Sequence[Row], settings: DataSettings) -> list[Row]:
    """Applies the recipe's rules for its sources."""
    cleaned = []
    for row in rows:
        text = row.text
        for pattern in settings.remove:
            text = pattern.sub(" ", text)
        for pattern, replacement in settings.replace.items():
            text = pattern.sub(replacement, text)
        relabelled = settings.source(row.source).relabel.get("|".join(row.labels))
        if relabelled:
            row = replace(row, labels=tuple(relabelled.split("|")), categories=None)
        if text := text.strip():
            cleaned.append(replace(row, text=text, language=settings.source(row.source).language or row.language))
    return cleaned


def build_dataset(
    rows: Sequence[Row], labels: LabelSet, settings: DataSettings, seed: int, trained_on: frozenset[int] = frozenset()
) -> Dataset:
    """`trained_on` are the fingerprints of the rows that the starting model was trained on, which cannot validate it."""
    distinct, conflicts = _merge_duplicates(rows)
    held_out = _without_near_copies(distinct, _hold_out(distinct, labels, settings, seed, trained_on))
    training = [row for index, row in enumerate(distinct) if index not in held_out]
    validation = [distinct[index] for index in sorted(held_out)]
    if not validation:
        raise InputError(f"{len(distinct)} distinct rows are too few to keep new ones for validation: add more of each label")
    return Dataset(labels, training, validation, len(rows) - len(distinct), conflicts)


def with_detected_languages(dataset: Dataset, reader: PostReader) -> Dataset:
    """For a model of several languages, in the files that name none."""
    if not reader.settings.languages:
        return dataset
    detect, naming = reader.revealer.detector.detect, {row.source for row in dataset.training if row.language}
    training, validation = (
        [row if row.source in naming else replace(row, language=foreign_code(detect(row.text))) for row in rows]
        for rows in (dataset.training, dataset.validation)
    )
    return replace(dataset, training=training, validation=validation)


def _merge_duplicates(rows: Sequence[Row]) -> tuple[list[Row], list[str]]:
    by_key: dict[str, Row] = {}
    conflicts = []
    for row in rows:
        key = row.duplicate_key
        first = by_key.setdefault(key, row)
        if first.categories is None and row.categories is not None and set(row.labels) <= set(first.labels):
            by_key[key] = row
            continue
        if first.labels == row.labels:
            continue
        shared = tuple(label for label in first.labels if label in row.labels)
        if not shared:
            places = (f"{each.source} line {each.line} ({'|'.join(each.labels)})" for each in (first, row))
            conflicts.append(" and ".join(places))
        by_key[key] = replace(first, labels=shared or first.labels + row.labels, categories=first.categories if shared else None)
    return list(by_key.values()), conflicts


def _hold_out(rows: Sequence[Row], labels: LabelSet, settings: DataSettings, seed: int, trained_on: frozenset[int]) -> set[int]:
    """Whole groups, evenly over labels, and more of a source the more it weighs, so that they mirror the training mix."""
    groups: dict[tuple[str, str] | int, list[int]] = {}
    held_out: set[int] = set()
    for index, row in enumerate(rows):
        source = settings.source(row.source)
        if source.is_traffic and fingerprint(row) not in trained_on:
            held_out.add(index)
        elif source.validate_on:
            groups.setdefault((row.source, row.group) if row.group else index, []).append(index)
    members = list(groups.values())
    owed: dict[tuple[str, ...], float] = {}
    for position in np.random.default_rng(seed).permutation(len(members)):
        first = rows[members[position][0]]
        share = min(settings.validation_share * source_weight(first, labels, settings), _MOST_HELD_OUT)
        stratum = (first.source, *first.labels)
        owed[stratum] = owed.get(stratum, 0.49) + share
        if owed[stratum] >= 1 and trained_on.isdisjoint(fingerprint(rows[index]) for index in members[position]):
            owed[stratum] -= 1
            held_out.update(members[position])
    return held_out


def _without_near_copies(rows: Sequence[Row], held_out: set[int]) -> set[int]:
    """A row that is nearly a training row would flatter the model, so it joins them with its group, unless most are such."""
    indices, training = sorted(held_out), [row.text for index, row in enumerate(rows) if index not in held_out]
    copies = set(compress(indices, near_copies([rows[index].text for index in indices], training)))
    groups = {(rows[index].source, rows[index].group) for index in copies if rows[index].group}
    kept = {index for index in held_out - copies if (rows[index].source, rows[index].group) not in groups}
    return kept if 2 * len(kept) >= len(held_out) else held_out
