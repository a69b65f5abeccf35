"""Finds the files that a command's arguments name."""

import glob
import os
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from unmask.bulk.posts import FORMAT_BY_SUFFIX
from unmask.errors import InputError
from unmask.records import format_suffix


class Inputs(NamedTuple):
    files: list[Path]
    """In a fixed order, and with none twice."""
    passed_over: list[Path]
    """Those in a folder that are not tables by their ending."""


def find_inputs(patterns: Iterable[str], out: Path | None) -> Inputs:
    """Files, folders with their subfolders, and globs. A job's own output is never among them."""
    files: dict[Path, Path] = {}
    passed_over: list[Path] = []
    own = out and out.resolve()
    for pattern in patterns:
        if not pattern or "://" in pattern:
            raise InputError(f"{pattern!r} is not a path: name a file, a folder or a glob, and mount any object storage")
        found = []
        for path in _matches(pattern):
            inside = [each for each in _files_in(path) if not (own and each.resolve().is_relative_to(own))]
            found += [each for each in inside if each == path or format_suffix(each) in FORMAT_BY_SUFFIX]
            passed_over += [each for each in inside if each != path and format_suffix(each) not in FORMAT_BY_SUFFIX]
        if not found:
            raise InputError(f"{pattern} has no files of posts ({', '.join(FORMAT_BY_SUFFIX)}){' outside --out' * bool(out)}")
        files |= {resolved: each for each in found if (resolved := each.resolve()) not in files}
    return Inputs(list(files.values()), passed_over)


def _matches(pattern: str) -> list[Path]:
    if Path(pattern).exists() or glob.escape(pattern) == pattern:
        return [Path(pattern)]
    named = len(list(takewhile(lambda part: glob.escape(part) == part, Path(pattern).parts)))
    matched = map(Path, glob.glob(pattern, recursive=True))  # noqa: PTH207
    return sorted(path for path in matched if all(map(_is_data, path.parts[named:])))


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = []
    for folder, subfolders, names in os.walk(path, followlinks=True):
        subfolders[:] = filter(_is_data, subfolders)
        files += [Path(folder, name) for name in names if _is_data(name)]
    return sorted(files)


def _is_data(name: str) -> bool:
    """Spark and its like mark their own files with a leading `_` or `.`."""
    return not name.startswith(("_", "."))
