"""Reads words in which digits, symbols or emoji stand for letters, hide them or separate them."""

import re
from string import ascii_lowercase

from unmask.reading.reveal.characters import EMOJI_RANGES
from unmask.reading.reveal.respelling import Reading, Respeller
from unmask.reading.reveal.vocabulary import ANY_LETTER, Vocabulary

LETTERS_BY_SYMBOL = {
    **{"0": "o", "1": "il", "2": "z", "3": "e", "4": "a", "5": "s", "6": "gb", "7": "tl", "8": "b", "9": "g"},
    **{"@": "a", "$": "s", "!": "il", "|": "il", "+": "t", "(": "c", "<": "c", "€": "e", "£": "el", "¢": "c"},
    **{"¥": "y", "§": "s", "¡": "i", "©": "c", "®": "r", "°": "o", "×": "x", "†": "t"},
    **{"⭕": "o", "❌": "x", "✖": "x", "➕": "t", "💲": "s", "❗": "il", "❕": "il", "✝": "t"},
}
FIRST_LETTERS = str.maketrans({symbol: letters[0] for symbol, letters in LETTERS_BY_SYMBOL.items()})
_LAST_LETTERS = str.maketrans({symbol: letters[-1] for symbol, letters in LETTERS_BY_SYMBOL.items()})
_DRAWN = {"|<": "k", "|-|": "h", "/\\/\\": "m", "|\\/|": "m", "|\\|": "n", "\\/\\/": "w", "/\\": "a", "\\/": "v"}
_DRAWN |= {"()": "o", "[]": "o", "|)": "d", "|_|": "u", "><": "x", "|3": "b"}
_DRAWN_LETTER = re.compile("|".join(map(re.escape, _DRAWN)))

_UNITS = (
    "st|nd|rd|th|am|pm|[a-z]|[kmgt](?:b|bps|hz|wh?)|[kcmn]m|[kmo][glz]|lbs?|ft|in|ms|hrs?|mins?|secs?|mph|px|pts?|yrs?|yo|ish|pcs"
)
_NOTATION = re.compile(
    rf"""(?:[a-z]{{1,2}}\$(?=\d\d)|[-+$€£¥#@~<(])?\d[\d.,:/x*+^%-]*(?:{_UNITS})?[+%$€]?  # amounts, times and sums
    | v?\d+(?:\.\d+)+\w* | 0x[\da-f]+ | \#[\da-f]{{6}} | s\d\d?e\d\d?
    | .*(?:=|::|->|\w\(\)$).*""",
    re.VERBOSE,
)
_NUMERONYM = re.compile(r"[a-z]1\d[a-z]")
_LEAST_TWO_LETTER_ZIPF = 5.9
_SEPARATORS = re.compile(rf"[-._/\\~,:;'·•^+|*{EMOJI_RANGES}]+")
_GRAWLIX = re.compile(r"(?=[@$!]*[#%&^*])[#%&^*@$!]{2,}")
_MASK_RUN = re.compile(r"\*+")
_STRETCH = re.compile(r"([a-z])\1{2,}")
_NOT_LETTER = re.compile(r"[^a-z]")
_INNER_DIGITS = re.compile(r"[a-z]\d+[a-z]")


def is_notation(word: str) -> bool:
    return _NOTATION.fullmatch(word) is not None


