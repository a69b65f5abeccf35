"""Cuts a revealed post into the rows of token ids that the encoder reads."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from tokenizers import Tokenizer

from unmask.reading.languages.scripts import ARABIC, CYRILLIC, DEVANAGARI, HAN, HANGUL, KANA, UNSPACED, UNSPACED_CHARACTER
from unmask.reading.unwrap.visible import Span

_SENTENCE_ENDS = frozenset(".!?…")
# These need no space after them.
_OTHER_SENTENCE_END = re.compile(f"[。｡।؟۔]+[」』)]?|[!?](?=[{UNSPACED}])")
_UNSPACED_WORD = re.compile(f"[{HAN}{KANA}]")
# Each says as much as this many Latin letters.
_LETTERS_AN_UNSPACED_CHARACTER = 3
# Up to here nearly every post is one thought, and reading it twice would only cost speed.
_MOST_WINDOWS_READ_ONCE = 2
_LEAST_SENTENCE_TOKENS = 4
# Tokens a character. Prose has about a quarter, so what is denser than this has no sentences worth a second reading.
_MOST_PROSE_DENSITY = 0.5
# Past this the tokenizer is breaking up the letters of a script that the model cannot read, which the post is warned of.
_MOST_READABLE_DENSITY = 1.2
_LATIN = re.compile("[A-Za-z]")
_READABLE_PIECE = re.compile("[A-Za-z0-9]{1,24}|[^A-Za-z0-9]+")
_LETTERS = f"A-Za-z0-9\xc0-\u017f{CYRILLIC}{ARABIC}{DEVANAGARI}{HANGUL}"
_ANY_LETTER = re.compile(f"[{_LETTERS}]")
_ANY_READABLE_PIECE = re.compile(f"[{_LETTERS}]{{1,16}}|[^{_LETTERS}]+")


class Window(NamedTuple):
    ids: list[int]
    start: int
    end: int
    """Characters of the plain text."""
    tokens: Span
    quoted: bool = False


class Tokens:
    def __init__(
        self, plain: str, tokenizer: Tokenizer, markers: tuple[int, int], unknown_id: int | None, any_script: bool
    ) -> None:
        """`any_script` is for a model that reads more than English."""
        self.plain = plain
        self.any_script = any_script and not plain.isascii()
        self._markers = markers
        self.first_quoted: int | None = None
        # The batch form releases the GIL, which a long text would otherwise hold for milliseconds.
        if len(plain) < 2000:
            self._encoding = tokenizer.encode(plain, add_special_tokens=False)
        else:
            (self._encoding,) = tokenizer.encode_batch([plain], add_special_tokens=False)
        self.ids: list[int] = self._encoding.ids
        if unknown_id in self.ids:
            self._split_unknown(tokenizer, unknown_id)

    @cached_property
    def offsets(self) -> list[Span]:
        return list(self._encoding.offsets)

    @cached_property
    def sentence_starts(self) -> set[int]:
        plain, offsets = self.plain, self.offsets
        ends = {found.end() for found in _OTHER_SENTENCE_END.finditer(plain)} if self.any_script else set()
        return {
            index
            for index in range(1, len(offsets))
            if offsets[index - 1][1] in ends
            or (
                (gap := plain[offsets[index - 1][1] : offsets[index][0]])
                and ("\n" in gap or plain[offsets[index - 1][1] - 1] in _SENTENCE_ENDS)
            )
        }

    def text(self, index: int) -> str:
        return self.plain[slice(*self.offsets[index])].lower()

    def continues_word(self, index: int) -> bool:
        start = self.offsets[index][0]
        stands_alone = self.any_script and _UNSPACED_WORD.match(self.plain, start)
        return start > 0 and not stands_alone and self.plain[start - 1 : start + 1].replace("'", "a").isalnum()

    def window(self, first: int, last: int) -> Window:
        ids = [self._markers[0], *self.ids[first:last], self._markers[1]]
        quoted = self.first_quoted is not None and first >= self.first_quoted
        if (first, last) == (0, len(self.ids)):
            return Window(ids, 0, len(self.plain), (first, last), quoted)
        return Window(ids, self.offsets[first][0], self.offsets[last - 1][1], (first, last), quoted)

    @property
    def stretches(self) -> list[Span]:
        """The author's own tokens, and the quoted ones. No window has some of each."""
        at, count = self.first_quoted, len(self.ids)
        return [(0, at), (at, count)] if at and at < count else [(0, count)]

    def windows(self, window_tokens: int, overlap: int, sentences_too: bool) -> list[Window]:
        spans = (span for stretch in self.stretches for span in self._spans(stretch, window_tokens - 2, overlap, sentences_too))
        return [self.window(*span) for span in spans]

    def quote_windows_with_reply(self, window_tokens: int, overlap: int) -> list[Window]:
        """As a pair: the quote, the end marker, and the start of the author's own words. No post can type that marker."""
        reply = self.ids[: min(self.first_quoted or 0, window_tokens // 3)]
        spans = self._spans(self.stretches[-1], window_tokens - len(reply) - 3, overlap // 2, sentences_too=False)
        return [each._replace(ids=[*each.ids, *reply, self._markers[1]]) for each in (self.window(*span) for span in spans)]

    def _spans(self, stretch: Span, room: int, overlap: int, sentences_too: bool) -> list[Span]:
        """They end and begin with a sentence where they can, since half a sentence may say the opposite.

        With `sentences_too`, each sentence of a long post is also a window, since harmless neighbours can drown it.
        """
        spans, (first, end) = [], stretch
        while end - first > room:
            starts, limit = self.sentence_starts, first + room
            last = next((at for at in range(limit, first + room * 2 // 3, -1) if at in starts), limit)
            spans.append((first, last))
            first = next((at for at in range(last - overlap // 2, last - room // 3, -1) if at in starts), last - overlap)
        spans.append((first, end))
        if len(spans) <= _MOST_WINDOWS_READ_ONCE:
            return spans
        unspaced = len(UNSPACED_CHARACTER.findall(self.plain)) if self.any_script else 0
        density = len(self.ids) / (len(self.plain) + (_LETTERS_AN_UNSPACED_CHARACTER - 1) * unspaced)
        if density > _MOST_READABLE_DENSITY:
            return [span for span in spans if _LATIN.search(self.plain, *self.window(*span)[1:3])] or spans[:1]
        if sentences_too and density <= _MOST_PROSE_DENSITY:
            sentences = between(self.sentence_starts, *stretch, _LEAST_SENTENCE_TOKENS)
            spans += [(first, last) for first, last in sentences if last - first <= room * 2 // 3]
        return spans

    def _split_unknown(self, tokenizer: Tokenizer, unknown_id: int | None) -> None:
        """WordPiece gives up on a whole word that is very long, or that has one character which it does not know."""
        letter, readable = (_ANY_LETTER, _ANY_READABLE_PIECE) if self.any_script else (_LATIN, _READABLE_PIECE)
        tokens: list[tuple[int, Span]] = []
        for token, (start, end) in zip(self.ids, self.offsets, strict=True):
            if token != unknown_id or not letter.search(self.plain, start, end):
                tokens.append((token, (start, end)))
                continue
            for piece in readable.finditer(self.plain, start, end):
                encoding, at = tokenizer.encode(piece[0], add_special_tokens=False), piece.start()
                tokens += zip(encoding.ids, ((at + first, at + last) for first, last in encoding.offsets), strict=True)
        self.ids, self.offsets = [token for token, _ in tokens], [span for _, span in tokens]


def between(breaks: Iterable[int], first: int, last: int, least_tokens: int) -> list[Span]:
    """The stretches between breaks. A very short one joins the next, which bounds their number."""
    edges = [first]
    for at in sorted(breaks):
        if min(at - edges[-1], last - at) >= least_tokens:
            edges.append(at)
    return list(pairwise([*edges, last]))
