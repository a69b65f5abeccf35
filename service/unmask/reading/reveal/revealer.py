"""Reveal: a pure function of a post, the tables and a lexicon. Training and serving both call it."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import takewhile
from string import ascii_lowercase, digits
from typing import Literal

from unmask.reading.languages.coverage import Coverage, EnglishCoverage
from unmask.reading.languages.detector import ANY_LANGUAGE, ENGLISH, UNDETERMINED, Detector, unspaced_language
from unmask.reading.languages.scripts import UNSPACED_CHARACTER
from unmask.reading.lexicon import Lexicon
from unmask.reading.reveal.characters import EMOJI_SEQUENCE, GHOST, Folder
from unmask.reading.reveal.foreign import ForeignLanguage, ForeignLanguages
from unmask.reading.reveal.inverted import inverted_stretches
from unmask.reading.reveal.layers import Words, words_over
from unmask.reading.reveal.post_words import PostWords
from unmask.reading.reveal.revealed import ANY_LABEL, Candidate, Disguise, Revealed
from unmask.reading.reveal.scanner import PLAIN_ZIPF, Scanner
from unmask.reading.reveal.spacing import join_spaced
from unmask.reading.reveal.symbols import FIRST_LETTERS
from unmask.reading.reveal.terms import TermFinder
from unmask.reading.reveal.tokens import Token
from unmask.reading.reveal.unspaced import MOST_CHARACTERS
from unmask.reading.reveal.vocabulary import ANY_LETTER
from unmask.reading.reveal.words import WordReader
from unmask.reading.tables import Tables

PARTLY_REVEALED = "partly_revealed"

Rewrite = Literal["reveal", "reveal_with_stand_ins", "emoji_names"]

_WORD = re.compile(r"[^\W\d_]+")
_ENGLISH_WORD = re.compile("[A-Za-z]+")
_SHORT_POST_CHARACTERS = 40
# A lexicon lists the plainest first. About an eighth of harmless posts have one of these.
_ALARMING_WORDS = 400
# Less the marks that may as well stand beside a word.
_LIKE_LETTERS = {code: letter for code, letter in FIRST_LETTERS.items() if chr(code) not in "([{<|+"}
_CODE = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)


class Revealer:
    def __init__(
        self,
        tables: Tables,
        lexicon: Lexicon,
        rewrite: Rewrite = "reveal",
        languages: tuple[str, ...] = (),
        below: "Revealer | None" = None,
    ) -> None:
        """`languages` are those that the model covers, if more than English. With `below`, the lexicon adds to that one's."""
        self.languages = languages
        lexicon = lexicon.for_model(languages)
        self._below = below
        self._tables = tables
        self._rewrite = rewrite
        self.emoji_names = tables.emoji_names
        self._folder: Folder = below._folder if below else Folder(tables)
        self._reader: WordReader = WordReader(tables, lexicon, self._folder, below._reader if below else None)
        self._terms: TermFinder = TermFinder(lexicon.terms, tables.emoji_names, below._terms if below else None)
        self.watch_words = self._reader.vocabulary.watched
        self._alarming_words: frozenset[str] = (
            below._alarming_words if below else frozenset(lexicon.watch_words[:_ALARMING_WORDS])
        )
        self.commonness = self._reader.vocabulary.zipf
        self.detector: Detector = below.detector if below else Detector(tables, languages)
        self._coverage = Coverage(languages, self.detector) if languages else EnglishCoverage(tables, self.watch_words)
        self._foreign: ForeignLanguages = ForeignLanguages(languages, lexicon, tables, below._foreign if below else None)
        common = () if below else takewhile(lambda word: tables.zipf_by_word[word] >= PLAIN_ZIPF, tables.zipf_by_word)
        plain = [*common, *self._reader.own_watch_words, *filter(str.isascii, self._terms.own_words)]
        self._plain_words: Words = (
            words_over(plain, below._plain_words) if below else frozenset([*plain, *ascii_lowercase, *digits])
        )

    def extended(self, lexicon: Lexicon) -> "Revealer":
        return Revealer(self._tables, Lexicon() + lexicon, self._rewrite, self.languages, self)

    def reveal(self, text: str, is_name: bool = False, languages: Sequence[str] = ()) -> Revealed:
        """With `languages`, it is read as the first of them, unless it is found to be in another."""
        folded = self._folder.fold(text)
        detected = UNDETERMINED if is_name and folded.isascii() else self.detector.detect(folded)
        is_allowed = not languages or detected in languages or detected.removesuffix("-Latn") in languages
        revealed = self._reveal_as(detected if is_allowed else languages[0], text, folded, is_name)
        # In a short post, the disguised word may be the one that tells.
        if (revealed.disguises or revealed.candidates) and len(text) < _SHORT_POST_CHARACTERS and ":" not in revealed.plain:
            detected = self.detector.detect(revealed.plain) if detected != ENGLISH and not is_name else detected
        revealed.language = detected
        return revealed

    def watched_starts(self, revealed: Revealed) -> list[int]:
        """Where its plain text has a watch word."""
        plain, foreign = revealed.plain, self._foreign.get(revealed.read_as)
        starts = [word.start() for word in _ENGLISH_WORD.finditer(plain) if word[0].lower() in self.watch_words]
        return sorted({*starts, *foreign.watched_starts(plain)}) if foreign and foreign.code != ENGLISH else starts

    def is_foreign_watch_word(self, word: str) -> bool:
        anywhere = self._foreign.get(ANY_LANGUAGE)
        return bool(anywhere and not self.commonness(word) and 0 in anywhere.watched_starts(word))

    def is_mask(self, word: str) -> bool:
        """Whether its stars stand for letters of one of the model's watch words, and the rest is no word by itself."""
        if self._below:
            return self._below.is_mask(word)
        vocabulary = self._reader.vocabulary
        slots = [ANY_LETTER if character == "*" else character for character in word]
        return vocabulary.match_watched(slots) is not None and word.strip("*") not in self._plain_words

    def may_rewrite(self, text: str) -> bool:
        """False only for what is surely left as it is."""
        words = text.lower().split()
        return any(len(word) < 2 or word not in self._plain_words or self._terms.begins_term(word) for word in words)

    def likeliest_letters(self, text: str) -> str:
        """Each look-alike and symbol as a letter, with no check that words result. It keeps the length."""
        return self._folder.fold(text).translate(self._folder.first_lookalikes).translate(_LIKE_LETTERS)

    def _reveal_as(self, language: str, text: str, folded: str, is_name: bool) -> Revealed:
        english = self._coverage.is_english(folded, [] if self.languages else _WORD.findall(folded.lower()), language)
        own = None if english else self._foreign.get(language)
        if self._rewrite == "emoji_names":
            revealed, words = self._name_emoji(text, folded), _WORD.findall(folded.lower())
        else:
            anywhere = self._foreign.get(ANY_LANGUAGE)
            post = PostWords(self._reader, english, language, own or anywhere, anywhere, self.detector.languages_by_word)
            revealed, words = self._undo(text, folded, post, own, is_name)
        unread = self._coverage.warnings(revealed.plain, [] if is_name and self.languages else words, language)
        revealed.warnings[:0] = unread
        # One odd word is too little to refuse a post on.
        is_lone_word = len(words) < 2 and text.isascii()
        revealed.has_alarming_word = not self._alarming_words.isdisjoint(words)
        revealed.read_as = language if self.languages else ENGLISH
        revealed.mostly_unreadable = bool(unread) and not (english or own or is_lone_word)
        return revealed

    def _undo(
        self, text: str, folded: str, post: PostWords, own: ForeignLanguage | None, is_name: bool
    ) -> tuple[Revealed, list[str]]:
        """With its words."""
        stand_ins = self._rewrite == "reveal_with_stand_ins"
        scanner = Scanner(text, folded, post, self._plain_words, self.emoji_names, self._terms.begins_term, stand_ins)
        unspaced = own if own and own.is_unspaced else None
        if not unspaced and not folded.isascii() and UNSPACED_CHARACTER.search(folded):
            unspaced = self._foreign.get(unspaced_language(folded))
        read, ambiguous = unspaced.unspaced.read(folded) if unspaced else ([], [])
        read = read or inverted_stretches(text, self._reader.vocabulary, scanner.budget)
        tokens = join_spaced(scanner.scan(read or (scanner.read_as_name() if is_name else ())), folded, post, scanner.budget)
        tokens, own_ambiguous = own.terms.apply(tokens, folded) if own else (tokens, [])
        tokens, english_ambiguous = self._terms.apply(tokens, folded, post.has_own_word)
        revealed = _assemble(text, folded, tokens, post.english or own is not None)
        for start, end, term in (*ambiguous, *own_ambiguous, *english_ambiguous):
            revealed.candidates.append(Candidate(Disguise(start, end, text[start:end], term.reading, term.kind), term.labels))
        if (
            scanner.budget.exhausted
            or scanner.left_out_emoji
            or (unspaced and UNSPACED_CHARACTER.search(folded, MOST_CHARACTERS))
        ):
            revealed.warnings.append(PARTLY_REVEALED)
        return revealed, [token.word for token in tokens]

    def _name_emoji(self, text: str, folded: str) -> Revealed:
        """No other rewriting, and names as BERTweet's pre-training spelt them."""
        names = ((found.span(), self.emoji_names.get(found[0].replace(GHOST, ""))) for found in EMOJI_SEQUENCE.finditer(folded))
        tokens = [Token(*span, "", f" :{name.replace(' ', '_')}: ") for span, name in names if name]
        return _assemble(text, text.encode(errors="replace").decode(), tokens, readable=True)


def _assemble(text: str, folded: str, tokens: list[Token], readable: bool) -> Revealed:
    revealed = Revealed("")
    plain_starts, edits = revealed.offsets.plain_starts, revealed.offsets.edits
    code_edges = [edge for code in _CODE.finditer(text) for edge in code.span()] if "`" in text else []
    pieces: list[str] = []
    position = length = 0
    for token in tokens:
        start, end, replacement = token.start, token.end, token.replacement
        if token.kind:
            disguise = Disguise(start, end, text[start:end], token.word, token.kind)
            # Code and unread languages are full of near misses, but neither may serve as a hiding place.
            if token.doubtful or not readable or (code_edges and bisect_right(code_edges, start) % 2):
                revealed.candidates.append(Candidate(disguise, ANY_LABEL))
            else:
                revealed.disguises.append(disguise)
        if replacement is not None:
            pieces += folded[position:start], replacement
            length += start - position
            plain_starts.append(length)
            length += len(replacement)
            edits.append((length, start, end))
            position = end
    pieces.append(folded[position:])
    revealed.plain = "".join(pieces).replace(GHOST, " ")
    return revealed
