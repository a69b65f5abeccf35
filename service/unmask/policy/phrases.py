"""Finds a policy's phrases in a post: those to leave alone, and those to block."""

import re
from collections.abc import Iterator

from unmask.reading.languages.scripts import ARABIC, DEVANAGARI, OPTIONAL_MARKS, UNSPACED, UNSPACED_CHARACTER, bare
from unmask.reading.reader import Post
from unmask.reading.reveal.characters import without_ghosts
from unmask.reading.reveal.revealed import ANY_LABEL
from unmask.reading.reveal.revealer import Revealer
from unmask.reading.unwrap.visible import Span

# In a script without spaces, a word may begin or end anywhere.
_IN_A_WORD = f"[^\\W{UNSPACED}]"
_HINDI = re.compile(f"[{DEVANAGARI}]")
_ARABIC_LETTER = re.compile(f"[{ARABIC}]")


def phrase_pattern(phrases: tuple[str, ...]) -> re.Pattern[str]:
    """Whole words, in any letter case and with any spacing."""

    def pattern(phrase: str) -> str:
        words = r"\s+".join(re.escape(word).replace("’", "'").replace("'", "['’]") for word in phrase.split())
        words = _ARABIC_LETTER.sub(lambda letter: f"{letter[0]}{OPTIONAL_MARKS}*", words)
        return _boundary("(?<!{})", phrase[0]) + words + _boundary("(?!{})", phrase[-1])

    return re.compile("|".join(map(pattern, sorted(phrases, key=len, reverse=True))) or "(?!)", re.IGNORECASE)


def _boundary(look: str, edge: str) -> str:
    if _HINDI.match(edge):
        return look.format(r"[\w\u0900-\u0963]")
    return look.format(_IN_A_WORD) if edge.isalnum() and not UNSPACED_CHARACTER.match(edge) else ""


def blanked(text: str, patterns: tuple[re.Pattern[str], ...]) -> str:
    """Keeps the length, so that offsets hold for the original."""
    characters = list(text)
    for found in (found for pattern in patterns for found in pattern.finditer(text)):
        characters[found.start() : found.end()] = " " * len(found[0])
    return "".join(characters)


class BlockedTerms:
    def __init__(self, terms: tuple[str, ...], revealer: Revealer) -> None:
        self._pattern = phrase_pattern(terms)
        self._bare = frozenset(map(bare, terms)) if revealer.languages else frozenset()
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
        # In another language, a word may be read with its accents, or as a code word of that language alone.
        for each in (
            *post.revealed.disguises,
            *(candidate.disguise for candidate in post.revealed.candidates if candidate.labels is ANY_LABEL),
        ):
            if not self._bare.isdisjoint((bare(each.reading[:200]), bare(without_ghosts(each.text[:200])))):
                yield each.start, each.end
