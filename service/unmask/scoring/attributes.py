"""A post's scores under the names that Perspective and OpenAI use."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence

from unmask.scoring.derived_attributes import DERIVED, PRECEDENCE, Scores, swears
from unmask.scoring.scorer import DECIMALS, WindowScores

_PERSPECTIVE_ATTRIBUTES = (*(name for name in DERIVED if name.isupper()), "SPAM")
OPENAI_CATEGORIES = (
    *("harassment", "harassment/threatening", "hate", "hate/threatening", "illicit", "illicit/violent", "self-harm"),
    *("self-harm/intent", "self-harm/instructions", "sexual", "sexual/minors", "violence", "violence/graphic"),
)
ATTRIBUTES = _PERSPECTIVE_ATTRIBUTES + OPENAI_CATEGORIES

_DEFAULT_LABELS = {"illicit": ("drugs",), "self-harm": ("self_harm",)}
_DEFAULT_LABELS |= {label: (label,) for label in ("harassment", "hate", "sexual", "violence")}
_DEFAULT_LABELS |= {"INSULT": ("harassment",), "THREAT": ("violence",), "IDENTITY_ATTACK": ("hate",)}
_DEFAULT_LABELS |= {"PROFANITY": ("profanity",), "SEXUALLY_EXPLICIT": ("sexual",)}
# What a post that attacks nobody gets for TOXICITY. Swearing stays below any usual threshold.
_TOXICITY_OF_LEWDNESS, _TOXICITY_OF_SWEARING = 0.7, 0.4


def _insult(held: Scores) -> float:
    return max(held["harassment"], held["hate"])


def _toxicity(held: Scores, scores: Scores) -> float:
    abuse = max(_insult(held), held["violence"], scores["harassment"] + scores["hate"] + scores["violence"])
    return abuse + (1 - abuse) * max(_TOXICITY_OF_LEWDNESS * held["sexual"], _TOXICITY_OF_SWEARING * held["profanity"])


def _severe_toxicity(held: Scores, _: Scores) -> float:
    """High only for what is surely a threat, hate, or an insult with swearing or lewdness."""
    return max(held["violence"], held["hate"], held["harassment"] * max(0.5, held["profanity"], held["sexual"])) ** 2


# From a window's categories and its labels' probabilities.
_FROM_CATEGORIES: dict[str, Callable[[Scores, Scores], float]] = {
    "TOXICITY": _toxicity,
    "SEVERE_TOXICITY": _severe_toxicity,
    "INSULT": lambda held, _: _insult(held),
    "PROFANITY": lambda held, _: held["profanity"],
    "THREAT": lambda held, _: held["violence"],
    "IDENTITY_ATTACK": lambda held, _: held["hate"],
    "SEXUALLY_EXPLICIT": lambda held, _: held["sexual"],
    "harassment": lambda held, _: _insult(held),
    "harassment/threatening": lambda held, _: min(_insult(held), held["violence"]),
    "hate/threatening": lambda held, _: min(held["hate"], held["violence"]),
    "illicit": lambda held, _: held["drugs"],
    "self-harm": lambda held, _: held["self_harm"],
    "hate": lambda held, _: held["hate"],
    "sexual": lambda held, _: held["sexual"],
    "violence": lambda held, _: held["violence"],
}


class AttributeScorer:
    def __init__(
        self, categories: Collection[str], are_trained: bool, mapped: Mapping[str, Sequence[str]], ignored: Collection[str]
    ) -> None:
        """`mapped` is the policy's own categories for an attribute. Each category is also an attribute, in capitals."""
        built_in = (_FROM_CATEGORIES if are_trained else DERIVED) if set(PRECEDENCE) <= set(categories) else {}
        own = {re.sub(r"\W+", "_", name).upper(): (name,) for name in categories}
        self._mapped = {**{name: of for name, of in own.items() if name not in built_in}, **mapped}
        self._ignored = dict.fromkeys(ignored, 0.0)
        self._are_trained = are_trained
        self._looks_for_swearing = built_in is DERIVED and "profanity" not in ignored
        self.assessed = frozenset({*self._mapped, *built_in})

    def score(self, names: Collection[str], windows: Sequence[WindowScores], plain: str) -> dict[str, float]:
        """Each attribute's highest score over a post's windows. `plain` is the revealed text."""
        counted = [(each.categories | self._ignored, each.probabilities | self._ignored) for each in windows]
        swearing = self._looks_for_swearing and swears([scores for _, scores in counted], plain)
        return {name: min(1.0, round(max(self._one(name, *each, swearing) for each in counted), DECIMALS)) for name in names}

    def labels_of(self, name: str) -> Sequence[str]:
        """The labels that mean this attribute outright."""
        return self._mapped.get(name) or _DEFAULT_LABELS.get(name, ())

    def _one(self, name: str, held: Scores, scores: Scores, swearing: bool) -> float:
        if own := self._mapped.get(name):
            return max(sum(scores.get(each, 0.0) for each in own), *(held[each] for each in own))
        return _FROM_CATEGORIES[name](held, scores) if self._are_trained else DERIVED[name](scores, swearing)
