"""What is said of a post."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from unmask.policy.decision import RULES
from unmask.policy.file import Action
from unmask.policy.policy import Policy
from unmask.reading.languages.detector import UNDETERMINED
from unmask.reading.reader import Post
from unmask.reading.reveal.revealed import Disguise
from unmask.scoring.scorer import WindowScores


@dataclass(frozen=True, slots=True)
class Passage:
    """Code points of the original post."""

    start: int
    end: int


@dataclass(frozen=True, slots=True)
class PersonalData:
    start: int
    end: int
    kind: str


@dataclass(frozen=True, slots=True)
class Evidence:
    """Words that the verdict rests on. `label` is the harm that they show, or the name of the rule that found them."""

    start: int
    end: int
    text: str
    label: str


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
    personal_data: list[PersonalData] = field(default_factory=list)
    evidence: list[Evidence] | None = None
    masked: str | None = None
    language: str = UNDETERMINED

    def to_dict(self) -> dict[str, Any]:
        """As `/classify` answers it: with no `evidence` or `masked`, unless it was explained."""
        fields = _fields(self)
        fields.update(disguises=list(map(_fields, self.disguises)), passage=_fields(self.passage))
        fields["personal_data"] = list(map(_fields, self.personal_data))
        if self.evidence is None:
            del fields["evidence"], fields["masked"]
        else:
            fields["evidence"] = list(map(_fields, self.evidence))
        return fields


class Assessment(NamedTuple):
    post: Post
    window_scores: list[WindowScores]
    verdict: Verdict

    def attributes(self, policy: Policy, names: Collection[str]) -> dict[str, float]:
        """Clients of the other formats see only scores, so a policy's block is told through TOXICITY."""
        scores = policy.attribute_scorer.score(names, self.window_scores, self.post.revealed.plain)
        by_rule = self.verdict.reason in RULES and self.verdict.action == "block"
        return scores | {name: 1.0 for name in ("TOXICITY", "SEVERE_TOXICITY") if by_rule and name in scores}


def _fields(value: Verdict | Disguise | Passage | PersonalData | Evidence) -> dict[str, Any]:
    """`dataclasses.asdict` is several times slower."""
    return {name: getattr(value, name) for name in value.__slots__}
