"""Labels that are kept apart from their posts, by digest, so that they can be shared where the posts cannot."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from unmask.errors import InputError
from unmask.records import column_name
from unmask_training.data.rows import Row, data_files, records_of

_EXCLUDED = "excluded"
_NONE = "none"


def with_stored_labels(rows: Iterable[Row], folders: Sequence[Path], precedence: Sequence[str]) -> list[Row]:
    """A stored label replaces a row's own, and its folder's name becomes the row's source. Rows left with none are dropped.

    `precedence` lists the labels, each of which hides those after it. The last is for a post with none of the others.
    """
    stored = {key: (folder.name, labels) for folder in folders for key, labels in _read(folder, precedence)}
    labelled = []
    for number, row in enumerate(rows):
        if found := stored.get(row.digest):
            row = replace(row, source=found[0], labels=found[1], line=number)
        labelled += [row] if row.labels else []
    return labelled


def _read(folder: Path, precedence: Sequence[str]) -> Iterable[tuple[str, tuple[str, ...]]]:
    for path in data_files([folder]):
        for line, typed, problem in records_of(path, lambda names: "digest" in names):
            cells = {column_name(name): str(cell).strip().lower() for name, cell in typed.items()}
            if problem or not (cells.get("digest") and cells.get("categories")):
                raise InputError(f"{path}, line {line}: {problem or 'it needs a digest and categories'}")
            sure, disputed = (cells.get(column, _NONE).split("+") for column in ("categories", "disputed"))
            last = next((at for at, label in enumerate(precedence) if label in sure), len(precedence) - 1)
            candidates = (*(label for label in precedence[:last] if label in disputed), precedence[last])
            yield cells["digest"], () if _EXCLUDED in sure else candidates
