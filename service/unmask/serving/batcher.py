"""Batches rows across requests. A batch is whatever waits when an encoder thread is free, so nothing waits for a timer."""

import asyncio
import logging
import math
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from unmask.encoders.backend import Backend, BatchBudget, Encoded, Floats, TokenRow
from unmask.encoders.batches import encode_checked, group_by_length
from unmask.errors import EncoderError
from unmask.serving.metrics import Metrics

# Similar lengths are sought among this many batches' worth of rows, so that no row waits long for its like.
_BATCHES_IN_VIEW = 3

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class _Job:
    rows: Sequence[TokenRow]
    future: asyncio.Future[Encoded]
    queued_at: float
    offered: int = 0
    results: dict[int, tuple[Floats, Floats, int]] = field(default_factory=dict)


_Item = tuple[_Job, int]


class Batcher:
    def __init__(self, backend: Backend, budget: BatchBudget, metrics: Metrics) -> None:
        self._backend = backend
        self._budget = budget
        self._metrics = metrics
        self._loop = asyncio.get_running_loop()
        self._changed = threading.Condition()
        self._jobs: deque[_Job] = deque()
        self._in_view: list[_Item] = []
        self._closed = False
        self._busy_since: list[float | None] = [None] * backend.concurrency
        # Daemons, so that a hung encoder cannot keep the process from ending.
        self._threads = [threading.Thread(target=self._work, args=(slot,), daemon=True) for slot in range(backend.concurrency)]
        for thread in self._threads:
            thread.start()

    async def encode(self, rows: Sequence[TokenRow]) -> Encoded:
        """Cancelling the call drops the rows that have not yet run."""
        job = _Job(rows, self._loop.create_future(), time.perf_counter())
        self._metrics.queue_rows.inc(len(rows))
        with self._changed:
            self._jobs.append(job)
            self._changed.notify(len(rows))
        return await job.future

    def is_stalled(self, after_seconds: float) -> bool:
        now = time.perf_counter()
        hung = any(since is not None and now - since > after_seconds for since in self._busy_since)
        return hung or not all(thread.is_alive() for thread in self._threads)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _work(self, slot: int) -> None:
        while batch := self._next_batch():
            self._busy_since[slot] = started = time.perf_counter()
            outcome: Encoded | Exception
            try:
                outcome = encode_checked(self._backend, [job.rows[index] for job, index in batch])
            except Exception as error:  # Whatever it is, it must reach this batch's callers and spare the thread.
                logger.exception("a batch of %d rows failed", len(batch))
                outcome = error
            self._busy_since[slot] = None
            with suppress(RuntimeError):  # The loop closed while the batch ran.
                self._loop.call_soon_threadsafe(self._deliver, batch, outcome, started, time.perf_counter())

    def _next_batch(self) -> list[_Item]:
        with self._changed:
            while not self._fill_view():
                if self._closed:
                    return []
                self._changed.wait()
            view = self._in_view
            # Leave the other threads their share: on a CPU, two short batches end sooner than one long one.
            budget = self._budget._replace(rows=min(self._budget.rows, math.ceil(len(view) / len(self._threads))))
            groups = group_by_length([len(job.rows[index]) for job, index in view], budget)
            with_oldest = set(next(group for group in groups if 0 in group))
            self._in_view = [item for position, item in enumerate(view) if position not in with_oldest]
        self._metrics.queue_rows.dec(len(with_oldest))
        return [view[position] for position in with_oldest]

    def _fill_view(self) -> bool:
        """Takes a row from each request in turn, so that a long one cannot hold up a short one."""
        view = [item for item in self._in_view if not item[0].future.done()]
        dropped = len(self._in_view) - len(view)
        while self._jobs and len(view) < self._budget.rows * _BATCHES_IN_VIEW:
            job = self._jobs.popleft()
            if job.future.done():
                dropped += len(job.rows) - job.offered
                continue
            view.append((job, job.offered))
            job.offered += 1
            if job.offered < len(job.rows):
                self._jobs.append(job)
        if dropped:
            self._metrics.queue_rows.dec(dropped)
        self._in_view = view
        return bool(view)

    def _deliver(self, batch: list[_Item], outcome: Encoded | Exception, started: float, ended: float) -> None:
        metrics = self._metrics
        metrics.batch_rows.observe(len(batch))
        metrics.batch_tokens.observe(sum(len(job.rows[index]) for job, index in batch))
        metrics.stage_seconds["encode"].observe(ended - started)
        if isinstance(outcome, Encoded):
            metrics.early_exits.inc(int(np.count_nonzero(outcome.exit_layers)))
        for position, (job, index) in enumerate(batch):
            if job.future.done():
                continue
            if isinstance(outcome, Exception):
                job.future.set_exception(EncoderError("the encoder failed on this request's batch"))
                continue
            if not job.results:
                metrics.stage_seconds["queue"].observe(started - job.queued_at)
            job.results[index] = (outcome.embeddings[position], outcome.cosines[position], outcome.exit_layers[position])
            if len(job.results) == len(job.rows):
                ordered = (job.results[row] for row in range(len(job.rows)))
                job.future.set_result(Encoded(*map(np.array, zip(*ordered, strict=True))))
