"""Reads the posts for `unmask classify`, one at a time."""

import re
import sys
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import nullcontext
from io import TextIOWrapper
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from unmask.columns import text_names, with_text
from unmask.errors import InputError
from unmask.records import (
    JSON_SUFFIXES,
    Record,
    column_name,
    delimited_records,
    format_suffix,
    json_records,
    naming,
    open_text,
    parquet_records,
)

FORMATS = ("text", "csv", "jsonl", "parquet")
SAMPLED_ROWS = 200

FORMAT_BY_SUFFIX = {".csv": "csv", ".tsv": "csv", **dict.fromkeys(JSON_SUFFIXES, "jsonl"), ".parquet": "parquet"}
_LONGEST_POST_CHARACTERS = 1 << 20
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


class InputPost(NamedTuple):
    line: int
    cells: dict[str, Any]
    text: str
    problem: str | None

    def cell(self, column: str | None) -> Any:
        """By a name as `column_name` spells it."""
        if column is None or column in self.cells:
            return self.cells.get(column or "\0")
        return next((cell for name, cell in self.cells.items() if column_name(name) == column), None)


def form_of(path: Path, form: str | None) -> str:
    if not form and format_suffix(path) == ".xlsx":
        raise InputError(f"{path}: classify reads text, CSV, JSON Lines and Parquet, so save it as one of those")
    return form or FORMAT_BY_SUFFIX.get(format_suffix(path), "text")


def read_posts(
    path: Path, form: str | None, text_column: str | None, others: Container[str] | None = None, doubt_fails_row: bool = False
) -> Iterator[InputPost]:
    """Of a Parquet file it reads only the text and the `others`, if those are given."""
    form, names = form_of(path, form), text_names(text_column)
    if form == "text" and text_column:
        raise InputError("--text-column needs a table: add --format csv or --format jsonl")

    def is_wanted(typed: str) -> bool:
        name = column_name(typed)
        return others is None or name in others or name in names or name.endswith("text")

    records = parquet_records(path, is_wanted) if form == "parquet" else _text_records(path, form, names)
    with naming(path):
        for record, text in with_text(records, text_column, form in ("csv", "parquet"), doubt_fails_row):
            # Old exports to Parquet mark their text as bytes.
            yield _post(record, text.decode(errors="surrogateescape") if isinstance(text, bytes) else text, names[0])


def require_columns(path: Path, posts: Iterable[InputPost], columns: Sequence[str]) -> Iterator[InputPost]:
    """Some of the first rows must have each, since in JSON Lines any one row may leave a key out."""
    posts = iter(posts)
    sample = list(islice(posts, SAMPLED_ROWS if columns else 0))
    names = dict.fromkeys(column_name(name) for post in sample for name in post.cells)
    if names and (absent := [name for name in columns if name not in names]):
        raise InputError(f"{path} has no column {absent[0]!r}; it has {', '.join(name[:30] for name in islice(names, 12))}")
    return chain(sample, posts)


def _text_records(path: Path, form: str, names: tuple[str, ...]) -> Iterator[Record]:
    # Bytes that are not UTF-8 are let through, to fail their own row and not the file.
    piped = str(path) == "-" and TextIOWrapper(sys.stdin.buffer, "utf-8-sig", "surrogateescape", newline="")
    with nullcontext(piped) if piped else open_text(path, errors="surrogateescape") as file:
        first = file.readline()
        if "\0" in first:
            raise InputError(f"{path} is not UTF-8 text: save it as UTF-8 (in a spreadsheet, 'CSV UTF-8')")
        lines = chain([first], file)
        if form == "csv":
            yield from delimited_records(lines, lambda header: any(name in names for name in header))
        elif form == "jsonl":
            yield from json_records(lines, path)
        else:
            yield from (Record(number, {"text": line.rstrip("\r\n")}) for number, line in enumerate(lines, 1) if line.strip())


def _post(record: Record, text: object, column: str) -> InputPost:
    if record.problem or not isinstance(text, str):
        return InputPost(record.line, record.cells, "", record.problem or f"no text under {column!r}")
    problem = None
    if len(text) > _LONGEST_POST_CHARACTERS:
        problem = f"the text is longer than {_LONGEST_POST_CHARACTERS} characters"
    elif _UNDECODED_BYTE.search(text):
        problem = "the text is not UTF-8"
    return InputPost(record.line, record.cells, text, problem)
