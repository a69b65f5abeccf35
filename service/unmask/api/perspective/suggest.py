"""comments:suggestscore, which stores suggested scores as a moderator's decision."""

from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import Field

from unmask.api.exchange import PlainRoute, check_key, documented_body, engine_for, json_reply, policy_of, read_body, service_of
from unmask.api.feedback import known_label, store
from unmask.api.perspective.messages import CommentRequest, Invalid, Message, attribute, parse_leniently
from unmask.errors import Refusal
from unmask.policy.policy import Policy
from unmask.records import APPROVE, REMOVE

router = APIRouter(tags=["Perspective"], route_class=PlainRoute)

_EXAMPLE = {"comment": {"text": "that boss fight killed me"}, "attributeScores": {"TOXICITY": {"summaryScore": {"value": 0}}}}
_HELD = 0.5
# A low score for any other says only that the post lacks that one harm.
_OVERALL = ("TOXICITY", "LIKELY_TO_REJECT")
# A low TOXICITY is right for these, and so is no approval.
_OUTSIDE_TOXICITY = ("self_harm", "drugs")


class _Score(Message):
    value: float = Field(0, ge=0, le=1)
    type: str = "PROBABILITY"


class _SpanScore(Message):
    begin: int | None = None
    end: int | None = None
    score: _Score = _Score()


class _Scores(Message):
    summary_score: _Score | None = None
    span_scores: list[_SpanScore] = []


class SuggestRequest(CommentRequest):
    attribute_scores: Annotated[dict[Annotated[str, Field(max_length=64)], _Scores], Field(max_length=64)] = {}


@router.post("/v1alpha1/comments:suggestscore", openapi_extra=documented_body(SuggestRequest, one=_EXAMPLE))
async def suggest_score(request: Request) -> Response:
    """Stores the post with a label, if the server has `--feedback-dir`. Otherwise it is UNIMPLEMENTED."""
    caller, service = check_key(request, request.query_params.get("key")), service_of(request)
    if not service.feedback:
        raise Refusal(501, "unimplemented", "This service stores nothing, so it takes no suggested scores.")
    body = await read_body(request, SuggestRequest, parse_leniently)
    body.comment.check()
    scores, texts = _scores(body), [body.comment.text]
    async with engine_for(request, texts) as runner:
        moderator = runner.moderator
        policy = policy_of(request, moderator, caller, body.community_id if body.community_id in moderator.policies else None)
        ((_, _, verdict),) = await moderator.moderate(texts, policy, runner, body.comment.post_format)
    is_overall = any(attribute(name) in _OVERALL and each.summary_score for name, each in body.attribute_scores.items())
    approved = is_overall and verdict.label not in _OUTSIDE_TOXICITY
    label = _harm(scores, policy) or (known_label(APPROVE, moderator.folder.manifest) if approved else None)
    await store(request, texts, body.comment.post_format, label=label, scores=scores, id=body.client_token[:200])
    reply = {"clientToken": body.client_token, "requestedLanguages": body.languages, "detectedLanguages": [verdict.language]}
    return json_reply({name: value for name, value in reply.items() if value})


def _scores(body: SuggestRequest) -> dict[str, float]:
    if not body.attribute_scores:
        raise Invalid("INVALID_REQUEST", "Missing attribute_scores")
    scores = {}
    for name, each in body.attribute_scores.items():
        given = [each.summary_score] if each.summary_score else [span.score for span in each.span_scores]
        if not given or any((span.begin is None) != (span.end is None) for span in each.span_scores):
            raise Invalid("INVALID_REQUEST", f"Attribute {name} needs a summary score, or span scores with both ends")
        if any(score.type not in ("PROBABILITY", "SCORE_TYPE_UNSPECIFIED") for score in given):
            raise Invalid("INVALID_REQUEST", f"Only the score type PROBABILITY is supported by attribute {name}")
        scores[attribute(name)] = max(score.value for score in given)
    return scores


def _harm(scores: dict[str, float], policy: Policy) -> str | None:
    held = [name for name, value in scores.items() if value >= _HELD]
    meant = (policy.attribute_scorer.labels_of(name) for name in held)
    sure = dict.fromkeys(labels[0] for labels in meant if len(labels) == 1 and labels[0] in policy.categories)
    return "+".join(sure) or (REMOVE if {*_OVERALL, "SEVERE_TOXICITY", *policy.attribute_scorer.assessed} & {*held} else None)
