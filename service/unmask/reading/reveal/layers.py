"""A policy's few words laid over the model's many, so that a thousand policies share one copy of those."""

from collections import ChainMap
from collections.abc import Iterable, MutableMapping
from typing import TypeVar

Value = TypeVar("Value")


class LayeredSet:
    def __init__(self, own: Iterable[str], below: "Words") -> None:
        self._own, self._below = frozenset(own), below

    def __contains__(self, word: object) -> bool:
        return word in self._own or word in self._below

    def isdisjoint(self, words: Iterable[str]) -> bool:
        return not any(word in self for word in words)

    def intersection(self, words: Iterable[str]) -> frozenset[str]:
        return frozenset(word for word in words if word in self)


Words = frozenset[str] | LayeredSet


def words_over(own: Iterable[str], below: Words | None) -> Words:
    return frozenset(own) if below is None else LayeredSet(own, below)


def table_over(own: dict[str, Value], below: MutableMapping[str, Value] | None) -> MutableMapping[str, Value]:
    return own if below is None else ChainMap(own, below) if own else below
