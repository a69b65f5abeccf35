"""comments:analyze."""

import re
from functools import partial
from itertools import accumulate, pairwise
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import Field

from unmask.api.exchange import PlainRoute, check_key, documented_body, engine_for, json_reply, policy_of, read_body, service_of
from unmask.api.perspective.messages import CommentRequest, Invalid, Message, attribute, parse_leniently
from unmask.engine.moderator import Moderator
from unmask.policy.policy import Policy
from unmask.reading.languages.detector import ENGLISH, UNDETERMINED, language_code
from unmask.scoring.attributes import OPENAI_CATEGORIES
from unmask.serving.keys import Caller

router = APIRouter(tags=["Perspective"], route_class=PlainRoute)

_MOST_SPANS = 100
_SENTENCE_BREAK = re.compile(r"(?:(?<=[.!?])\s|\n)\s*+(?=\S)")
_EXAMPLE = {"comment": {"text": "nice map, you l0ser"}, "requestedAttributes": {"TOXICITY": {}}}


class _Wanted(Message):
    score_type: str = "PROBABILITY"
    score_threshold: float = 0


class AnalyzeRequest(CommentRequest):
    requested_attributes: Annotated[dict[str, _Wanted], Field(max_length=64)] = {}
    span_annotations: bool = False
    drop_unsupported_attributes: bool = False
    do_not_store: bool = False


@router.post("/v1alpha1/comments:analyze", openapi_extra=documented_body(AnalyzeRequest, one=_EXAMPLE))
async def analyze(request: Request) -> Response:
    """Takes and answers Perspective's own format. A `communityId` that names a policy chooses it."""
    caller = check_key(request, request.query_params.get("key"))
    body = await read_body(request, AnalyzeRequest, parse_leniently)
    _check_request(body)
    text, post_format = body.comment.text, body.comment.post_format
    # HTML gets one span, since a sentence cut out of it would lose the tags around it.
    sentences = (
        _sentences(text, service_of(request).settings.max_request_texts - 1)
        if body.span_annotations and post_format != "html"
        else []
    )
    async with engine_for(request, [text, *sentences]) as runner:
        policy = _policy(request, runner.moderator, caller, body)
        covered, asked = runner.moderator.folder.manifest.languages, list(map(language_code, body.languages))
        if uncovered := [typed for typed, code in zip(body.languages, asked, strict=True) if code not in covered]:
            (post,) = await runner.read([text], partial(policy.read, post_format=post_format))
            return _unsupported_language(body, uncovered, [post.revealed.language])
        whole, *parts = await runner.moderator.moderate([text, *sentences], policy, runner, post_format, languages=asked)
    service_of(request).metrics.count_verdicts(policy.name, [whole.verdict])
    # Harm that was found, or a rule's block, is told in any language. Only a low score would be made up.
    told = whole.verdict.action == "block" or whole.verdict.label in policy.counted
    detected = [whole.verdict.language]
    if whole.post.revealed.mostly_unreadable and not told and not body.languages:
        return _unsupported_language(body, detected, detected)

    names = {typed: attribute(typed) for typed in body.requested_attributes}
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


def _check_request(body: AnalyzeRequest) -> None:
    body.comment.check()
    if not body.requested_attributes:
        raise Invalid("NO_REQUESTED_ATTRIBUTES", "Missing requested_attributes")
    if body.context.entries and body.context.article_and_parent_comment:
        raise Invalid("INVALID_REQUEST", "Context can have either entries or article_and_parent_comment, but not both.")
    for name, wanted in body.requested_attributes.items():
        if wanted.score_type not in ("PROBABILITY", "SCORE_TYPE_UNSPECIFIED"):
            raise Invalid("INVALID_REQUEST", f"Requested score type {wanted.score_type} is not supported by attribute {name}")


def _policy(request: Request, moderator: Moderator, caller: Caller, body: AnalyzeRequest) -> Policy:
    asked = body.community_id if body.community_id in moderator.policies else None
    if body.community_id and not asked:
        service_of(request).metrics.unknown_communities.inc()
    policy = policy_of(request, moderator, caller, asked) if moderator.policies else None
    for typed in body.requested_attributes:
        if not policy or attribute(typed) not in policy.attribute_scorer.assessed.difference(OPENAI_CATEGORIES):
            raise Invalid("INVALID_REQUEST", f"Unknown requested attribute: {typed}")
    assert policy
    return policy


def _unsupported_language(body: AnalyzeRequest, languages: list[str], detected: list[str]) -> Response:
    if body.drop_unsupported_attributes:
        return _reply(body, {}, detected)
    attribute = next(iter(body.requested_attributes))
    raise Invalid(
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
