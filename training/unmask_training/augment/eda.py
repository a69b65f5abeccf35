"""Easy data augmentation: synonym replacement, random insertion, random swap and random deletion."""

import re
import string
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from random import Random

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from unmask.errors import InputError

_WORDNET_FILES = ("data.noun", "data.verb", "data.adj", "data.adv")
_POSITION_MARK = re.compile(r"\(\w+\)$")


def read_synonyms(wordnet: Path) -> dict[str, list[str]]:
    """From WordNet's own database files, which Debian, Princeton and NLTK all distribute."""
    synonyms: dict[str, set[str]] = {}
    for name in _WORDNET_FILES:
        if not (wordnet / name).is_file():
            raise InputError(f"EDA needs WordNet, and {wordnet} has no {name}: install wordnet-base, or set augment.wordnet")
        for line in (wordnet / name).read_text("utf-8").splitlines():
            if line[:1].isdigit():
                _, _, _, count, *fields = line.split()
                words = {_POSITION_MARK.sub("", word).lower().replace("_", " ") for word in fields[: 2 * int(count, 16) : 2]}
                for word in words:
                    synonyms.setdefault(word, set()).update(words - {word})
    return {word: sorted(others) for word, others in synonyms.items() if others}


class Eda:
    def __init__(self, synonyms: Mapping[str, Sequence[str]], word_share: float) -> None:
        self._synonyms = synonyms
        self._word_share = word_share
        self.operations: dict[str, Callable[[list[str], Random], None]] = {
            "replace": self._replace,
            "insert": self._insert,
            "swap": self._swap,
            "delete": self._delete,
        }

    def apply(self, text: str, random: Random, operation: str | None = None) -> str:
        """One operation, on a share of the words."""
        words = text.split()
        change = self.operations[operation or random.choice(list(self.operations))]
        for _ in range(max(1, round(len(words) * self._word_share))):
            change(words, random)
        return " ".join(words)

    def _with_synonyms(self, words: list[str]) -> list[tuple[int, str]]:
        bare = enumerate(word.strip(string.punctuation) for word in words)
        return [(at, word) for at, word in bare if word.lower() in self._synonyms and word.lower() not in ENGLISH_STOP_WORDS]

    def _replace(self, words: list[str], random: Random) -> None:
        if options := self._with_synonyms(words):
            index, word = random.choice(options)
            words[index] = words[index].replace(word, random.choice(self._synonyms[word.lower()]), 1)

    def _insert(self, words: list[str], random: Random) -> None:
        if options := self._with_synonyms(words):
            words.insert(random.randint(0, len(words)), random.choice(self._synonyms[random.choice(options)[1].lower()]))

    def _swap(self, words: list[str], random: Random) -> None:
        if len(words) > 1:
            first, second = random.sample(range(len(words)), 2)
            words[first], words[second] = words[second], words[first]

    def _delete(self, words: list[str], random: Random) -> None:
        if len(words) > 1:
            del words[random.randrange(len(words))]
