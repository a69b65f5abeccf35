"""One loaded model at work: its stages, run so that the event loop stays free."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from unmask.engine.judge import Assessment, Judge
from unmask.engine.moderator import Moderator, post_embeddings, rows_of
from unmask.engine.windows import Post
from unmask.model.backend import BatchBudget, TokenRow
from unmask.model.prototypes import Floats
from unmask.serving.batcher import Batcher
from unmask.serving.cache import CosineCache
from unmask.serving.metrics import Metrics
from unmask.serving.settings import Settings

# Up to here, reading a request takes about as long as handing it to a thread would.
_INLINE_CHARACTERS = 1000
_CHARACTERS_A_TURN = 4000


class Pipeline:
    def __init__(self, moderator: Moderator, settings: Settings, metrics: Metrics) -> None:
        self.moderator = moderator
        suited = moderator.backend.budget
        budget = BatchBudget(settings.batch_rows or suited.rows, settings.batch_tokens or suited.padded_tokens)
        self.batcher = Batcher(moderator.backend, budget, metrics)
        self._cache = CosineCache(settings.cache_rows)
        self._metrics = metrics
        # One thread: reveal holds the GIL, so more would only take turns from the event loop.
        self._reading = ThreadPoolExecutor(1)

    def close(self) -> None:
        self.batcher.close()
        self._reading.shutdown(wait=False)

    async def assess(self, texts: Sequence[str], judge: Judge) -> list[Assessment]:
        posts = await self._read(texts, judge.read)
        cosines = await self._cosines(rows_of(posts))
        started = time.perf_counter()
        assessments = self.moderator.conclude(judge, posts, cosines)
        self._metrics.stage_seconds["judge"].observe(time.perf_counter() - started)
        return assessments

    async def embed(self, texts: Sequence[str]) -> Floats:
        posts = await self._read(texts, self.moderator.reader.read)
        return post_embeddings(posts, (await self.batcher.encode(rows_of(posts))).embeddings)

    async def _read(self, texts: Sequence[str], read: Callable[[str], Post]) -> list[Post]:
        started = time.perf_counter()
        if sum(map(len, texts)) <= _INLINE_CHARACTERS:
            posts = [read(text) for text in texts]
        else:
            posts = []
            for turn in _turns(texts):
                posts += await asyncio.get_running_loop().run_in_executor(self._reading, list, map(read, turn))
        self._metrics.stage_seconds["read"].observe(time.perf_counter() - started)
        return posts

    async def _cosines(self, rows: Sequence[TokenRow]) -> Floats:
        cache = self._cache
        if not cache.capacity_rows:
            return (await self.batcher.encode(rows)).cosines
        keys = [cache.key(row) for row in rows]
        known = {key: cosines for key in keys if (cosines := cache.get(key)) is not None}
        missing = {key: row for key, row in zip(keys, rows, strict=True) if key not in known}
        if len(missing) < len(rows):
            self._metrics.cache_hits.inc(len(rows) - len(missing))
        if missing:
            for key, cosines in zip(missing, (await self.batcher.encode(list(missing.values()))).cosines, strict=True):
                known[key] = cosines
                cache.put(key, cosines)
        return np.array([known[key] for key in keys])


def _turns(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    """A request gives up the reading thread between these, to others that wait for it."""
    first = characters = 0
    for index, text in enumerate(texts, start=1):
        characters += len(text)
        if characters >= _CHARACTERS_A_TURN or index == len(texts):
            yield texts[first:index]
            first, characters = index, 0
