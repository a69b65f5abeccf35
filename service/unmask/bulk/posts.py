"""Reads the posts for `unmask classify`, one at a time."""

import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from io import TextIOWrapper
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from unmask.columns import text_names, with_text
from unmask.errors import InputError
from unmask.records import (
    JSON_SUFFIXES,
    Record,
    delimited_records,
    format_suffix,
    json_records,
    open_text,
)

FORMATS = ("text", "csv", "jsonl")

_FORMAT_BY_SUFFIX = {".csv": "csv", ".tsv": "csv", **dict.fromkeys(JSON_SUFFIXES, "jsonl")}
_LONGEST_POST_CHARACTERS = 1 << 20
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


class InputPost(NamedTuple):
    line: int
    cells: dict[str, Any]
    text: str
    problem: str | None


def read_posts(path: Path, form: str | None, text_column: str | None) -> Iterator[InputPost]:
    if not form and format_suffix(path) in (".xlsx", ".parquet"):
        raise InputError(f"{path}: classify reads text, CSV and JSON Lines, so save it as one of those")
    form = form or _FORMAT_BY_SUFFIX.get(format_suffix(path), "text")
    if form == "text" and text_column:
        raise InputError("--text-column needs a table: add --format csv or --format jsonl")
    names = text_names(text_column)
    # Bytes that are not UTF-8 are let through, to fail their own row and not the file.
    piped = str(path) == "-" and TextIOWrapper(sys.stdin.buffer, "utf-8-sig", "surrogateescape", newline="")
    with nullcontext(piped) if piped else open_text(path, errors="surrogateescape") as file:
        first = file.readline()
        if "\0" in first:
            raise InputError(f"{path} is not UTF-8 text: save it as UTF-8 (in a spreadsheet, 'CSV UTF-8')")
        lines = chain([first], file)
        if form == "csv":
            records = delimited_records(lines, lambda header: any(name in names for name in header))
        elif form == "jsonl":
            records = json_records(lines, path)
        else:
            records = (Record(number, {"text": line.rstrip("\r\n")}) for number, line in enumerate(lines, 1) if line.strip())
        for record, text in with_text(records, text_column, has_header=form == "csv"):
            yield _post(record, text, names[0])


def _post(record: Record, text: object, column: str) -> InputPost:
    if record.problem or not isinstance(text, str):
        return InputPost(record.line, record.cells, "", record.problem or f"no text under {column!r}")
    problem = None
    if len(text) > _LONGEST_POST_CHARACTERS:
        problem = f"the text is longer than {_LONGEST_POST_CHARACTERS} characters"
    elif _UNDECODED_BYTE.search(text):
        problem = "the text is not UTF-8"
    return InputPost(record.line, record.cells, text, problem)
