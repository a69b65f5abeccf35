"""Learns, from a community's own posts, between which words its known harmful terms stand."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

from unmask.encoders.backend import Floats
from unmask_training.discovery.corpus import Corpus, Ids, Part

_FEATURE_BITS = 20
_MOST_HARMFUL_SLOTS = 40_000
_OTHERS_A_HARMFUL_SLOT = 12
_LEAST_HARMFUL_SLOTS = 20
# Large and odd, so that the top bits of a product mix all of a context's words.
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)


def contexts(ids: Ids, places: Ids, words: int) -> Ids:
    """[places, 5], hashed: the word before, the word after, both, the two before, and the two after."""
    far_left, left, right, far_right = (ids[places + at].astype(np.uint64) for at in (-2, -1, words, words + 1))
    pairs = ((left, left), (right, right), (left, right), (far_left, left), (right, far_right))
    mixed = [
        (first * _MIXERS[0] + second * _MIXERS[1] + np.uint64(kind)) * _MIXERS[2] for kind, (first, second) in enumerate(pairs)
    ]
    return np.asarray(np.stack(mixed, axis=1) >> np.uint64(64 - _FEATURE_BITS), np.int64)


def as_matrix(features: Ids) -> csr_array:
    starts = np.arange(0, features.size + 1, features.shape[1], dtype=np.int32)
    return csr_array((np.ones(features.size), features.ravel().astype(np.int32), starts), (len(features), 1 << _FEATURE_BITS))


class Slots:
    def __init__(self, corpus: Corpus, harmful: NDArray[np.bool_], usable: NDArray[np.bool_]) -> None:
        """Both masks are by word id. The `usable` words show where other words stand."""
        random = np.random.default_rng(0)
        counts = [sum(int(mask[part.ids].sum()) for part in corpus.parts()) for mask in (harmful, usable)]
        wanted = min(counts[0], _MOST_HARMFUL_SLOTS)

        def sample(part: Part, mask: NDArray[np.bool_], share: float) -> tuple[Ids, Ids]:
            places = np.flatnonzero(mask[part.ids] & (random.random(len(part.ids)) < share))
            return contexts(part.ids, places, 1), part.ids[places]

        shares = (wanted / max(counts[0], 1), _OTHERS_A_HARMFUL_SLOT * wanted / max(counts[1], 1))
        (self._harmful, self._harmful_words), (others, _) = (
            map(np.concatenate, zip(*(sample(part, mask, share) for part in corpus.parts()), strict=True))
            for mask, share in zip((harmful, usable), shares, strict=True)
        )
        self.is_learnt = min(len(self._harmful), len(others)) >= _LEAST_HARMFUL_SLOTS
        self._weights = np.zeros(1 << _FEATURE_BITS)
        if self.is_learnt:
            seen, columns = np.unique(np.concatenate([self._harmful, others]), return_inverse=True)
            outcomes = np.repeat([True, False], [len(self._harmful), len(others)])
            fitted = LogisticRegression(C=0.5, max_iter=200).fit(as_matrix(columns)[:, : len(seen)], outcomes)
            self._weights[seen] = fitted.coef_[0]
            self._weights -= self._weights[others].mean()

    def log_odds(self, features: Ids) -> Floats:
        """That a harmful term stands in each context, against an ordinary word's context."""
        return np.asarray(self._weights[features].sum(axis=1))

    def likeliest_words(self, features: Ids, most: int) -> list[int]:
        """The harmful words whose contexts are most like these, the nearest first."""
        words, rows = np.unique(self._harmful_words, return_inverse=True)
        if not len(words):
            return []
        by_word = csr_array((np.ones(len(rows)), (rows, np.arange(len(rows))))) @ as_matrix(self._harmful)
        profile = np.sqrt(as_matrix(features).sum(axis=0))
        likeness = by_word.sqrt() @ profile / np.sqrt(by_word.sum(axis=1) + 5 * features.shape[1])
        return list(words[np.argsort(-likeness)[:most]].tolist())
