"""Cuts a job's files into chunks, and writes each chunk's verdicts as one Parquet shard.

A chunk's rows depend only on the job, and its shard appears whole or not at all. So any worker may do any chunk, any number of
times, and no row is lost or repeated.
"""

import json
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow
import pyarrow.parquet

from unmask.bulk.job import Job
from unmask.bulk.judging import Outcome, Tally
from unmask.bulk.posts import InputPost, read_posts
from unmask.engine.moderator import Moderator
from unmask.engine.verdict import Verdict
from unmask.errors import InputError
from unmask.files import replacing
from unmask.records import column_name

_MOST_CHUNK_CHARACTERS = 8_000_000
_POSTS_AT_ONCE = 256
_TALLY = b"unmask.tally"
_TEXT, _FLAG, _SHARE = pyarrow.string(), pyarrow.bool_(), pyarrow.float64()

Column = tuple[Any, Callable[[Verdict], Any]]


class Chunk(NamedTuple):
    shard: Path
    source: Path
    posts: list[InputPost]


def _shard(job: Job, file_number: int, number: int, is_last: bool) -> Path:
    """Names sort in the order of the input."""
    return job.out / f"part-{file_number:05}-{number:06}{'-last' * is_last}.parquet"


def unfinished_files(job: Job) -> list[int]:
    """By their numbers."""
    names = {shard.name for shard in job.out.glob("part-*.parquet")}

    def is_finished(file_number: int) -> bool:
        first_absent = next(number for number in count() if _shard(job, file_number, number, False).name not in names)
        return _shard(job, file_number, first_absent, is_last=True).name in names

    return [number for number in range(len(job.files)) if not is_finished(number)]


def chunks_of(job: Job, file_number: int) -> Iterator[Chunk | None]:
    """None for each that is done, and not a gap: Ray matches a retried reader's outputs by their places."""
    path = job.files[file_number]
    posts = _posts(job, path)
    ahead = next(posts, None)
    for number in count():
        chunk: list[InputPost] = []
        characters = 0
        while ahead and len(chunk) < job.shard_rows and characters < _MOST_CHUNK_CHARACTERS:
            chunk.append(ahead)
            characters += len(ahead.text)
            ahead = next(posts, None)
        shard = _shard(job, file_number, number, is_last=ahead is None)
        yield None if shard.exists() else Chunk(shard, path, chunk)
        if ahead is None:
            return


def _posts(job: Job, path: Path) -> Iterator[InputPost]:
    """With only the cells that are needed. Damage that ends the file becomes its last row."""
    needed, line = {*job.kept, *job.judging.columns}, 0
    tidy = lru_cache(1024)(column_name)
    try:
        for post in read_posts(path, job.form, job.text_column, needed, doubt_fails_row=True):
            line = post.line
            yield post._replace(cells={name: cell for typed, cell in post.cells.items() if (name := tidy(typed)) in needed})
    except InputError as error:
        # A failing disk or mount is no fault of the file, and must not be recorded as one.
        if getattr(error.__cause__, "errno", None):
            raise
        yield InputPost(line + 1, {}, "", f"the rest of the file was not read: {error}")


def finished_rows(job: Job) -> Tally:
    """Of the shards that exist. One that a power cut left unreadable is removed, to be done again."""
    tally = Tally()
    for shard in job.out.glob("part-*.parquet"):
        try:
            tally.update(json.loads(pyarrow.parquet.read_metadata(shard).metadata[_TALLY]))
        except (pyarrow.ArrowInvalid, OSError) as error:
            if getattr(error, "errno", None):
                raise
            shard.unlink()
    return tally


class ShardWriter:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._moderator = job.load_moderator()
        self._columns = _verdict_columns(self._moderator, job.judging.explain)
        own = {"source": _TEXT, "line": pyarrow.int64(), "policy": _TEXT, "error": _TEXT}
        own |= {name: kind for name, (kind, _) in self._columns.items()}
        kept = [(f"input_{name}" if name in own else _text(name), kind) for name, kind in job.kept.items()]
        self._schema = pyarrow.schema([*kept, *own.items()], {"unmask.model": job.model_id})

    def write(self, chunk: Chunk) -> int:
        """Returns its number of rows."""
        tally, batches = Tally(), []
        for start in range(0, len(chunk.posts), _POSTS_AT_ONCE):
            posts = chunk.posts[start : start + _POSTS_AT_ONCE]
            outcomes = self._job.judging.outcomes(self._moderator, posts)
            batches.append(self._batch(chunk.source, posts, outcomes))
            for outcome in outcomes:
                tally.add(outcome)
        table = pyarrow.Table.from_batches(batches, self._schema)
        with replacing(chunk.shard, sweep=False) as path:
            metadata = {**self._schema.metadata, _TALLY: json.dumps(tally)}
            pyarrow.parquet.write_table(table.replace_schema_metadata(metadata), path, compression="zstd")
        return len(chunk.posts)

    def _batch(self, source: Path, posts: list[InputPost], outcomes: list[Outcome]) -> Any:
        cells: list[list[Any]] = [
            *([post.cells.get(name) for post in posts] for name in self._job.kept),
            [source] * len(posts),
            [post.line for post in posts],
            list(map(self._job.judging.policy_of, posts)),
            [each if isinstance(each, str) else None for each in outcomes],
            *([None if isinstance(each, str) else of(each) for each in outcomes] for _, of in self._columns.values()),
        ]
        typed = (
            list(map(_text, column)) if kind == _TEXT else column for column, kind in zip(cells, self._schema.types, strict=True)
        )
        return pyarrow.record_batch(list(typed), schema=self._schema)


def _verdict_columns(moderator: Moderator, explain: bool) -> dict[str, Column]:
    def category(name: str) -> Column:
        return _SHARE, lambda verdict: verdict.categories[name]

    columns: dict[str, Column] = {
        "action": (_TEXT, lambda verdict: verdict.action),
        "flagged": (_FLAG, lambda verdict: verdict.flagged),
        "label": (_TEXT, lambda verdict: verdict.label),
        "reason": (_TEXT, lambda verdict: verdict.reason),
        "score": (_SHARE, lambda verdict: verdict.score),
        "threshold": (_SHARE, lambda verdict: verdict.threshold),
        **{f"category_{name}": category(name) for name in next(iter(moderator.policies.values())).categories},
        "language": (_TEXT, lambda verdict: verdict.language),
        "algospeak": (_FLAG, lambda verdict: verdict.algospeak),
        "disguises": (pyarrow.int32(), lambda verdict: len(verdict.disguises)),
        "personal_data": (_TEXT, lambda verdict: ",".join(dict.fromkeys(each.kind for each in verdict.personal_data))),
        "warnings": (_TEXT, lambda verdict: ",".join(verdict.warnings)),
    }
    if explain:
        columns["evidence"] = (_TEXT, lambda verdict: "\n".join(each.text for each in verdict.evidence or ()))
        columns["masked"] = (_TEXT, lambda verdict: verdict.masked)
    return columns


def _text(cell: object) -> str | None:
    """Parquet holds only UTF-8, and JSON can spell half of a surrogate pair."""
    if cell is None:
        return None
    text = json.dumps(cell, default=str) if isinstance(cell, dict | list | bool) else str(cell)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
