"""Notices text that an English model cannot read."""

import re
from collections.abc import Container

from unmask.reading.tables import Tables

UNSUPPORTED_SCRIPT = "unsupported_script"
UNSUPPORTED_LANGUAGE = "unsupported_language"

_LATIN = "a-zA-Z\xaa-\u02ff\u1d00-\u1eff"
_OTHER_LETTER = rf"(?:[^\W\d_{_LATIN}]|[\u0900-\u0eff])"
# Whole words of two letters or more, since a lone foreign letter is a symbol, a face or a disguise.
_OTHER_SCRIPT_WORD = re.compile(rf"(?<!\w){_OTHER_LETTER}{{2,}}+(?![{_LATIN}])|[\u3040-\u9fff\uac00-\ud7af]{{2,}}")
_LATIN_LETTERS = re.compile(f"[{_LATIN}]+")

_FOREIGN_SHARE = 0.25
# This much is a passage that went unread, however much English surrounds it.
_PASSAGE_LETTERS = 24
_PASSAGE_WORDS = 7


def other_script_share(text: str) -> tuple[float, int]:
    """The share and the count of letters that are in words of another script."""
    if text.isascii():
        return 0.0, 0
    other = sum(map(len, _OTHER_SCRIPT_WORD.findall(text)))
    return (other / (other + sum(map(len, _LATIN_LETTERS.findall(text)))), other) if other else (0.0, 0)


class LanguageCheck:
    def __init__(self, tables: Tables, watch_words: Container[str]) -> None:
        self._foreign_words = tables.foreign_words
        self._watch_words = watch_words

    def mostly_foreign(self, text: str, words: list[str]) -> bool:
        return other_script_share(text)[0] >= 0.5 or self._foreign_counts(words)[0]

    def warnings(self, plain: str, words: list[str]) -> list[str]:
        """Judged after reveal, so that look-alike letters which were read do not count as foreign."""
        share, letters = other_script_share(plain)
        mostly, distinct = self._foreign_counts(words)
        warnings = [UNSUPPORTED_SCRIPT] if share >= _FOREIGN_SHARE or letters >= _PASSAGE_LETTERS else []
        return [*warnings, UNSUPPORTED_LANGUAGE] if mostly or distinct >= _PASSAGE_WORDS else warnings

    def _foreign_counts(self, words: list[str]) -> tuple[bool, int]:
        distinct = [word for word in self._foreign_words.intersection(words) if word not in self._watch_words]
        least_share = _FOREIGN_SHARE if len(distinct) >= 3 else 0.5
        return len(distinct) >= max(2, least_share * len(set(words))), len(distinct)
