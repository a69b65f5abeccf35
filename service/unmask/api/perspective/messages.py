"""What Perspective's methods share: how their JSON is read, and how they fail."""

import json
import re
from typing import Annotated, Any

import pyjson5
from fastapi import Response
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from unmask.api.exchange import json_reply
from unmask.errors import Refusal
from unmask.reading.unwrap.formats import PostFormat
from unmask.serving.admission import utf8_bytes

_MOST_TEXT_BYTES = 20_480
# JSON5's comments and quotes could hide a body's size from the check on its structure.
_MOST_LENIENT_CHARACTERS = 64_000
_STATUS_NAMES = {
    **{400: "INVALID_ARGUMENT", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 408: "DEADLINE_EXCEEDED"},
    **{429: "RESOURCE_EXHAUSTED", 499: "CANCELLED", 500: "INTERNAL", 501: "UNIMPLEMENTED", 503: "UNAVAILABLE"},
    507: "RESOURCE_EXHAUSTED",
}


class Message(BaseModel):
    """As protobuf reads JSON: either spelling of a key, and null for a field that is not set."""

    model_config = ConfigDict(extra="forbid", alias_generator=to_camel, populate_by_name=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, fields: Any) -> Any:
        if fields is None:
            return {}
        return {name: value for name, value in fields.items() if value is not None} if isinstance(fields, dict) else fields


class Comment(Message):
    text: str = ""
    type: str = "PLAIN_TEXT"

    @property
    def post_format(self) -> PostFormat:
        return "html" if self.type == "HTML" else "plain"

    def check(self) -> None:
        if not self.text:
            raise Invalid("COMMENT_EMPTY", "Comment must be non-empty.")
        if (size := utf8_bytes(self.text)) > _MOST_TEXT_BYTES:
            raise Invalid(
                "COMMENT_TOO_LONG", f"Comment text was too many bytes. Value ({size}) exceeded limit ({_MOST_TEXT_BYTES})."
            )
        if self.type not in ("PLAIN_TEXT", "HTML", "TEXT_TYPE_UNSPECIFIED"):
            raise Invalid("INVALID_REQUEST", "Unknown text type")


class Context(Message):
    """Only whether each was sent is kept, since a waiting request would hold the rest in memory."""

    entries: Annotated[list[Any], AfterValidator(lambda entries: [None] * bool(entries))] = []
    article_and_parent_comment: Annotated[dict[str, Any], AfterValidator(dict.fromkeys)] = {}


class CommentRequest(Message):
    comment: Comment = Comment()
    languages: Annotated[list[str], Field(max_length=64)] = []
    client_token: str = ""
    session_id: str = ""
    community_id: str = ""
    context: Context = Context()


class Invalid(Refusal):
    def __init__(self, error_type: str, message: str, **detail: Any) -> None:
        super().__init__(400, error_type.lower(), message)
        self.details = {"@type": "type.googleapis.com/google.commentanalyzer.v1alpha1.Error", "errorType": error_type, **detail}


def error_reply(refusal: Refusal) -> Response:
    status, message = refusal.status if refusal.status in _STATUS_NAMES else 400, refusal.detail
    if refusal.code == "missing_key":
        status, message = 403, "The request has no API key. Send one as ?key= or in the X-Goog-Api-Key header."
    elif refusal.code == "invalid_key":
        message = "API key not valid. Please pass a valid API key."
    error: dict[str, Any] = {"code": status, "message": message, "status": _STATUS_NAMES[status]}
    if isinstance(refusal, Invalid):
        error["details"] = [refusal.details]
    elif status == 429:
        error["details"] = [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "RATE_LIMIT_EXCEEDED"}]
    return json_reply({"error": error}, status)


def parse_leniently(body: str) -> Any:
    """Google's own quick start sends keys without quotes."""
    try:
        return json.loads(body, strict=False)
    except ValueError as strict_error:
        if len(body) > _MOST_LENIENT_CHARACTERS:
            raise
        try:
            return pyjson5.decode(body)
        except pyjson5.Json5Exception:
            raise strict_error from None


def attribute(typed: str) -> str:
    return re.sub(r"(?:_EXPERIMENTAL)?(?:@\d+)?$", "", typed, count=1)
