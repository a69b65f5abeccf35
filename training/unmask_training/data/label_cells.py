"""Reads a row's labels from its cells: one label, several of which one is right, or several that all apply."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from unmask.errors import InputError
from unmask.records import LABEL_COLUMNS, column_name

NO_LABEL_APPLIES = "allowed"

# Not the plus that ends "18+" or "c++".
_AND = re.compile(r"(?<=[^+\s])\s*\+\s*(?=[^+\s])")
_ANY_SEPARATOR = re.compile(rf"[|,;]|{_AND.pattern}")
_TICKS = dict.fromkeys(("true", "yes", "y", "x"), 1.0) | dict.fromkeys(("false", "no", "n", ""), 0.0)


class LabelCells:
    def __init__(self, column: str | None, multi_label: bool) -> None:
        self._multi_label = multi_label
        typed = [name.strip() for name in (column or "").split(",") if name.strip()]
        self._ticked = {column_name(name): name for name in typed} if len(typed) > 1 else {}
        self._single = (column_name(column),) if column else LABEL_COLUMNS
        self.column_names = (*self._ticked, *self._single)

    def read(self, cells: Mapping[str, Any]) -> tuple[tuple[str, ...], tuple[str, ...] | None]:
        """The labels, and the same again if they all apply."""
        column = next((name for name in self._single if name in cells), None)
        if column is None and self._ticked:
            return self._read_ticks(cells)
        cell = cells[column] if column else None
        parts = cell if isinstance(cell, list) else [cell]
        spelt = "|".join(_spell(part) for part in parts if part is not None and part == part)
        if not (self._multi_label or _AND.search(spelt)):
            return _distinct(spelt.split("|")), None
        if "|" in spelt and not self._multi_label:
            raise InputError("a cell joins labels with + (all of them) or with | (one of them), and not with both")
        labels = _distinct((_ANY_SEPARATOR if self._multi_label else _AND).split(spelt))
        return (labels, labels) if labels or not isinstance(cell, list) else ((NO_LABEL_APPLIES,), ())

    def _read_ticks(self, cells: Mapping[str, Any]) -> tuple[tuple[str, ...], tuple[str, ...]]:
        if missing := [typed for name, typed in self._ticked.items() if name not in cells]:
            raise InputError(f"there is no column {missing[0]!r}")
        labels = tuple(typed for name, typed in self._ticked.items() if _share(cells[name], typed) >= 0.5)
        return labels or (NO_LABEL_APPLIES,), labels


def _share(cell: Any, column: str) -> float:
    """A tick, or the share of raters who gave one."""
    spelt = "" if cell is None or cell != cell else str(cell).strip().lower()
    with suppress(ValueError):
        if 0 <= (share := _TICKS[spelt] if spelt in _TICKS else float(spelt.replace(",", "."))) <= 1:
            return share
    raise InputError(f"the column {column!r} must hold a number from 0 to 1, yes or no, true or false")


def _distinct(labels: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (" ".join(label.split()) for label in labels))))


def _spell(label: Any) -> str:
    """Spreadsheets and data frames turn the label 1 into 1.0."""
    return str(int(label)) if isinstance(label, float) and label.is_integer() else str(label)
