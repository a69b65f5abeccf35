"""Reads the score that another service gave a post: from a column, or from its whole reply as Perspective or OpenAI sent it."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from unmask.records import column_name

_DEEPEST_REPLY = 6


def stored_score(cells: dict[str, Any], name: str) -> float | None:
    """None if there is none from 0 to 1."""
    return next((score for cell in _cells_named(cells, column_name(name), 0) if (score := _score(cell)) is not None), None)


def _cells_named(cell: Any, name: str, depth: int) -> Iterator[Any]:
    if isinstance(cell, str) and cell.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell)
    if isinstance(cell, dict):
        yield from (value for key, value in cell.items() if column_name(key) == name)
    if isinstance(cell, dict | list) and depth < _DEEPEST_REPLY:
        for value in cell.values() if isinstance(cell, dict) else cell:
            yield from _cells_named(value, name, depth + 1)


def _score(cell: Any) -> float | None:
    if isinstance(cell, dict):
        return _score(cell.get("summaryScore", cell.get("value")))
    spelt = str(cell).strip().replace(",", ".")
    with suppress(ValueError):
        if 0 <= (score := float(spelt.removesuffix("%")) / (100 if spelt.endswith("%") else 1)) <= 1:
            return score
    return None
