"""Chooses who reads a post's words: the reader of its own language, or the English one."""

from collections.abc import Mapping
from dataclasses import dataclass

from unmask.reading.languages.detector import ENGLISH, UNDETERMINED
from unmask.reading.languages.scripts import bare
from unmask.reading.reveal.foreign import ForeignLanguage
from unmask.reading.reveal.foreign_words import LONGEST_WORD, is_plainly_spelt
from unmask.reading.reveal.respelling import Reading
from unmask.reading.reveal.words import WordReader

# A shorter word with a digit in it is likelier a code than another language's insult.
_LEAST_BORROWED_LETTERS = 5
_LEAST_ENGLISH_ZIPF = 3.0
# A shorter word of another language can fall into English ones by chance.
_LEAST_JOINED_LETTERS = 11


@dataclass(slots=True)
class PostWords:
    reader: WordReader
    english: bool
    """Or too short to tell."""
    language: str
    foreign: ForeignLanguage | None
    """The post's own, or else any. None in a model that reads only English."""
    any_language: ForeignLanguage | None
    languages_by_word: Mapping[str, tuple[str, ...]]

    def is_plain(self, word: str) -> bool:
        """There is nothing to undo in it, and so no need to spend a guess."""
        if not self.foreign:
            return False
        if not self.english:
            return is_plainly_spelt(word) and not (word.isascii() and (self.language == "ru" or self._is_joined_english(word)))
        # A good word of another language is no slip for an English one, though one of Cyrillic letters may be a look-alike.
        return len(word) >= 4 and word.isascii() and ENGLISH not in self.languages_by_word.get(word, (ENGLISH,))

    def has_own_word(self, *words: str) -> bool:
        """Of the post's language, and so no English code word, nor a piece of one."""
        is_foreign = self.foreign is not None and not self.english
        # Few words of an uncovered language are listed, and any short one may be its own.
        is_uncovered = is_foreign and self.foreign is self.any_language
        listed = (self.language in self.languages_by_word.get(word, ()) or (is_uncovered and len(word) <= 3) for word in words)
        return is_foreign and any(listed)

    def read(self, typed: str, folded: str) -> Reading | None:
        if not self.foreign:
            return self.reader.read(typed, folded, self.english)
        vocabulary, lower = self.reader.vocabulary, folded.lower()
        if self.english:
            found = self.reader.read(typed, folded, True)
            is_good_word = typed == folded and ENGLISH not in self.languages_by_word.get(bare(folded), (ENGLISH,))
            return None if is_good_word else found or self._borrowed(typed, folded)
        if lower.isascii() and lower.isalpha() and (self._is_joined_english(lower) or not is_plainly_spelt(lower)):
            found = self.foreign.words.read(typed, folded) or self.reader.read(typed, folded, True)
            return found if found and found.kind in ("stretched", "joined") else None
        if self.language == "ru" and lower.isascii() and lower.isalpha() and vocabulary.zipf(lower) < _LEAST_ENGLISH_ZIPF:
            return self.foreign.words.read_in_latin_letters(lower)
        if found := self.foreign.words.read(typed, folded):
            return found
        found = self.reader.read(typed, folded, False)
        return found if found and (typed != folded or found.text in vocabulary.watched) else self._borrowed(typed, folded)

    def _is_joined_english(self, word: str) -> bool:
        if not _LEAST_JOINED_LETTERS <= len(word) <= LONGEST_WORD or word in self.languages_by_word:
            return False
        vocabulary = self.reader.vocabulary
        pieces = vocabulary.split(word)
        return not vocabulary.watched.isdisjoint(pieces) and all(len(piece) >= 3 or piece in "ai" for piece in pieces)

    def _borrowed(self, typed: str, folded: str) -> Reading | None:
        """A watch word of some language other than the post's."""
        is_telling = self.language == UNDETERMINED or len(folded) >= _LEAST_BORROWED_LETTERS or not folded.isascii()
        if not (self.any_language and is_telling) or (folded.isascii() and folded.isalpha()):
            return None
        found = self.any_language.words.read(typed, folded)
        return found._replace(doubtful=True) if found else None
