"""Finds the threshold that flags as many posts as another service's did."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from unmask.errors import InputError
from unmask.policy.file import Thresholds
from unmask.policy.policy import Policy
from unmask_training.evaluation.predictions import Predictions, assess_all
from unmask_training.evaluation.thresholds import LEAST_ROWS, THRESHOLDS, Fitted, Sample, fit_reviews


class Match(NamedTuple):
    column: str
    threshold: float

    @classmethod
    def parse(cls, typed: str) -> "Match":
        column, _, number = typed.rpartition("=")
        try:
            if column.strip() and 0 <= float(number) <= 1:
                return cls(column.strip(), float(number))
        except ValueError:
            pass
        raise InputError(f"--match wants COLUMN=THRESHOLD from 0 to 1, such as toxicity=0.7, not {typed!r}")

    def attribute(self, policy: Policy) -> str | None:
        """Ours of the same name. Perspective's are in capitals, and OpenAI's are not."""
        assessed = policy.attribute_scorer.assessed
        names = (self.column, self.column.lower().replace("_", "-"), self.column.upper().replace(" ", "_"))
        return next((name for name in names if name in assessed), None)

    def labels(self, policy: Policy) -> list[str]:
        """Those that it stands for. All, unless it is a kind of harm."""
        # OpenAI's "hate/threatening" is a kind of "hate".
        attribute = self._replace(column=self.column.partition("/")[0]).attribute(policy)
        meant = policy.attribute_scorer.labels_of(attribute) if attribute else ()
        return [label for label in policy.counted if label in meant] or policy.counted

    def flags(self, predictions: Predictions) -> list[bool]:
        return [(row.stored_score or 0) >= self.threshold for row in predictions.rows]


def fit_to_match(sample: Sample, old: Mapping[str, Thresholds], wanted: int, may_raise: bool) -> dict[str, Fitted]:
    """One threshold for all the labels of the sample, under which `wanted` posts are flagged."""
    if wanted < LEAST_ROWS:
        return {label: Fitted(old[label], note=f"only {wanted} posts reach their threshold") for label in sample}

    def fit(counts: Sample, labels: list[str]) -> dict[str, float | None]:
        flagged = (
            each.flagged[1] if label in labels else each.flagged_at(old[label].review)[1] for label, each in counts.items()
        )
        misses = np.abs(sum(flagged, np.zeros(len(THRESHOLDS))) - wanted)
        nearest = THRESHOLDS[misses == misses.min()]
        return dict.fromkeys(labels, float(nearest[len(nearest) // 2]))

    return fit_reviews(sample, old, fit, {}, may_raise)


def attribute_threshold(predictions: Predictions, attribute: str, wanted: int) -> float:
    """For a client that compares the attribute's score itself."""
    policy = predictions.model.policy(predictions.policy)
    assessments = assess_all(predictions.model, predictions.rows, predictions.policy)
    return sorted((each.attributes(policy, [attribute])[attribute] for each in assessments), reverse=True)[wanted - 1]
