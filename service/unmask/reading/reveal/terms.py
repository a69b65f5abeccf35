"""Finds the lexicon's terms among a post's tokens."""

import re
from collections.abc import Iterable

from unmask.reading.lexicon import Term
from unmask.reading.reveal.characters import EMOJI_RANGES, GHOST, REGIONAL_RANGE, without_ghosts
from unmask.reading.reveal.tokens import Token

_GAP = re.compile(rf"[\s{GHOST}_/.'-]{{0,3}}")
_TERM_WORD = re.compile(rf"[{REGIONAL_RANGE}]{{2}}|[{EMOJI_RANGES}]|[^\s{EMOJI_RANGES}]+")


class TermFinder:
    def __init__(self, terms: Iterable[Term], emoji_names: dict[str, str]) -> None:
        self._by_first_word: dict[str, list[tuple[list[str], Term]]] = {}
        for term in terms:
            bare = without_ghosts(term.text)
            words = [bare] if bare in emoji_names else _TERM_WORD.findall(bare)
            if words:
                self._by_first_word.setdefault(words[0], []).append((words, term))
        for entries in self._by_first_word.values():
            entries.sort(key=lambda entry: -len(entry[0]))

    @property
    def words(self) -> set[str]:
        return {word for entries in self._by_first_word.values() for words, _ in entries for word in words}

    def apply(self, tokens: list[Token], folded: str) -> tuple[list[Token], list[tuple[int, int, Term]]]:
        """Replaces the terms that have one meaning, and lists the spans of those that have two."""
        result: list[Token] = []
        ambiguous: list[tuple[int, int, Term]] = []
        copied = resume = 0
        for index in [index for index, token in enumerate(tokens) if token.word in self._by_first_word]:
            if index < resume or not (found := self._longest_at(tokens, index, folded)):
                continue
            length, term = found
            resume = index + length
            start, end = tokens[index].start, tokens[resume - 1].end
            if term.ambiguous:
                ambiguous.append((start, end, term))
            else:
                replacement = f" {term.reading} " if term.kind == "emoji" else term.reading
                result += tokens[copied:index]
                result.append(Token(start, end, term.reading, replacement, term.kind))
                copied = resume
        return result + tokens[copied:], ambiguous

    def _longest_at(self, tokens: list[Token], index: int, folded: str) -> tuple[int, Term] | None:
        for words, term in self._by_first_word[tokens[index].word]:
            for offset in range(1, len(words)):
                at = index + offset
                if at == len(tokens) or tokens[at].word != words[offset]:
                    break
                if not _GAP.fullmatch(folded, tokens[at - 1].end, tokens[at].start):
                    break
            else:
                return len(words), term
        return None
