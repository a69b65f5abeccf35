"""Finds any number of phrases in one pass over a text: as whole words, in any letter case and with any spacing."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import ahocorasick

from unmask.reading.languages.scripts import ARABIC, DEVANAGARI, OPTIONAL_MARKS, UNSPACED, UNSPACED_CHARACTER
from unmask.reading.unwrap.visible import Span

# In a script without spaces, a word may begin or end anywhere.
_IN_A_WORD = re.compile(f"[^\\W{UNSPACED}]")
_IN_A_HINDI_WORD = re.compile(r"[\w\u0900-\u0963]")
_HINDI = re.compile(f"[{DEVANAGARI}]")
_PASSED_OVER = re.compile(rf"\s(\s+)|[{ARABIC}]({OPTIONAL_MARKS}+)")
_OTHER_SPACE = re.compile(r"[^\S ]")


class Phrase(NamedTuple):
    text: str
    open_start: bool = False
    open_end: bool = False
    """There, it may be part of a longer word."""


class _Edges(NamedTuple):
    """What may not stand before a phrase, and after it."""

    length: int
    before: re.Pattern[str] | None
    after: re.Pattern[str] | None
    is_open: bool


class PhraseFinder:
    def __init__(self, phrases: Iterable[Phrase]) -> None:
        by_key: dict[str, set[_Edges]] = {}
        for text, open_start, open_end in phrases:
            key = _comparable(text)
            before, after = None if open_start else _word_at(key[0]), None if open_end else _word_at(key[-1])
            by_key.setdefault(key, set()).add(_Edges(len(key), before, after, open_start or open_end))
        self._automaton = ahocorasick.Automaton()
        for key, edges in by_key.items():
            self._automaton.add_word(key, tuple(edges))
        self._automaton.make_automaton()

    def find(self, text: str) -> list[Span]:
        """In order. Matches that overlap become one, and an open one takes in the rest of its word."""
        if not self._automaton or not (spans := _joined(sorted(self._matches(comparable := _comparable(text))))):
            return []
        kept = _kept_places(text) if len(comparable) < len(text) else range(len(text) + 1)
        return [(kept[start], kept[end]) for start, end in spans]

    def _matches(self, text: str) -> Iterator[Span]:
        widened_to = 0
        for last, all_edges in self._automaton.iter(text):
            for length, before, after, is_open in all_edges:
                start, end = last + 1 - length, last + 1
                if (before and start and before.match(text, start - 1)) or (after and after.match(text, end)):
                    continue
                # A word is walked once, however often it holds the phrase.
                if is_open and end > widened_to:
                    while start and _IN_A_WORD.match(text, start - 1) and _IN_A_WORD.match(text, start):
                        start -= 1
                    while _IN_A_WORD.match(text, end) and _IN_A_WORD.match(text, end - 1):
                        end += 1
                    widened_to = end
                yield start, end


def _word_at(edge: str) -> re.Pattern[str] | None:
    if _HINDI.match(edge):
        return _IN_A_HINDI_WORD
    return _IN_A_WORD if edge.isalnum() and not UNSPACED_CHARACTER.match(edge) else None


def _comparable(text: str) -> str:
    """Only what `_PASSED_OVER` finds changes its length."""
    if text.isascii() and text.isprintable() and "  " not in text:
        return text.lower()
    text = _OTHER_SPACE.sub(" ", _PASSED_OVER.sub(lambda found: found[0][0], text))
    return text.replace("İ", "i").lower().replace("ı", "i").replace("ς", "σ").replace("’", "'")


def _kept_places(text: str) -> list[int]:
    dropped = {at for found in _PASSED_OVER.finditer(text) for at in range(found.start() + 1, found.end())}
    return [at for at in range(len(text) + 1) if at not in dropped]


def _joined(spans: Sequence[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in spans:
        if joined and start < joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined
