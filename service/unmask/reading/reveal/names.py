"""Reads the words in a user name, a handle or a link, and passes over its ids."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby, pairwise
from math import inf
from urllib.parse import unquote

from unmask.reading.reveal.characters import GHOST
from unmask.reading.reveal.symbols import FIRST_LETTERS
from unmask.reading.reveal.tokens import Budget, Token
from unmask.reading.reveal.vocabulary import LONGEST_WORD
from unmask.reading.reveal.words import WordReader

_RUN = re.compile(
    rf"(?:%(?:[46][1-9a-fA-F]|[57][0-9aA])|[^\W_]|[$*{GHOST}]|(?<=[^\W_])(?:[!|]|@(?![\w-]{{1,63}}\.))(?=[^\W_]))+|%[0-9a-fA-F]{{2}}"
)
_ID = re.compile(r"(?=.*\d)(?:[\da-f]{4,}|[\dA-F]{4,})|(?:[a-zA-Z]*+\d++){3}\w*|(?=.*\d).*[a-z][A-Z].?[A-Z\d].*")
_FRAME = re.compile(r"^(?:xX|Xx|xxX|xx(?=[A-Z\d]))|(?:Xx|xX|Xxx|(?<=\d)xx)$")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=\d)(?=[A-Z][a-z])")
_EDGE_DIGITS = re.compile(r"(\d*)(.*?)(\d*)", re.DOTALL)
_COUNT = re.compile(r"(?<=[a-z]{3})(?:[24](?=[a-z]{3})|\d{3,}(?=[a-z]))")
_STRETCH = re.compile(r"([a-z])\1{2,}")
_SMALL_WORDS = frozenset("a i u r am an as at be by do go he if im in is it me mr my no of on or so to up ur us we ya".split())
_NO_LAST_WORDS = ("a", "i", "an", "or", "r", "as", "ur")
# Beside these, 88 is not a year of birth.
_NAZI_WORDS = frozenset("hitler adolf nazi nazis reich heil hh ss fuhrer kkk sieg 14".split())
_LONGEST_RUN = 40
_PIECE_COST = 9.5


class NameReader:
    """Holds the state of one post."""

    def __init__(self, text: str, folded: str, reader: WordReader, budget: Budget, is_term: Callable[[str], bool]) -> None:
        self._is_term = is_term
        self._text = text
        self._folded = folded
        self._reader = reader
        self._vocabulary = reader.vocabulary
        self._budget = budget

    def read(self, start: int, end: int, in_link: bool) -> list[Token]:
        """Tokens that cover the stretch, each with its word, or with nothing for the encoder."""
        words: list[Token] = []
        for run in _RUN.finditer(self._folded, start, end):
            first, last = run.span()
            if not self._budget.spend(len(run[0])):
                words.append(Token(first, end, "", f" {self._folded[first:end]} "))
                break
            if "%" in run[0]:
                words.append(_word(first, last, unquote(run[0]).lower().strip(), None))
            elif not (in_link and self._is_id(run)):
                read = list(self._read_run(first, last))
                known = [token for token in read if token.word.isdigit() or self._is_word(token.word)]
                # Other words are names, in which the encoder would find whatever they happen to hold.
                words += known if len(known) == len(read) or not in_link else []
        return _covering(_with_number_codes(_spelt_out(words), in_link), start, end)

    def _is_id(self, run: re.Match[str]) -> bool:
        """Or a file's ending."""
        ending = run.string[run.start() - 1] == "." and len(run[0]) <= 4 and run.string[run.end() : run.end() + 1] in " \n?#"
        return ending or (not run[0].isdigit() and (len(run[0]) > 3 * _LONGEST_RUN or _ID.fullmatch(run[0]) is not None))

    def _is_word(self, word: str) -> bool:
        listed = self._vocabulary.zipf(word) >= 2.5 or word in self._vocabulary.watched or self._is_term(word)
        return listed or " " in word or not word.isascii()

    def _read_run(self, start: int, end: int) -> Iterator[Token]:
        for frame in _FRAME.finditer(self._folded[start:end]):
            start, end = (start, end - len(frame[0])) if frame.start() else (start + len(frame[0]), end)
        run = self._folded[start:end]
        edges = [0, *(hump.start() for hump in _HUMP.finditer(run)), len(run)]
        # In "iDiOt" the capitals part nothing.
        if len(edges) > 2 and (self._vocabulary.zipf(run.lower()) >= 2.5 or len(run) < 2.3 * (len(edges) - 1) > 7):
            edges = [0, len(run)]
        for first, last in pairwise(edges):
            yield from self._read_piece(start + first, start + last)

    def _read_piece(self, start: int, end: int) -> Iterator[Token]:
        vocabulary, typed = self._vocabulary, self._folded[start:end]
        # The one letter whose lower case is longer than itself.
        word = typed.replace("İ", "i").lower()
        if not word.strip(GHOST):
            return
        if word.isdigit() or vocabulary.zipf(word) >= 2 or word in vocabulary.watched or self._is_term(word):
            yield _word(start, end, word, None)
            return
        found = self._reader.read(self._text[start:end], typed, english=True)
        # Nearly any name is one slip from some word.
        is_sure = found and found.kind not in ("joined", "misspelt", "reversed")
        if found and is_sure and (found.text in vocabulary.watched or not word[-1].isdigit()):
            yield _word(start, end, found.text, found.kind)
        elif (plain := _STRETCH.sub(r"\1", word)) != word and (pieces := self._split(plain)):
            yield _word(start, end, " ".join(pieces), "stretched")
        elif edges := self._around_count(word):
            for first, last in pairwise(edges):
                yield from self._read_piece(start + first, start + last)
        else:
            for piece in self._split(word.translate(FIRST_LETTERS)) or [word]:
                yield _word(
                    start,
                    start + len(piece),
                    piece,
                    None if self._folded[start : start + len(piece)].lower() == piece else "leet",
                )
                start += len(piece)

    def _around_count(self, word: str) -> list[int]:
        """The edges that set apart digits which are no letters, as in "dave99" and "born2run", but not in "dumba55"."""
        digits = _EDGE_DIGITS.fullmatch(word)
        assert digits
        as_letters = self._split(word.translate(FIRST_LETTERS)) if len(digits[1] + digits[3]) in (1, 2) else []
        edge = as_letters[-1 if digits[3] else 0] if as_letters else ""
        if (edge in self._vocabulary.watched and len(edge) > 2) or (as_letters and not digits[3] and not digits[2].isalpha()):
            return []
        inner = digits.span(2) if digits[2] != word else (count := _COUNT.search(word)) and count.span()
        return list(dict.fromkeys((0, *inner, len(word)))) if inner else []

    def _split(self, letters: str) -> list[str]:
        """Into any listed words, however rare, so that a surname such as Cockburn stays whole."""
        vocabulary = self._vocabulary
        best: dict[int, tuple[float, list[str]]] = {0: (0.0, [])}
        for start in range(len(letters) if len(letters) <= _LONGEST_RUN else 0):
            for end in range(start + 1, min(start + LONGEST_WORD, len(letters)) + 1) if start in best else ():
                piece = letters[start:end]
                weight = vocabulary.weight(piece) if len(piece) > 2 or piece in _SMALL_WORDS else 0
                is_word = weight >= (4.3 if len(piece) == 3 else 1.5) or piece in vocabulary.watched
                if is_word and (cost := best[start][0] + _PIECE_COST - weight) < best.get(end, (inf,))[0]:
                    best[end] = (cost, [*best[start][1], piece])
        pieces = best.get(len(letters), (0, []))[1]
        # Any name can be cut into enough short words.
        by_chance = len(pieces) > 1 and ((len(pieces) <= 3 and max(map(len, pieces)) <= 3) or pieces[-1] in _NO_LAST_WORDS)
        return [] if by_chance else pieces


