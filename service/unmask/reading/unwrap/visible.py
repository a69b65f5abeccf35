"""What a reader sees of a post, with the way back to the text as sent."""

import html
import re
from dataclasses import dataclass, field
from typing import NamedTuple

Span = tuple[int, int]

_ENTITY = re.compile(r"&(?:#[0-9]{1,32}|#[xX][0-9a-fA-F]{1,32}|[a-zA-Z][a-zA-Z0-9]{1,31});?")
_WORD = re.compile(r"[^\W\d_]{2}|\d{4}|[^\x00-\x7f]")


class Source(NamedTuple):
    """What one visible character was typed as. It is empty for a break that stands for markup."""

    start: int
    end: int
    star: str = "*"
    """What masks it there."""


@dataclass(frozen=True, slots=True)
class Visible:
    text: str
    """The author's own words, then asides such as alt texts and link targets, and last whatever is quoted."""
    sources: list[Source] | None = None
    """One for each character, or None if the text is as it was sent."""
    quote_start: int | None = None

    def sent_span(self, start: int, end: int) -> Span:
        """The least stretch of the sent text that holds these characters."""
        if self.sources is None:
            return start, end
        typed = [source for source in self.sources[start:end] if source.end > source.start]
        return (min(each.start for each in typed), max(each.end for each in typed)) if typed else (0, 0)

    def source(self, at: int) -> Source:
        return Source(at, at + 1) if self.sources is None else self.sources[at]

    def is_quoted(self, at: int) -> bool:
        return self.quote_start is not None and at >= self.quote_start


@dataclass
class Stream:
    """Visible text in the making."""

    characters: list[str] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)

    def copy(self, sent: str, start: int, end: int, star: str = "*") -> None:
        self.characters += sent[start:end]
        self.sources += [Source(at, at + 1, star) for at in range(start, end)]

    def put(self, shown: str, source: Source) -> None:
        self.characters += shown
        self.sources += [source] * len(shown)

    def copy_unescaped(self, sent: str, start: int, end: int) -> None:
        for entity in _ENTITY.finditer(sent, start, end):
            if (shown := html.unescape(entity[0])) != entity[0]:
                self.copy(sent, start, entity.start())
                self.put(shown, Source(*entity.span()))
                start = entity.end()
        self.copy(sent, start, end)

    def add_break(self, gap: str = "\n") -> None:
        if self.characters and self.characters[-1] not in ("\n", gap):
            self.put(gap, Source(0, 0))

    def extend(self, other: "Stream") -> None:
        self.characters += other.characters
        self.sources += other.sources


class Page:
    """Collects a post's visible text while a parser walks it."""

    def __init__(self, sent: str) -> None:
        self.sent = sent
        self.own, self.asides, self.quoted = Stream(), Stream(), Stream()
        self._open_quotes: list[int] = []
        self._quotes: list[Span] = []

    def add_aside(self, start: int, end: int) -> None:
        """Kept apart, so that it cannot split a word of the text around it."""
        if _WORD.search(self.sent, start, end):
            self.asides.copy_unescaped(self.sent, start, end)
            self.asides.add_break()

    def open_quote(self, at: int) -> None:
        self.own.add_break()
        self._open_quotes.append(at)

    def close_quote(self, at: int) -> None:
        """A quote that is never closed stays the author's own."""
        self.own.add_break()
        if self._open_quotes:
            self.mark_quoted(self._open_quotes.pop(), at)

    def mark_quoted(self, start: int, end: int) -> None:
        while self._quotes and self._quotes[-1][0] >= start:
            self._quotes.pop()
        self._quotes.append((start, end))

    def visible(self) -> Visible:
        self.own.add_break()
        self.own.extend(self.asides)
        if not self._quotes:
            return Visible("".join(self.own.characters), self.own.sources)
        in_quote = bytearray(len(self.sent) + 1)
        for start, end in self._quotes:
            in_quote[start:end] = b"\1" * (end - start)
        own = stream = Stream()
        for character, source in zip(self.own.characters, self.own.sources, strict=True):
            if source.end and stream is not (due := self.quoted if in_quote[source.start] else own):
                stream.add_break()
                stream = due
            stream.put(character, source)
        own.add_break()
        return Visible("".join(own.characters + self.quoted.characters), own.sources + self.quoted.sources, len(own.sources))
