"""Stores moderators' decisions, as JSON Lines that the training commands read."""

import asyncio
import errno
import json
import logging
import os
import secrets
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from unmask.errors import InputError, Refusal
from unmask.records import FEEDBACK_FILES

logger = logging.getLogger(__name__)


class FeedbackStore:
    """Each process writes files of its own, a new one each day, so that replicas can share the folder."""

    def __init__(self, folder: Path, max_bytes: int) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            # A full disk must not keep the service from classifying.
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise InputError(f"cannot write in the feedback folder {folder}: {error.strerror}") from error
        self._folder = folder
        self._max_bytes = max_bytes
        self._file: Path | None = None
        # One thread: it orders the writes, and a disk that hangs holds up nothing else.
        self._writing = ThreadPoolExecutor(1)

    async def add(self, rows: Sequence[dict[str, Any]]) -> None:
        """Returns once all are on the disk. If it raises, none is."""
        await asyncio.get_running_loop().run_in_executor(self._writing, self._append, rows)

    def _append(self, rows: Sequence[dict[str, Any]]) -> None:
        now = datetime.now(UTC)
        # In ASCII, so that a line which a kill cuts off cannot end inside a character.
        lines = (json.dumps({"time": now.isoformat(timespec="microseconds"), **row}) for row in rows)
        content = "".join(f"{line}\n" for line in lines).encode()
        try:
            if self._stored_bytes() + len(content) > self._max_bytes:
                detail = f"the feedback folder has reached its limit of {self._max_bytes} bytes: move files out of it"
                raise Refusal(507, "feedback_full", detail)
            self._write(content, f"feedback-{now:%Y-%m-%d}-*.jsonl")
        except OSError as error:
            logger.error("cannot store feedback in %s: %s", self._folder, error.strerror)
            raise Refusal(507, "feedback_not_stored", f"the feedback could not be stored: {error.strerror}") from error

    def _stored_bytes(self) -> int:
        total = 0
        for file in self._folder.glob(FEEDBACK_FILES):
            with suppress(FileNotFoundError):  # It was moved out meanwhile.
                total += file.stat().st_size
        return total

    def _write(self, content: bytes, todays: str) -> None:
        # A name is never used again, since its file may have been moved to where a second one would replace it.
        old = self._file if self._file and self._file.match(todays) and self._file.exists() else None
        # After a failure the next line starts a new file, in case this one could not be mended.
        self._file, path = None, old or self._folder / todays.replace("*", secrets.token_hex(8))
        with open(path, "ab" if old else "xb", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o640)) as file:
            size_before = file.seek(0, os.SEEK_END)
            try:
                while content:
                    content = content[file.write(content) :]
                os.fsync(file.fileno())
                if not old:
                    _sync_folder(self._folder)
            except OSError:
                file.truncate(size_before) if old else path.unlink()
                raise
        self._file = path


def _sync_folder(folder: Path) -> None:
    """Or a power cut could lose a new file's name."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
