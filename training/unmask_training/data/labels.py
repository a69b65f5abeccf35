"""The label set of a training run, and the mapping of a team's own codes onto it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unmask.engine.moderator import Moderator
from unmask.errors import InputError, ModelError
from unmask.records import APPROVE, REMOVE, column_name
from unmask_training.data.rows import Row

ANY_HARMFUL = "any_harmful"
USUALLY_BENIGN = frozenset(
    "0 false no none ok allowed allow approve approved accept accepted keep kept clean safe benign harmless neutral normal "
    "neither ham not not_offensive non_offensive inoffensive not_toxic non_toxic nontoxic not_hate non_hate not_spam".split()
)
_APPROVALS = frozenset(f"{APPROVE} approved accept accepted allow keep kept".split())
_REMOVALS = frozenset(f"{REMOVE} removed reject rejected delete deleted block blocked".split())
_MOST_LABELS = 200


@dataclass(frozen=True)
class LabelSet:
    names: tuple[str, ...]
    benign: tuple[str, ...]
    categories: tuple[str, ...] = ()
    """None, unless they are trained. Then the harmful labels, and those that are never a label."""

    @property
    def side_categories(self) -> tuple[str, ...]:
        return tuple(name for name in self.categories if name not in self.names)

    @property
    def harmful(self) -> tuple[str, ...]:
        return tuple(name for name in self.names if name not in self.benign)

    @property
    def benign_mask(self) -> NDArray[np.bool_]:
        return np.isin(self.names, self.benign)

    def candidates(self, rows: Sequence[Row]) -> NDArray[np.bool_]:
        """[rows, labels]"""
        return np.array([[name in row.labels for name in self.names] for row in rows], bool).reshape(-1, len(self.names))

    def is_benign(self, row: Row) -> bool:
        return all(label in self.benign for label in row.labels)

    @classmethod
    def of(
        cls, rows: Sequence[Row], benign: Sequence[str] = (), known: "LabelSet | None" = None, side: Sequence[str] = ()
    ) -> Self:
        """The labels of `rows`, after those that a model already knows. `side` are categories that are never a label."""
        found = sorted({label for row in rows for label in row.labels} - {ANY_HARMFUL, *side})
        names = tuple(dict.fromkeys([*(known.names if known else ()), *found]))
        listed = ", ".join(name[:30] for name in names[:20])
        if known and not benign and (odd := [n for n in found if n not in known.names and column_name(n) in USUALLY_BENIGN]):
            raise InputError(
                f"{odd[0]!r} is not one of the model's labels: map yours, as in --label-map {odd[0]}={known.benign[0]},"
                f"CODE={ANY_HARMFUL}, or add it as a harmless label of its own with --benign {odd[0]}"
            )
        if len(names) == 1 and any(ANY_HARMFUL in row.labels for row in rows):
            raise InputError(f"{ANY_HARMFUL} needs harmful labels to stand for: add --from default, or map to a name of your own")
        if len(names) < 2:
            raise InputError(f"the data has only one label ({listed}): training needs at least two")
        if len(names) > _MOST_LABELS:
            raise InputError(f"the data has {len(names)} labels, over {_MOST_LABELS}: is --label-column the right column?")
        wanted = {column_name(name) for name in benign}
        if unknown := wanted - {column_name(name) for name in names}:
            raise InputError(f"--benign names {', '.join(sorted(unknown))}, but the labels are {listed}")
        wanted = wanted | set(map(column_name, known.benign)) if known else wanted or set(USUALLY_BENIGN)
        benign_names = tuple(name for name in names if column_name(name) in wanted)
        if not benign_names:
            raise InputError(f"which of the labels {listed} are harmless? Say so with --benign LABEL")
        if len(benign_names) == len(names):
            raise InputError(f"all of the labels {listed} are benign, so nothing could be flagged: name fewer with --benign")
        if known or not (side or any(len(row.categories or ()) > 1 for row in rows)):
            return cls(names, benign_names, known.categories if known else ())
        return cls(names, benign_names, (*(name for name in names if name not in benign_names), *side))


def parse_label_map(entries: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """From `approve=allowed,remove=any_harmful`, or `R1=hate|harassment`."""
    mapping = {}
    for entry in (entry for listed in entries for entry in listed.split(",") if entry.strip()):
        code, _, target = entry.partition("=")
        labels = tuple(label.strip() for label in target.split("|"))
        if not code.strip() or not all(labels):
            raise InputError(f"--label-map wants CODE=LABEL or CODE={ANY_HARMFUL}, not {entry!r}")
        mapping[column_name(code)] = labels
    return mapping


def decision_map(known: LabelSet) -> dict[str, tuple[str, ...]]:
    """What moderators' plain decisions mean to a model that has no labels of those names."""
    decisions = dict.fromkeys(_APPROVALS, known.benign[:1]) | dict.fromkeys(_REMOVALS, (ANY_HARMFUL,))
    return {code: labels for code, labels in decisions.items() if code not in map(column_name, known.names)}


def map_labels(rows: Sequence[Row], mapping: Mapping[str, tuple[str, ...]], known: Sequence[str] = ()) -> list[Row]:
    """Applies the map, and gives labels that differ only in case or spacing one spelling: the model's, or the commonest."""
    counts = Counter(label for row in rows for label in row.labels)
    spellings: dict[str, str] = {}
    targets = (label for labels in mapping.values() for label in labels)
    for label in (ANY_HARMFUL, *known, *targets, *(label for label, _ in counts.most_common())):
        spellings.setdefault(column_name(label), label)
    renamed = {label: [spellings[column_name(new)] for new in mapping.get(column_name(label), (label,))] for label in counts}

    def mapped(row: Row) -> Row:
        labels = tuple(dict.fromkeys(new for label in row.labels for new in renamed[label]))
        # A code that stands for one of several labels names no category for sure.
        is_sure = all(len(renamed[label]) == 1 for label in row.labels) and ANY_HARMFUL not in labels
        return replace(row, labels=labels, categories=(row.categories and labels) if is_sure else None)

    return list(map(mapped, rows))


def expand_any_harmful(rows: Sequence[Row], labels: LabelSet) -> list[Row]:
    return [
        replace(row, labels=tuple(name for name in labels.names if name in row.labels or name in labels.harmful))
        if ANY_HARMFUL in row.labels
        else row
        for row in rows
    ]


def require_known(rows: Sequence[Row], labels: Sequence[str]) -> None:
    if unknown := sorted({label for row in rows for label in row.labels} - {*labels, ANY_HARMFUL}):
        raise InputError(
            f"the model has no label {', '.join(unknown[:10])}; its labels are {', '.join(labels)}. "
            f"Map yours with --label-map CODE=LABEL or CODE={ANY_HARMFUL}"
        )


def labels_of(model: Moderator) -> LabelSet:
    manifest = model.folder.manifest
    if not manifest.labels:
        raise ModelError(f"the model {model.model_id} has no labels: train some with --encoder {model.folder.path}")
    return LabelSet(manifest.labels, manifest.benign_labels, manifest.categories)
