"""Google's Perspective API: comments:analyze, and the discovery document that its client library needs."""

import json
import re
from functools import partial
from itertools import accumulate, pairwise
from typing import Annotated, Any

import pyjson5
from fastapi import APIRouter, Request, Response
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from unmask.api.exchange import PlainRoute, check_key, documented_body, engine_for, json_reply, read_body, service_of
from unmask.engine.moderator import Moderator
from unmask.errors import Refusal
from unmask.policy.file import DEFAULT_POLICY
from unmask.policy.policy import Policy
from unmask.reading.languages.detector import ENGLISH, UNDETERMINED, language_code
from unmask.reading.unwrap.formats import PostFormat
from unmask.scoring.attributes import OPENAI_CATEGORIES
from unmask.serving.admission import utf8_bytes

router = APIRouter(tags=["Perspective"], route_class=PlainRoute)

_MOST_TEXT_BYTES = 20_480
_MOST_SPANS = 100
# JSON5's comments and quotes could hide a body's size from the check on its structure.
_MOST_LENIENT_CHARACTERS = 64_000
_SENTENCE_BREAK = re.compile(r"(?:(?<=[.!?])\s|\n)\s*+(?=\S)")
_EXAMPLE = {"comment": {"text": "nice map, you l0ser"}, "requestedAttributes": {"TOXICITY": {}}}
# Google's standard ones. Its client library refuses any that the discovery document leaves out.
_PARAMETERS = "key fields quotaUser alt callback $.xgafv access_token oauth_token uploadType upload_protocol".split()
_STATUS_NAMES = {
    **{400: "INVALID_ARGUMENT", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 408: "DEADLINE_EXCEEDED"},
    **{429: "RESOURCE_EXHAUSTED", 499: "CANCELLED", 500: "INTERNAL", 501: "UNIMPLEMENTED", 503: "UNAVAILABLE"},
}


class _Message(BaseModel):
    """As protobuf reads JSON: either spelling of a key, and null for a field that is not set."""

    model_config = ConfigDict(extra="forbid", alias_generator=to_camel, populate_by_name=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, fields: Any) -> Any:
        if fields is None:
            return {}
        return {name: value for name, value in fields.items() if value is not None} if isinstance(fields, dict) else fields


class _Comment(_Message):
    text: str = ""
    type: str = "PLAIN_TEXT"


class _Wanted(_Message):
    score_type: str = "PROBABILITY"
    score_threshold: float = 0


class _Context(_Message):
    """Only whether each was sent is kept, since a waiting request would hold the rest in memory."""

    entries: Annotated[list[Any], AfterValidator(lambda entries: [None] * bool(entries))] = []
    article_and_parent_comment: Annotated[dict[str, Any], AfterValidator(dict.fromkeys)] = {}


class AnalyzeRequest(_Message):
    comment: _Comment = _Comment()
    requested_attributes: Annotated[dict[str, _Wanted], Field(max_length=64)] = {}
    languages: Annotated[list[str], Field(max_length=64)] = []
    span_annotations: bool = False
    drop_unsupported_attributes: bool = False
    do_not_store: bool = False
    client_token: str = ""
    session_id: str = ""
    community_id: str = ""
    context: _Context = _Context()


class _Invalid(Refusal):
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
    if isinstance(refusal, _Invalid):
        error["details"] = [refusal.details]
    elif status == 429:
        error["details"] = [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "RATE_LIMIT_EXCEEDED"}]
    return json_reply({"error": error}, status)


