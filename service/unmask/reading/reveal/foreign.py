"""What reveal knows of each language other than English. Each is set up when its first post comes."""

from functools import cached_property

from unmask.reading.languages.detector import ANY_LANGUAGE
from unmask.reading.languages.scripts import UNSPACED_CHARACTER, WORD, bare
from unmask.reading.lexicon import WATCH, Lexicon, Term
from unmask.reading.reveal.foreign_words import LONGEST_WORD, ForeignWordReader
from unmask.reading.reveal.terms import TermFinder
from unmask.reading.reveal.unspaced import UnspacedReader
from unmask.reading.tables import Tables

_UNSPACED_LANGUAGES = ("zh", "ja", "ko")
# Guessing among more than these would only find rare words in noise.
_MOST_COMMON_WORDS = 8000


class ForeignLanguage:
    def __init__(self, code: str, lexicon: Lexicon, tables: Tables, below: "ForeignLanguage | None") -> None:
        """ANY_LANGUAGE has the watch words of all. With `below`, the lexicon adds to that one's."""
        self.code = code
        self.is_unspaced = code in _UNSPACED_LANGUAGES
        self._lexicon = lexicon
        self._tables = tables
        self._below = below

    @cached_property
    def words(self) -> ForeignWordReader:
        spelt = (each.text for each in self._entries() if each.kind == WATCH and not UNSPACED_CHARACTER.search(each.text))
        common = [] if self.is_unspaced else self._common_words()[:_MOST_COMMON_WORDS]
        return ForeignWordReader(spelt, common, self._tables.lookalikes, self._below.words if self._below else None)

    @cached_property
    def terms(self) -> TermFinder:
        own = [] if self.is_unspaced else [each for each in self._entries() if each.kind != WATCH]
        return TermFinder(own, self._tables.emoji_names, self._below.terms if self._below else None)

    @cached_property
    def unspaced(self) -> UnspacedReader:
        entries = [*self._entries(), *(term for term in self._lexicon.terms if UNSPACED_CHARACTER.search(term.text))]
        han_by_sound = self._tables.han_by_sound if self.code == "zh" and not self._below else {}
        return UnspacedReader(entries, self._common_words(), han_by_sound, self._below.unspaced if self._below else None)

    def watched_starts(self, plain: str) -> list[int]:
        if self.is_unspaced:
            return self.unspaced.watched_starts(plain)
        return [word.start() for word in WORD.finditer(plain) if bare(word[0][:LONGEST_WORD]) in self.words.watched]

    def _common_words(self) -> list[str]:
        return [] if self._below else self._tables.words_by_language.get(self.code, "").split()

    def _entries(self) -> list[Term]:
        # Arabic is one language in two alphabets, and its rule for digits leads from one to the other.
        codes = ("ar", "ar-Latn", ANY_LANGUAGE) if self.code in ("ar", "ar-Latn") else (self.code, ANY_LANGUAGE)
        return [each for each in self._lexicon.foreign if each.language in codes or self.code == ANY_LANGUAGE]


class ForeignLanguages:
    def __init__(self, codes: tuple[str, ...], lexicon: Lexicon, tables: Tables, below: "ForeignLanguages | None") -> None:
        self._codes = codes
        self._lexicon = lexicon
        self._tables = tables
        self._below = below
        self._set_up: dict[str, ForeignLanguage] = {}

    def get(self, code: str) -> ForeignLanguage | None:
        """None for one that the model does not cover."""
        if code not in self._set_up and self._codes and (code in self._codes or code == ANY_LANGUAGE):
            self._set_up[code] = ForeignLanguage(
                code, self._lexicon, self._tables, self._below.get(code) if self._below else None
            )
        return self._set_up.get(code)
