"""Puts the routes together, and words each refusal in the format of the route that was called."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from unmask.api import feedback, native, openai, operations, perspective, playground
from unmask.api.exchange import PlainRoute, service_of
from unmask.api.observed import Observed
from unmask.api.problems import problem_reply
from unmask.errors import Refusal
from unmask.serving.service import Service

_WORDINGS = (("/v1/", openai.error_reply), ("/v1alpha1/", perspective.error_reply), ("/$discovery/", perspective.error_reply))


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """With the key as a scheme, which gives /docs its Authorize button."""
        document = super().openapi()
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"key": []}, {}]
        return document


def create_app(service: Service) -> ASGIApp:
    app = _App(
        title="Unmask",
        summary="Moderation that reads through algospeak.",
        version=version("unmask"),
        # Its OpenTelemetry would export URLs, which can hold a key, wherever the environment names a collector.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        docs_url=None,
        redoc_url=None,
        exception_handlers=dict.fromkeys((Refusal, HTTPException, Exception), _refuse),
    )
    app.state.service = service
    routers = [native.router, feedback.router, *perspective.ROUTERS, openai.router, operations.health_router, playground.router]
    for router in routers if service.settings.metrics_port else [*routers, operations.metrics_router]:
        app.include_router(router)
    routes = (route for router in routers for route in router.routes if isinstance(route, PlainRoute))
    return Observed(_with_shortcut(app, [route for route in routes if route.methods == {"POST"}]), service)


def _with_shortcut(app: FastAPI, routes: list[PlainRoute]) -> ASGIApp:
    """These routes use nothing of FastAPI's middleware or routing, which would cost a request about as much as its scoring."""
    handlers = {route.path: (route, route.get_route_handler()) for route in routes}

    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "POST" or scope["path"] not in handlers:
            await app(scope, receive, send)
            return
        route, handler = handlers[scope["path"]]
        scope.update(app=app, route=route)
        request = Request(scope, receive)
        try:
            reply = await handler(request)
        except Refusal as refusal:
            reply = await _refuse(request, refusal)
        except Exception as error:  # As Starlette does: answer, and raise it again to be logged.
            await (await _refuse(request, error))(scope, receive, send)
            raise
        await reply(scope, receive, send)

    return handle


async def _refuse(request: Request, error: Exception) -> Response:
    headers = {}
    if isinstance(error, Refusal):
        refusal = error
    elif isinstance(error, HTTPException):
        refusal = Refusal(error.status_code, {404: "not_found", 405: "method_not_allowed"}[error.status_code], error.detail)
        headers = dict(error.headers or {})
    else:
        refusal = Refusal(500, "internal_error", "the request failed: see the server's log for its X-Request-Id")
    service_of(request).metrics.failures.labels(refusal.code).inc()
    request.scope["noted"]["code"] = refusal.code
    wording = next((wording for prefix, wording in _WORDINGS if request.scope["path"].startswith(prefix)), problem_reply)
    reply = wording(refusal)
    if reply.status_code in (429, 503):
        headers["Retry-After"] = "1"
    if reply.status_code == 401:
        headers["WWW-Authenticate"] = "Bearer"
    reply.headers.update(headers)
    return reply
