"""What reveal returns: the plain text, the way back to the original, and the disguises that it undid."""

from bisect import bisect_right
from dataclasses import dataclass, field

from unmask.reading.languages.detector import UNDETERMINED

ANY_LABEL = frozenset({"*"})


@dataclass(frozen=True, slots=True)
class Disguise:
    """`start` and `end` count code points of the original post, and slice it to `text`."""

    start: int
    end: int
    text: str
    reading: str
    kind: str


@dataclass(frozen=True, slots=True)
class Candidate:
    """A disguise only if the post is flagged with one of these labels."""

    disguise: Disguise
    labels: frozenset[str]


@dataclass(slots=True)
class Offsets:
    """Each rewritten stretch, by its place in the plain text and in the original."""

    plain_starts: list[int] = field(default_factory=list)
    edits: list[tuple[int, int, int]] = field(default_factory=list)
    """Plain end, original start, original end."""

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        """The least part of the original that the plain characters from `start` to `end` came from."""
        first = self._source(start)[0]
        return first, self._source(end - 1)[1] if end > start else first

    def _source(self, position: int) -> tuple[int, int]:
        index = bisect_right(self.plain_starts, position) - 1
        if index >= 0:
            plain_end, original_start, original_end = self.edits[index]
            if position < plain_end:
                return original_start, original_end
            position += original_end - plain_end
        return position, position + 1


@dataclass(slots=True)
class Revealed:
    plain: str
    offsets: Offsets = field(default_factory=Offsets)
    disguises: list[Disguise] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    language: str = UNDETERMINED
    """As detected."""
    read_as: str = UNDETERMINED
    """The same, unless the caller named another."""
    has_alarming_word: bool = False
    """One of the model's first few hundred watch words."""
    mostly_unreadable: bool = False
    """Most of it, and not just a passage, is in another language or script."""

    def disguises_given(self, flagged_label: str, start: int, end: int) -> list[Disguise]:
        """The disguises, with the candidates between `start` and `end` that the verdict bears out."""
        label = flagged_label.lower()
        confirmed = [
            candidate.disguise
            for candidate in self.candidates
            if (candidate.labels is ANY_LABEL or label in candidate.labels)
            and candidate.disguise.start < end
            and candidate.disguise.end > start
        ]
        if not confirmed:
            return self.disguises
        # `c0rn` is both a disguise of "corn" and a candidate for its second meaning, which then says more.
        merged: list[Disguise] = []
        for disguise in sorted(confirmed + self.disguises, key=lambda found: (found.start, -found.end)):
            if not merged or disguise.start >= merged[-1].end:
                merged.append(disguise)
        return merged
