"""Notices text that a model cannot read."""

import re
from collections import Counter
from collections.abc import Container

from unmask.reading.languages.detector import ENGLISH, UNDETERMINED, Detector
from unmask.reading.languages.scripts import LATIN, SCRIPT_BY_LANGUAGE
from unmask.reading.tables import Tables

UNSUPPORTED_SCRIPT = "unsupported_script"
UNSUPPORTED_LANGUAGE = "unsupported_language"

_FOREIGN_SHARE = 0.25
# This much is a passage that went unread, however much surrounds it.
_PASSAGE_LETTERS = 24
_PASSAGE_WORDS = 7
# A shorter word that no list has is likelier chat, such as "ezez".
_LEAST_TELLING_LETTERS = 6


class _Scripts:
    def __init__(self, letters: str) -> None:
        other = rf"(?:(?![{letters}])[^\W\d_]|(?![{letters}])[\u0900-\u0eff])"
        # Whole words of two letters or more, since a lone foreign letter is a symbol, a face or a disguise.
        unspaced = rf"(?:(?![{letters}])[\u3040-\u9fff\uac00-\ud7af]){{2,}}"
        self._other_word = re.compile(rf"(?<!\w){other}{{2,}}+(?![{letters}])|{unspaced}")
        self._own_letters = re.compile(f"[{letters}]+")

    def others(self, text: str) -> tuple[float, int]:
        """The share and the count of letters that are in words of another script."""
        other = 0 if text.isascii() else sum(map(len, self._other_word.findall(text)))
        return (other / (other + sum(map(len, self._own_letters.findall(text)))), other) if other else (0.0, 0)

    def warnings(self, plain: str) -> list[str]:
        share, letters = self.others(plain)
        return [UNSUPPORTED_SCRIPT] if share >= _FOREIGN_SHARE or letters >= _PASSAGE_LETTERS else []


class EnglishCoverage:
    """Of a model that reads only English. It does not heed the detector, which would change such a model's stored verdicts."""

    _scripts = _Scripts(LATIN)

    def __init__(self, tables: Tables, watch_words: Container[str]) -> None:
        self._foreign_words = tables.foreign_words
        self._watch_words = watch_words

    def is_english(self, folded: str, words: list[str], language: str) -> bool:
        """Or too short to tell."""
        return self._scripts.others(folded)[0] < 0.5 and not self._foreign_counts(words)[0]

    def warnings(self, plain: str, words: list[str], language: str) -> list[str]:
        """Judged after reveal, so that look-alike letters which were read do not count as foreign."""
        mostly, distinct = self._foreign_counts(words)
        return self._scripts.warnings(plain) + [UNSUPPORTED_LANGUAGE] * (mostly or distinct >= _PASSAGE_WORDS)

    def _foreign_counts(self, words: list[str]) -> tuple[bool, int]:
        distinct = [word for word in self._foreign_words.intersection(words) if word not in self._watch_words]
        least_share = _FOREIGN_SHARE if len(distinct) >= 3 else 0.5
        return len(distinct) >= max(2, least_share * len(set(words))), len(distinct)


class Coverage:
    """Of a model that reads several languages."""

    def __init__(self, covered: tuple[str, ...], detector: Detector) -> None:
        self._readable = frozenset([*covered, UNDETERMINED])
        self._scripts = _Scripts(LATIN + "".join(SCRIPT_BY_LANGUAGE.get(language, "") for language in covered))
        self._detector = detector

    def is_english(self, folded: str, words: list[str], language: str) -> bool:
        return language in (ENGLISH, UNDETERMINED)

    def warnings(self, plain: str, words: list[str], language: str) -> list[str]:
        unread = language not in self._readable or (len(words) > 2 * _PASSAGE_WORDS and self._has_unread_passage(words))
        unread = unread or (language == UNDETERMINED and self._is_in_no_known_language(words))
        return self._scripts.warnings(plain) + [UNSUPPORTED_LANGUAGE] * unread

    def _is_in_no_known_language(self, words: list[str]) -> bool:
        spelt = [word for word in words if word.isalpha()]
        unknown = sum(len(word) >= _LEAST_TELLING_LETTERS and self._detector.is_unknown(word) for word in spelt)
        return len(spelt) >= 2 and 2 * unknown >= len(spelt)

    def _has_unread_passage(self, words: list[str]) -> bool:
        listed = filter(self._readable.isdisjoint, filter(None, map(self._detector.languages_by_word.get, set(words))))
        unread = [language for languages in listed for language in languages]
        return len(unread) >= _PASSAGE_WORDS and max(Counter(unread).values()) >= _PASSAGE_WORDS
