"""Weighs the signs that a term is code, and ranks a corpus's terms by them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unmask.encoders.backend import Floats
from unmask.engine.moderator import Moderator
from unmask.policy.policy import Policy
from unmask.reading.languages.detector import ENGLISH, UNDETERMINED
from unmask_training.data.language_tables import frequencies
from unmask_training.discovery.corpus import ID_BITS, Corpus, Ids, Part, ids_of
from unmask_training.discovery.counting import frequent_terms, sums_by_term
from unmask_training.discovery.slots import Slots, contexts

LEAST_POSTS = 5

# No code is made of words as common as "people".
_COMMONEST_ZIPF = 5.9
_UNLISTED_ZIPF, _EMOJI_ZIPF = 3.0, 4.5
_PHRASE_BELOW_ITS_RAREST_WORD = 1.0
_LEAST_LANGUAGE_SHARE = 0.02
# A term's own figures are averaged with this many ordinary posts, so that a few uses prove little.
_DOUBT_POSTS = 10
_MOST_TELLING_RATIO = 20
# Each sign's weight, against 1 for where a term stands. They were chosen on posts with insults swapped for everyday words.
_BY_SCORES, _BY_FREQUENCY, _BY_MODERATORS = 0.3, 0.3, 0.4
_AGAINST_NAMES, _AGAINST_PHRASES = 1.5, 0.5
_SHARE_IN_ONE_PHRASE = 0.7
_CANDIDATES_A_LINE = 4


class Judged(NamedTuple):
    """By post."""

    scores: Floats
    flagged: NDArray[np.bool_]
    removed: Floats
    """1 or 0, or NaN where no moderator decided."""


@dataclass(frozen=True)
class Suspect:
    key: int
    term: str
    score: float
    posts: int
    flagged_posts: int
    slot_odds: float
    """How many times as likely its places are to hold a harmful term as an ordinary word's are."""
    times_usual: float
    passed_posts: int
    removed_posts: int
    """Its posts that the model allowed and a moderator decided, and those of them that were removed."""


