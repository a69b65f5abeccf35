"""POST /feedback, and what it shares with Perspective's suggestscore."""

import asyncio
from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from unmask.api.exchange import PlainRoute, check_key, documented_body, json_reply, policy_of, read_body, service_of
from unmask.api.native import Texts
from unmask.api.problems import documented_problems
from unmask.errors import Refusal
from unmask.model.manifest import Manifest
from unmask.reading.unwrap.formats import PostFormat, unwrap
from unmask.records import APPROVE, REMOVE, column_name
from unmask.serving.admission import check_sizes

router = APIRouter(tags=["Unmask"], route_class=PlainRoute)

_EXAMPLE = {"text": "that boss fight killed me", "label": APPROVE}


class FeedbackRequest(Texts):
    label: str = Field(description="`approve`, `remove`, or one of the model's labels or categories, for all the texts.")
    policy: str | None = Field(None, description="The policy under which the posts were judged.")
    format: PostFormat = "plain"
    id: str | None = Field(None, max_length=200, description="Your own, which is stored with the decision.")


class FeedbackReply(BaseModel):
    stored: int


@router.post(
    "/feedback",
    response_model=FeedbackReply,
    responses=documented_problems(400, 401, 403, 404, 408, 413, 422, 429, 503, 507),
    openapi_extra=documented_body(FeedbackRequest, one=_EXAMPLE),
)
async def feedback(request: Request) -> Response:
    """Stores a moderator's decision, if the server has `--feedback-dir`. It changes no verdict until you teach it."""
    caller, service = check_key(request), service_of(request)
    if not service.feedback:
        raise Refusal(404, "feedback_off", "this service stores nothing: start it with --feedback-dir to take feedback")
    body = await read_body(request, FeedbackRequest)
    policy_of(request, service.moderator, caller, body.policy)
    await store(request, body.listed, body.format, label=known_label(body.label, service.moderator.folder.manifest), id=body.id)
    return json_reply({"stored": len(body.listed)})


def known_label(typed: str, manifest: Manifest) -> str:
    """A misspelt one would later be taught as a new label."""
    own = {column_name(name): name for name in (*manifest.labels, *manifest.categories)}
    names = {APPROVE: manifest.benign_labels[0], REMOVE: REMOVE} | own
    if column_name(typed) not in names:
        raise Refusal(422, "unknown_label", f"label must be one of {', '.join(names)}")
    return names[column_name(typed)]


async def store(request: Request, texts: Sequence[str], post_format: PostFormat, **decision: Any) -> None:
    """With the policy and the caller that the request has noted."""
    service = service_of(request)
    assert service.feedback
    check_sizes(texts, service.settings)
    shown = await asyncio.to_thread(lambda: [_as_plain(text, post_format) for text in texts])
    for index, text in enumerate(shown):
        if not text.strip():
            raise Refusal(422, "invalid_request", f"text {index} has nothing to read", index)
    facts = decision | request.scope["noted"] | {"model": service.moderator.model_id}
    facts["format"] = post_format if post_format == "username" else None
    rows = [{"text": text, **{name: value for name, value in facts.items() if value}} for text in shown]
    try:
        async with asyncio.timeout(service.settings.deadline_seconds):
            await service.feedback.add(rows)
    except TimeoutError as error:
        raise Refusal(503, "deadline_exceeded", "the feedback folder's disk did not answer in time") from error
    service.metrics.feedback.labels(decision["label"] or "none").inc(len(rows))


def _as_plain(text: str, post_format: PostFormat) -> str:
    """The commands that read feedback take plain posts."""
    if post_format in ("plain", "username"):
        return text
    visible = unwrap(text, post_format)
    own = visible.text[: visible.quote_start]
    return "".join(f"> {line}\n" for line in visible.text[len(own) :].splitlines() if line.strip()) + own.strip()
