"""Reads disguised words of a language other than English.

It never changes a word that is plainly spelt in one alphabet, so it cannot take a good word for a rude one.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping, MutableMapping, Sequence
from itertools import groupby, product

from unmask.reading.languages.scripts import ARABIC, CYRILLIC, DEVANAGARI, LATIN, bare
from unmask.reading.reveal.characters import EMOJI_RANGES, GHOST
from unmask.reading.reveal.layers import table_over
from unmask.reading.reveal.respelling import Reading
from unmask.reading.reveal.symbols import LETTERS_BY_SYMBOL, is_notation
from unmask.reading.reveal.vocabulary import ANY_LETTER, WordIndex

_IN_CYRILLIC = dict(zip("abcekmhopxyunrdztil", "авсекмнорхуипгдзтил", strict=True)) | {"b": "вбь", "p": "рп", "u": "иу", "w": "ш"}
_IN_CYRILLIC |= {"0": "о", "1": "ил", "3": "зе", "4": "ча", "6": "б", "9": "я", "@": "а", "$": "с", "!": "и", "*": ANY_LETTER}
_IN_ARABIC = {"1": "ا", "2": "اءق", "3": "ع", "5": "خ", "6": "ط", "7": "ح", "8": "غق", "9": "قص", "*": ANY_LETTER}
_ARABIC_CONSONANTS = dict(zip("بتثجحخدذرزسشصضطظعغفقكلمنه", "bttj75ddrzsssdtz3gfkklmnh", strict=True))
_TYPED_CONSONANTS = {"kh": "5", "sh": "s", "ch": "s", "gh": "g", "th": "t", "dh": "d", "q": "k", "9": "k", "8": "g", "6": "t"}
_TYPED_CONSONANT = re.compile("|".join(_TYPED_CONSONANTS))
_ARABIC_WITH_DIGITS = re.compile(r"[a-z]*[35-9][a-z0-9]*[a-z][0-9]?|[a-z]{3,}[357]")
_NO_CONSONANT = re.compile(r"[aeiouwy2]|h$|(.)(?=\1)")

# Without the stroke that only lengthens a word.
_ARABIC_LETTERS = "\u0610-\u063f\u0641-\u06ff"
_PLAINLY_SPELT = re.compile("|".join(rf"[{s}]++(?:['-][{s}]++)?" for s in (LATIN, CYRILLIC, _ARABIC_LETTERS, DEVANAGARI)))
_CYRILLIC, _ARABIC = (re.compile(f"[{script}]") for script in (CYRILLIC, ARABIC))
_ACCENTED = re.compile("[\xe0-\u017f]")
_STRETCH = re.compile(r"([^\W\d]|[\u093e-\u094c])\1\1")
_SEPARATORS = re.compile(rf"[-._/\\~,:;·•^+|*،{EMOJI_RANGES}]+")
_MASK = re.compile(r"[*#_]|(?<=\w)[.-](?=\w)")
_MOST_STRETCHED_RUNS = 4
LONGEST_WORD = 40


def is_plainly_spelt(word: str) -> bool:
    return _PLAINLY_SPELT.fullmatch(word) is not None and not _STRETCH.search(word) and (len(word) > 9 or "-" not in word)


def _consonants(arabic: str) -> str:
    return _NO_CONSONANT.sub("", "".join(_ARABIC_CONSONANTS.get(letter, "") for letter in arabic))


class ForeignWordReader:
    def __init__(
        self,
        watch_words: Iterable[str],
        common_words: Iterable[str],
        lookalikes: Mapping[str, str],
        below: "ForeignWordReader | None",
    ) -> None:
        """`common_words` are bare."""
        own: dict[str, str] = {}
        for word in watch_words:
            own.setdefault(bare(word), word)
        self.watched: MutableMapping[str, str] = table_over(own, below.watched if below else None)
        """Each as it is properly spelt, by its bare form."""
        self.common: dict[str, None] = below.common if below else dict.fromkeys(common_words)
        self._indexes: list[WordIndex] = [WordIndex(own), *(below._indexes if below else [WordIndex(self.common)])]
        self._lookalikes = lookalikes
        arabic = {_consonants(word): word for word in reversed(own) if _ARABIC.match(word)}
        self._arabic: MutableMapping[str, str] = table_over(arabic, below._arabic if below else None)

    def read(self, typed: str, folded: str) -> Reading | None:
        found = self._read(folded)
        # An accent that was typed is meant: Swedish "höra" is not the word without it.
        accented = _ACCENTED.findall(unicodedata.normalize("NFC", typed[:LONGEST_WORD].lower())) if found else ()
        return found if found and all(letter in found.text for letter in accented) else None

    def _match(self, slots: Sequence[str]) -> str | None:
        return next(filter(None, (index.first_match(slots) for index in self._indexes)), None)

    def _read(self, folded: str) -> Reading | None:
        word = bare(folded.replace(GHOST, "")[: LONGEST_WORD + 1])
        if not 2 <= len(word) <= LONGEST_WORD or not any(map(str.isalpha, word)) or is_notation(word):
            return None
        if word in self.watched:
            hidden = "invisible" if GHOST in folded.strip(GHOST) else "stretched" if "ـ" in folded else None
            return Reading(self.watched[word], hidden) if hidden else None
        if word in self.common:
            return None
        return (
            self._unstretched(word) or self._swapped(word) or self._separated(word) or self._masked(word) or self._in_digits(word)
        )

    def read_spelt_out(self, letters: str) -> str | None:
        word = bare(letters)
        if word in self.watched or (word in self.common and len(word) >= 4):
            return self.watched.get(word, word)
        found = self._swapped(word)
        return found.text if found else None

    def read_in_latin_letters(self, word: str) -> Reading | None:
        """In a Russian post, a watch word in nothing but Latin look-alikes."""
        found = self._match([_IN_CYRILLIC.get(letter, letter) for letter in word]) if len(word) >= 3 else None
        return Reading(self.watched[found], "homoglyph") if found in self.watched and found and not found.isascii() else None

    def _unstretched(self, word: str) -> Reading | None:
        runs = [(letter, len(list(run))) for letter, run in groupby(word)]
        if not _STRETCH.search(word) or sum(length > 1 for _, length in runs) > _MOST_STRETCHED_RUNS:
            return None
        options = list(map("".join, product(*((c * 2, c) if length > 1 else (c,) for c, length in runs))))
        # "perooo" is "pero" before it is anything ruder.
        if plain := next((each for each in reversed(options) if each in self.common and each not in self.watched), None):
            return Reading(plain, None)
        return next((Reading(self.watched[each], "stretched") for each in options if each in self.watched), None)

    def _slots(self, word: str) -> list[list[str]]:
        latin = [ANY_LETTER if c == "*" else self._lookalikes.get(c) or LETTERS_BY_SYMBOL.get(c, c) for c in word]
        if _ARABIC.search(word):
            return [[_IN_ARABIC.get(each, each) for each in word]]
        if not _CYRILLIC.search(word):
            return [latin]
        return [[_IN_CYRILLIC.get(each, each) for each in word], *([latin] if re.search("[a-z]", word) else [])]

    def _swapped(self, word: str) -> Reading | None:
        if "*" in word or len(word) < 3 or _PLAINLY_SPELT.fullmatch(word):
            return None
        kind = "homoglyph" if word.isalpha() else "leet"
        for found in filter(None, map(self._match, self._slots(word))):
            if found in self.watched:
                return Reading(self.watched[found], kind)
            # A digit at a word's edge usually counts something.
            if len(word) >= 4 and word[-1].isalpha() and word[0].isalpha():
                return Reading(found, kind)
        return None

    def _separated(self, word: str) -> Reading | None:
        pieces = _SEPARATORS.split(word)
        letters = "".join(pieces)
        if len(pieces) < 2 or not all(pieces) or len(letters) < 3:
            return None
        if len(letters) == len(pieces):
            spelt = self.read_spelt_out(letters)
            return Reading(spelt, "spaced") if spelt else None
        are_words = all(len(piece) > 1 and piece in self.common for piece in pieces)
        return Reading(self.watched[letters], "spaced") if letters in self.watched and not are_words else None

    def _masked(self, word: str) -> Reading | None:
        starred = _MASK.sub("*", word) if len(word) >= 4 and word.count(".") + word.count("-") <= 1 else word
        shown = starred.replace("*", "")
        if "*" not in starred or starred[0] == "*" or len(starred) < 3 or (starred.rstrip("*") in self.common and len(shown) > 2):
            return None
        if "*" not in word and all(len(piece) > 1 and piece in self.common for piece in starred.split("*")):
            return None
        found = next(filter(None, map(self._match, self._slots(starred))), None)
        return Reading(self.watched[found], "masked") if found and found in self.watched else None

    def _in_digits(self, word: str) -> Reading | None:
        """Arabic in Latin letters has digits for the sounds that those lack, and no settled vowels."""
        if not (self._arabic and _ARABIC_WITH_DIGITS.fullmatch(word)):
            return None
        consonants = _NO_CONSONANT.sub("", _TYPED_CONSONANT.sub(lambda typed: _TYPED_CONSONANTS[typed[0]], word))
        found = self._arabic.get(consonants) if len(consonants) >= 3 else None
        return Reading(self.watched[found], "leet", doubtful=True) if found else None
