"""RFC 9457 problem documents."""

from http import HTTPStatus
from http.client import responses
from typing import Any

from pydantic import BaseModel, Field
from starlette.responses import Response

from unmask.api.exchange import json_reply
from unmask.errors import Refusal

_MEDIA_TYPE = "application/problem+json"


class Problem(BaseModel):
    type: str
    title: str
    status: int
    code: str = Field(description="Stable, for programs to act on.")
    detail: str
    index: int | None = Field(None, description="Of the text at fault.")


def problem_reply(refusal: Refusal) -> Response:
    title = responses.get(refusal.status, "Client Closed Request")
    problem = Problem(type="about:blank", title=title, status=refusal.status, code=refusal.code, detail=refusal.detail)
    index = {} if refusal.index is None else {"index": refusal.index}
    return json_reply(problem.model_dump(exclude_none=True) | index, refusal.status, _MEDIA_TYPE)


def documented_problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {_MEDIA_TYPE: {"schema": Problem.model_json_schema()}}
    return {status: {"description": HTTPStatus(status).phrase, "content": content} for status in statuses}
