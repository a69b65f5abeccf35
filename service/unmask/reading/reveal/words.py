"""Reads one word, whatever mixture of disguises it wears."""

import re
import unicodedata

from unmask.reading.lexicon import Lexicon
from unmask.reading.reveal.characters import GHOST, Folder, count_marks, without_accents
from unmask.reading.reveal.respelling import Reading, Respeller
from unmask.reading.reveal.symbols import FIRST_LETTERS, LETTERS_BY_SYMBOL, SymbolReader
from unmask.reading.reveal.vocabulary import Vocabulary
from unmask.reading.tables import Tables

_LONGEST_GUESS = 64
# A longer one uses up its post's budget, and so brings a warning.
_LONGEST_RUN = 5000
_LONG_RUN = re.compile(r"([^*\d])\1{3,}")
_LATIN_LETTER = re.compile("[a-z]")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[AI])(?=[A-Z][a-z])")


class WordReader:
    def __init__(self, tables: Tables, lexicon: Lexicon, folder: Folder, below: "WordReader | None" = None) -> None:
        rare_terms = [
            term
            for term in lexicon.terms
            if term.text.isascii() and term.text.isalpha() and tables.zipf_by_word.get(term.text, 0) < 3.5
        ]
        # A term can be disguised in its turn, but guessing at short ones would find one in every other acronym.
        spellable = [term.text for term in rare_terms if len(term.text) >= (3 if term.kind == "abbreviation" else 5)]
        guessable = [*lexicon.watch_words, *(t.text for t in rare_terms if t.kind == "coded" and len(t.text) >= 7)]
        watched = [*lexicon.watch_words, *spellable]
        self.vocabulary: Vocabulary = Vocabulary(tables.zipf_by_word, watched, below.vocabulary if below else None)
        self._respeller: Respeller = Respeller(self.vocabulary, guessable, below._respeller if below else None)
        self.own_watch_words = watched
        self.symbols = SymbolReader(self.vocabulary, self._respeller)
        self._folder = folder
        self._lookalikes = tables.lookalikes
        self._first_lookalikes = folder.first_lookalikes
        self._foreign_words = tables.foreign_words

    def read(self, typed: str, folded: str, english: bool) -> Reading | None:
        """None leaves the word as folded. Unless the post is in `english`, letters are taken at their word."""
        visible = folded.replace(GHOST, "")
        word = _LONG_RUN.sub(r"\1\1\1", visible.lower())
        found = None
        if len(word) > _LONGEST_GUESS:
            found = self._read_long_run(word)
        elif not word.isascii() and any(map(str.isalpha, word)):
            found = self._read_foreign_letters(word, english)
        elif not word.isalpha():
            found = self.symbols.read(word)
        elif english:
            found = self._read_letters(word, visible)
        if typed.isascii() and typed.isprintable():
            return found
        if not found and not (word.isascii() and word.isalpha()):
            return None
        found = found or Reading(word, None)
        kind = self._character_disguise(typed, folded, found.text)
        return Reading(found.text, kind) if kind else found

    def read_quickly(self, folded: str) -> Reading | None:
        """One look-up, for the words past a post's budget of guesses."""
        word = folded.lower().translate(self._first_lookalikes).translate(FIRST_LETTERS).replace(GHOST, "")
        return Reading(word, "leet") if word in self.vocabulary.watched and not folded.isdigit() else None

    def _read_long_run(self, word: str) -> Reading | None:
        """No word is this long, so whatever words it holds are set apart. Random letters, as in a hash, hold few."""
        letters = word[:_LONGEST_RUN].translate(self._first_lookalikes).translate(FIRST_LETTERS)
        pieces = self.vocabulary.split(letters, loosely=True)
        if 2 * sum(len(piece) for piece in pieces if len(piece) >= 4) < len(letters) and not any(
            len(piece) >= 5 and piece in self.vocabulary.watched for piece in pieces
        ):
            return None
        # Stray letters stay together.
        spaced = "".join(f" {piece} " if len(piece) > 1 else piece for piece in pieces)
        return Reading(" ".join([*spaced.split(), word[_LONGEST_RUN:]]).strip(), "joined", doubtful=True)

    def _character_disguise(self, typed: str, folded: str, reading: str) -> str | None:
        watched = not self.vocabulary.watched.isdisjoint(reading.split())
        if self._folder.is_styled(typed):
            return "styled" if len(reading) > 1 else None
        if marks := count_marks(typed):
            # One or two are accents that were typed apart from their letters.
            # The count comes first, since normalising is quadratic in a run of marks.
            stacked = marks > 2 or count_marks(unicodedata.normalize("NFC", typed[:_LONGEST_GUESS])) > 0
            return "accented" if stacked or watched else None
        hidden_inside = GHOST in folded.strip(GHOST) and folded.replace(GHOST, "").isascii()
        return "invisible" if hidden_inside and (watched or "\xad" not in typed) else None

    def _read_letters(self, word: str, visible: str) -> Reading | None:
        humps = _CAMEL_HUMP.sub(" ", visible).lower().split()
        if len(humps) > 1 and not self.vocabulary.knows(word) and all(map(self.vocabulary.can_be_piece, humps)):
            return Reading(" ".join(humps), "joined", doubtful=True)
        return self._respeller.read(word, may_be_name=visible.istitle() or (visible[:2].isupper() and len(word) <= 4))

    def _read_foreign_letters(self, word: str, english: bool) -> Reading | None:
        vocabulary = self.vocabulary
        if word in self._foreign_words:
            return None
        bare = without_accents(word)
        if bare.isascii() and bare.isalpha():
            if not english:
                return None
            return Reading(bare, "accented" if bare in vocabulary.watched else None)
        mixed = _LATIN_LETTER.search(bare) is not None
        found = vocabulary.match([self._lookalikes.get(c) or LETTERS_BY_SYMBOL.get(c, c) for c in bare])
        if found:
            watched, long = found in vocabulary.watched, len(found) >= 4
            # Short Russian and Greek words often look like English ones, and "5μm" or "søn" is honest too.
            plausible = watched or (vocabulary.zipf(found) >= 3.5 and bare.isalpha() and len(found) > 1)
            if plausible and ((mixed and english) or (watched and long) or (english and (watched or long))):
                return Reading(found, "homoglyph")
            return None
        if not (mixed and english):
            return None
        latin = bare.translate(self._first_lookalikes)
        guess = self._respeller.read(latin) if latin.isalpha() and latin.isascii() else None
        if guess and guess.kind and not guess.doubtful:
            return Reading(guess.text, "homoglyph")
        return None if latin.isalpha() else self.symbols.read(latin)
