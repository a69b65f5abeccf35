"""Short stretches of a post that are worth reading alone, since one thought in a window can drown another."""

from unmask.reading.reader import Post
from unmask.reading.windows import Span, Tokens, Window, between

_LEAST_PART_TOKENS = 3
_MOST_PARTS = 48
_CLAUSE_OPENERS = frozenset({"and", "but", "because", "so", "i", "im"})
# After these, "you" is their object.
_AIMED = frozenset("kill hurt cut stab shoot hang end murder choke starve burn beat strangle for at to of with on like".split())


def clauses(post: Post, room: int) -> list[Window]:
    """Its sentences, and their clauses, that are not windows already."""
    tokens = post.tokens
    spans: list[Span] = []
    for first, last in between(tokens.sentence_starts, 0, len(tokens.ids), _LEAST_PART_TOKENS):
        spans.append((first, last))
        breaks = [at for at in range(first + 1, last) if _opens_clause(tokens, at)]
        spans += [span for span in between(breaks, first, last, 2) if span[1] - span[0] > _LEAST_PART_TOKENS]
    return _new_windows(post, spans, room)


def _opens_clause(tokens: Tokens, at: int) -> bool:
    before, word = tokens.text(at - 1), tokens.text(at)
    return before in ",;" or word in _CLAUSE_OPENERS or (word in ("you", "u") and before not in _AIMED)


def _new_windows(post: Post, spans: list[Span], room: int) -> list[Window]:
    read = {window.tokens for window in post.windows}
    new = [span for span in dict.fromkeys(spans) if span not in read and 0 < span[1] - span[0] <= room]
    return [post.tokens.window(*span) for span in new[:_MOST_PARTS]]
