"""Reads rows out of the tables that people save: CSV, TSV and JSON Lines, gzipped or not."""

import csv
import gzip
import json
import tomllib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from unmask.errors import InputError

HeaderTest = Callable[[Sequence[str]], bool]
"""Whether these column names, as `column_name` spells them, are the header that the caller is looking for."""

TEXT_COLUMNS = ("text", "comment_text", "comment", "post", "message", "tweet", "content", "body", "sentence")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")

_DELIMITERS = "\t;|,"
_SNIFFED_CHARACTERS = 4096
_MOST_LINES_A_TSV_ROW = 200
_MISQUOTED = "\0misquoted"
_MOST_LINES_ABOVE_HEADER = 20
_LONGEST_CELL_CHARACTERS = 1 << 24


class Record(NamedTuple):
    line: int
    cells: dict[str, Any]
    """By column name, as the file spells it."""
    problem: str | None = None


def column_name(typed: object) -> str:
    return "_".join(str(typed).lower().replace("-", " ").split())


def format_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_text(path: Path, errors: str = "strict") -> Iterator[TextIO]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors=errors, newline="") as file:
            yield file
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8 (in a spreadsheet, 'CSV UTF-8')") from error
    except (OSError, EOFError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error


def read_toml(path: Path) -> dict[str, Any]:
    with open_text(path) as file:
        try:
            return tomllib.loads(file.read().replace("\r\n", "\n").replace("\r", "\n"))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path} is not valid TOML: {error}") from error


def read_records(path: Path, is_header: HeaderTest) -> Iterator[Record]:
    """With no line that passes `is_header`, the first line is the header, for the caller to complain about."""
    with open_text(path) as file:
        try:
            yield from json_records(file) if format_suffix(path) in JSON_SUFFIXES else delimited_records(file, is_header)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error


def json_records(lines: Iterable[str]) -> Iterator[Record]:
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            # Python writes NaN for a missing number, and JSON has no such value.
            value = json.loads(line, parse_constant=lambda _: None)
        except (ValueError, RecursionError):
            value = None
        yield Record(number, value) if isinstance(value, dict) else Record(number, {}, "not a JSON object on one line")


def grid_records(numbered_rows: Iterable[tuple[int, Sequence[Any]]], is_header: HeaderTest) -> Iterator[Record]:
    """Rows of cells, as from a spreadsheet. Titles above the header, repeats of it and empty rows are passed over."""
    filled = ((number, row) for number, row in numbered_rows if any(str(cell).strip() for cell in row))
    top = list(islice(filled, _MOST_LINES_ABOVE_HEADER))
    if not top:
        return
    at = next((index for index, (_, row) in enumerate(top) if is_header([column_name(cell) for cell in row])), 0)
    header = [str(cell).strip() for cell in top[at][1]]
    names = [column_name(name) for name in header if name]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"line {top[at][0]}: two columns are named {repeated[0]!r}")
    for number, row in chain(top[at + 1 :], filled):
        if row[0] is _MISQUOTED:
            yield Record(number, {}, "a quoted cell is not closed properly")
        elif any(str(cell).strip() for cell in row[len(header) :]):
            yield Record(number, {}, "more cells than the header has: quote any text that holds the separator")
        elif [str(cell).strip() for cell in row] != header:
            padded = chain(row, [""] * len(header))
            yield Record(number, {name: cell for name, cell in zip(header, padded, strict=False) if name})


def delimited_records(file: Iterator[str], is_header: HeaderTest) -> Iterator[Record]:
    csv.field_size_limit(_LONGEST_CELL_CHARACTERS)
    top = list(islice(file, _MOST_LINES_ABOVE_HEADER))
    # Only the header is sniffed: posts are full of the same marks, and a title above it has others.
    sniffed = [(line, _delimiter(line)) for line in top if line.strip()] or [("", ",")]
    headers = (mark for line, mark in sniffed if is_header(list(map(column_name, next(csv.reader([line], delimiter=mark))))))
    return grid_records(_rows(chain(top, file), next(headers, sniffed[0][1])), is_header)


def _delimiter(line: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    try:
        return sniffer.sniff(line[:_SNIFFED_CHARACTERS].replace('"', "").replace("'", "").strip("\r\n"), _DELIMITERS).delimiter
    except csv.Error:
        return ","


def _rows(lines: Iterator[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    number, tabs = 1, delimiter == "\t"
    while True:
        lines, ahead = tee(lines)
        within_reach = islice(ahead, _MOST_LINES_A_TSV_ROW if tabs else None)
        reader = csv.reader(within_reach, delimiter=delimiter, skipinitialspace=not tabs, strict=True)
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            # Over several lines, an open quote has swallowed rows, and there is no telling where the next one starts.
            if reader.line_num > 1 and not tabs:
                raise InputError(f"line {number}: a quoted cell is not closed properly ({error})") from error
            row = [_MISQUOTED]
        # Spreadsheets quote TSV cells and scripts do not, so a line whose quotes are not well formed is taken as it is.
        unquoted = tabs and (row == [_MISQUOTED] or (reader.line_num > 1 and any("\t" in cell for cell in row)))
        taken = list(islice(lines, 1 if unquoted else reader.line_num))
        yield number, taken[0].rstrip("\r\n").split("\t") if unquoted else row
        number += len(taken)
