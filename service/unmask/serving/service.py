"""What every route shares: the model in use, the limits, and the state of health."""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

from unmask.encoders.cpus import usable_cpus
from unmask.engine.moderator import Moderator
from unmask.errors import EncoderError, Refusal, UnmaskError
from unmask.serving.admission import Admission, check_sizes
from unmask.serving.keys import Keys
from unmask.serving.metrics import Metrics
from unmask.serving.pipeline import Pipeline
from unmask.serving.settings import Settings

_WARM_UP_TEXTS = ("h3llo", "a longer post, to warm the encoder up. " * 12)

logger = logging.getLogger(__name__)

Loader = Callable[[Settings], Moderator]


def load_moderator(settings: Settings) -> Moderator:
    threads = settings.threads or max(1, usable_cpus() // settings.workers)
    return Moderator.load(settings.model, settings.policy, lexicon=settings.lexicon, device=settings.device, threads=threads)


class Service:
    def __init__(self, settings: Settings, load: Loader = load_moderator) -> None:
        """Loads at once, so that a bad folder, policy or key file ends the process before it listens."""
        self.settings = settings
        self.keys = Keys.of(settings)
        self.moderator = load(settings)
        self.metrics = Metrics()
        self.draining = False
        self._load = load
        self._admission = Admission(settings.max_queue_bytes, self.metrics)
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
            await self._put_to_work(self.moderator)

    async def reload(self) -> None:
        """Requests under way end on the model that they began with."""
        async with self._reloading:
            try:
                keys = Keys.of(self.settings)
                await self._put_to_work(await asyncio.to_thread(self._load, self.settings))
            except Exception as error:  # No fault in new files may stop the model that is serving.
                self.metrics.reloads.labels("refused").inc()
                unforeseen = not isinstance(error, UnmaskError)
                logger.error("reload refused, still serving %s: %s", self.moderator.model_id, error, exc_info=unforeseen)
            else:
                self.keys = keys
                self.metrics.reloads.labels("loaded").inc()
                logger.info("reloaded: serving %s", self.moderator.model_id)

    @asynccontextmanager
    async def admitted(self, texts: Sequence[str]) -> AsyncIterator[Pipeline]:
        """The one way to the encoder, for every route."""
        check_sizes(texts, self.settings)
        if not (pipeline := self._pipeline):
            raise Refusal(503, "starting", "the model is warming up")
        self._requests_by_pipeline[pipeline] += 1
        try:
            with self._admission.admit(texts):
                yield pipeline
        except EncoderError as error:
            raise Refusal(500, "encoder_failed", str(error)) from error
        finally:
            self._requests_by_pipeline[pipeline] -= 1
            self._close_if_retired(pipeline)

    async def _put_to_work(self, moderator: Moderator) -> None:
        await asyncio.to_thread(moderator.embed, _WARM_UP_TEXTS)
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
