"""Decides a post's action and label, from its windows' scores and a policy's rules."""

from collections.abc import Sequence
from typing import NamedTuple

from unmask.policy.file import Action
from unmask.policy.policy import Policy
from unmask.reading.reader import Post
from unmask.scoring.scorer import DECIMALS, WindowScores

_ACTIONS: tuple[Action, ...] = ("allow", "review", "block")


class Decision(NamedTuple):
    action: Action
    reason: str
    label: str
    score: float
    window: WindowScores
    span: tuple[int, int]
    """Code points of the post as it was sent."""


def decide(policy: Policy, post: Post, windows: Sequence[WindowScores]) -> Decision:
    """The window that calls for the most severe action decides, unless a rule does."""
    weighed = [_weigh(policy, window.probabilities) for window in windows]
    severity, score = max(weighed)
    index = weighed.index((severity, score))
    whole, window = (0, len(post.text)), post.windows[index]
    action, reason = _ACTIONS[severity], "model"
    span = whole if len(windows) == 1 else post.revealed.offsets.original_span(window.start, window.end)
    if policy.blocked_terms and (found := policy.blocked_terms.find(post)):
        action, reason, span = "block", "blocked_term", found
    elif post.revealed.warnings and _ACTIONS.index(policy.unreadable) > severity:
        action, reason, span = policy.unreadable, "unreadable", whole
    uncounted = (label for label in policy.labels if label not in policy.counted)
    choices = uncounted if action == "allow" else policy.counted or policy.thresholds
    label = max(choices, key=windows[index].probabilities.__getitem__)
    return Decision(action, reason, label, score, windows[index], span)


def _weigh(policy: Policy, probabilities: dict[str, float]) -> tuple[int, float]:
    """The index of the action, and the score."""
    if not policy.counted:
        return 0, 0.0
    score = min(1.0, round(sum(probabilities[label] for label in policy.counted), DECIMALS))
    thresholds = policy.thresholds[max(policy.counted, key=probabilities.__getitem__)]
    return 2 if thresholds.block is not None and score >= thresholds.block else int(score >= thresholds.review), score
