"""The server's runner: it reads on a thread, and encodes through the cache and the batcher, so the event loop stays free."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager

import numpy as np

from unmask.encoders.backend import BatchBudget, Floats, TokenRow
from unmask.engine.moderator import Moderator, post_embeddings, rows_of
from unmask.engine.runner import Runner
from unmask.engine.verdict import Assessment
from unmask.policy.policy import Policy
from unmask.reading.reader import Post
from unmask.serving.batcher import Batcher
from unmask.serving.cache import CosineCache
from unmask.serving.metrics import Metrics
from unmask.serving.settings import Settings

# Up to here, reading a request takes about as long as handing it to a thread would.
_INLINE_CHARACTERS = 1000
_CHARACTERS_A_TURN = 4000


class Pipeline(Runner):
    def __init__(self, moderator: Moderator, settings: Settings, metrics: Metrics) -> None:
        super().__init__(moderator.backend)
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

    async def assess(self, texts: Sequence[str], policy: Policy) -> list[Assessment]:
        return await self.moderator.moderate(texts, policy, self)

    def deciding(self) -> AbstractContextManager[object]:
        return self._metrics.stage_seconds["judge"].time()

    async def embed(self, texts: Sequence[str]) -> Floats:
        posts = await self.read(texts, self.moderator.reader.read)
        return post_embeddings(posts, (await self.batcher.encode(rows_of(posts))).embeddings)

    async def read(self, texts: Sequence[str], read: Callable[[str], Post]) -> list[Post]:
        started = time.perf_counter()
        if sum(map(len, texts)) <= _INLINE_CHARACTERS:
            posts = [read(text) for text in texts]
        else:
            posts = []
            for turn in _turns(texts):
                posts += await asyncio.get_running_loop().run_in_executor(self._reading, list, map(read, turn))
        self._metrics.stage_seconds["read"].observe(time.perf_counter() - started)
        return posts

    async def cosines(self, rows: Sequence[TokenRow]) -> Floats:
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
