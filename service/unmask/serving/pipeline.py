"""The server's runner: it reads on a thread, and encodes through the cache and the batcher, so the event loop stays free."""

import asyncio
import hashlib
import secrets
from array import array
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager

import numpy as np
from cachetools import LRUCache

from unmask.encoders.backend import BatchBudget, Floats, TokenRow
from unmask.encoders.early_exits import EarlyRow
from unmask.engine.moderator import Moderator, post_embeddings, rows_of
from unmask.reading.reader import Post
from unmask.serving.admission import Share, token_bytes
from unmask.serving.batcher import Batcher
from unmask.serving.metrics import Metrics
from unmask.serving.settings import Settings

# Up to here, reading a request takes about as long as handing it to a thread would.
_INLINE_CHARACTERS = 1000
_CHARACTERS_A_TURN = 4000


class Pipeline:
    """What the requests to one loaded model share."""

    def __init__(self, moderator: Moderator, settings: Settings, metrics: Metrics) -> None:
        self.moderator = moderator
        self.metrics = metrics
        suited = moderator.backend.budget
        budget = BatchBudget(settings.batch_rows or suited.rows, settings.batch_tokens or suited.padded_tokens)
        self.batcher = Batcher(moderator.backend, budget, metrics)
        # One thread: reveal holds the GIL, so more would only take turns from the event loop.
        self.reading = ThreadPoolExecutor(1)
        # By keyed digest, from which no post can be read.
        self._cosines_by_digest: LRUCache[bytes, Floats] = LRUCache(settings.cache_rows)
        self._secret = secrets.token_bytes(16)

    def close(self) -> None:
        self.batcher.close()
        self.reading.shutdown(wait=False)

    async def cosines(self, rows: Sequence[TokenRow]) -> Floats:
        cache = self._cosines_by_digest
        if not cache.maxsize:
            return (await self.batcher.encode(rows)).cosines
        # A row that may leave early can get other cosines than the same tokens otherwise do.
        marked = (array("i", [isinstance(row, EarlyRow), *row]) for row in rows)
        keys = [hashlib.blake2b(each, digest_size=16, key=self._secret).digest() for each in marked]
        known = {key: cache[key] for key in keys if key in cache}
        missing = {key: row for key, row in zip(keys, rows, strict=True) if key not in known}
        if len(missing) < len(rows):
            self.metrics.cache_hits.inc(len(rows) - len(missing))
        if missing:
            for key, cosines in zip(missing, (await self.batcher.encode(list(missing.values()))).cosines, strict=True):
                # A copy, since a view would keep its whole request's array alive.
                known[key] = cache[key] = cosines.copy()
        return np.array([known[key] for key in keys])


class PipelineRunner:
    """Runs one request, and charges it for the rows that it turns out to have."""

    def __init__(self, pipeline: Pipeline, share: Share) -> None:
        self.moderator = pipeline.moderator
        self._pipeline = pipeline
        self._share = share

    async def read(self, texts: Sequence[str], read: Callable[[str], Post]) -> list[Post]:
        with self._pipeline.metrics.stage_seconds["read"].time():
            if sum(map(len, texts)) <= _INLINE_CHARACTERS:
                return [read(text) for text in texts]
            on_thread, thread = asyncio.get_running_loop().run_in_executor, self._pipeline.reading
            return [post for turn in _turns(texts) for post in await on_thread(thread, list, map(read, turn))]

    async def cosines(self, rows: Sequence[TokenRow]) -> Floats:
        self._share.resize(token_bytes(rows))
        return await self._pipeline.cosines(rows)

    async def embed(self, texts: Sequence[str]) -> Floats:
        posts = await self.read(texts, self.moderator.reader.read)
        self._share.resize(token_bytes(rows := rows_of(posts)))
        return post_embeddings(posts, (await self._pipeline.batcher.encode(rows)).embeddings)

    def deciding(self) -> AbstractContextManager[object]:
        return self._pipeline.metrics.stage_seconds["judge"].time()


def _turns(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    """A request gives up the reading thread between these, to others that wait for it."""
    first = characters = 0
    for index, text in enumerate(texts, start=1):
        characters += len(text)
        if characters >= _CHARACTERS_A_TURN or index == len(texts):
            yield texts[first:index]
            first, characters = index, 0