@router.post("/v1alpha1/comments:analyze", openapi_extra=documented_body(AnalyzeRequest, one=_EXAMPLE))
async def analyze(request: Request) -> Response:
    """Takes and answers Perspective's own format. A `communityId` that names a policy chooses it."""
    check_key(request, request.query_params.get("key"))
    body = await read_body(request, AnalyzeRequest, _parse_leniently)
    _check_comment(body)
    text, is_html = body.comment.text, body.comment.type == "HTML"
    post_format: PostFormat = "html" if is_html else "plain"
    # HTML gets one span, since a sentence cut out of it would lose the tags around it.
    sentences = (
        _sentences(text, service_of(request).settings.max_request_texts - 1) if body.span_annotations and not is_html else []
    )
    async with engine_for(request, [text, *sentences]) as runner:
        policy = _policy(runner.moderator, body)
        covered, asked = runner.moderator.folder.manifest.languages, list(map(language_code, body.languages))
        if uncovered := [typed for typed, code in zip(body.languages, asked, strict=True) if code not in covered]:
            (post,) = await runner.read([text], partial(policy.read, post_format=post_format))
            return _unsupported_language(body, uncovered, [post.revealed.language])
        whole, *parts = await runner.moderator.moderate([text, *sentences], policy, runner, post_format, languages=asked)
    service_of(request).metrics.count_verdicts([whole.verdict])
    # Harm that was found, or a rule's block, is told in any language. Only a low score would be made up.
    told = whole.verdict.action == "block" or whole.verdict.label in policy.counted
    detected = [whole.verdict.language]
    if whole.post.revealed.mostly_unreadable and not told and not body.languages:
        return _unsupported_language(body, detected, detected)

    names = {typed: _attribute(typed) for typed in body.requested_attributes}
    summary, *by_span = (assessment.attributes(policy, set(names.values())) for assessment in (whole, *parts))
    edges = pairwise(accumulate(map(_utf16_units, sentences or [text]), initial=0))
    spans = list(zip(edges, by_span or [summary], strict=True))
    scores = {}
    for typed, name in names.items():
        least = body.requested_attributes[typed].score_threshold
        kept = [{"begin": begin, "end": end, "score": _score(each[name])} for (begin, end), each in spans if each[name] >= least]
        entry = {"summaryScore": _score(summary[name]) if summary[name] >= least else None, "spanScores": kept}
        if any(entry.values()):
            scores[typed] = {key: value for key, value in entry.items() if value}
    return _reply(body, scores, detected)


@router.post("/v1alpha1/comments:suggestscore", status_code=501)
async def suggest_score(request: Request) -> Response:
    """Always UNIMPLEMENTED: the service stores nothing."""
    check_key(request, request.query_params.get("key"))
    raise Refusal(501, "unimplemented", "This service stores nothing, so it takes no suggested scores.")


@router.get("/$discovery/rest")
async def discovery(request: Request) -> Response:
    """For Google's client libraries, which send every call to the `rootUrl` in here."""
    body = {"$ref": "Body"}
    methods = {
        name: {"id": f"commentanalyzer.comments.{name}", "httpMethod": "POST", "path": f"v1alpha1/comments:{name}"}
        | {"request": body, "response": body}
        for name in ("analyze", "suggestscore")
    }
    document = {
        **{"kind": "discovery#restDescription", "discoveryVersion": "v1"},
        **{"id": "commentanalyzer:v1alpha1", "name": "commentanalyzer", "version": "v1alpha1"},
        **{"rootUrl": _root_url(request), "servicePath": "", "batchPath": "batch"},
        "parameters": {name: {"type": "string", "location": "query"} for name in _PARAMETERS}
        | {"prettyPrint": {"type": "boolean", "location": "query"}},
        "schemas": {"Body": {"id": "Body", "type": "object", "properties": {}}},
        "resources": {"comments": {"methods": methods}},
    }
    reply = json_reply(document)
    # It reflects the caller's own headers, so no shared cache may hand it to another.
    reply.headers["Cache-Control"] = "no-store"
    return reply


