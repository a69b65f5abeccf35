"""Writes a file or a folder whole, or not at all."""

import glob
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError

from unmask.errors import InputError


@contextmanager
def replacing(destination: Path, sweep: bool = True) -> Iterator[Path]:
    """A path to write, which then becomes `destination` in one step. To `sweep` away earlier attempts, it lists the folder."""
    parent, prefix = destination.absolute().parent, f".{destination.absolute().name}.partial-"
    try:
        parent.mkdir(parents=True, exist_ok=True)
        for left_by_a_kill in parent.glob(f"{glob.escape(prefix)}*") if sweep else ():
            shutil.rmtree(left_by_a_kill, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix=prefix, dir=parent) as scratch:
            yield Path(scratch, "new")
            if Path(scratch, "new").is_file():
                # Or a power cut could leave the name without the content.
                with Path(scratch, "new").open("r+b") as file:
                    os.fsync(file.fileno())
            Path(scratch, "new").replace(destination)
    except (OSError, SafetensorError) as error:
        raise InputError(f"cannot write {destination}: {getattr(error, 'strerror', None) or error}") from error
