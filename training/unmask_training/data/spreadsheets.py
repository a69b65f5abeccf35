"""Writes tables that people open in a spreadsheet."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from unmask.files import replacing


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """With a BOM, without which Excel garbles emoji."""
    with replacing(path) as staged, staged.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
        writer.writerows([header, *(map(_as_text, row) for row in rows)])


def _as_text(cell: object) -> object:
    """On one line, and never a formula."""
    if not isinstance(cell, str):
        return cell
    line = " ".join("".join(each if each >= " " else " " for each in cell).split())
    return f"'{line}" if line.startswith(("=", "+", "-", "@")) else line
