"""Reads rows out of the tables that people save: CSV, TSV and JSON Lines, gzipped or not."""

import csv
import gzip
import json
import math
import re
import tomllib
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from unmask.errors import InputError

HeaderTest = Callable[[Sequence[str]], bool]
"""Whether these column names, as `column_name` spells them, are the header that the caller is looking for."""

TEXT_COLUMNS = ("text", "comment_text", "comment", "post", "message", "tweet", "content", "body", "sentence")
LABEL_COLUMNS = ("label", "labels", "class", "category", "decision", "verdict", "reason", "target")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
FEEDBACK_FILES = f"feedback-????-??-??-{'[0-9a-f]' * 16}.jsonl"
APPROVE, REMOVE = "approve", "remove"
"""A moderator's plain decisions, which can stand for a label."""

_DELIMITERS = "\t;|,"
_ONE_COLUMN = "\x1f"
_USUAL_COLUMNS = frozenset(
    {*TEXT_COLUMNS, *LABEL_COLUMNS, "id", "user", "author", "date", "term", "reading", "anchor", "positive"}
)
_SNIFFED_CHARACTERS = 4096
_MOST_LINES_A_TSV_ROW = 200
_MOST_TITLE_ROWS = 4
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
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts the file's name in an error that lacks it."""
    try:
        yield
    except InputError as error:
        if str(path) in str(error):
            raise
        raise InputError(f"{path}: {error}") from error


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
            yield from json_records(file, path) if format_suffix(path) in JSON_SUFFIXES else delimited_records(file, is_header)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error


def _finite(number: str) -> float | str:
    return float(number) if math.isfinite(float(number)) else number


def _parse_json(text: str) -> Any:
    """Python writes NaN for a missing number, and JSON has no such value. A number too large for a float stays as typed."""
    return json.loads(text, parse_constant=lambda _: None, parse_float=_finite)


def json_records(lines: Iterable[str], path: Path) -> Iterator[Record]:
    """An object on each line, or in a .json file one array, whose items then count as its lines."""
    filled = ((number, line) for number, line in enumerate(lines, start=1) if line.strip())
    for index, (number, line) in enumerate(filled):
        if not index and format_suffix(path) == ".json" and line.lstrip().startswith("["):
            yield from _array_records("".join([line, *(rest for _, rest in filled)]))
            return
        try:
            value = _parse_json(line)
        except (ValueError, RecursionError):
            value = None
        yield Record(number, value) if isinstance(value, dict) else Record(number, {}, "not a JSON object on one line")


def _array_records(text: str) -> Iterator[Record]:
    try:
        items = _parse_json(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it begins as a JSON array, but is not valid JSON: {error}") from error
    for number, item in enumerate(items, start=1):
        cells = {"text": item} if isinstance(item, str) else item
        yield Record(number, cells) if isinstance(cells, dict) else Record(number, {}, "neither an object nor a text")


def _header_index(rows: Sequence[tuple[int, Sequence[Any]]], is_header: HeaderTest) -> int | None:
    """A row below the first is the header only if those above look like titles, since a post's cell may well be "comment"."""
    widths = [max((at for at, cell in enumerate(row, start=1) if str(cell).strip()), default=0) for _, row in rows]
    for index, (number, row) in enumerate(rows):
        names = [column_name(cell) for cell in row]
        if not is_header(names):
            continue
        if not index or len(_USUAL_COLUMNS.intersection(names)) >= 2:
            return index
        set_apart = number - rows[index - 1][0] > 1 or names == ["text"]
        could_be_names = not any(re.search(r"[,;\t]|^[\d_.]+$", name) for name in names)
        narrower = max(widths[:index]) < widths[index]
        if could_be_names and (narrower or (set_apart and index <= _MOST_TITLE_ROWS)):
            return index
    return None


def grid_records(numbered_rows: Iterable[tuple[int, Sequence[Any]]], is_header: HeaderTest) -> Iterator[Record]:
    """Rows of cells, as from a spreadsheet. Titles above the header, repeats of it and empty rows are passed over."""
    filled = ((number, row) for number, row in numbered_rows if any(str(cell).strip() for cell in row))
    top = list(islice(filled, _MOST_LINES_ABOVE_HEADER))
    if not top:
        return
    at = _header_index(top, is_header) or 0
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
    filled = [(number, line) for number, line in enumerate(top, start=1) if line.strip()]
    marks = [_delimiter(line) for _, line in filled]
    rows = [(number, next(csv.reader([line], delimiter=mark))) for (number, line), mark in zip(filled, marks, strict=True)]
    delimiter = marks[_header_index(rows, is_header) or 0] if marks else _ONE_COLUMN
    return grid_records(_rows(chain(top, file), delimiter), is_header)


def _delimiter(line: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    try:
        return sniffer.sniff(line[:_SNIFFED_CHARACTERS].replace('"', "").replace("'", "").strip("\r\n"), _DELIMITERS).delimiter
    except csv.Error:
        return _ONE_COLUMN


def _rows(lines: Iterator[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    number, lenient = 1, delimiter in ("\t", _ONE_COLUMN)
    while True:
        lines, ahead = tee(lines)
        within_reach = islice(ahead, _MOST_LINES_A_TSV_ROW if lenient else None)
        reader = csv.reader(within_reach, delimiter=delimiter, skipinitialspace=not lenient, strict=True)
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            # Over several lines, an open quote has swallowed rows, and there is no telling where the next one starts.
            if reader.line_num > 1 and not lenient:
                raise InputError(f"line {number}: a quoted cell is not closed properly ({error})") from error
            row = [_MISQUOTED]
        # Spreadsheets quote TSV cells and lone columns, and scripts do not, so a line with odd quotes is taken as it is.
        unquoted = lenient and (row == [_MISQUOTED] or (reader.line_num > 1 and any(delimiter in cell for cell in row)))
        taken = list(islice(lines, 1 if unquoted else reader.line_num))
        yield number, taken[0].rstrip("\r\n").split(delimiter) if unquoted else row
        number += len(taken)


def parquet_records(path: Path, is_wanted: Callable[[str], bool] = lambda name: True) -> Iterator[Record]:
    """Its rows count as its lines."""
    import pyarrow.parquet

    try:
        # Without the last two, a whole row group would be held in memory.
        file = pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False)
        columns = list(filter(is_wanted, file.schema_arrow.names))
        rows = (row for batch in file.iter_batches(1024, columns=columns, use_threads=False) for row in _python_rows(batch))
        yield from (Record(number, row) for number, row in enumerate(rows, start=1))
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"cannot read {path}: {error}") from error


def _python_rows(batch: Any) -> list[dict[str, Any]]:
    return [dict(zip(batch.schema.names, row, strict=True)) for row in zip(*map(_python_cells, batch.columns), strict=True)]


def _python_cells(column: Any) -> list[Any]:
    """A cell that Python cannot hold, such as text that is not UTF-8, is None. Nanoseconds are dropped."""
    import pyarrow

    if pyarrow.types.is_timestamp(column.type) and column.type.unit == "ns":
        column = column.cast(pyarrow.timestamp("us", column.type.tz), safe=False)
    try:
        return list(column.to_pylist())
    except (ValueError, OverflowError):
        return [None] if len(column) == 1 else [cell for at in range(len(column)) for cell in _python_cells(column.slice(at, 1))]
