"""The steps that every wire format takes: the key, the body, and the wait for the engine."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import orjson
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from unmask.engine.moderator import Moderator
from unmask.errors import InputError, ModelError, Refusal, describe_invalid
from unmask.policy.policy import Policy
from unmask.serving.keys import Caller
from unmask.serving.pipeline import PipelineRunner
from unmask.serving.service import Service

Body = TypeVar("Body", bound=BaseModel)

# Most requests end sooner, and are spared the cost of a task that watches their client.
_WATCH_CLIENT_AFTER_SECONDS = 0.1
_MOST_PARTS = 4000
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_CLIENT_LEFT = (499, "client_left", "the client closed the connection")


class PlainRoute(APIRoute):
    """An endpoint that takes the request alone and returns a response is called as it is, with no dependency injection."""

    def get_route_handler(self) -> Callable[[Request], Any]:
        async def handle(request: Request) -> Any:
            with service_of(request).bodies.hold() as request.state.body:
                return await self.endpoint(request)

        return handle


def documented_body(shape: type[BaseModel], **examples: dict[str, Any]) -> dict[str, Any]:
    """The routes read their own bodies, to cut off large and slow ones, so the request's schema is declared here."""
    schema = shape.model_json_schema()
    parts = schema.pop("$defs", {})

    def inlined(node: Any) -> Any:
        if not isinstance(node, dict):
            return list(map(inlined, node)) if isinstance(node, list) else node
        referred = parts.get(node.get("$ref", "").rpartition("/")[2], {})
        return {key: inlined(value) for key, value in (referred | node).items() if key != "$ref"}

    content = {"schema": inlined(schema), "examples": {name: {"value": body} for name, body in examples.items()}}
    return {"requestBody": {"required": True, "content": {"application/json": content}}}


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def json_reply(content: object, status: int = 200, media_type: str = "application/json") -> Response:
    try:
        return Response(orjson.dumps(content), status, media_type=media_type)
    except orjson.JSONEncodeError:  # A post holds half of a surrogate pair, which only an escape can carry.
        return Response(json.dumps(content, separators=(",", ":")), status, media_type=media_type)


def check_key(request: Request, from_query: str | None = None) -> Caller:
    keys, offered = service_of(request).keys, None
    if keys.required:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        bearer = token.strip() if scheme.lower() == "bearer" else None
        offered = from_query or request.headers.get("x-api-key") or request.headers.get("x-goog-api-key") or bearer
    caller = keys.caller(offered)
    if caller.name:
        request.scope["noted"]["caller"] = caller.name
    return caller


async def read_body(request: Request, shape: type[Body], parse: Callable[[str], Any] = json.loads) -> Body:
    """Whatever the Content-Type, since clients in the wild leave it out."""
    body, service = await _read_bytes(request), service_of(request)
    try:
        parsed = parse(_check_structure(body.decode("utf-8-sig"), service.settings.max_request_texts))
    except UnicodeDecodeError as error:
        raise Refusal(400, "invalid_json", f"the body is not UTF-8, at byte {error.start}") from error
    except RecursionError as error:
        raise Refusal(400, "invalid_json", "the body is nested too deeply") from error
    except ValueError as error:
        raise Refusal(400, "invalid_json", f"the body is not valid JSON: {error}") from error
    if not isinstance(parsed, dict):
        raise Refusal(422, "invalid_request", "the body must be a JSON object")
    try:
        return shape.model_validate(parsed)
    except ValidationError as error:
        errors = error.errors(include_url=False, include_input=False)
        index = next((part for part in errors[0]["loc"] if isinstance(part, int)), None)
        raise Refusal(422, "invalid_request", describe_invalid(errors), index) from error


def _check_structure(body: str, most_texts: int) -> str:
    """Parsed, a key, list or object takes many times its bytes, and each unknown key becomes an error."""
    most = _MOST_PARTS + 4 * most_texts
    if sum(map(body.count, "{[:")) > most and sum(map((bare := _JSON_STRING.sub("", body)).count, "{[:")) > most:
        if "[" * 1000 in bare:
            raise RecursionError
        raise Refusal(413, "body_too_large", f"the body has more than {most} keys, lists and objects")
    return body


async def _read_bytes(request: Request) -> bytearray:
    settings = service_of(request).settings
    too_large = (413, "body_too_large", f"the body is larger than the limit of {settings.max_body_bytes} bytes")
    if int(request.headers.get("content-length", 0)) > settings.max_body_bytes:
        raise Refusal(*too_large)
    body = bytearray()
    try:
        async with asyncio.timeout(settings.read_seconds):
            async for chunk in request.stream():
                body += chunk
                if len(body) > settings.max_body_bytes:
                    raise Refusal(*too_large)
                request.state.body.resize(len(body))
    except TimeoutError as error:
        raise Refusal(408, "body_too_slow", f"the body did not arrive within {settings.read_seconds:g} seconds") from error
    except ClientDisconnect as error:
        raise Refusal(*_CLIENT_LEFT) from error
    return body


@asynccontextmanager
async def engine_for(request: Request, texts: Sequence[str]) -> AsyncIterator[PipelineRunner]:
    """Admits the texts, and gives their work up at the deadline or when the client leaves."""
    service, loop = service_of(request), asyncio.get_running_loop()
    watchers: list[asyncio.Task[None]] = []

    async def watch_client() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        if not deadline.expired():
            deadline.reschedule(loop.time())

    timer = loop.call_later(_WATCH_CLIENT_AFTER_SECONDS, lambda: watchers.append(loop.create_task(watch_client())))
    try:
        async with service.admitted(texts) as runner, asyncio.timeout(service.settings.deadline_seconds) as deadline:
            yield runner
    except TimeoutError as error:
        if watchers and watchers[0].done():
            raise Refusal(*_CLIENT_LEFT) from error
        detail = f"there was no verdict within {service.settings.deadline_seconds:g} seconds"
        raise Refusal(503, "deadline_exceeded", detail) from error
    finally:
        timer.cancel()
        for watcher in watchers:
            watcher.cancel()


def policy_of(request: Request, moderator: Moderator, caller: Caller, asked: str | None) -> Policy:
    try:
        policy = moderator.policy(caller.chooses(asked))
    except ModelError as error:
        raise Refusal(400, "model_has_no_labels", str(error)) from error
    except InputError as error:
        known = ", ".join(filter(caller.may_use, moderator.policies))
        raise Refusal(422, "unknown_policy", f"there is no policy of that name; the policies are {known}") from error
    request.scope["noted"].update(policy=policy.name, policy_digest=policy.digest)
    return policy
