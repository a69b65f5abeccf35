"""Health and metrics. They need no key."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from unmask.api.exchange import json_reply, service_of
from unmask.api.problems import documented_problems, problem_reply
from unmask.errors import Refusal

health_router = APIRouter(tags=["Operations"], responses=documented_problems(503))
metrics_router = APIRouter(tags=["Operations"])

_STALLED = Refusal(503, "encoder_stalled", "a batch has run for too long: restart the service")


@health_router.get("/health/live")
async def live(request: Request) -> Response:
    """Fails only if the encoder hangs, which a restart fixes."""
    return json_reply({"status": "live"}) if service_of(request).alive else problem_reply(_STALLED)


@health_router.get("/health/ready")
async def ready(request: Request) -> Response:
    """Passes after warm-up, and until shutdown begins."""
    service = service_of(request)
    if not service.started:
        return problem_reply(Refusal(503, "starting", "the model is warming up"))
    if service.draining:
        return problem_reply(Refusal(503, "draining", "the service is shutting down"))
    return json_reply({"status": "ready"}) if service.alive else problem_reply(_STALLED)


@metrics_router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(request: Request) -> Response:
    """In Prometheus's text format."""
    return Response(generate_latest(service_of(request).metrics.registry), media_type=CONTENT_TYPE_LATEST)
