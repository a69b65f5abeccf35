"""Finds the lexicon's terms among a post's tokens."""

import re
from collections.abc import Callable, Iterable, MutableMapping

from unmask.reading.lexicon import Term
from unmask.reading.reveal.characters import EMOJI_RANGES, GHOST, REGIONAL_RANGE, without_ghosts
from unmask.reading.reveal.layers import table_over
from unmask.reading.reveal.tokens import Token

_GAP = re.compile(rf"[\s{GHOST}_/.'-]{{0,3}}")
_TERM_WORD = re.compile(rf"[{REGIONAL_RANGE}]{{2}}|[{EMOJI_RANGES}]|[^\s{EMOJI_RANGES}]+")


_Entries = list[tuple[list[str], Term]]


class TermFinder:
    def __init__(self, terms: Iterable[Term], emoji_names: dict[str, str], below: "TermFinder | None" = None) -> None:
        own: dict[str, _Entries] = {}
        for term in terms:
            bare = without_ghosts(term.text)
            if words := [bare] if bare in emoji_names else _TERM_WORD.findall(bare):
                own.setdefault(words[0], []).append((words, term))
        self._model_terms: MutableMapping[str, _Entries] = below._model_terms if below else own
        self.own_words = {word for entries in own.values() for words, _ in entries for word in words}
        for first, entries in own.items():
            entries += below._by_first_word.get(first, []) if below else []
            entries.sort(key=lambda entry: -len(entry[0]))
        self._by_first_word: MutableMapping[str, _Entries] = table_over(own, below._by_first_word if below else None)

    def begins_term(self, word: str) -> bool:
        return word in self._by_first_word

    def apply(
        self, tokens: list[Token], folded: str, is_spared: Callable[[str], bool] | None = None
    ) -> tuple[list[Token], list[tuple[int, int, Term]]]:
        """Replaces the terms that have one meaning, and lists the spans of those that have two."""
        result: list[Token] = []
        ambiguous: list[tuple[int, int, Term]] = []
        copied = resume = 0
        for index in [index for index, token in enumerate(tokens) if token.word in self._by_first_word]:
            if index < resume or not (found := self._longest_at(tokens, index, folded)):
                continue
            length, term = found
            # A user's own term is meant, whatever word it is.
            if is_spared and is_spared(term.text) and any(term is each for _, each in self._model_terms.get(term.text, ())):
                continue
            resume = index + length
            start, end = tokens[index].start, tokens[resume - 1].end
            if term.ambiguous:
                ambiguous.append((start, end, term))
            else:
                replacement = (
                    f" {term.reading} "
                    if term.kind == "emoji" or (tokens[resume - 1].replacement or "")[-1:] == " "
                    else term.reading
                )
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
