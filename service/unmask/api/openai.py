"""OpenAI's moderation API."""

import os
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict

from unmask.api.exchange import PlainRoute, check_key, documented_body, engine_for, json_reply, policy_of, read_body, service_of
from unmask.engine.verdict import Assessment
from unmask.errors import Refusal
from unmask.policy.decision import BY_LABEL
from unmask.policy.policy import Policy
from unmask.scoring.attributes import OPENAI_CATEGORIES

router = APIRouter(tags=["OpenAI"], route_class=PlainRoute)

_ERROR_CODES = {"missing_key": "invalid_api_key", "invalid_key": "invalid_api_key", "overloaded": "rate_limit_exceeded"}
_LIKELY = 0.5


class ModerationRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    input: Any
    model: str | None = None


def error_reply(refusal: Refusal) -> Response:
    status = 400 if refusal.status == 422 else refusal.status
    kind = "server_error" if status >= 500 else "rate_limit_error" if status == 429 else "invalid_request_error"
    param = None if refusal.index is None else f"input[{refusal.index}]"
    error = {"message": refusal.detail, "type": kind, "param": param, "code": _ERROR_CODES.get(refusal.code, refusal.code)}
    return json_reply({"error": error}, status)


@router.post("/v1/moderations", openapi_extra=documented_body(ModerationRequest, one={"input": "nice map, you l0ser"}))
async def moderations(request: Request) -> Response:
    """Takes and answers OpenAI's own format, for text. A `model` that names a policy chooses it."""
    caller = check_key(request)
    body = await read_body(request, ModerationRequest)
    texts, are_parts = _texts(body.input)
    async with engine_for(request, texts) as runner:
        moderator = runner.moderator
        policy = policy_of(request, moderator, caller, body.model if body.model in moderator.policies else None)
        if policy.attribute_scorer.assessed.isdisjoint(OPENAI_CATEGORIES):
            detail = "the model's labels map to no OpenAI category: map them under [attributes] in the policy file"
            raise Refusal(400, "nothing_assessed", detail)
        assessments = await runner.moderator.moderate(texts, policy, runner)
    service_of(request).metrics.count_verdicts(policy.name, (assessment.verdict for assessment in assessments))
    results = [_result(policy, group) for group in ([assessments] if are_parts else [[each] for each in assessments])]
    return json_reply({"id": f"modr-{os.urandom(16).hex()}", "model": moderator.model_id, "results": results})


def _texts(given: Any) -> tuple[list[str], bool]:
    """The texts, and whether they are the parts of one post."""
    items = given if isinstance(given, list) else [given]
    if items and all(isinstance(item, str) for item in items):
        return items, False
    if not isinstance(given, list) or not items:
        raise Refusal(400, "invalid_request", "input must be a string, or a non-empty list of strings or of text parts")
    for index, part in enumerate(items):
        if isinstance(part, dict) and part.get("type") == "image_url":
            raise Refusal(400, "unsupported_input_type", "images are not assessed: send the text alone", index)
        if not (isinstance(part, dict) and part.get("type") == "text" and isinstance(part.get("text"), str)):
            raise Refusal(400, "invalid_request", 'input must hold only strings, or only {"type": "text", "text": ...}', index)
    return [part["text"] for part in items], True


def _result(policy: Policy, assessments: list[Assessment]) -> dict[str, Any]:
    assessed = [name for name in OPENAI_CATEGORIES if name in policy.attribute_scorer.assessed]
    highest, raised = dict.fromkeys(OPENAI_CATEGORIES, 0.0), set()
    for assessment in assessments:
        scores = assessment.attributes(policy, assessed)
        highest |= {name: max(highest[name], score) for name, score in scores.items()}
        if assessment.verdict.label in policy.counted:
            raised |= {name for name, score in scores.items() if score >= _LIKELY} | _categories_of(policy, assessment, scores)
    return {
        "flagged": bool(raised) or any(each.verdict.reason not in BY_LABEL for each in assessments),
        "categories": {name: name in raised for name in OPENAI_CATEGORIES},
        "category_scores": highest,
        "category_applied_input_types": {name: ["text"] * (name in assessed) for name in OPENAI_CATEGORIES},
    }


def _categories_of(policy: Policy, flagged: Assessment, scores: dict[str, float]) -> set[str]:
    """A flagged post raises its label's category, however the score is split. Mere swearing has none, and nor has a rule."""
    return {name for name in scores if flagged.verdict.label in policy.attribute_scorer.labels_of(name)}
