"""Puts the routes together, and words each refusal in the format of the route that was called."""

from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from unmask.api import native, openai, operations, perspective, playground
from unmask.api.exchange import service_of
from unmask.api.observed import Observed
from unmask.api.problems import problem_reply
from unmask.serving.refusal import Refusal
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
        redoc_url=None,
        exception_handlers=dict.fromkeys((Refusal, HTTPException, Exception), _refuse),
    )
    app.state.service = service
    routers = [native.router, perspective.router, openai.router, operations.health_router, playground.router]
    for router in routers if service.settings.metrics_port else [*routers, operations.metrics_router]:
        app.include_router(router)
    return Observed(_Shortcut(app, routers), service)


class _Shortcut:
    """Calls the POST routes directly. They read their own bodies, and the framework costs a seventh of the loop's time."""

    def __init__(self, app: FastAPI, routers: list[APIRouter]) -> None:
        self._app = app
        routes = (route for router in routers for route in router.routes if isinstance(route, APIRoute))
        self._routes = {route.path: route for route in routes if route.methods == {"POST"}}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route = self._routes.get(scope["path"]) if scope["method"] == "POST" else None
        if not route:
            await self._app(scope, receive, send)
            return
        scope.update(app=self._app, route=route)
        request = Request(scope, receive)
        try:
            reply = await route.endpoint(request)
        except Refusal as refusal:
            reply = await _refuse(request, refusal)
        except Exception as error:
            await (await _refuse(request, error))(scope, receive, send)
            raise
        await reply(scope, receive, send)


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
    request.scope["refusal"] = refusal.code
    wording = next((wording for prefix, wording in _WORDINGS if request.scope["path"].startswith(prefix)), problem_reply)
    reply = wording(refusal)
    if reply.status_code in (429, 503):
        headers["Retry-After"] = "1"
    if reply.status_code == 401:
        headers["WWW-Authenticate"] = "Bearer"
    reply.headers.update(headers)
    return reply