class Ranking:
    def __init__(self, corpus: Corpus, judged: Judged, model: Moderator, policy: Policy, earlier: Corpus | None = None) -> None:
        self.corpus, self.judged, self._earlier = corpus, judged, earlier
        words, revealer = corpus.vocabulary.words, policy.reader.revealer
        watched = [at for at, word in enumerate(words) if word in revealer.watch_words or revealer.is_foreign_watch_word(word)]
        harmful = np.zeros(len(words), bool)
        harmful[watched] = [each.flagged for each in model.classify((words[at] for at in watched), policy.name)]
        self._zipfs = self._usual_zipfs(policy)
        is_word = [
            word in corpus.vocabulary.emoji or (word[:1].isalnum() and not word.isdigit() and word != "http") for word in words
        ]
        self.usable = np.array(is_word) & ~harmful & (self._zipfs < _COMMONEST_ZIPF)
        self.slots = Slots(corpus, harmful, self.usable)

    def suspects(self, most: int) -> list[Suspect]:
        """The likeliest first. Of a word and a phrase that holds it, only one is listed."""
        keys = frequent_terms(self.corpus, self.usable, LEAST_POSTS)
        if not len(keys):
            return []
        posts, slots, harm, flagged, capitalised, passed, removed = sums_by_term(self.corpus, self.usable, keys, self._figures).T
        ratios = posts / self._expected_posts(keys)
        is_phrase, trust = keys >= 1 << ID_BITS, posts / (posts + _DOUBT_POSTS)
        signs = (slots + _BY_SCORES * harm) / posts + _BY_FREQUENCY * np.log(np.minimum(ratios, _MOST_TELLING_RATIO))
        scores = trust * signs + _BY_MODERATORS * np.sqrt(self._by_moderators(passed, removed))
        scores -= _AGAINST_NAMES * capitalised / posts + _AGAINST_PHRASES * is_phrase
        chosen = _distinct(keys, scores, posts, most)
        columns = (
            scores,
            posts.astype(int),
            flagged.astype(int),
            np.exp(slots / posts),
            ratios,
            passed.astype(int),
            removed.astype(int),
        )
        return [
            Suspect(int(keys[at]), self.corpus.vocabulary.spell(int(keys[at])), *(each[at].item() for each in columns))
            for at in chosen
        ]

    def _figures(self, part: Part, places: Ids, words: int) -> Floats:
        judged, posts = self.judged, part.posts[places]
        log_scores = np.log(judged.scores.clip(0.002, 0.3))
        passed = ~judged.flagged[posts] & ~np.isnan(judged.removed[posts])
        by_place = (self.slots.log_odds(contexts(part.ids, places, words)), log_scores[posts] - log_scores.mean())
        return np.stack(
            [*by_place, judged.flagged[posts], part.capitalised[places], passed, passed & (judged.removed[posts] == 1)], axis=1
        )

    def _by_moderators(self, passed: Floats, removed: Floats) -> Floats:
        """The log-likelihood ratio of its posts being removed more often than the others that the model allows."""
        decided = self.judged.removed[~self.judged.flagged & ~np.isnan(self.judged.removed)]
        usual = (decided.sum() + 1) / (len(decided) + 2)
        own = np.maximum(usual, removed / (passed + 1))
        return np.asarray(removed * np.log(own / usual) + (passed - removed) * np.log((1 - own) / (1 - usual))).clip(0)

    def _usual_zipfs(self, policy: Policy) -> Floats:
        """By word id, in the languages of these posts."""
        corpus, vocabulary = self.corpus, self.corpus.vocabulary
        english = (corpus.languages[ENGLISH] + corpus.languages[UNDETERMINED]) / len(corpus)
        shares = english * 10 ** (np.array(list(map(policy.reader.revealer.commonness, vocabulary.words))) - 9)
        for language in set(policy.reader.settings.languages) - {ENGLISH}:
            if (share := corpus.languages[language] / len(corpus)) >= _LEAST_LANGUAGE_SHARE:
                own = frequencies(language)
                shares += share * np.array([own.get(word, 0) for word in vocabulary.words])
        least = [_EMOJI_ZIPF if word in vocabulary.emoji else _UNLISTED_ZIPF for word in vocabulary.words]
        return np.asarray(np.maximum(np.log10(shares + 1e-9) + 9, least))

    def _expected_posts(self, keys: Ids) -> Floats:
        """At the rate of ordinary language, or of the earlier posts."""
        words = [ids_of(key) for key in keys.tolist()]
        zipfs = np.array([self._zipfs[ids].min() - _PHRASE_BELOW_ITS_RAREST_WORD * (len(ids) > 1) for ids in words])
        expected = 10 ** (zipfs - 9) * self.corpus.word_count
        if not self._earlier:
            return np.asarray(expected)
        growth = self.corpus.word_count / max(self._earlier.word_count, 1)
        # One use more, so that a term is not new just because the earlier file is small.
        return np.asarray((sums_by_term(self._earlier, self.usable, keys)[:, 0] + 1) * growth)


def _distinct(keys: Ids, scores: Floats, posts: Floats, most: int) -> list[int]:
    """The best. Where a phrase holds a word, it stands for the word if it has most of that word's uses, with the better score."""
    chosen: dict[frozenset[int], int] = {}
    for at in np.argsort(-scores, kind="stable")[: _CANDIDATES_A_LINE * most].tolist():
        own = frozenset(ids_of(int(keys[at])))
        if (rival := next((other for other in chosen if own <= other or other <= own), None)) is None:
            chosen[own] = at
            continue
        shorter, longer = (at, chosen[rival]) if own < rival else (chosen[rival], at)
        if (longer if posts[longer] >= _SHARE_IN_ONE_PHRASE * posts[shorter] else shorter) == at and own != rival:
            scores[at] = scores[chosen.pop(rival)]
            chosen[own] = at
    return sorted(chosen.values(), key=lambda at: -scores[at])[:most]
