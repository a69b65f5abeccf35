"""Short stretches of a post that are worth reading alone, since one thought in a window can drown another."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from operator import itemgetter

from unmask.reading.languages.detector import ENGLISH, UNDETERMINED
from unmask.reading.reader import Post
from unmask.reading.unwrap.visible import Span
from unmask.reading.windows import Tokens, Window, between

_ANYTHING = re.compile("")
_OF_THE_WRITER = re.compile(r"\b(?:i|im|ive|my|myself|wanna|gonna|suicid\w+|overdos\w+|goodbye|(?:to|just) (?:die|end))\b", re.I)
_LEAST_PART_TOKENS = 3
_LONGEST_WHOLE_SENTENCE = 14
_TOKENS_BEFORE, _TOKENS_AFTER = 5, 5
_MOST_PARTS = 48
_CLAUSE_OPENERS = frozenset({"and", "but", "because", "so", "i", "im"})
# After these, "you" is their object.
_AIMED = frozenset("kill hurt cut stab shoot hang end murder choke starve burn beat strangle for at to of with on like".split())


def clauses(post: Post, room: int) -> list[Window]:
    """Its sentences, and their clauses, that are not windows already."""
    tokens = post.tokens
    spans: list[Span] = []
    for first, last in between(tokens.sentence_starts, *tokens.stretches[0], _LEAST_PART_TOKENS):
        spans.append((first, last))
        breaks = [at for at in range(first + 1, last) if _opens_clause(tokens, at)]
        spans += [span for span in between(breaks, first, last, 2) if span[1] - span[0] > _LEAST_PART_TOKENS]
    return _new_windows(post, spans, room)


def clauses_about_the_writer(post: Post, watched: Sequence[int] | None, room: int) -> list[Window]:
    """Those that could be a cry for help, since reading all would double the cost. With `watched`, each must hold such a place.

    Many languages leave "I" unsaid, so in those any clause could be.
    """
    plain = post.revealed.plain
    of_the_writer = _OF_THE_WRITER if post.revealed.read_as in (ENGLISH, UNDETERMINED) else _ANYTHING
    if not of_the_writer.search(plain):
        return []
    own = (each for each in clauses(post, room) if of_the_writer.search(plain[each.start : each.end]))
    return [each for each in own if watched is None or bisect_left(watched, each.start) < bisect_left(watched, each.end)]


def suspects(post: Post, watched: Sequence[int], room: int) -> list[Window]:
    """The sentences that hold a watch word, and in a long one, the words around it. `watched` is where those start."""
    tokens = post.tokens
    if not watched or not tokens.ids:
        return []
    sentences = [span for stretch in tokens.stretches for span in between(tokens.sentence_starts, *stretch, _LEAST_PART_TOKENS)]
    spans = []
    for start in watched:
        at = max(0, bisect_right(tokens.offsets, start, key=itemgetter(0)) - 1)
        first, last = sentences[bisect_right(sentences, at, key=itemgetter(0)) - 1]
        if last - first > _LONGEST_WHOLE_SENTENCE:
            first, last = max(first, at - _TOKENS_BEFORE), min(last, at + _TOKENS_AFTER)
            while first < at and tokens.continues_word(first):
                first += 1
            while last < len(tokens.ids) and tokens.continues_word(last):
                last += 1
        spans.append((first, last))
    return _new_windows(post, spans, room)


def _opens_clause(tokens: Tokens, at: int) -> bool:
    before, word = tokens.text(at - 1), tokens.text(at)
    return (
        before in (",;、،" if tokens.any_script else ",;")
        or word in _CLAUSE_OPENERS
        or (word in ("you", "u") and before not in _AIMED)
    )


def _new_windows(post: Post, spans: list[Span], room: int) -> list[Window]:
    read = {window.tokens for window in post.windows}
    new = [span for span in dict.fromkeys(spans) if span not in read and 0 < span[1] - span[0] <= room]
    return [post.tokens.window(*span) for span in new[:_MOST_PARTS]]