class SymbolReader:
    def __init__(self, vocabulary: Vocabulary, respeller: Respeller) -> None:
        self._vocabulary = vocabulary
        self._watched = vocabulary.watched
        self._respeller = respeller

    def read(self, word: str) -> Reading | None:
        """`word` is in lower case, and has something other than letters in it."""
        word = _DRAWN_LETTER.sub(lambda drawn: _DRAWN[drawn[0]], word) if len(word) > 3 else word
        if word.isalpha():
            return Reading(word, "leet") if word in self._watched else None
        if is_notation(word) or not any(map(str.isalpha, word)):
            # An amount ends in a digit or a unit. `$3x` and `@$$` begin like one, but spell a watch word.
            found = self._swapped(word) if word[0] in "$@" and not word[-1].isdigit() else None
            return found if found and found.text in self._watched else None
        return self._swapped(word) or self._separated(word) or self._masked(word) or self._mixed(word)

    def _swapped(self, word: str) -> Reading | None:
        if "8" in word[1:]:
            for sound in ("ate", "at", "eat")[: len(word) - 1]:
                if (spoken := word.replace("8", sound)) in self._watched:
                    return Reading(spoken, "phonetic")
        found = self._vocabulary.match([LETTERS_BY_SYMBOL.get(character, character) for character in word])
        # Two characters are nearly always a code, such as "a4", unless a zero makes them one of the commonest words.
        if not found or (len(word) < 3 and not ("0" in word and self._vocabulary.zipf(found) >= _LEAST_TWO_LETTER_ZIPF)):
            return None
        if found in self._watched:
            return Reading(found, "leet")
        # A digit at a word's edge usually counts something: "day5", "ps4", "2fa".
        counts = not _INNER_DIGITS.search(word) and (word[-1] in "12456789" or word[0] in "2689")
        if _NUMERONYM.fullmatch(word):  # Digits inside count letters: "a11y", "i18n".
            return None
        edge_only = word[1:-1].isalpha()
        least_zipf = 4.5 if len(word) <= 3 else 4.0 if edge_only else 2.5
        return Reading(found, "leet") if not counts and self._vocabulary.zipf(found) >= least_zipf else None

    def _separated(self, word: str) -> Reading | None:
        pieces = _SEPARATORS.split(word)
        if len(pieces) < 2 or not all(pieces):
            return None
        letters = "".join(pieces)
        spelt_out = len(pieces) >= 3 and len(letters) == len(pieces)
        if not letters.isalpha():
            found = self._swapped(letters) if sum(map(str.isalpha, letters)) >= 2 else None
            return Reading(found.text, "spaced") if found and found.text in self._watched else None
        if letters in self._watched and (spelt_out or len(letters) >= 4) and "'" not in word:
            return Reading(letters, "spaced")
        words = self.read_spelt_out(letters) if spelt_out else []
        return Reading(" ".join(words), "spaced") if words else None

    def read_spelt_out(self, characters: str) -> list[str]:
        """The words that single characters spell, one letter for each, unless they are initials or a sum."""
        if sum(map(str.isalpha, characters)) * 2 < len(characters):
            return []
        slots = [ANY_LETTER if character == "*" else LETTERS_BY_SYMBOL.get(character, character) for character in characters]
        whole = self._vocabulary.match(slots)
        words = [whole] if whole else self._vocabulary.split(characters.translate(FIRST_LETTERS))
        if self._watched.isdisjoint(words):
            distinctive = [word for word in words if len(word) >= 4 and self._vocabulary.zipf(word) >= 3.5]
            return words if distinctive and "*" not in characters else []
        return words

    def _masked(self, word: str) -> Reading | None:
        vocabulary = self._vocabulary
        letters = sum(map(str.isalpha, word))
        if len(word) < 3 or "'" in word:
            return None
        if word[0].isalpha():
            word = _GRAWLIX.sub(lambda run: "*" * len(run[0]), word)
        if "*" in word:
            return self._starred(word, letters) or self._starred_compound(word)
        digits = sum(map(str.isdigit, word))
        if letters < 2 or not word[0].isalpha() or (digits and (digits > 1 or letters < 3 or not word[-1].isalpha())):
            return None
        # "pro-2A" and "F.I.G" hide nothing.
        if (digits and letters + 1 < len(word)) or word[1::2] == "." * (len(word) // 2):
            return None
        if (letters < 3 and word[1] in ".&/+-:" and "--" not in word) or (
            not word[-1].isalpha() and vocabulary.zipf(_NOT_LETTER.sub("", word)) >= 3
        ):
            return None
        found = vocabulary.match_watched([character if character.isalpha() else ANY_LETTER for character in word])
        return Reading(found, "leet" if digits else "masked") if found else None

    def _starred(self, word: str, letters: int) -> Reading | None:
        vocabulary = self._vocabulary
        bare = word.strip("*")
        # "*hugs" and "people*" are emphasis, a correction or a footnote.
        if vocabulary.zipf(bare) >= (3.3 if len(bare) >= 4 else 4.7) and len(bare) > 1:
            return None
        stars = word.count("*")
        # People seldom count their stars.
        miscounted = bare == word and letters >= 2 and len(word) >= 4 and len(_MASK_RUN.findall(word)) == 1
        word = _STRETCH.sub(r"\1", word)
        for extra in (0, -1, 1, -2, 2) if miscounted else (0,):
            fitted = _MASK_RUN.sub("*" * (stars + extra), word) if extra else word
            found = vocabulary.match([ANY_LETTER if c == "*" else LETTERS_BY_SYMBOL.get(c, c) for c in fitted])
            common = found and not extra and letters >= 3 and bare == word and vocabulary.zipf(found) >= 3
            if found and (common or found in self._watched):
                return Reading(found, "masked")
        return None

    def _starred_compound(self, word: str) -> Reading | None:
        """A masked watch word with a plain one before or after it, as in `mindf*ck`."""
        before, after = len(word) - len(word.lstrip(ascii_lowercase)), len(word.rstrip(ascii_lowercase))
        for at in (*range(3, before), *range(len(word) - 3, after - 1, -1)):
            parts = [word[:at], word[at:]]
            plain, starred = parts if at < before else parts[::-1]
            slots = [ANY_LETTER if each == "*" else LETTERS_BY_SYMBOL.get(each, each) for each in starred]
            found = self._vocabulary.match_watched(slots) if starred[0] != "*" and len(starred) >= 4 else None
            if found and self._vocabulary.zipf(plain) >= 4:
                return Reading(" ".join(found if part is starred else part for part in parts), "masked")
        return None

    def _mixed(self, word: str) -> Reading | None:
        """Symbols on top of another disguise, as in `k1111ll` or `y0uareal0ser`."""
        if (
            len(word) < 4
            or word[:2].isdigit()
            or (word[0] == "!" and self._vocabulary.knows(word[1:]))
            or word.rstrip("0123456789!").isalpha()
        ):
            return None
        for letters in dict.fromkeys((word.translate(FIRST_LETTERS), word.translate(_LAST_LETTERS))):
            if letters.isalpha() and letters.isascii():
                found = self._respeller.read(letters)
                # With a symbol inside it, a slip from a watch word is no accident.
                is_meant = found and found.text in self._watched and len(word) >= 5 and sum(map(str.isdigit, word)) < 2
                if found and found.kind and (is_meant or not found.doubtful):
                    return Reading(found.text, "leet")
        return None
