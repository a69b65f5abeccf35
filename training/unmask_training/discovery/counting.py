"""Sums figures by term over a corpus, in memory that grows with its frequent terms alone."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from unmask.encoders.backend import Floats
from unmask_training.discovery.corpus import LONGEST_TERM, Corpus, Ids, Part

Figures = Callable[[Part, Ids, int], Floats]
"""From the places of some terms of so many words to [places, figures]."""

_SKETCH_BITS = 25
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def uses(corpus: Corpus, usable: NDArray[np.bool_]) -> Iterator[tuple[Part, int, Ids, Ids]]:
    """Each term's first use in each post, as the part, the number of words, and places and keys in the order of the keys."""
    for part in corpus.parts():
        for words in range(1, LONGEST_TERM + 1):
            places, keys = part.terms(words, usable)
            order = np.argsort(keys, kind="stable")
            places, keys = places[order], keys[order]
            first = (np.diff(keys, prepend=-1) != 0) | (np.diff(part.posts[places], prepend=-1) != 0)
            yield part, words, places[first], keys[first]


def frequent_terms(corpus: Corpus, usable: NDArray[np.bool_], least_posts: int) -> Ids:
    """Their keys, in order. A first pass counts by hash, which can only count too many, and spares the second the rare ones."""
    sketch = np.zeros(1 << min(_SKETCH_BITS, (8 * corpus.word_count + 1).bit_length()), np.int32)

    def cells(keys: Ids) -> Ids:
        return (keys.astype(np.uint64) * _MIXER >> np.uint64(32)).astype(np.int64) % len(sketch)

    for *_, keys in uses(corpus, usable):
        np.add.at(sketch, cells(keys), np.int32(1))
    found = np.zeros(0, np.int64)
    for *_, keys in uses(corpus, usable):
        found = np.union1d(found, keys[sketch[cells(keys)] >= least_posts])
    return np.asarray(found[sums_by_term(corpus, usable, found)[:, 0] >= least_posts])


def sums_by_term(corpus: Corpus, usable: NDArray[np.bool_], terms: Ids, figures: Figures | None = None) -> Floats:
    """[terms, 1 + figures]: the posts that use each, and the sum of each figure over them."""
    total = np.zeros(())
    for part, words, places, keys in uses(corpus, usable):
        wanted = np.isin(keys, terms)
        rows = np.searchsorted(terms, keys[wanted])
        columns = [np.ones(len(rows)), *(figures(part, places[wanted], words).T if figures else ())]
        total = total + np.stack([np.bincount(rows, column, len(terms)) for column in columns], axis=1)
    return total
