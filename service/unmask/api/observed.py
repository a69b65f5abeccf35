"""Gives each request its id, its metrics and its log line."""

import logging
import os
import re
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unmask.serving.metrics import series
from unmask.serving.service import Service

_USABLE_ID = re.compile(rb"[\w.:-]{1,64}")
_POLLED_ROUTES = ("/health/live", "/health/ready", "/metrics")

logger = logging.getLogger(__name__)


class Observed:
    """Wraps the whole app, so that it also sees the reply to an unforeseen error. Routes add to `scope["noted"]`."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.perf_counter(), 500
        noted: dict[str, str] = scope.setdefault("noted", {})
        offered = next((value for name, value in scope["headers"] if name == b"x-request-id"), b"")
        request_id = offered if _USABLE_ID.fullmatch(offered) else os.urandom(16).hex().encode()

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                # While draining, clients are moved off their connections before those close under them.
                closing = [(b"connection", b"close")] if self._service.draining or status == 408 else []
                digest = [(b"x-policy-digest", noted["policy_digest"].encode())] if "policy_digest" in noted else []
                message["headers"] = [*message["headers"], (b"x-request-id", request_id), *digest, *closing]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception:  # Starlette raises it again after answering, for the server to log without the request's id.
            logger.exception("unforeseen error", extra={"fields": {"request_id": request_id.decode()}})
        self._record(scope, status, request_id.decode(), time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, request_id: str, seconds: float) -> None:
        # The route's pattern, never the path, which is the caller's text.
        route = getattr(scope.get("route"), "path", "other")
        metrics = self._service.metrics
        series(metrics.requests, route, status).inc()
        series(metrics.request_seconds, route).observe(seconds)
        level = logging.ERROR if status == 500 else logging.DEBUG if route in _POLLED_ROUTES else logging.INFO
        if logger.isEnabledFor(level):
            fields = {"request_id": request_id, "route": route, "status": status, "milliseconds": round(seconds * 1000, 1)}
            logger.log(level, "request", extra={"fields": fields | scope["noted"]})
