"""Posts as one array of word ids, which is all that is kept of them: a million fit in a few hundred megabytes."""

import re
from array import array
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unmask.reading.languages.scripts import HAN, KANA, VOWEL_SIGNS

Ids = NDArray[np.int64]

EDGE, RARE = 0, 1
"""The ids of the gap between two posts, and of any word that came after the vocabulary was full."""
ID_BITS = 21
LONGEST_TERM = 3
"""In words, whose ids then fit in one number."""

_LETTER = rf"(?:[^\W_{HAN}{KANA}]|[{VOWEL_SIGNS}])"
# Words, marks, and the emoji that reveal named. In a script without spaces, characters.
_TOKEN = re.compile(rf"(?<= ):[^:\n]{{2,64}}:(?= )|{_LETTER}+(?:'{_LETTER}+)*|[{HAN}{KANA}]|\S")
_UNSPACED = re.compile(f"[{HAN}{KANA}]")
_GAP = [EDGE, EDGE]
_TOKENS_A_PART = 1_000_000


class Vocabulary:
    def __init__(self, emoji_names: Mapping[str, str]) -> None:
        self._emoji = {f":{name}:": emoji for emoji, name in emoji_names.items()}
        self.emoji = frozenset(emoji_names)
        self.ids = {"": EDGE, " ": RARE}
        self.words = list(self.ids)

    def id_of(self, token: str) -> int:
        word = self._emoji.get(token) or token.lower()
        if (known := self.ids.get(word)) is not None or len(self.words) == 1 << ID_BITS:
            return RARE if known is None else known
        self.ids[word] = len(self.words)
        self.words.append(word)
        return self.ids[word]

    def spell(self, key: int) -> str:
        words = [self.words[each] for each in ids_of(key)]
        return ("" if all(map(_UNSPACED.match, words)) else " ").join(words)


def ids_of(key: int) -> list[int]:
    """A term's key holds the ids of its words."""
    return [each for place in range(LONGEST_TERM) if (each := key >> ID_BITS * place & (1 << ID_BITS) - 1)]


class Part(NamedTuple):
    """Some whole posts, with two EDGE ids before and after each."""

    ids: Ids
    capitalised: NDArray[np.bool_]
    posts: Ids
    """For each token, the number of its post."""

    def terms(self, words: int, usable: NDArray[np.bool_]) -> tuple[Ids, Ids]:
        """The place and the key of each run of so many `usable` words."""
        is_usable, count = usable[self.ids], len(self.ids) - LONGEST_TERM
        places = np.flatnonzero(np.logical_and.reduce([is_usable[at : at + count] for at in range(words)]))
        return places, np.sum([self.ids[places + at] << ID_BITS * at for at in range(words)], axis=0)


class Corpus:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._ids, self._capitalised, self._starts = array("i", _GAP), bytearray(len(_GAP)), array("q")
        self.languages: Counter[str] = Counter()
        self.word_count = 0

    def __len__(self) -> int:
        return len(self._starts)

    def add(self, plain: str, language: str) -> None:
        tokens = _TOKEN.findall(plain)
        self._starts.append(len(self._ids))
        self._ids.extend([*map(self.vocabulary.id_of, tokens), *_GAP])
        self._capitalised.extend([*map(str.istitle, tokens), *_GAP])
        self.languages[language] += 1
        self.word_count += sum([token[0].isalnum() for token in tokens])

    def parts(self) -> Iterator[Part]:
        ids, starts = np.frombuffer(self._ids, np.int32), np.frombuffer(self._starts, np.int64)
        firsts = np.unique(np.searchsorted(starts, np.arange(0, starts[-1] + 1, _TOKENS_A_PART)))
        edges = np.append(starts[firsts], len(ids)).tolist()
        for start, end in pairwise(edges):
            places = np.arange(start - len(_GAP), end + 1).clip(max=end - 1)
            capitalised = np.frombuffer(self._capitalised, bool)[places]
            yield Part(ids[places].astype(np.int64), capitalised, np.searchsorted(starts, places, side="right") - 1)
