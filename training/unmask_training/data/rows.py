"""Reads labelled posts from the files that people have."""

import hashlib
import string
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from unmask.columns import text_names, with_text
from unmask.errors import InputError
from unmask.reading.languages.detector import foreign_code
from unmask.records import (
    FEEDBACK_FILES,
    JSON_SUFFIXES,
    HeaderTest,
    Record,
    column_name,
    format_suffix,
    grid_records,
    naming,
    parquet_records,
    read_records,
)
from unmask_training.data.label_cells import LabelCells
from unmask_training.data.stored_scores import stored_score

_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx")
_IGNORED_IN_DUPLICATES = str.maketrans("", "", string.punctuation + string.whitespace)


@dataclass(frozen=True, slots=True)
class Row:
    text: str
    labels: tuple[str, ...]
    """Its candidate labels: one of them is right. None in unlabelled data."""
    source: str = ""
    group: str = ""
    """Rows of a source that share a group stay on one side of a split."""
    line: int = 0
    digest: str = ""
    """Of the text as the file has it."""
    categories: tuple[str, ...] | None = None
    """All that it surely holds, if it lists them."""
    disputed: tuple[str, ...] = ()
    """The categories on which careful readers would disagree."""
    language: str = ""
    """As its file gives it. Empty for English."""
    is_name: bool = False
    """Feedback says that it is a user name."""
    stored_score: float | None = None
    """Another service's, from `Columns.score`."""

    @property
    def is_feedback(self) -> bool:
        return Path(f"{self.source}.jsonl").match(FEEDBACK_FILES)

    @property
    def same_post_key(self) -> str:
        """Stricter than `duplicate_key`, for decisions that replace each other."""
        return " ".join(self.text.casefold().split())

    @property
    def duplicate_key(self) -> str:
        return self.text.casefold().translate(_IGNORED_IN_DUPLICATES) or self.text.strip()


@dataclass(frozen=True)
class Columns:
    text: str | None = None
    label: str | None = None
    """Or several, separated by commas, each of which says whether the label of its name applies."""
    need_labels: bool = True
    multi_label: bool = False
    """All the labels of a cell apply, however they are separated."""
    score: str | None = None


@dataclass
class Table:
    rows: list[Row] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """Each as `file, line N: cause`."""


def data_files(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
        elif files := sorted(file for file in path.iterdir() if format_suffix(file) in _SUFFIXES):
            yield from files
        else:
            raise InputError(f"the folder {path} has no data files ({', '.join(_SUFFIXES)})")


def read_rows(paths: Iterable[Path], columns: Columns) -> Table:
    skipped: list[str] = []
    return Table(list(stream_rows(paths, columns, skipped)), skipped)


def stream_rows(paths: Iterable[Path], columns: Columns, skipped: list[str]) -> Iterator[Row]:
    """It adds to `skipped`. Feedback comes last, and only the latest decision on each post."""
    files = list(data_files(paths))
    feedback = [path for path in files if path.match(FEEDBACK_FILES)]
    for path in (path for path in files if path not in feedback):
        yield from (row for row, _ in _read_file(path, columns, skipped))
    # A kill may have left a file with no whole line.
    dated = [
        each
        for path in feedback
        for each in _read_file(path, replace(columns, text=None, label=None), skipped, may_be_empty=True)
    ]
    if feedback == files and feedback and not dated:
        raise InputError(f"the feedback in {feedback[0].parent} has no usable rows")
    dated.sort(key=lambda each: (bool(each[0].labels), each[1]))
    yield from {row.same_post_key: row for row, _ in dated}.values()


def records_of(path: Path, is_header: HeaderTest) -> Iterator[Record]:
    suffix = format_suffix(path)
    if suffix != ".xlsx":
        yield from parquet_records(path) if suffix == ".parquet" else read_records(path, is_header)
        return
    try:
        yield from _xlsx_records(path, is_header)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except Exception as error:  # openpyxl has no one error for a damaged file.
        raise InputError(f"cannot read {path}: {error}") from error


def _xlsx_records(path: Path, is_header: HeaderTest) -> list[Record]:
    import openpyxl

    sheets = {}
    for sheet in openpyxl.load_workbook(path, data_only=True).worksheets:
        grid = (["" if cell is None else cell for cell in row] for row in sheet.iter_rows(values_only=True))
        if records := list(grid_records(enumerate(grid, start=1), is_header)):
            sheets[sheet.title] = records
    with_data = [title for title, records in sheets.items() if is_header(list(map(column_name, records[0].cells)))]
    if len(with_data) > 1:
        raise InputError(f"the sheets {', '.join(with_data)} all hold posts: save the ones to use as files of their own")
    return sheets[with_data[0]] if with_data else next(iter(sheets.values()), [])


def _with_text(path: Path, is_header: HeaderTest, asked: str | None) -> Iterator[tuple[Record, Any]]:
    with naming(path):
        yield from with_text(records_of(path, is_header), asked, format_suffix(path) not in JSON_SUFFIXES)


def _read_file(path: Path, columns: Columns, skipped: list[str], may_be_empty: bool = False) -> Iterator[tuple[Row, str]]:
    """Each row with its `time` cell."""
    texts = text_names(columns.text)
    label_cells = LabelCells(columns.label, columns.multi_label)
    label_names = label_cells.column_names

    def is_header(names: Sequence[str]) -> bool:
        return any(name in texts for name in names) and (not columns.need_labels or any(n in label_names for n in names))

    source = path.name.split(".")[0]
    columns_found: dict[str, None] = {}
    has_rows, skipped_before = False, len(skipped)
    for (line, typed_cells, problem), text in _with_text(path, is_header, columns.text):
        cells = {column_name(name): cell for name, cell in typed_cells.items()}
        columns_found |= dict.fromkeys(cells)
        try:
            labels, categories = label_cells.read(cells)
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from error
        if not problem and (text is None or isinstance(text, dict | list) or not str(text).strip()):
            problem = "no text"
        if not problem and columns.need_labels and not labels:
            problem = "no label"
        score = stored_score(cells, columns.score) if columns.score else None
        if not problem and columns.score and score is None:
            problem = f"no number from 0 to 1 under {columns.score!r}"
        if problem:
            skipped.append(f"{path}, line {line}: {problem}")
        else:
            # A lone surrogate, which JSON can spell, could be neither hashed nor printed.
            clean = str(text).strip().encode(errors="replace").decode()
            quote = "".join(
                f"> {each}\n" for each in str(cells.get("quote") or "").encode(errors="replace").decode().splitlines()
            )
            digest = hashlib.sha256(str(text).encode(errors="replace")).hexdigest()[:16]
            group, language = str(cells.get("group") or ""), foreign_code(cells.get("language"))
            has_rows, is_name = True, cells.get("format") == "username"
            row = Row(quote + clean, labels, source, group, line, digest, categories, (), language, is_name, score)
            yield row, str(cells.get("time"))
    if has_rows or may_be_empty:
        return
    for role, names in (("text", texts), ("label", label_names if columns.need_labels else ())):
        if columns_found and names and columns_found.keys().isdisjoint(names):
            found = ", ".join(name[:30] for name in list(columns_found)[:12])
            raise InputError(f"{path} has no {role} column ({', '.join(names)}); it has {found}. Name one with --{role}-column")
    cause = f" (first: {skipped[skipped_before]})" if len(skipped) > skipped_before else ""
    raise InputError(f"{path} has no usable rows{cause}")
