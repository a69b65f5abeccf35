"""What every route shares: the model in use, the limits, and the state of health."""

import asyncio
import gc
import logging
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from unmask.engine.moderator import Moderator
from unmask.errors import EncoderError, Refusal
from unmask.serving.admission import Capacity, check_sizes, text_bytes
from unmask.serving.feedback import FeedbackStore
from unmask.serving.keys import Keys
from unmask.serving.metrics import Metrics
from unmask.serving.pipeline import Pipeline, PipelineRunner
from unmask.serving.reloading import Loader, Reload, load_moderator, warmed_up
from unmask.serving.settings import Settings

_SMALL_REQUEST_BYTES = 1024
_SMALL_BODY_BYTES = 16_384
_LARGEST_BODIES_IN_HAND = 12
# Its encoder threads and its last request have let go of it by then.
_FREED_AFTER_SECONDS = 1

logger = logging.getLogger(__name__)


def collect_and_freeze() -> None:
    """Each full collection would walk all the word tables. Frozen objects are never collected, so a replaced model is thawed."""
    gc.unfreeze()
    gc.collect()
    gc.freeze()


class Service:
    def __init__(self, settings: Settings, load: Loader = load_moderator) -> None:
        """Loads at once, so that a bad folder, policy or key file ends the process before it listens."""
        self.settings = settings
        self.keys = Keys.of(settings)
        self.moderator = load(settings)
        self.keys.require_policies(self.moderator.policies)
        self.feedback = FeedbackStore(settings.feedback_dir, settings.feedback_max_bytes) if settings.feedback_dir else None
        self.metrics = Metrics()
        self.draining = False
        self._load = load
        self.bodies = Capacity(max(settings.max_body_bytes, 2 << 20) * _LARGEST_BODIES_IN_HAND, _SMALL_BODY_BYTES)
        self._queue = Capacity(settings.max_queue_bytes, _SMALL_REQUEST_BYTES, self.metrics.queue_bytes.set)
        self.metrics.queue_capacity_bytes.set(settings.max_queue_bytes)
        self._pipeline: Pipeline | None = None
        self._requests_by_pipeline: Counter[Pipeline] = Counter()
        self._reloading = asyncio.Lock()

    @property
    def alive(self) -> bool:
        return not (self._pipeline and self._pipeline.batcher.is_stalled(self.settings.stall_seconds))

    @property
    def started(self) -> bool:
        return self._pipeline is not None

    async def start(self) -> None:
        async with self._reloading:
            self._put_to_work(await asyncio.to_thread(warmed_up, self.moderator))

    async def reload(self) -> None:
        """Requests under way end on the model that they began with."""
        reload = Reload()
        # First, and outside the lock, so that a revoked key does not wait for a model to load.
        self.keys = reload.attempt("keys", lambda: Keys.of(self.settings, may_be_empty=True), self.keys)
        async with self._reloading:
            self._put_to_work(await asyncio.to_thread(reload.moderator, self.moderator, self.settings, self._load))
            # Such a key stays limited, and its requests for that policy are refused.
            reload.attempt("keys", lambda: self.keys.require_policies(self.moderator.policies), None)
        self.metrics.reloads.labels("refused" if reload.refused else "loaded").inc()
        logger.info("%s: serving %s", "partly reloaded" if reload.refused else "reloaded", self.moderator.model_id)

    @asynccontextmanager
    async def admitted(self, texts: Sequence[str]) -> AsyncIterator[PipelineRunner]:
        """The one way to the encoder, for every route."""
        check_sizes(texts, self.settings)
        if not (pipeline := self._pipeline):
            raise Refusal(503, "starting", "the model is warming up")
        self._requests_by_pipeline[pipeline] += 1
        try:
            with self._queue.hold() as share:
                share.resize(text_bytes(texts))
                yield PipelineRunner(pipeline, share)
        except EncoderError as error:
            raise Refusal(500, "encoder_failed", str(error)) from error
        finally:
            self._requests_by_pipeline[pipeline] -= 1
            self._close_if_retired(pipeline)

    def _put_to_work(self, moderator: Moderator) -> None:
        retired, self._pipeline = self._pipeline, Pipeline(moderator, self.settings, self.metrics)
        self.moderator = moderator
        self.metrics.name_model(moderator.model_id, moderator.backend.description)
        self.metrics.encoder_threads.set(moderator.backend.concurrency)
        if retired:
            self._close_if_retired(retired)

    def _close_if_retired(self, pipeline: Pipeline) -> None:
        if pipeline is not self._pipeline and not self._requests_by_pipeline[pipeline]:
            del self._requests_by_pipeline[pipeline]
            pipeline.close()
            asyncio.get_running_loop().call_later(_FREED_AFTER_SECONDS, collect_and_freeze)
