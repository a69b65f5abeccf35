"""For each suspect term: a reading, the posts that show it best, and what approving it would do."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from unmask.engine.moderator import Moderator
from unmask.policy.phrases import Phrase, PhraseFinder
from unmask_training.discovery.corpus import Ids
from unmask_training.discovery.counting import uses
from unmask_training.discovery.signs import Ranking, Suspect
from unmask_training.discovery.slots import contexts

_SAMPLED_USES = 200
_TRIED_POSTS = 40
_TELLING_POSTS, _OTHER_POSTS = 5, 3
_CHARACTERS_AROUND = 150
# Where the posts have too few known harmful terms to learn from.
_READING_OF_LAST_RESORT = "idiot"


class Example(NamedTuple):
    pieces: list[str]
    """Its text around the term, in which every second piece is the term."""
    flagged: bool
    removed: bool | None

    @property
    def text(self) -> str:
        return "".join(self.pieces)


@dataclass(frozen=True)
class Suggestion:
    suspect: Suspect
    reading: str
    label: str
    kind: str
    telling: list[Example]
    others: list[Example]
    """Chosen at random, so that its everyday uses show too."""
    tried_posts: int
    newly_flagged: int
    """Of so many of its posts, those that the reading would get flagged."""


def suggest(
    ranking: Ranking, most: int, model: Moderator, policy: str, texts_of: Callable[[Collection[int]], dict[int, str]]
) -> list[Suggestion]:
    """`texts_of` reads posts again, by their numbers."""
    suspects, judged, vocabulary = ranking.suspects(most), ranking.judged, ranking.corpus.vocabulary
    sampled = _sampled_uses(ranking, suspects)
    # Those that moderators removed and the model passed come first.
    missed = (judged.removed == 1) & ~judged.flagged
    telling = [posts[np.lexsort((-ranking.slots.log_odds(around), ~missed[posts]))[:_TELLING_POSTS]] for posts, around in sampled]
    tried = [posts[:_TRIED_POSTS] for posts, _ in sampled]
    texts = texts_of({post for posts in (*telling, *tried) for post in posts.tolist()})

    def suggestion(suspect: Suspect, around: Ids, best: list[int], some: list[int]) -> Suggestion:
        finder = PhraseFinder([Phrase(suspect.term)])
        pieces = {post: _pieces(texts[post], finder) for post in (*best, *some)}
        reading = next((vocabulary.words[word] for word in ranking.slots.likeliest_words(around, 1)), _READING_OF_LAST_RESORT)
        alone, *reread = model.classify([reading, *(f" {reading} ".join(pieces[post][::2]) for post in some)], policy)

        def example(post: int) -> Example:
            removed = None if np.isnan(judged.removed[post]) else bool(judged.removed[post])
            return Example(_shortened(pieces[post]), bool(judged.flagged[post]), removed)

        others = [post for post in some if post not in best][:_OTHER_POSTS]
        newly = sum(verdict.flagged and not judged.flagged[post] for post, verdict in zip(some, reread, strict=True))
        label, kind = alone.label * alone.flagged, "emoji" if suspect.term in vocabulary.emoji else "coded"
        return Suggestion(suspect, reading, label, kind, list(map(example, best)), list(map(example, others)), len(some), newly)

    by_suspect = zip(suspects, sampled, telling, tried, strict=True)
    return [suggestion(suspect, around, best.tolist(), some.tolist()) for suspect, (_, around), best, some in by_suspect]


def _sampled_uses(ranking: Ranking, suspects: Sequence[Suspect]) -> list[tuple[Ids, Ids]]:
    """For each, the posts and the contexts of some uses, in a random order."""
    random = np.random.default_rng(0)
    found: list[list[Ids]] = [[] for _ in suspects]
    for part, words, places, keys in uses(ranking.corpus, ranking.usable):
        for suspect, own in zip(suspects, found, strict=True):
            used = places[slice(*np.searchsorted(keys, [suspect.key, suspect.key + 1]))]
            used = used[random.random(len(used)) < _SAMPLED_USES / suspect.posts]
            own.append(np.column_stack([part.posts[used], contexts(part.ids, used, words)]))
    return [(rows[:, 0], rows[:, 1:]) for rows in (random.permutation(np.concatenate(own)) for own in found)]


def _pieces(text: str, finder: PhraseFinder) -> list[str]:
    edges = [0, *(edge for span in finder.find(text) for edge in span), len(text)]
    return [text[start:end] for start, end in pairwise(edges)]


def _shortened(pieces: list[str]) -> list[str]:
    """Around the term's first use."""
    before, after = pieces[0], "".join(pieces[2:])
    if len(pieces) == 1:
        return [before[: 2 * _CHARACTERS_AROUND]]
    start, end = ("…" * (len(each) > _CHARACTERS_AROUND) for each in (before, after))
    return [start + before[-_CHARACTERS_AROUND:], pieces[1], after[:_CHARACTERS_AROUND] + end]
