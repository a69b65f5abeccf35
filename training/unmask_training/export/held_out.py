"""The validation rows as whole posts, weighted to stand for the traffic that the model will see."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from unmask.encoders.backend import Backend, Floats
from unmask.encoders.batches import encode_all
from unmask.engine.moderator import rows_of
from unmask.engine.verdict import Verdict
from unmask.reading.reader import PostReader
from unmask_training.data.categories import category_targets
from unmask_training.data.dataset import Dataset
from unmask_training.data.labels import LabelSet
from unmask_training.evaluation.metrics import HarmScores, Mask
from unmask_training.recipes.recipe import Recipe


@dataclass(frozen=True)
class HeldOut:
    dataset: Dataset
    recipe: Recipe

    @cached_property
    def candidates(self) -> Mask:
        return self.dataset.labels.candidates(self.dataset.validation)

    @cached_property
    def category_targets(self) -> Floats:
        return category_targets(self.dataset.validation, self.dataset.labels, self.recipe.data)

    @cached_property
    def harmful(self) -> Mask:
        """Surely so. A row whose candidates are of both kinds is neither this nor harmless."""
        return np.asarray(~self.candidates[:, self.dataset.labels.benign_mask].any(axis=1))

    @cached_property
    def harmless(self) -> Mask:
        return np.asarray(~self.candidates[:, ~self.dataset.labels.benign_mask].any(axis=1))

    @cached_property
    def is_traffic(self) -> Mask:
        return np.array([self.recipe.data.source(row.source).is_traffic for row in self.dataset.validation])

    @cached_property
    def weights(self) -> Floats:
        """Traffic stands for all that is harmless, and for half of the harm, whose rarer kinds need the other rows."""
        share, traffic = self.recipe.verdicts.harm_share, self.is_traffic
        harmless = self.harmless & traffic if (self.harmless & traffic).any() else self.harmless
        # Harm in a language that has no traffic would be set against another language's harmless posts.
        languages = np.array([row.language for row in self.dataset.validation])
        others = ~traffic & np.isin(languages, languages[harmless])
        kinds_of_harm = [rows for rows in (self.harmful & traffic, self.harmful & others) if rows.any()]
        if share is None or not (harmless.any() and kinds_of_harm):
            return np.ones(len(traffic))
        weights = (1 - share) * harmless / harmless.sum() + share * np.mean([rows / rows.sum() for rows in kinds_of_harm], axis=0)
        return np.asarray(weights * np.count_nonzero(weights))

    @cached_property
    def decided(self) -> Mask:
        return (self.harmful | self.harmless) & (self.weights > 0)

    def harm(self, scores: Floats) -> HarmScores:
        """Of the `decided` rows."""
        return HarmScores(scores, self.harmful, self.weights).among(self.decided)


@dataclass(frozen=True)
class Windows:
    """Those of each of some posts, as they are served."""

    embeddings: Floats
    counts: NDArray[np.int64]

    @classmethod
    def of(cls, texts: list[str], reader: PostReader, backend: Backend) -> Self:
        posts = [reader.read(text, reader.settings.sentences_too) for text in texts]
        return cls(encode_all(backend, rows_of(posts)).embeddings, np.array([len(post.windows) for post in posts]))

    def highest(self, values: Floats) -> NDArray[np.intp]:
        """For each post, the index of its window with the highest of `values`."""
        return np.lexsort((values, np.repeat(np.arange(len(self.counts)), self.counts)))[np.cumsum(self.counts) - 1]


class Served(NamedTuple):
    """The `score`, `scores` and `categories` of each of some posts."""

    scores: Floats
    probabilities: Floats
    categories: Floats

    @classmethod
    def of(cls, verdicts: list[Verdict], labels: LabelSet) -> Self:
        return cls(
            np.array([each.score for each in verdicts]),
            np.array([[each.scores[label] for label in labels.names] for each in verdicts]),
            np.array([[each.categories[name] for name in labels.categories] for each in verdicts]),
        )
