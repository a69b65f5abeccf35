"""Finds words from partial knowledge of their letters."""

from collections.abc import Iterable, MutableMapping, Sequence
from functools import reduce
from itertools import takewhile
from math import inf
from operator import or_

import numpy as np

from unmask.reading.reveal.layers import Words, table_over, words_over

ANY_LETTER = ""
LONGEST_WORD = 18

_LEAST_TARGET_ZIPF = 2.5
_LEAST_PIECE_ZIPF = 3.3
_WATCH_ZIPF = 4.0
# Below the true 9, so that "are a" beats "area": posts that run words together are mostly made of short ones.
_ZIPF_OF_CERTAINTY = 8.3
# Nearly any pair of letters is listed as a word somewhere, which would let anything be split.
_SHORT_PIECES = frozenset("a i u am an as at be by do go he if im in is it me my no of on or so to up ur us we ya".split())
_CONTRACTIONS = frozenset("youre theyre hes shes dont cant wont isnt doesnt ill youll thats whats aint gonna wanna".split())
_CONTRACTION_ZIPF = 5.5
_STRAY_LETTER_COST = 4.0


class _SameLengthWords:
    """Bit n of `bits[position][letter]` says whether word n has that letter there, so a search is a few ANDs."""

    def __init__(self, words: list[str]) -> None:
        self.words = words
        letters = np.frombuffer("".join(words).encode("utf-32-le"), np.uint32).reshape(len(words), -1)
        alphabet = [chr(code) for code in np.unique(letters).tolist()]
        self.bits = [
            {
                letter: int.from_bytes(np.packbits(column == ord(letter), bitorder="little").tobytes(), "little")
                for letter in alphabet
            }
            for column in np.ascontiguousarray(letters.T)
        ]

    def first_match(self, slots: Sequence[str]) -> str | None:
        found = -1
        for bits, letters in zip(self.bits, slots, strict=True):
            if len(letters) == 1:
                found &= bits.get(letters, 0)
            elif letters:
                found &= reduce(or_, (bits.get(letter, 0) for letter in letters))
            if not found:
                return None
        return self.words[(found & -found).bit_length() - 1]


class WordIndex:
    def __init__(self, words: Iterable[str]) -> None:
        by_length: dict[int, list[str]] = {}
        for word in words:
            by_length.setdefault(len(word), []).append(word)
        self._by_length = {length: _SameLengthWords(words) for length, words in by_length.items()}

    def first_match(self, slots: Sequence[str]) -> str | None:
        """The first word with one of each slot's letters in that place."""
        words = self._by_length.get(len(slots))
        return words.first_match(slots) if words else None


class Vocabulary:
    def __init__(self, zipf_by_word: dict[str, float], watch_words: Iterable[str], below: "Vocabulary | None" = None) -> None:
        ranked = dict.fromkeys(watch_words)
        self.watched: Words = words_over(ranked, below.watched if below else None)
        self._zipf_by_word = zipf_by_word
        self._below = below
        if not below:
            common = takewhile(lambda word: zipf_by_word[word] >= _LEAST_TARGET_ZIPF, zipf_by_word)
            ranked |= dict.fromkeys(filter(str.isalpha, common))

        self._index = WordIndex(ranked)

        costs = {word: _ZIPF_OF_CERTAINTY - self.weight(word) for word in ranked if self.can_be_piece(word)}
        prefixes = (word[:end] for word in costs for end in range(1, min(len(word), 5) + 1))
        self._piece_costs: MutableMapping[str, float] = table_over(costs, below._piece_costs if below else None)
        self._piece_prefixes: Words = words_over(prefixes, below._piece_prefixes if below else None)

    def zipf(self, word: str) -> float:
        return self._zipf_by_word.get(word, 0.0)

    def knows(self, word: str) -> bool:
        return word in self._zipf_by_word or word in self.watched

    def match(self, slots: Sequence[str]) -> str | None:
        """The likeliest word with one of each slot's letters in that place. Watch words come first."""
        own = self._index.first_match(slots)
        below = self._below.match(slots) if self._below else None
        return below if not own or (self._below and below in self._below.watched) else own

    def match_watched(self, slots: Sequence[str]) -> str | None:
        word = self.match(slots)
        return word if word in self.watched else None

    def split(self, letters: str, loosely: bool = False) -> list[str]:
        """The likeliest common words that run together to `letters`, or nothing. `loosely` leaves other letters as pieces."""
        best: dict[int, tuple[float, int]] = {0: (0.0, 0)}
        for start in range(len(letters)):
            if start not in best:
                continue
            if loosely and best.get(start + 1, (inf,))[0] > best[start][0] + _STRAY_LETTER_COST:
                best[start + 1] = (best[start][0] + _STRAY_LETTER_COST, start)
            for end in range(start + 1, min(start + LONGEST_WORD, len(letters)) + 1):
                piece = letters[start:end]
                if end - start <= 5 and piece not in self._piece_prefixes:
                    break
                if piece in self._piece_costs:
                    cost = best[start][0] + self._piece_costs[piece]
                    if end not in best or cost < best[end][0]:
                        best[end] = (cost, start)
        pieces, end = [], len(letters) if len(letters) in best else 0
        while end:
            start = best[end][1]
            pieces.append(letters[start:end])
            end = start
        return pieces[::-1]

    def weight(self, word: str) -> float:
        """How common it is as a piece of a run-together word, as a Zipf value."""
        if word in _CONTRACTIONS:
            return _CONTRACTION_ZIPF
        return max(self.zipf(word), _WATCH_ZIPF) if word in self.watched else self.zipf(word)

    def can_be_piece(self, word: str) -> bool:
        if len(word) <= 2:
            return word in _SHORT_PIECES
        return word in self.watched or self.weight(word) >= (4.3 if len(word) == 3 else _LEAST_PIECE_ZIPF)
