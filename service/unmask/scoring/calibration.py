"""From similarities to calibrated probabilities."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from unmask.encoders.backend import Floats
from unmask.strict import Strict

Chances = int | NDArray[np.int64]
"""Of a false alarm, that a window's post has: one number, or [windows, 1]."""


class CategoryCalibration(Strict):
    """Its log-odds are the lead of "holds it" over "does not", over `temperature`, plus `bias`."""

    temperature: float = Field(gt=0)
    bias: float


class Calibration(Strict):
    """A label's logit is its similarity over `temperature`, plus its bias."""

    temperature: float = Field(gt=0)
    biases: dict[str, float]
    window_penalty: float = Field(ge=0)
    """A post of n windows has n chances of a false alarm, so its odds of harm are divided by n to this power."""
    own_temperatures: dict[str, Annotated[float, Field(gt=0)]] = {}
    """Of the labels that were taught after training."""
    categories: dict[str, CategoryCalibration] = Field({}, exclude_if=lambda value: not value)
    """In the order of their pairs of prototypes."""

    def temperature_of(self, label: str) -> float:
        return self.own_temperatures.get(label, self.temperature)


def softmax(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


class Calibrator:
    def __init__(self, calibration: Calibration, labels: tuple[str, ...], benign_labels: tuple[str, ...]) -> None:
        self._temperatures = np.array([calibration.temperature_of(label) for label in labels])
        self._biases = np.array([calibration.biases[label] for label in labels])
        self._penalties = np.array([0 if label in benign_labels else calibration.window_penalty for label in labels])

    def probabilities(self, similarities: Floats, chances: Chances = 1) -> Floats:
        """[rows, labels]"""
        return softmax(self.logits(similarities) - self._penalties * np.log(chances))

    def logits(self, similarities: Floats) -> Floats:
        return np.asarray(similarities / self._temperatures + self._biases)


class CategoryCalibrator:
    """Its `names` are the harmful labels and then the categories that are never a label."""

    def __init__(self, calibration: Calibration, labels: tuple[str, ...], benign_labels: tuple[str, ...]) -> None:
        harmful, trained = [label for label in labels if label not in benign_labels], calibration.categories
        self.names = tuple(dict.fromkeys([*harmful, *trained]))
        self._temperatures = np.array([each.temperature for each in trained.values()])
        self._biases = np.array([each.bias for each in trained.values()])
        self._penalty = calibration.window_penalty
        self._harmful = np.array([labels.index(label) for label in harmful], np.intp)
        self._trained = np.array([self.names.index(name) for name in trained], np.intp)
        self._unbounded = np.array([name not in harmful or name in calibration.own_temperatures for name in trained], bool)

    def probabilities(self, leads: Floats, label_probabilities: Floats, chances: Chances = 1) -> Floats:
        """[rows, names]. A post holds its label, and a harmless post holds no harm, so categories follow what is taught."""
        by_label = label_probabilities[:, self._harmful]
        if not len(self._trained):
            return by_label
        log_odds = leads / self._temperatures + (self._biases - self._penalty * np.log(chances))
        ceiling = np.maximum(by_label.sum(axis=1, keepdims=True), self._unbounded)
        found = np.zeros((len(leads), len(self.names)))
        found[:, self._trained] = np.minimum(0.5 + 0.5 * np.tanh(log_odds / 2), ceiling)
        found[:, : by_label.shape[1]] = np.maximum(found[:, : by_label.shape[1]], by_label)
        return found
