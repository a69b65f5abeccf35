"""Varies who is named, so that no name or handle is a sign of anything."""

import re
from collections.abc import Sequence
from random import Random

_WORD = re.compile(r"\b[A-Za-z]{2,}\b")


class Names:
    def __init__(self, names: Sequence[str], words: Sequence[str]) -> None:
        """`words` are harmless ones, for handles."""
        self._names = names
        self._known = {name.lower() for name in names}
        self._words = words

    def renamed(self, text: str, random: Random) -> str:
        others: dict[str, str] = {}

        def other(found: re.Match[str]) -> str:
            name = found[0].lower()
            return others.setdefault(name, self._name_or_handle(random, 0.2)) if name in self._known else found[0]

        return _WORD.sub(other, text)

    def addressed(self, text: str, random: Random) -> str:
        name = self._name_or_handle(random, 0.5)
        return random.choice([f"{name} {text}", f"{name} {text}", f"{name}, {text}", f"{text} {name}"])

    def _name_or_handle(self, random: Random, handle_share: float) -> str:
        name, other, word = *random.choices(self._names, k=2), random.choice(self._words)
        if random.random() >= handle_share:
            # Most of the world's names are in no list, and reach the encoder in pieces.
            made_up = name[:3] + other[2:].lower()
            return random.choice([name, name, made_up, made_up, name.lower(), f"{name} {other}"])
        handle = random.choice([name, name + other, f"{name}_{word}", f"{word}{name}", word + random.choice(self._words).title()])
        return f"@{random.choice([handle, handle.lower()])}{random.choice(['', '', random.randrange(1, 2000)])}"
