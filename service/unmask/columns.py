"""Finds the column of posts in a table, and refuses to guess where that is in doubt."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from unmask.errors import InputError
from unmask.records import TEXT_COLUMNS, Record, column_name

_PLAIN_NAMES = ("text", "comment_text")
_ROWS_SAMPLED = 19
_NAME_IT = "name the column of posts with --text-column"


def text_names(asked: str | None) -> tuple[str, ...]:
    return (column_name(asked),) if asked else TEXT_COLUMNS


def with_text(
    records: Iterable[Record], asked: str | None, has_header: bool, doubt_fails_row: bool = False
) -> Iterator[tuple[Record, Any]]:
    """Each record with its post, or with None. Without a header, each record has keys of its own."""
    records = iter(records)
    sample = list(islice(records, _ROWS_SAMPLED if has_header else 0))
    readable = [record.cells for record in sample if not record.problem]
    column = _text_column(readable, asked) if readable else None
    if readable and not column:
        raise InputError(f"there is no text column among {_listed(readable[0])}: {_NAME_IT}")
    for record in chain(sample, records):
        try:
            yield record, record.cells.get(column or _text_column([record.cells], asked) or "\0")
        except InputError as error:
            if not doubt_fails_row:
                raise
            yield record._replace(problem=str(error)), None


def _text_column(rows: Sequence[dict[str, Any]], asked: str | None) -> str | None:
    typed = {column_name(name): name for name in rows[0]}
    found = [name for name in text_names(asked) if name in typed]
    if asked or not found or found[0] in _PLAIN_NAMES:
        return typed[found[0]] if found else None
    rivals = found[1:] + [name for name in typed if name.endswith("text") and name != "context"]
    if rivals:
        raise InputError(f"the posts could be in any of {_listed(typed[name] for name in (found[0], *rivals))}: {_NAME_IT}")
    cells = [str(row[typed[found[0]]]) for row in rows]
    others = (str(cell) for row in rows for cell in row.values())
    if all(cell.replace("-", "").replace(".", "").strip().isdigit() for cell in cells) and any(" " in cell for cell in others):
        raise InputError(f"the column {typed[found[0]]} holds numbers: {_NAME_IT}")
    return typed[found[0]]


def _listed(names: Iterable[str]) -> str:
    return ", ".join(repr(name[:30]) for name in islice(names, 12))
