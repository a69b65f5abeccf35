"""What is said of a post."""

from dataclasses import dataclass
from typing import Any

from unmask.engine.policy_file import Action
from unmask.text.revealed import Disguise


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

    def to_dict(self) -> dict[str, Any]:
        """As `/classify` answers it. `dataclasses.asdict` gives the same, several times more slowly."""
        disguises = [_fields(disguise) for disguise in self.disguises]
        return {**_fields(self), "disguises": disguises, "passage": _fields(self.passage)}


def _fields(value: Verdict | Disguise | Passage) -> dict[str, Any]:
    return {name: getattr(value, name) for name in value.__slots__}
