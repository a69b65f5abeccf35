"""What is said of a post."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from unmask.policy.decision import Decision
from unmask.policy.file import Action
from unmask.policy.policy import Policy
from unmask.reading.reader import Post
from unmask.reading.reveal.revealed import Disguise
from unmask.scoring.scorer import WindowScores, highest_by_label


@dataclass(frozen=True, slots=True)
class Passage:
    """Code points of the original post."""

    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Verdict:
    label: str
    flagged: bool
    action: Action
    reason: str
    score: float
    scores: dict[str, float]
    similarities: dict[str, float]
    algospeak: bool
    disguises: list[Disguise]
    passage: Passage
    warnings: list[str]
    categories: dict[str, float] = field(default_factory=dict)
    threshold: float | None = None

    def to_dict(self) -> dict[str, Any]:
        """As `/classify` answers it. `dataclasses.asdict` gives the same, several times more slowly."""
        disguises = [_fields(disguise) for disguise in self.disguises]
        return {**_fields(self), "disguises": disguises, "passage": _fields(self.passage)}


class Assessment(NamedTuple):
    post: Post
    window_scores: list[dict[str, float]]
    verdict: Verdict

    def attributes(self, policy: Policy, names: Collection[str]) -> dict[str, float]:
        """Clients of the other formats see only scores, so a policy's block is told through TOXICITY."""
        scores = policy.attribute_scorer.score(names, self.window_scores, self.post.revealed.plain)
        by_rule = self.verdict.reason != "model" and self.verdict.action == "block"
        return scores | {name: 1.0 for name in ("TOXICITY", "SEVERE_TOXICITY") if by_rule and name in scores}


def verdict_of(post: Post, decision: Decision, policy: Policy, windows: Sequence[WindowScores]) -> Verdict:
    label, revealed, flagged = decision.label, post.revealed, decision.action != "allow"
    disguises = revealed.disguises_given(label, *decision.span) if label in policy.thresholds else revealed.disguises
    return Verdict(
        label=label,
        flagged=flagged,
        action=decision.action,
        reason=decision.reason,
        score=decision.score,
        scores=decision.scores.probabilities,
        similarities=decision.scores.similarities,
        algospeak=flagged and (bool(disguises) or label.lower() == "algospeak"),
        disguises=disguises,
        passage=Passage(*decision.span),
        warnings=revealed.warnings,
        categories=highest_by_label(windows, policy.thresholds),
        threshold=decision.threshold,
    )


def _fields(value: Verdict | Disguise | Passage) -> dict[str, Any]:
    return {name: getattr(value, name) for name in value.__slots__}
