"""Posts whose verdict was taught, each as a prototype that only its close rewordings are near.

The encoder places posts by their label, so a wrongly blocked post lies among real abuse there. These prototypes are in the space
of its word embeddings, where posts lie by what they say.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from unmask.encoders.backend import Floats
from unmask.encoders.weights import WORD_EMBEDDINGS, Weights
from unmask.reading.reader import Post
from unmask.reading.reveal.revealer import Revealer
from unmask.scoring.scorer import DECIMALS, WindowScores

SAME_POST_COSINE = 0.995

_OTHER_PEOPLE = re.compile(r"\b(?:you|u|your|ur|yourself|he|him|she|her|they|them)\b", re.IGNORECASE)
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|(?:do|does|did|wo|would|ca|is|are|ai)n'?t)\b", re.IGNORECASE)
# The probability that the taught label gets. A rewording of a removed post is reviewed, where the post itself may be blocked.
_SURE, _LIKELY = 0.999, 0.9


@dataclass(frozen=True)
class Corrections:
    """As stored. The first five have an entry for each taught post."""

    wordings: Floats
    least_cosines: Floats
    labels: NDArray[np.int64]
    old_labels: NDArray[np.int64]
    """Indices of the label that was taught, and of the harm that the model found likeliest."""
    stakes: NDArray[np.int64]
    token_weights: Floats
    centre: Floats
    """Of all word embeddings."""

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(**load_file(path))

    def write(self, path: Path) -> None:
        save_file({name: np.ascontiguousarray(each) for name, each in vars(self).items()}, path)


class Correction(NamedTuple):
    label: str
    is_benign: bool
    is_same_post: bool

    def applied(self, scores: WindowScores) -> WindowScores:
        wanted, own = _SURE if self.is_benign or self.is_same_post else _LIKELY, scores.probabilities[self.label]
        weight = (wanted - own) / (1 - own) if own < wanted else 0

        def moved(name: str, probability: float) -> float:
            return round((1 - weight) * probability + weight * (name == self.label), DECIMALS)

        probabilities = {name: moved(name, each) for name, each in scores.probabilities.items()}
        # A post that holds the taught harm may still hold others.
        categories = {name: max(moved(name, each), 0 if self.is_benign else each) for name, each in scores.categories.items()}
        return scores._replace(probabilities=probabilities, categories=categories)


class Corrector:
    def __init__(
        self, stored: Corrections, model: Path, labels: tuple[str, ...], benign: tuple[str, ...], revealer: Revealer
    ) -> None:
        """`revealer` is the model's own, since a policy's terms would add to the watch words."""
        self.stored = stored
        self._table, self._scales = Weights(model).as_stored(WORD_EMBEDDINGS)
        self._labels = labels
        self._benign = benign
        self._revealer = revealer

    def wording(self, post: Post) -> Floats:
        """The weighted mean of its tokens' embeddings, L2-normalised."""
        ids, counts = np.unique(np.array(post.tokens.ids, np.intp), return_counts=True)
        rows = self._table[ids].astype(np.float32) * (1 if self._scales is None else self._scales[ids, None])
        total = np.einsum("t,tw->w", self.stored.token_weights[ids] * np.sqrt(counts), rows - self.stored.centre)
        return np.asarray(total / (np.linalg.norm(total) or 1), np.float32)

    def stakes(self, post: Post) -> tuple[int, int, int]:
        """Its counts of watch words, of pronouns for other people, and of negations: small words that turn a verdict."""
        plain = post.revealed.plain
        return len(self._revealer.watched_starts(post.revealed)), len(_OTHER_PEOPLE.findall(plain)), len(_NEGATION.findall(plain))

    def find(self, post: Post, flagged_label: str | None) -> Correction | None:
        """That of the nearest taught post, if this one is that post or a rewording of it."""
        stored = self.stored
        cosines = np.einsum("pw,w->p", stored.wordings, self.wording(post))
        if not len(near := np.flatnonzero(cosines >= stored.least_cosines)):
            return None
        at = near[cosines[near].argmax()]
        label, more = self._labels[stored.labels[at]], self.stakes(post) - stored.stakes[at]
        found = Correction(label, label in self._benign, cosines[at] >= SAME_POST_COSINE and not more.any())
        # An approved post must not shield a harsher one, nor a removed post condemn a milder one.
        watch_words, other_people, negations = more
        differs = (
            (watch_words > 0 or other_people > 0 or negations < 0) if found.is_benign else (watch_words < 0 or negations > 0)
        )
        is_other_harm = flagged_label not in (None, label, self._labels[stored.old_labels[at]])
        return found if found.is_same_post or not (differs or is_other_harm) else None
