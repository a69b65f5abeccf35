"""Reveal: a pure function of a post, the tables and a lexicon. Training and serving both call it."""

import re
from bisect import bisect_right
from itertools import takewhile
from string import ascii_lowercase, digits
from typing import Literal

from unmask.reading.language import LanguageCheck
from unmask.reading.lexicon import Lexicon
from unmask.reading.reveal.characters import EMOJI_SEQUENCE, GHOST, Folder
from unmask.reading.reveal.inverted import inverted_stretches
from unmask.reading.reveal.layers import Words, words_over
from unmask.reading.reveal.revealed import ANY_LABEL, Candidate, Disguise, Revealed
from unmask.reading.reveal.scanner import PLAIN_ZIPF, Scanner
from unmask.reading.reveal.spacing import join_spaced
from unmask.reading.reveal.terms import TermFinder
from unmask.reading.reveal.tokens import Token
from unmask.reading.reveal.words import WordReader
from unmask.reading.tables import Tables

PARTLY_REVEALED = "partly_revealed"

Rewrite = Literal["reveal", "reveal_with_stand_ins", "emoji_names"]

_WORD = re.compile(r"[^\W\d_]+")
_CODE = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)


class Revealer:
    def __init__(self, tables: Tables, lexicon: Lexicon, rewrite: Rewrite = "reveal", below: "Revealer | None" = None) -> None:
        """With `below`, the lexicon adds to that one's."""
        self._tables = tables
        self._rewrite = rewrite
        self._emoji_names = tables.emoji_names
        self._folder: Folder = below._folder if below else Folder(tables)
        self._reader: WordReader = WordReader(tables, lexicon, self._folder, below._reader if below else None)
        self._terms: TermFinder = TermFinder(lexicon.terms, tables.emoji_names, below._terms if below else None)
        self.watch_words = self._reader.vocabulary.watched
        self.commonness = self._reader.vocabulary.zipf
        self._language = LanguageCheck(tables, self.watch_words)
        common = () if below else takewhile(lambda word: tables.zipf_by_word[word] >= PLAIN_ZIPF, tables.zipf_by_word)
        plain = [*common, *self._reader.own_watch_words, *filter(str.isascii, self._terms.own_words)]
        self._plain_words: Words = (
            words_over(plain, below._plain_words) if below else frozenset([*plain, *ascii_lowercase, *digits])
        )

    def extended(self, lexicon: Lexicon) -> "Revealer":
        return Revealer(self._tables, Lexicon() + lexicon, self._rewrite, self)

    def reveal(self, text: str, is_name: bool = False) -> Revealed:
        folded = self._folder.fold(text)
        english = not self._language.mostly_foreign(folded, _WORD.findall(folded.lower()))
        if self._rewrite == "emoji_names":
            return self._name_emoji(text, folded, english)
        is_term, stand_ins = self._terms.begins_term, self._rewrite == "reveal_with_stand_ins"
        scanner = Scanner(text, folded, self._reader, self._plain_words, self._emoji_names, english, is_term, stand_ins)
        inverted = inverted_stretches(text, self._reader.vocabulary, scanner.budget)
        tokens = scanner.scan(inverted or (scanner.read_as_name() if is_name else ()))
        tokens, ambiguous = self._terms.apply(join_spaced(tokens, folded, self._reader, scanner.budget), folded)
        revealed = _assemble(text, folded, tokens, english)
        for start, end, term in ambiguous:
            revealed.candidates.append(Candidate(Disguise(start, end, text[start:end], term.reading, term.kind), term.labels))
        self._warn(revealed, [token.word for token in tokens], english)
        if scanner.budget.exhausted or scanner.left_out_emoji:
            revealed.warnings.append(PARTLY_REVEALED)
        return revealed

    def _name_emoji(self, text: str, folded: str, english: bool) -> Revealed:
        """No other rewriting, and names as BERTweet's pre-training spelt them."""
        names = ((found.span(), self._emoji_names.get(found[0].replace(GHOST, ""))) for found in EMOJI_SEQUENCE.finditer(folded))
        tokens = [Token(*span, "", f" :{name.replace(' ', '_')}: ") for span, name in names if name]
        revealed = _assemble(text, text.encode(errors="replace").decode(), tokens, english)
        self._warn(revealed, _WORD.findall(folded.lower()), english)
        return revealed

    def _warn(self, revealed: Revealed, words: list[str], english: bool) -> None:
        revealed.warnings = self._language.warnings(revealed.plain, words)
        revealed.mostly_unreadable = bool(revealed.warnings) and not english


def _assemble(text: str, folded: str, tokens: list[Token], english: bool) -> Revealed:
    revealed = Revealed("")
    plain_starts, edits = revealed.offsets.plain_starts, revealed.offsets.edits
    code_edges = [edge for code in _CODE.finditer(text) for edge in code.span()] if "`" in text else []
    pieces: list[str] = []
    position = length = 0
    for token in tokens:
        start, end, replacement = token.start, token.end, token.replacement
        if token.kind:
            disguise = Disguise(start, end, text[start:end], token.word, token.kind)
            # Code and other languages are full of near misses, but neither may serve as a hiding place.
            if token.doubtful or not english or (code_edges and bisect_right(code_edges, start) % 2):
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