def _root_url(request: Request) -> str:
    if public_url := service_of(request).settings.public_url:
        return public_url.rstrip("/") + "/"
    standard = dict(re.findall(r'(proto|host)="?([^;"]+)', request.headers.get("forwarded", "").split(",")[0]))

    def forwarded(part: str) -> str:
        return request.headers.get(f"x-forwarded-{part}", standard.get(part, "")).split(",")[0].strip()

    host = forwarded("host") or request.headers.get("host", "")
    if forwarded("port") not in ("", "80", "443") and not re.search(r":\d+$", host):
        host += f":{forwarded('port')}"
    return f"{forwarded('proto') or 'http'}://{host}{forwarded('prefix').rstrip('/')}/"


def _parse_leniently(body: str) -> Any:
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


def _check_comment(body: AnalyzeRequest) -> None:
    comment = body.comment
    if not comment.text:
        raise _Invalid("COMMENT_EMPTY", "Comment must be non-empty.")
    if (size := utf8_bytes(comment.text)) > _MOST_TEXT_BYTES:
        raise _Invalid(
            "COMMENT_TOO_LONG", f"Comment text was too many bytes. Value ({size}) exceeded limit ({_MOST_TEXT_BYTES})."
        )
    if comment.type not in ("PLAIN_TEXT", "HTML", "TEXT_TYPE_UNSPECIFIED"):
        raise _Invalid("INVALID_REQUEST", "Unknown text type")
    if not body.requested_attributes:
        raise _Invalid("NO_REQUESTED_ATTRIBUTES", "Missing requested_attributes")
    if body.context.entries and body.context.article_and_parent_comment:
        raise _Invalid("INVALID_REQUEST", "Context can have either entries or article_and_parent_comment, but not both.")
    for name, wanted in body.requested_attributes.items():
        if wanted.score_type not in ("PROBABILITY", "SCORE_TYPE_UNSPECIFIED"):
            raise _Invalid("INVALID_REQUEST", f"Requested score type {wanted.score_type} is not supported by attribute {name}")


def _attribute(typed: str) -> str:
    return re.sub(r"(?:_EXPERIMENTAL)?(?:@\d+)?$", "", typed, count=1)


def _policy(moderator: Moderator, body: AnalyzeRequest) -> Policy:
    policy = moderator.policies.get(body.community_id) or moderator.policies.get(DEFAULT_POLICY)
    for typed in body.requested_attributes:
        if not policy or _attribute(typed) not in policy.attribute_scorer.assessed.difference(OPENAI_CATEGORIES):
            raise _Invalid("INVALID_REQUEST", f"Unknown requested attribute: {typed}")
    assert policy
    return policy


def _unsupported_language(body: AnalyzeRequest, languages: list[str], detected: list[str]) -> Response:
    if body.drop_unsupported_attributes:
        return _reply(body, {}, detected)
    attribute = next(iter(body.requested_attributes))
    raise _Invalid(
        "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE",
        f"Attribute {attribute} does not support request languages: {', '.join(languages)}",
        languageNotSupportedByAttributeError={
            **({"requestedLanguages": body.languages} if body.languages else {}),
            **{"detectedLanguages": detected, "attribute": attribute},
        },
    )


def _reply(body: AnalyzeRequest, scores: dict[str, Any], detected: list[str]) -> Response:
    # A text that is too short to tell is read as English.
    read_as = [ENGLISH] if detected == [UNDETERMINED] and scores else detected
    fields = {"languages": body.languages or read_as, "detectedLanguages": detected, "clientToken": body.client_token}
    return json_reply({name: value for name, value in {"attributeScores": scores, **fields}.items() if value})


def _sentences(text: str, most: int) -> list[str]:
    """They join to the text. Past the most that are allowed, neighbours share a span. A lone sentence needs no second pass."""
    starts = [0, *(found.end() for found in _SENTENCE_BREAK.finditer(text))]
    starts = starts[:: -(-len(starts) // max(1, min(most, _MOST_SPANS)))]
    return [text[start:end] for start, end in pairwise([*starts, len(text)])] if len(starts) > 1 else []


def _utf16_units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _score(value: float) -> dict[str, Any]:
    return {"value": value, "type": "PROBABILITY"}
