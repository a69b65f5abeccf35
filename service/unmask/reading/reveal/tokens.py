"""The unit that reveal's passes hand to each other."""

from dataclasses import dataclass


@dataclass(slots=True)
class Token:
    start: int
    end: int
    word: str
    """What it reads as, in lower case. Lexicon terms are matched against this."""
    replacement: str | None = None
    """What the encoder reads in its place, if not the folded text."""
    kind: str | None = None
    """The disguise that was undone."""
    doubtful: bool = False
    """The disguise is reported only if the post is flagged."""


@dataclass(slots=True)
class Budget:
    """Bounds the costly guesses in one post, so that no text can make reveal slow."""

    guesses_left: int = 500

    def spend(self, characters: int) -> bool:
        if self.guesses_left < 0:
            return False
        self.guesses_left -= 1 + characters // 10
        return self.guesses_left >= 0

    @property
    def exhausted(self) -> bool:
        return self.guesses_left < 0
