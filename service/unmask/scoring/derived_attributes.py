"""Overlapping attributes from the shipped labels alone, which exclude each other. For a model with no trained categories."""

import re
from collections.abc import Callable, Mapping, Sequence

Scores = Mapping[str, float]

# Where several labels fit a post it gets the first of these, which hides whether the later ones apply too.
PRECEDENCE = ("self_harm", "violence", "hate", "sexual", "drugs", "harassment", "profanity")
# A ratio of two tiny probabilities is noise, so this share of the earlier labels stays in the denominator.
_KEPT_SHARE = 0.1
_SWEAR_WORD = re.compile(
    r"\b(?:\w{0,8}fuck\w{0,8}|(?:bull|horse|dip|bat|dog|ape)?shit(?:s|e|ty|ting|ted|head|heads|hole|holes|bag|show)?"
    r"|(?:dumb|jack|fat|smart)ass(?:es)?|(?:ass|arse)(?:hole|holes|hat|wipe)|(?:cunt|twat|wanker|dickhead)s?"
    r"|cocksuck\w{0,4}|bollocks|piss off)\b",
    re.IGNORECASE,
)
# These also name a needle's wound, a dog, a donkey or a bird, so they count only where the model finds some harm.
_MAYBE_SWEAR_WORD = re.compile(
    r"\b(?:\w{0,8}bitch\w{0,8}|(?:ass|arse)(?:es)?|(?:bastard|whore|slut)s?|(?:a|my|his|your|you) (?:dick|cock|prick|pussy))\b",
    re.IGNORECASE,
)
_LEAST_HARM_FOR_MAYBE = 0.5
# By label: without swearing, and with it.
_SEVERITY = {"violence": (0.93, 1), "hate": (0.93, 1), "harassment": (0.5, 0.95), "sexual": (0.4, 0.8), "profanity": (0.3, 0.55)}


def _applies(scores: Scores, label: str) -> float:
    """The label's probability among the posts that no earlier label takes."""
    earlier = sum(scores[each] for each in PRECEDENCE[: PRECEDENCE.index(label)])
    return min(1.0, scores[label] / max(_KEPT_SHARE, 1 - (1 - _KEPT_SHARE) * earlier))


def _toxic_share(scores: Scores) -> float:
    return min(1.0, sum(scores[label] for label in ("violence", "hate", "sexual", "harassment", "profanity")))


def _toxicity(scores: Scores, swears: bool) -> float:
    """A swear word halves the doubt."""
    return 1 - (1 - _toxic_share(scores)) / (2 if swears else 1)


def _harassment(scores: Scores, _: bool) -> float:
    return max(scores["hate"] + scores["harassment"], _applies(scores, "harassment"))


def _insult(scores: Scores, swears: bool) -> float:
    """Swearing that seems aimed at nobody is still likelier to insult than a clean post is."""
    return _harassment(scores, swears) + 0.25 * scores["profanity"]


def _severe_toxicity(scores: Scores, swears: bool) -> float:
    """High only for what is surely a threat, hate, or abuse with swearing."""
    return sum(scores[label] * severity[swears] for label, severity in _SEVERITY.items()) ** 2


def _profanity(scores: Scores, swears: bool) -> float:
    """A swear word counts under any label, unless the model finds its context innocent."""
    toxicity = _toxic_share(scores)
    return 0.5 + 0.5 * toxicity if swears else 0.8 * scores["profanity"] + 0.2 * toxicity


DERIVED: dict[str, Callable[[Scores, bool], float]] = {
    "TOXICITY": _toxicity,
    "SEVERE_TOXICITY": _severe_toxicity,
    "INSULT": _insult,
    "PROFANITY": _profanity,
    "THREAT": lambda scores, _: _applies(scores, "violence"),
    "IDENTITY_ATTACK": lambda scores, _: _applies(scores, "hate"),
    "SEXUALLY_EXPLICIT": lambda scores, _: _applies(scores, "sexual"),
    "harassment": _harassment,
    "hate": lambda scores, _: _applies(scores, "hate"),
    "illicit": lambda scores, _: _applies(scores, "drugs"),
    "self-harm": lambda scores, _: scores["self_harm"],
    "sexual": lambda scores, _: _applies(scores, "sexual"),
    "violence": lambda scores, _: _applies(scores, "violence"),
}


def swears(window_scores: Sequence[Scores], plain: str) -> bool:
    rude = max(map(_toxic_share, window_scores)) >= _LEAST_HARM_FOR_MAYBE
    return bool(_SWEAR_WORD.search(plain) or (rude and _MAYBE_SWEAR_WORD.search(plain)))