def _word(start: int, end: int, word: str, kind: str | None) -> Token:
    return Token(start, end, word, f"{word} ", kind, doubtful=True)


def _spelt_out(words: list[Token]) -> list[Token]:
    """Joins the letters of "m_o_r_o_n"."""
    joined: list[Token] = []
    for is_letter, group in groupby(words, lambda token: len(token.word) == 1 and token.word.isalpha()):
        run = list(group)
        letters = "".join(token.word for token in run)
        joined += [_word(run[0].start, run[-1].end, letters, "spaced")] if is_letter and len(run) >= 3 else run
    return joined


def _with_number_codes(words: list[Token], in_link: bool) -> list[Token]:
    """Other numbers count something, and are left out."""
    read = {token.word for token in words}
    for token in words:
        if token.word.isdigit():
            is_code = token.word in ("1488", "8814") or (token.word == "88" and not _NAZI_WORDS.isdisjoint(read))
            if is_code and not in_link:
                token.word = "heil hitler white power"
                token.replacement, token.kind, token.doubtful = f"{token.word} ", "coded", False
            else:
                token.word = token.replacement = ""
    return words


def _covering(words: list[Token], start: int, end: int) -> list[Token]:
    tokens = []
    for token in [*words, Token(end, end, "")]:
        tokens += [Token(start, token.start, "", "")] * (start < token.start) + [token] * (token.start < token.end)
        start = token.end
    return tokens
