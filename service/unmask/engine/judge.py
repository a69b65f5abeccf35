"""Applies one policy: reads a post with its terms, and turns the similarities into a verdict."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from unmask.engine.attributes import AttributeScorer
from unmask.engine.phrases import BlockedTerms, blanked, phrase_pattern
from unmask.engine.policy import Policy
from unmask.engine.policy_file import Action
from unmask.engine.verdict import Passage, Verdict
from unmask.engine.windows import Post, PostReader
from unmask.model.manifest import Manifest
from unmask.model.prototypes import Calibrator, Floats

_ACTIONS: tuple[Action, ...] = ("allow", "review", "block")
_DECIMALS = 6


class Assessment(NamedTuple):
    post: Post
    window_scores: list[dict[str, float]]
    verdict: Verdict


class Judge:
    def __init__(self, policy: Policy, manifest: Manifest, reader: PostReader) -> None:
        self.policy = policy
        self._reader = reader
        self._sentences_too = manifest.text.sentences_too
        self._labels = manifest.labels
        self._harmful = manifest.harmful_labels
        self._counted = [label for label in self._harmful if label not in policy.ignore]
        self._uncounted = [label for label in manifest.labels if label not in self._counted]
        self._calibrator = Calibrator.of(manifest)
        self._allowed_phrases = phrase_pattern(policy.allow_phrases) if policy.allow_phrases else None
        self._blocked_terms = BlockedTerms(policy.block_terms, reader.revealer) if policy.block_terms else None
        self._attributes = AttributeScorer(manifest.labels, policy.attributes, policy.ignore)
        self.assessed_attributes = self._attributes.assessed

    def read(self, text: str) -> Post:
        if not self._allowed_phrases:
            return self._reader.read(text, self._sentences_too)
        post = self._reader.read(blanked(text, self._allowed_phrases), self._sentences_too)
        # A disguise may reach across a blanked phrase.
        post.revealed.disguises = [replace(each, text=text[each.start : each.end]) for each in post.revealed.disguises]
        return post

    def assess(self, post: Post, similarities: Floats) -> Assessment:
        """`similarities` is [windows, labels]. The window that calls for the gravest action decides."""
        window_scores = self._by_label(self._calibrator.probabilities(similarities, len(post.windows)))
        (gravity, score), index = max((self._weigh(scores), -index) for index, scores in enumerate(window_scores))
        scores, window = window_scores[-index], post.windows[-index]
        whole = len(post.windows) == 1
        start, end = (0, len(post.text)) if whole else post.revealed.offsets.original_span(window.start, window.end)

        action, reason = _ACTIONS[gravity], "model"
        if self._blocked_terms and (span := self._blocked_terms.find(post)):
            action, reason, (start, end) = "block", "blocked_term", span
        elif post.revealed.warnings and _ACTIONS.index(self.policy.unreadable) > gravity:
            action, reason, start, end = self.policy.unreadable, "unreadable", 0, len(post.text)
        flagged = action != "allow"
        label = max((self._counted or self._harmful) if flagged else self._uncounted, key=scores.__getitem__)
        disguises = post.revealed.disguises_given(label, start, end) if label in self._harmful else post.revealed.disguises
        verdict = Verdict(
            label=label,
            flagged=flagged,
            action=action,
            reason=reason,
            score=score,
            scores=scores,
            similarities=self._by_label(similarities[[-index]])[0],
            algospeak=flagged and (bool(disguises) or label.lower() == "algospeak"),
            disguises=disguises,
            passage=Passage(start, end),
            warnings=post.revealed.warnings,
        )
        return Assessment(post, window_scores, verdict)

    def attributes(self, assessment: Assessment, names: Collection[str]) -> dict[str, float]:
        """Of `assessed_attributes`. Clients of those formats see only scores, so a policy's block is told through TOXICITY."""
        scores = self._attributes.score(names, assessment.window_scores, assessment.post.revealed.plain)
        by_rule = assessment.verdict.reason != "model" and assessment.verdict.action == "block"
        return scores | {name: 1.0 for name in ("TOXICITY", "SEVERE_TOXICITY") if by_rule and name in scores}

    def labels_of_attribute(self, name: str) -> Sequence[str]:
        return self._attributes.labels_of(name)

    def _by_label(self, values: Floats) -> list[dict[str, float]]:
        return [dict(zip(self._labels, row, strict=True)) for row in values.astype(float).round(_DECIMALS).tolist()]

    def _weigh(self, scores: dict[str, float]) -> tuple[int, float]:
        """The index of the action, and the score."""
        if not self._counted:
            return 0, 0.0
        score = min(1.0, round(sum(scores[label] for label in self._counted), _DECIMALS))
        thresholds = self.policy.thresholds[max(self._counted, key=scores.__getitem__)]
        return 2 if thresholds.block is not None and score >= thresholds.block else int(score >= thresholds.review), score
