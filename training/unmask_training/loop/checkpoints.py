"""Where a run keeps its checkpoint, and the check that a resumed run is the same run."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from unmask.errors import InputError
from unmask_training.recipes.recipe import Recipe


def checkpoint_folder(out: Path) -> Path:
    return out.absolute().with_name(f"{out.absolute().name}.checkpoint")


def checkpoint_path(out: Path, recipe: Recipe, rows: Iterable[object], processes: int, resume: bool) -> Path:
    """Beside the output folder, and named for the run, so that another run's checkpoint is never taken for its own."""
    shaping = recipe.model_dump_json(exclude={"loop": {"checkpoint_seconds"}, "verdicts": True})
    run = hashlib.sha256(f"{shaping} {processes}".encode())
    for row in rows:
        run.update(ascii(row).encode())
    folder = checkpoint_folder(out)
    path = folder / f"{run.hexdigest()[:16]}.pt"
    if any(folder.glob("*.pt")):
        if not resume:
            raise InputError(f"{folder} holds an unfinished run: add --resume to go on with it, or remove it")
        if not path.exists():
            raise InputError(f"{folder} is from a run with other data, settings or processes: restore those, or remove it")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write beside {out}: {error.strerror}") from error
    return path
