"""Turns a post into the rows of token ids that the encoder reads. No text is ever cut off."""

import copy
import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator
from tokenizers import Tokenizer

from unmask.reading.lexicon import Lexicon
from unmask.reading.reveal.revealed import Revealed
from unmask.reading.reveal.revealer import Revealer, Rewrite
from unmask.strict import Strict

_WORD = re.compile(r"[a-z]+")
_SENTENCE_ENDS = frozenset(".!?…")
# Up to here nearly every post is one thought, and reading it twice would only cost speed.
_MOST_WINDOWS_READ_ONCE = 2
_LEAST_SENTENCE_TOKENS = 4


class TextSettings(Strict):
    rewrite: Rewrite = "reveal"
    reveal_version: Literal[1] = 1
    """Format 1 stores it. It has no effect."""
    window_tokens: int = Field(64, ge=8)
    """Counting the start and end markers."""
    overlap_tokens: int = Field(12, ge=1)
    sentences_too: bool = False
    """Score each sentence of a long post alone as well."""

    @model_validator(mode="after")
    def _windows_advance(self) -> Self:
        if self.overlap_tokens * 3 > self.window_tokens:
            raise ValueError("overlap_tokens must be at most a third of window_tokens")
        return self


class Window(NamedTuple):
    ids: list[int]
    start: int
    end: int
    """Characters of the plain text."""


@dataclass(slots=True)
class Post:
    text: str
    revealed: Revealed
    windows: list[Window]


class PostReader:
    def __init__(self, tokenizer: Tokenizer, revealer: Revealer, settings: TextSettings) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        # Otherwise a post could type "[SEP]" and have it taken for the marker.
        tokenizer.encode_special_tokens = True
        self._tokenizer = tokenizer
        self._opening, self._closing = tokenizer.encode("").ids
        self._room = settings.window_tokens - 2
        self._overlap = settings.overlap_tokens
        self._sentences_too = settings.sentences_too
        self.revealer = revealer

    def extended(self, lexicon: Lexicon) -> Self:
        reader = copy.copy(self)
        if lexicon != Lexicon():
            reader.revealer = self.revealer.extended(lexicon)
        return reader

    def read(self, text: str, sentences_too: bool = False) -> Post:
        revealed = self.revealer.reveal(text)
        return Post(text, revealed, self.windows(revealed.plain, sentences_too))

    def read_for_verdict(self, text: str) -> Post:
        return self.read(text, self._sentences_too)

    def most_watched_window(self, post: Post) -> Window:
        """The part that likeliest earned a long post its label. Any other would teach that harmless prose is harmful."""
        plain, watched = post.revealed.plain, self.revealer.watch_words
        return max(post.windows, key=lambda each: len(watched.intersection(_WORD.findall(plain[each.start : each.end].lower()))))

    def windows(self, plain: str, sentences_too: bool = False) -> list[Window]:
        """With `sentences_too`, each sentence of a long post is also a window, since harmless neighbours can drown it."""
        # The batch form releases the GIL, which a long text would otherwise hold for milliseconds.
        encoding = (
            self._tokenizer.encode(plain, add_special_tokens=False)
            if len(plain) < 2000
            else self._tokenizer.encode_batch([plain], add_special_tokens=False)[0]
        )
        ids = encoding.ids
        if len(ids) <= self._room:
            return [Window([self._opening, *ids, self._closing], 0, len(plain))]
        offsets = encoding.offsets
        sentence_starts = _sentence_starts(plain, offsets)
        spans = self._spans(sentence_starts, len(ids))
        if sentences_too and len(spans) > _MOST_WINDOWS_READ_ONCE:
            spans += [
                (first, last) for first, last in _sentences(sentence_starts, len(ids)) if last - first <= self._room * 2 // 3
            ]
        return [
            Window([self._opening, *ids[first:last], self._closing], offsets[first][0], offsets[last - 1][1])
            for first, last in spans
        ]

    def _spans(self, sentence_starts: set[int], count: int) -> list[tuple[int, int]]:
        """Windows end and begin with a sentence where they can, since half a sentence may say the opposite."""
        spans, first = [], 0
        while count - first > self._room:
            limit = first + self._room
            last = next((at for at in range(limit, first + self._room * 2 // 3, -1) if at in sentence_starts), limit)
            spans.append((first, last))
            earliest = last - self._room // 3
            fallback = last - self._overlap
            first = next((at for at in range(last - self._overlap // 2, earliest, -1) if at in sentence_starts), fallback)
        return [*spans, (first, count)]


def _sentences(starts: set[int], count: int) -> list[tuple[int, int]]:
    """A very short one joins the next, which bounds their number."""
    edges = [0]
    for start in sorted(starts):
        if min(start - edges[-1], count - start) >= _LEAST_SENTENCE_TOKENS:
            edges.append(start)
    return list(pairwise([*edges, count]))


def _sentence_starts(plain: str, offsets: list[tuple[int, int]]) -> set[int]:
    return {
        index
        for index in range(1, len(offsets))
        if (gap := plain[offsets[index - 1][1] : offsets[index][0]])
        and ("\n" in gap or plain[offsets[index - 1][1] - 1] in _SENTENCE_ENDS)
    }
