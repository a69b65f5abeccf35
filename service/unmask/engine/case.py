"""One post on its way through the flow."""

from unmask.encoders.backend import Floats
from unmask.engine.verdict import Assessment, verdict_of
from unmask.policy.decision import SELF_HARM, decide
from unmask.policy.policy import Policy
from unmask.reading.parts import clauses
from unmask.reading.reader import Post
from unmask.reading.windows import Window
from unmask.scoring.scorer import Scorer, WindowScores


class Case:
    def __init__(self, post: Post, policy: Policy, scorer: Scorer, cosines: Floats) -> None:
        self.post = post
        self._policy = policy
        self._scorer = scorer
        self._windows = scorer.score(post.windows, cosines, chances=len(post.windows))
        self._parts: list[WindowScores] = []
        self._decision = decide(policy, post, self._windows)

    def parts_to_read(self) -> list[Window]:
        """Abuse can drown a cry for help beside it, and the other way round."""
        if self._decision.label in self._policy.counted and SELF_HARM in self._policy.counted:
            return clauses(self.post, self._policy.reader.settings.window_tokens - 2)
        return []

    def add_parts(self, parts: list[Window], cosines: Floats) -> None:
        self._parts = self._scorer.score(parts, cosines, chances=len(parts) + len(self._windows))
        self._decision = decide(self._policy, self.post, self._windows, self._parts)

    def assessment(self) -> Assessment:
        verdict = verdict_of(self.post, self._decision, self._policy, self._windows + self._parts)
        return Assessment(self.post, [each.probabilities for each in (*self._windows, self._decision.scores)], verdict)
