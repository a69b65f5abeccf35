"""How the posts of a file are to be judged, and the count of what came of it."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast, get_args

from unmask.bulk.posts import InputPost
from unmask.encoders.backend import Device
from unmask.engine.moderator import Moderator
from unmask.engine.verdict import Verdict
from unmask.policy.decision import BY_LABEL
from unmask.reading.unwrap.formats import PostFormat

UNREAD = "unread"
_ACTIONS = ("allow", "review", "block", UNREAD)

Outcome = Verdict | str
"""Or why there is none."""


@dataclass(frozen=True)
class Judging:
    model: Path | None
    policy: Path | None
    lexicon: Path | None
    device: Device
    policy_name: str
    post_format: PostFormat
    explain: bool
    policy_column: str | None
    format_column: str | None
    """Where a row's cell in one of these two is empty, the option for all rows applies."""
    early_exit: bool = True

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.policy_column, self.format_column) if name]

    def load(self, threads: int | None = None) -> Moderator:
        moderator = Moderator.load(
            self.model, self.policy, lexicon=self.lexicon, device=self.device, threads=threads, early_exit=self.early_exit
        )
        moderator.policy(self.policy_name)
        return moderator

    def policy_of(self, post: InputPost) -> str:
        cell = post.cell(self.policy_column)
        return ("" if cell is None else str(cell).strip()) or self.policy_name

    def outcomes(self, moderator: Moderator, posts: Sequence[InputPost]) -> list[Outcome]:
        outcomes: list[Outcome] = [post.problem or "" for post in posts]
        alike: dict[tuple[str, str], list[int]] = {}
        for at, post in enumerate(posts):
            if not post.problem:
                post_format = str(post.cell(self.format_column) or "").strip().lower() or self.post_format
                alike.setdefault((self.policy_of(post), post_format), []).append(at)
        for (policy, post_format), places in alike.items():
            found: Sequence[Outcome]
            if policy not in moderator.policies:
                found = [f"there is no policy named {policy[:60]!r}"] * len(places)
            elif post_format not in get_args(PostFormat):
                found = [f"the format {post_format[:60]!r} is not one of {', '.join(get_args(PostFormat))}"] * len(places)
            else:
                texts = [posts[at].text for at in places]
                found = moderator.classify(texts, policy, format=cast(PostFormat, post_format), explain=self.explain)
            for index, at in enumerate(places):
                outcomes[at] = found[index]
        return outcomes


class Tally(Counter[str]):
    """Rows by action, and flagged rows by `flagged:` and their cause."""

    def __init__(self) -> None:
        super().__init__()
        self._started = time.monotonic()

    def add(self, outcome: Outcome) -> None:
        self[UNREAD if isinstance(outcome, str) else outcome.action] += 1
        if isinstance(outcome, Verdict):
            self[f"flagged:{outcome.label if outcome.reason in BY_LABEL else outcome.reason}"] += outcome.flagged

    @property
    def rows(self) -> int:
        return sum(self[action] for action in _ACTIONS)

    def summary(self) -> str:
        counts = ", ".join(f"{self[action]} {action}" for action in _ACTIONS)
        causes = ((name.removeprefix("flagged:"), count) for name, count in self.most_common() if name not in _ACTIONS)
        flagged = ", ".join(f"{count} {cause}" for cause, count in causes if count)
        return f"{self.rows} rows in {time.monotonic() - self._started:.1f} s: {counts}. Flagged: {flagged or 'none'}"
