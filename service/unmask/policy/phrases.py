"""Finds a policy's phrases in a post: those to leave alone, and those to block."""

import re
from collections.abc import Iterator

from unmask.reading.reader import Post
from unmask.reading.reveal.revealer import Revealer
from unmask.reading.unwrap.visible import Span


def phrase_pattern(phrases: tuple[str, ...]) -> re.Pattern[str]:
    """Whole words, in any letter case and with any spacing."""

    def pattern(phrase: str) -> str:
        words = r"\s+".join(re.escape(word).replace("’", "'").replace("'", "['’]") for word in phrase.split())
        return r"(?<!\w)" * phrase[0].isalnum() + words + r"(?!\w)" * phrase[-1].isalnum()

    return re.compile("|".join(map(pattern, sorted(phrases, key=len, reverse=True))) or "(?!)", re.IGNORECASE)


def blanked(text: str, patterns: tuple[re.Pattern[str], ...]) -> str:
    """Keeps the length, so that offsets hold for the original."""
    characters = list(text)
    for found in (found for pattern in patterns for found in pattern.finditer(text)):
        characters[found.start() : found.end()] = " " * len(found[0])
    return "".join(characters)


class BlockedTerms:
    def __init__(self, terms: tuple[str, ...], revealer: Revealer) -> None:
        self._pattern = phrase_pattern(terms)
        # Blocking `unalive` must catch `un4live`, which reveal also reads as "kill", and must not catch "kill".
        self._disguises = {
            (disguise.reading, disguise.kind)
            for term in terms
            for disguise in revealer.reveal(term).disguises
            if disguise.text == term
        }

    def find(self, post: Post) -> Iterator[Span]:
        """By characters of the visible text."""
        yield from (post.revealed.offsets.original_span(*found.span()) for found in self._pattern.finditer(post.revealed.plain))
        yield from (found.span() for found in self._pattern.finditer(post.visible.text))
        yield from ((each.start, each.end) for each in post.revealed.disguises if (each.reading, each.kind) in self._disguises)
