"""Unmask's own routes: /classify, /embed, /similarity and /model."""

from typing import Any, Self

import numpy as np
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field, model_validator

from unmask.api.exchange import PlainRoute, check_key, documented_body, engine_for, json_reply, policy_of, read_body, service_of
from unmask.api.problems import documented_problems
from unmask.encoders.backend import Floats
from unmask.engine.verdict import Verdict
from unmask.policy.file import Thresholds
from unmask.reading.unwrap.formats import PostFormat

router = APIRouter(tags=["Unmask"], route_class=PlainRoute)

_PROBLEMS = documented_problems(400, 401, 403, 408, 413, 422, 429, 500, 503)


class Texts(BaseModel):
    """Either `text` or `texts`."""

    model_config = ConfigDict(extra="forbid", strict=True)

    text: str | None = None
    texts: list[str] | None = Field(None, min_length=1, fail_fast=True)

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.text is None) == (self.texts is None):
            raise ValueError('send either "text" or "texts"')
        return self

    @property
    def listed(self) -> list[str]:
        return self.texts or [self.text or ""]


class ClassifyRequest(Texts):
    policy: str | None = Field(None, description="The name of a policy in the server's policy file.")
    format: PostFormat = Field("plain", description="The markup of all the texts, or `username`.")
    explain: bool = Field(False, description="Adds `evidence` and `masked`.")


class ClassifyReply(BaseModel):
    model: str
    policy: str
    policy_digest: str
    results: list[Verdict]


class EmbedReply(BaseModel):
    model: str
    embeddings: list[list[float]]


class SimilarityReply(BaseModel):
    model: str
    similarities: list[list[float]]


class ModelReply(BaseModel):
    model: str
    format_version: int
    labels: list[str]
    benign_labels: list[str]
    categories: list[str]
    languages: list[str]
    backend: str
    dimensions: int
    window_tokens: int
    policies: dict[str, dict[str, Thresholds]] = Field(description="Each policy's thresholds, for the labels that count.")
    policy_digests: dict[str, str]
    limits: dict[str, int]


def _route(shape: type[BaseModel], reply: type[BaseModel], **examples: dict[str, Any]) -> dict[str, Any]:
    return {"response_model": reply, "responses": _PROBLEMS, "openapi_extra": documented_body(shape, **examples)}


@router.post(
    "/classify",
    **_route(ClassifyRequest, ClassifyReply, one={"text": "nice map, you l0ser"}, several={"texts": ["h3ll0 fr13nds", "gg wp"]}),
)
async def classify(request: Request) -> Response:
    """A verdict for each text, in order. Labels, kinds, reasons and warnings are open sets, and replies may gain fields."""
    caller = check_key(request)
    body = await read_body(request, ClassifyRequest)
    async with engine_for(request, body.listed) as runner:
        policy = policy_of(request, runner.moderator, caller, body.policy)
        verdicts = [
            assessment.verdict
            for assessment in await runner.moderator.moderate(body.listed, policy, runner, body.format, body.explain)
        ]
    service_of(request).metrics.count_verdicts(policy.name, verdicts)
    results = [verdict.to_dict() for verdict in verdicts]
    return json_reply(
        {"model": runner.moderator.model_id, "policy": policy.name, "policy_digest": policy.digest, "results": results}
    )


async def _embeddings(request: Request) -> tuple[str, Floats]:
    check_key(request)
    texts = (await read_body(request, Texts)).listed
    async with engine_for(request, texts) as runner:
        return runner.moderator.model_id, (await runner.embed(texts)).astype(float)


@router.post("/embed", **_route(Texts, EmbedReply, several={"texts": ["the bakery opens at nine"]}))
async def embed(request: Request) -> Response:
    """An L2-normalised embedding of each revealed text."""
    model_id, embeddings = await _embeddings(request)
    return json_reply({"model": model_id, "embeddings": embeddings.round(6).tolist()})


@router.post("/similarity", **_route(Texts, SimilarityReply, several={"texts": ["you l0ser", "you loser", "good morning"]}))
async def similarity(request: Request) -> Response:
    """The cosine of each text with each other."""
    model_id, embeddings = await _embeddings(request)
    cosines = np.einsum("aw,bw->ab", embeddings, embeddings).clip(-1, 1)
    return json_reply({"model": model_id, "similarities": cosines.round(6).tolist()})


@router.get("/model", response_model=ModelReply, responses=documented_problems(401))
async def model(request: Request) -> Response:
    """The model in use, its policies and the server's limits."""
    caller, service = check_key(request), service_of(request)
    moderator, manifest = service.moderator, service.moderator.folder.manifest
    policies = {name: policy for name, policy in moderator.policies.items() if caller.may_use(name)}
    reply = ModelReply(
        model=moderator.model_id,
        format_version=manifest.format_version,
        labels=list(manifest.labels),
        benign_labels=list(manifest.benign_labels),
        categories=list(dict.fromkeys([*manifest.harmful_labels, *manifest.categories])),
        languages=list(manifest.languages),
        backend=moderator.backend.description,
        dimensions=moderator.folder.config["hidden_size"],
        window_tokens=manifest.text.window_tokens,
        policies={name: policy.counted_thresholds for name, policy in policies.items()},
        policy_digests={name: policy.digest for name, policy in policies.items()},
        limits={name: value for name, value in service.settings if name.startswith("max_")},
    )
    return json_reply(reply.model_dump())
