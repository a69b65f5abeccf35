"""Decides a post's action and label, from its windows' scores and a policy's rules."""

from collections.abc import Sequence
from typing import NamedTuple

from unmask.policy.file import Action
from unmask.policy.policy import Policy
from unmask.reading.reader import Post
from unmask.reading.unwrap.visible import Span
from unmask.scoring.scorer import DECIMALS, WindowScores

SELF_HARM = "self_harm"
QUOTE = "quote"
TAUGHT = "taught"
BY_LABEL = ("model", QUOTE, TAUGHT)
"""The other reasons are the rules, and the names of categories that are never a label."""
RULES = ("blocked_term", "review_term", "personal_data", "unreadable")

_TERM_RULES = {"block": "blocked_term", "review": "review_term"}
_ACTIONS: tuple[Action, ...] = ("allow", "review", "block")


class Decision(NamedTuple):
    action: Action
    reason: str
    label: str
    """The model's, whatever a rule says."""
    score: float
    threshold: float | None
    scores: WindowScores
    """Of the window that decided."""
    span: Span
    """Code points of the post as it was sent."""
    matches: tuple[tuple[Span, str], ...] = ()
    """What the policy's rules found, by characters of the visible text, each with the rule's name."""


def decide(policy: Policy, post: Post, windows: Sequence[WindowScores], parts: Sequence[WindowScores] = ()) -> Decision:
    """The window that calls for the most severe action decides, unless the writer is at risk or a rule speaks."""
    decision = _most_severe(policy, post, windows)
    if parts and decision.action == "allow" and (closer := _most_severe(policy, post, parts)).action != "allow":
        decision = closer
    if SELF_HARM in policy.counted and (own := [each for each in (*windows, *parts) if not each.window.quoted]):
        decision = _with_care(policy, post, decision, own)
    for name in policy.side_thresholds:
        if name not in policy.ignore:
            decision = _with_side_category(policy, post, decision, name, windows)
    return _with_rules(policy, post, decision)


def _with_side_category(policy: Policy, post: Post, decision: Decision, name: str, windows: Sequence[WindowScores]) -> Decision:
    thresholds = policy.side_thresholds[name]
    # The model alone never blocks a cry for help.
    may_block = decision.label != SELF_HARM or SELF_HARM not in policy.counted
    for scores in sorted(windows, key=lambda each: -each.categories[name]):
        if (probability := scores.categories[name]) < thresholds.review:
            break
        window = scores.window
        blocks = may_block and not window.quoted and thresholds.block is not None and probability >= thresholds.block
        action: Action = "block" if blocks else "review"
        if _ACTIONS.index(action) > _ACTIONS.index(decision.action):
            matches = ((post.revealed.offsets.original_span(window.start, window.end), name),)
            threshold = thresholds.block if blocks else thresholds.review
            decision = decision._replace(
                action=action, reason=name, threshold=threshold, span=post.span_of(window), matches=matches
            )
    return decision


def _with_rules(policy: Policy, post: Post, decision: Decision) -> Decision:
    found = [(action, span, _TERM_RULES[action]) for action, terms in policy.terms for span in terms.find(post.for_rules or post)]
    found += [(policy.personal_data.get(kind, "allow"), (start, end), "personal_data") for start, end, kind in post.personal_data]
    found = [
        (_unless_quoted(action, post.visible.is_quoted(span[0])), span, rule) for action, span, rule in found if action != "allow"
    ]
    if found:
        action, span, rule = max(found, key=lambda each: _ACTIONS.index(each[0]))
        decision = decision._replace(matches=(*decision.matches, *(each[1:] for each in found)))
        if _ACTIONS.index(action) >= _ACTIONS.index(decision.action):
            decision = decision._replace(action=action, reason=rule, threshold=None, span=post.visible.sent_span(*span))
    unreadable = _unless_quoted(policy.unreadable, post.visible.quote_start is not None)
    if post.revealed.warnings and _ACTIONS.index(unreadable) > _ACTIONS.index(decision.action):
        return decision._replace(action=unreadable, reason="unreadable", threshold=None, span=(0, len(post.text)))
    return decision


def _unless_quoted(action: Action, quoted: bool) -> Action:
    """Quoted words never block their quoter."""
    return "review" if quoted and action == "block" else action


def _most_severe(policy: Policy, post: Post, windows: Sequence[WindowScores]) -> Decision:
    decisions = (by_thresholds(policy, post, each) for each in windows)
    return max(decisions, key=lambda each: (_ACTIONS.index(each.action), each.reason != QUOTE, each.score))


def by_thresholds(policy: Policy, post: Post, scores: WindowScores) -> Decision:
    probabilities, span = scores.probabilities, post.span_of(scores.window)
    score = min(1.0, round(sum([probabilities[label] for label in policy.counted], 0.0), DECIMALS))
    label = max(policy.counted, key=probabilities.__getitem__, default=None)
    thresholds = policy.thresholds[label] if label else None
    if not (label and thresholds) or score < thresholds.review:
        uncounted = max((each for each in policy.labels if each not in policy.counted), key=probabilities.__getitem__)
        return Decision("allow", "model", uncounted, score, thresholds.review if thresholds else None, scores, span)
    if scores.window.quoted:
        return Decision("review", QUOTE, label, score, thresholds.review, scores, span)
    if thresholds.block is not None and score >= thresholds.block:
        return Decision("block", "model", label, score, thresholds.block, scores, span)
    return Decision("review", "model", label, score, thresholds.review, scores, span)


def _with_care(policy: Policy, post: Post, decision: Decision, windows: Sequence[WindowScores]) -> Decision:
    """A cry for help must reach a person, whatever else the post says."""
    thresholds = policy.thresholds[SELF_HARM]
    at_risk = max(windows, key=lambda each: each.probabilities[SELF_HARM])
    if at_risk.probabilities[SELF_HARM] < thresholds.review or (decision.label, decision.reason) == (SELF_HARM, "model"):
        return decision
    own = by_thresholds(policy, post, at_risk)._replace(label=SELF_HARM, action="review", threshold=thresholds.review)
    if thresholds.block is not None and decision.action == "block":
        return own._replace(action="block", threshold=decision.threshold)
    if thresholds.block is not None and own.score >= thresholds.block:
        return own._replace(action="block", threshold=thresholds.block)
    return own
