"""Joins words that were pulled apart with spaces: `l o s e r` and `id iot`."""

import re

from unmask.reading.reveal.characters import GHOST
from unmask.reading.reveal.post_words import PostWords
from unmask.reading.reveal.tokens import Budget, Token
from unmask.reading.reveal.words import WordReader

_LETTER_GAP = re.compile(rf"[\s{GHOST}]{{0,4}}[-._/|~•·]?[\s{GHOST}]{{0,4}}")
_LEAST_SPELT_LETTERS = 3
# Two words this common, such as "pen is", stand side by side by chance.
_COMMON_ZIPF = 4.3


def join_spaced(tokens: list[Token], folded: str, words: PostWords, budget: Budget) -> list[Token]:
    watched = words.reader.vocabulary.watched
    joined: list[Token] = []
    index, count = 0, len(tokens)
    while index < count - 1 and not budget.exhausted:
        token, following = tokens[index], tokens[index + 1]
        if len(token.word) == 1 == len(following.word):
            end = _end_of_letters(tokens, index, folded, any_alphabet=words.foreign is not None)
            if end - index >= _LEAST_SPELT_LETTERS:
                joined += _read_letters(tokens[index:end], words, budget)
                index = end
                continue
        word = token.word + following.word
        if (
            word in watched
            and _is_split(token, following, folded, words.reader)
            and not words.has_own_word(token.word, following.word)
        ):
            joined.append(Token(token.start, following.end, word, word, "spaced"))
            index += 2
        else:
            joined.append(token)
            index += 1
    return joined + tokens[index:]


def _end_of_letters(tokens: list[Token], index: int, folded: str, any_alphabet: bool) -> int:
    index += 1
    while (
        index < len(tokens)
        and len(tokens[index].word) == 1
        and (tokens[index].word.isascii() or (any_alphabet and tokens[index].word.isalpha()))
        and _LETTER_GAP.fullmatch(folded, tokens[index - 1].end, tokens[index].start)
    ):
        index += 1
    return index


def _read_letters(letters: list[Token], post: PostWords, budget: Budget) -> list[Token]:
    # A letter at either end may belong to the sentence: the "s" of "it's", or a closing "!".
    for first, last in ((0, len(letters)), (1, len(letters)), (0, len(letters) - 1)):
        if last - first < _LEAST_SPELT_LETTERS or not budget.spend(last - first):
            break
        spelt = "".join(token.word for token in letters[first:last])
        words = post.reader.symbols.read_spelt_out(spelt)
        if post.foreign and not (words and post.english) and (own := post.foreign.words.read_spelt_out(spelt)):
            return [*letters[:first], Token(letters[first].start, letters[last - 1].end, own, own, "spaced"), *letters[last:]]
        if words:
            read = letters[:first]
            for word in words:
                start, end = letters[first].start, letters[first + len(word) - 1].end
                read.append(Token(start, end, word, word, "spaced" if len(word) > 1 else None))
                first += len(word)
            return read + letters[last:]
    return letters


def _is_split(first: Token, second: Token, folded: str, reader: WordReader) -> bool:
    vocabulary = reader.vocabulary
    if not (first.word and second.word) or folded[first.end : second.start] != " " or len(first.word + second.word) < 4:
        return False
    if folded[max(first.start - 1, 0) : first.start] == "'":
        return False
    # A lone letter is listed as common, but only these are words.
    zipfs = [0 if len(word) == 1 and word not in "aiu" else vocabulary.zipf(word) for word in (first.word, second.word)]
    both_words = all(len(token.word) >= 3 for token in (first, second)) and min(zipfs) >= 3.6
    return min(zipfs) < _COMMON_ZIPF and not both_words and not (first.word in "ai" and second.word in vocabulary.watched)
