"""Labels that are kept apart from their posts, by digest, so that they can be shared where the posts cannot."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from unmask.errors import InputError
from unmask.records import column_name
from unmask_training.data.label_cells import NO_LABEL_APPLIES
from unmask_training.data.rows import Row, data_files, records_of
from unmask_training.recipes.recipe import DataSettings

_EXCLUDED = "excluded"
_NONE = "none"


def with_stored_labels(rows: Iterable[Row], settings: DataSettings) -> list[Row]:
    """A stored label replaces a row's own, and its folder's name becomes the row's source. Rows left with none are dropped."""
    stored = {
        digest: (folder.name, sure, disputed) for folder in settings.stored_labels for digest, sure, disputed in _read(folder)
    }
    labelled = []
    for number, row in enumerate(rows):
        if found := stored.get(row.digest):
            source, sure, disputed = found
            labels = () if _EXCLUDED in sure else sure or (NO_LABEL_APPLIES,)
            language = settings.source(row.source).language or row.language
            row = replace(row, source=source, line=number, labels=labels, categories=sure, disputed=disputed, language=language)
        elif not row.labels and (assumed := settings.source(row.source).assume):
            row = replace(row, labels=(assumed,))
        labelled += [row] if row.labels else []
    return labelled


def _read(folder: Path) -> Iterator[tuple[str, tuple[str, ...], tuple[str, ...]]]:
    for path in data_files([folder]):
        for line, typed, problem in records_of(path, lambda names: "digest" in names):
            cells = {column_name(name): str(cell).strip().lower() for name, cell in typed.items()}
            if problem or not (cells.get("digest") and cells.get("categories")):
                raise InputError(f"{path}, line {line}: {problem or 'it needs a digest and categories'}")
            yield cells["digest"], _listed(cells["categories"]), _listed(cells.get("disputed", ""))


def _listed(cell: str) -> tuple[str, ...]:
    return tuple(name for name in map(str.strip, cell.split("+")) if name not in ("", _NONE))
