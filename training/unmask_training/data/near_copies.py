"""Finds posts that are nearly the same, such as a repost, or one sentence with a word changed."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import HashingVectorizer

# Of their pairs of neighbouring words. One word changed among seven leaves this many.
_LEAST_SHARED = 0.6

# A word, or one character of a script without spaces, or an emoji.
_WORD = re.compile(r"[\u3040-\u9fff\U0001f000-\U0001faff]|[^\W_\u3040-\u9fff]+")
_ROWS_AT_ONCE = 500


def _word_pairs(text: str) -> list[str]:
    words = _WORD.findall(text.casefold().replace("'", "").replace("’", "")) or [text]
    return [f"{first} {second}" for first, second in pairwise(["", *words, ""])]


def near_copies(texts: Sequence[str], others: Sequence[str]) -> NDArray[np.bool_]:
    """Whether each of `texts` has a near-copy among `others`."""
    found = np.zeros(len(texts), bool)
    if not (texts and others):
        return found
    vectorizer = HashingVectorizer(analyzer=_word_pairs, n_features=2**24, binary=True, norm=None, dtype=np.float32)
    ours, theirs = vectorizer.transform(texts), vectorizer.transform(others)
    our_sizes, their_sizes, by_pair = np.diff(ours.indptr), np.diff(theirs.indptr), theirs.T.tocsr()
    for start in range(0, len(texts), _ROWS_AT_ONCE):
        shared = (ours[start : start + _ROWS_AT_ONCE] @ by_pair).tocoo()
        either = our_sizes[start + shared.row] + their_sizes[shared.col] - shared.data
        found[start + shared.row[shared.data >= _LEAST_SHARED * either]] = True
    return found
