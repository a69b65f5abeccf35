"""One post on its way through the flow, from its first scores to its verdict."""

from dataclasses import replace

from unmask.encoders.backend import Floats
from unmask.engine.verdict import Assessment, Evidence, Passage, PersonalData, Verdict
from unmask.policy.decision import SELF_HARM, TAUGHT, by_thresholds, decide
from unmask.policy.policy import Policy
from unmask.reading.masking import masked
from unmask.reading.parts import clauses, clauses_about_the_writer, suspects
from unmask.reading.reader import Post
from unmask.reading.reveal.revealed import Disguise
from unmask.reading.windows import Window
from unmask.scoring.corrections import Corrector
from unmask.scoring.evidence import Explanation
from unmask.scoring.scorer import Scorer, WindowScores, highest_categories

# Below this share of its threshold few windows hold a sentence that is flagged alone, and most posts are below it.
_LEAST_SUSPECT_SHARE = 0.25
# A suspect was picked for looking harmful, so it is held to the bar of a post with this many more windows.
_CHANCES_OF_A_SUSPECT = 8


class Case:
    def __init__(self, post: Post, policy: Policy, scorer: Scorer, windows: list[WindowScores]) -> None:
        self._post = post
        self._policy = policy
        self._scorer = scorer
        self._windows = windows
        self._parts: list[WindowScores] = []
        self._decision = decide(policy, post, self._windows)
        self._explanation: Explanation | None = None

    def parts_to_read(self) -> list[Window]:
        """Harmless words can drown a harmful sentence, and abuse can drown a cry for help."""
        reader, counted = self._policy.reader, self._policy.counted
        room = reader.settings.window_tokens - 2
        if self._decision.label == SELF_HARM and SELF_HARM in counted:
            return clauses(self._post, room)
        if self._decision.label in counted:
            # More is at stake in a block, which no person may ever see.
            watched = None if self._decision.action == "block" else reader.revealer.watched_starts(self._post.revealed)
            return clauses_about_the_writer(self._post, watched, room) if SELF_HARM in counted else []
        if reader.settings.sentences_too and self._decision.score >= _LEAST_SUSPECT_SHARE * (self._decision.threshold or 1):
            parts = suspects(self._post, reader.revealer.watched_starts(self._post.revealed), room)
            return [part for part in parts if not (part.quoted and reader.settings.quotes_with_reply)]
        return []

    def add_parts(self, parts: list[Window], cosines: Floats) -> None:
        chances = len(self._windows) + (len(parts) if self._decision.label in self._policy.counted else _CHANCES_OF_A_SUSPECT)
        self._parts = self._scorer.score(parts, cosines, chances)
        self._decision = decide(self._policy, self._post, self._windows, self._parts)

    def correct(self, corrector: Corrector) -> None:
        flagged_label = self._decision.label if self._decision.label in self._policy.counted else None
        if correction := corrector.find(self._post, flagged_label):
            self._windows, self._parts = (list(map(correction.applied, each)) for each in (self._windows, self._parts))
            decision = decide(self._policy, self._post, self._windows, self._parts)
            self._decision = decision._replace(reason=TAUGHT) if decision.reason == "model" else decision

    def start_explaining(self) -> None:
        policy, decision = self._policy, self._decision
        flagged = [(each.window, by_thresholds(policy, self._post, each)) for each in self._windows]
        windows = {window.tokens: own.label for window, own in flagged if own.action != "allow"}
        if decision.label in policy.counted:
            windows[decision.scores.window.tokens] = decision.label
        reviews = {label: policy.thresholds[label].review for label in policy.counted}
        self._explanation = Explanation(self._post, windows, reviews, policy.reader)

    def probes_to_read(self) -> list[Window]:
        assert self._explanation
        return self._explanation.probes()

    def add_probes(self, probes: list[Window], cosines: Floats) -> None:
        assert self._explanation
        self._explanation.add(self._scorer.score(probes, cosines, chances=1))

    def assessment(self) -> Assessment:
        post, decision = self._post, self._decision
        flagged, disguises = decision.action != "allow", self._disguises()
        verdict = Verdict(
            label=decision.label,
            flagged=flagged,
            action=decision.action,
            reason=decision.reason,
            score=decision.score,
            scores=decision.scores.probabilities,
            similarities=decision.scores.similarities,
            algospeak=flagged and (bool(disguises) or decision.label.lower() == "algospeak"),
            disguises=disguises,
            passage=Passage(*decision.span),
            warnings=post.revealed.warnings,
            categories=highest_categories(self._windows + self._parts),
            language=post.revealed.language,
            threshold=decision.threshold,
            personal_data=[PersonalData(*post.visible.sent_span(start, end), kind) for start, end, kind in post.personal_data],
        )
        if self._explanation:
            verdict = self._explained(verdict, self._explanation)
        return Assessment(post, [*self._windows, decision.scores], verdict)

    def _disguises(self) -> list[Disguise]:
        post, revealed, label, window = self._post, self._post.revealed, self._decision.label, self._decision.scores.window
        disguises = revealed.disguises
        if label in self._policy.thresholds:
            disguises = revealed.disguises_given(label, *revealed.offsets.original_span(window.start, window.end))
        spans = ((each, post.visible.sent_span(each.start, each.end)) for each in disguises)
        as_sent = (Disguise(start, end, post.text[start:end], each.reading, each.kind) for each, (start, end) in spans)
        return sorted(as_sent, key=lambda each: each.start)

    def _explained(self, verdict: Verdict, explanation: Explanation) -> Verdict:
        post, found = self._post, explanation.spans(self._decision.matches)
        spans = sorted((post.visible.sent_span(*span), label) for span, label in found)
        hidden = [*(span for span, _ in found), *((start, end) for start, end, _ in post.personal_data)]
        evidence = [Evidence(start, end, post.text[start:end], label) for (start, end), label in spans]
        return replace(verdict, evidence=evidence, masked=masked(post.text, post.visible, hidden))
