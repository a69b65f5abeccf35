"""Harmless prose, written for the tests."""

from itertools import product
from random import Random

_WHO = ("My neighbour", "The librarian", "Our team", "Her uncle", "The new baker", "A volunteer", "The driver", "His sister")
_DID = (
    *("repainted the garden fence", "ordered more paper for the office", "walked along the river", "planted tomatoes and beans"),
    *("repaired an old radio", "sorted the holiday photos", "made soup for everyone", "read a book about whales"),
)
_WHEN = ("on Monday", "before lunch", "last spring", "after the rain stopped", "in the evening", "during the break")


def harmless_sentences(count, seed=0):
    return [" ".join(parts) + "." for parts in Random(seed).sample(list(product(_WHO, _DID, _WHEN)), count)]
