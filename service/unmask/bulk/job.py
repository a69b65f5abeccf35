"""An archive job: its inputs, how they are cut into shards, and the record by which a stopped job goes on."""

import gzip
import json
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

import pyarrow
import pyarrow.parquet

from unmask.bulk.judging import Judging
from unmask.bulk.posts import SAMPLED_ROWS, InputPost, form_of, read_posts, require_columns
from unmask.engine.moderator import Moderator
from unmask.errors import InputError
from unmask.files import replacing
from unmask.model.folder import sha256_of
from unmask.records import column_name

RECORD = "_job.json"
FINISHED = "_SUCCESS"
# Reading holds a process far below a GPU's rate, so several share each. Each also takes some of its memory.
WORKERS_A_GPU = 8

_SAMPLED_BYTES = 1 << 20
# Enough shards to keep every worker busy to the end, and none so large that a kill loses more than a minute or two of each.
_WANTED_SHARDS = 256
_LEAST_SHARD_ROWS, _MOST_SHARD_ROWS = 500, 50_000


@dataclass(frozen=True)
class Job:
    files: tuple[Path, ...]
    out: Path
    form: str | None
    text_column: str | None
    judging: Judging
    kept: dict[str, Any]
    """The input columns to copy, each with its Arrow type."""
    model_id: str
    shard_rows: int
    expected_rows: int
    """An estimate, but for Parquet."""

    @classmethod
    def plan(
        cls,
        files: Sequence[Path],
        out: Path,
        form: str | None,
        text_column: str | None,
        keep: Sequence[str],
        judging: Judging,
        model_id: str,
    ) -> Self:
        """Reads the top of every file, so that a wrong column ends the job now and not after hours."""
        asked = [column_name(name) for name in keep]
        ids: dict[str, None] = {}
        expected_rows = 0
        for path in files:
            if not path.is_file():
                raise InputError(f"{path} is not a file, and --out reads only files: it must be able to read them again")
            sample = _sample(path, form, text_column)
            names = (
                column_name(name) for post in require_columns(path, sample, [*asked, *judging.columns]) for name in post.cells
            )
            ids |= {name: None for name in names if name == "id" or name.endswith("_id")}
            expected_rows += _expected_rows(path, form, sample)
        kept = {name: _common_type(name, files, form) for name in asked or ids}
        shard_rows = min(max(expected_rows // _WANTED_SHARDS, _LEAST_SHARD_ROWS), _MOST_SHARD_ROWS)
        absolute = tuple(path.absolute() for path in files)
        return cls(absolute, out.absolute(), form, text_column, judging, kept, model_id, shard_rows, expected_rows)

    def load_moderator(self) -> Moderator:
        """In a worker, with one thread."""
        moderator = self.judging.load(threads=1)
        if moderator.model_id != self.model_id:
            raise InputError(f"a worker has the model {moderator.model_id}, and the job began with {self.model_id}")
        return moderator

    def begin(self, resume: bool) -> None:
        record, path = self._record(), self.out / RECORD
        if resume and path.is_file():
            try:
                earlier = dict(json.loads(path.read_bytes()))
            except (ValueError, TypeError) as error:
                raise InputError(f"{path} is damaged, so this job cannot go on: choose a new --out") from error
            if changed := [name for name, value in record.items() if earlier.get(name) != value]:
                raise InputError(f"{self.out} is from a job with other {changed[0]}: restore them, or choose a new --out")
            (self.out / FINISHED).unlink(missing_ok=True)
            for left_by_a_kill in self.out.glob(".*.partial-*"):
                shutil.rmtree(left_by_a_kill, ignore_errors=True)
            return
        if path.is_file():
            raise InputError(f"{self.out} holds an earlier job: add --resume to go on with it, or choose a new --out")
        if self.out.exists() and (not self.out.is_dir() or any(not each.name.startswith(".") for each in self.out.iterdir())):
            raise InputError(f"{self.out} is not an empty folder: choose a new --out")
        with replacing(path) as staged:
            staged.write_text(json.dumps(record, indent=1), "utf-8")

    def _record(self) -> dict[str, Any]:
        """All that decides a shard's content. The engine, device and workers do not."""
        judging = self.judging
        options = {name: value for name, value in asdict(judging).items() if name not in ("model", "policy", "lexicon", "device")}
        return {
            "input files": [[str(path), path.stat().st_size, path.stat().st_mtime_ns] for path in self.files],
            "model weights": self.model_id,
            "policy or lexicon files": [path and sha256_of(path) for path in (judging.policy, judging.lexicon)],
            "options": options | {"format": self.form, "text_column": self.text_column, "keep": list(self.kept)},
            "rows a shard": self.shard_rows,
        }


def _sample(path: Path, form: str | None, text_column: str | None) -> list[InputPost]:
    sample = list(islice(read_posts(path, form, text_column), SAMPLED_ROWS))
    if sample and all(post.problem for post in sample):
        raise InputError(f"{path}: none of its first rows can be read (line {sample[0].line}: {sample[0].problem})")
    return sample


def _expected_rows(path: Path, form: str | None, sample: Sequence[InputPost]) -> int:
    if form_of(path, form) == "parquet":
        return int(pyarrow.parquet.read_metadata(path).num_rows)
    if len(sample) < SAMPLED_ROWS:
        return len(sample)
    with path.open("rb") as stored:
        try:
            lines = (gzip.GzipFile(fileobj=stored) if path.suffix.lower() == ".gz" else stored).read(_SAMPLED_BYTES).count(b"\n")
        except Exception:  # The damage is reported in its place, when the job gets there.
            return len(sample)
        rows_a_line = (len(sample) - 1) / (sample[-1].line - sample[0].line)
        return max(len(sample), round(lines * rows_a_line * path.stat().st_size / stored.tell()))


def _common_type(column: str, files: Sequence[Path], form: str | None) -> Any:
    """Every shard must have one schema, so a column is text unless all the files give it the same type."""
    if any(form_of(path, form) != "parquet" for path in files):
        return pyarrow.string()
    types = {field.type for path in files for field in pyarrow.parquet.read_schema(path) if column_name(field.name) == column}
    return types.pop() if len(types) == 1 else pyarrow.string()
