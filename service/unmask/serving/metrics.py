"""Every Prometheus metric. No label value comes from a request, unless the model or a policy has that name."""

import os
from collections.abc import Iterable
from functools import cache
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, disable_created_metrics
from prometheus_client.multiprocess import MultiProcessCollector

from unmask.engine.verdict import Verdict

MULTIPROCESS_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"

_SECONDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
_STAGES = ("read", "queue", "encode", "judge")
# Series that exist from the start, because `rate()` cannot see a counter's first step.
_ALERTED_CAUSES = ("overloaded", "deadline_exceeded", "encoder_failed", "internal_error", "feedback_full", "feedback_not_stored")
_SCORES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 0.97)


@cache
def series(metric: Counter | Histogram, *labels: object) -> Any:
    """`labels` takes longer than the count itself."""
    return metric.labels(*labels)


def registry_of_all_workers() -> CollectorRegistry:
    registry = CollectorRegistry()
    MultiProcessCollector(registry)
    return registry


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()
        own = CollectorRegistry()
        ProcessCollector(registry=own)
        self.registry = registry_of_all_workers() if MULTIPROCESS_VARIABLE in os.environ else own
        shared: dict[str, Any] = {"namespace": "unmask", "registry": own}
        summed: dict[str, Any] = {**shared, "multiprocess_mode": "livesum"}

        self.requests = Counter("requests", "Requests answered.", ["route", "status"], **shared)
        self.request_seconds = Histogram("request_duration_seconds", "Time to answer.", ["route"], buckets=_SECONDS, **shared)
        stages = Histogram("stage_duration_seconds", "Time in each stage.", ["stage"], buckets=_SECONDS, **shared)
        self.stage_seconds = {stage: stages.labels(stage) for stage in _STAGES}
        self.batch_rows = Histogram("batch_rows", "Windows in a batch.", buckets=[2**n for n in range(10)], **shared)
        self.batch_tokens = Histogram("batch_tokens", "Tokens in a batch.", buckets=[2**n for n in range(3, 16)], **shared)
        self.queue_rows = Gauge("queue_rows", "Windows waiting for the encoder.", **summed)
        self.queue_bytes = Gauge("queue_bytes", "Work admitted and not yet answered.", **summed)
        self.queue_capacity_bytes = Gauge("queue_capacity_bytes", "The work past which requests get 429.", **summed)
        self.encoder_threads = Gauge("encoder_threads", "Threads that run the encoder.", **summed)
        self.cache_hits = Counter("cache_hits", "Windows answered from the cache.", **shared)
        self.early_exits = Counter("early_exits", "Windows that skipped the encoder's later layers.", **shared)
        self.failures = Counter("failures", "Requests that got no verdict.", ["cause"], **shared)
        self.reloads = Counter("reloads", "Attempts to load the model and policy again.", ["outcome"], **shared)
        self._verdicts = Counter("verdicts", "Posts judged.", ["label", "action"], **shared)
        self._by_policy = Counter("policy_verdicts", "Posts judged, by policy.", ["policy", "action"], **shared)
        self._scores = Histogram("score", "The scores of posts.", ["policy"], buckets=_SCORES, **shared)
        self.unknown_communities = Counter("unknown_communities", "Requests whose communityId names no policy.", **shared)
        self.feedback = Counter("feedback", "Decisions stored.", ["label"], **shared)
        self._disguises = Counter("disguises", "Disguises reported.", ["kind"], **shared)
        self._warnings = Counter("warnings", "Verdicts that may not be trusted.", ["warning"], **shared)
        self._model = Gauge("model_info", "1 for the model in use.", ["model", "backend"], multiprocess_mode="livemax", **shared)
        self._model_in_use: Gauge | None = None
        for cause in _ALERTED_CAUSES:
            self.failures.labels(cause)
        for outcome in ("loaded", "refused"):
            self.reloads.labels(outcome)

    def name_model(self, model_id: str, backend: str) -> None:
        if self._model_in_use:
            self._model_in_use.set(0)
        self._model_in_use = self._model.labels(model_id, backend)
        self._model_in_use.set(1)

    def count_verdicts(self, policy: str, verdicts: Iterable[Verdict]) -> None:
        for verdict in verdicts:
            series(self._verdicts, verdict.label, verdict.action).inc()
            series(self._by_policy, policy, verdict.action).inc()
            series(self._scores, policy).observe(verdict.score)
            for disguise in verdict.disguises:
                self._disguises.labels(disguise.kind).inc()
            for warning in verdict.warnings:
                self._warnings.labels(warning).inc()
