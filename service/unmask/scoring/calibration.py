"""From similarities to calibrated probabilities."""

from typing import Annotated

import numpy as np
from pydantic import Field

from unmask.encoders.backend import Floats
from unmask.strict import Strict


class Calibration(Strict):
    """A label's logit is its similarity over `temperature`, plus its bias."""

    temperature: float = Field(gt=0)
    biases: dict[str, float]
    window_penalty: float = Field(ge=0)
    """A post of n windows has n chances of a false alarm, so its odds of harm are divided by n to this power."""
    own_temperatures: dict[str, Annotated[float, Field(gt=0)]] = {}
    """Of the labels that were taught after training."""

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

    def probabilities(self, similarities: Floats, windows: int = 1) -> Floats:
        """[rows, labels], for the windows of a post that has `windows` of them."""
        logits = self.logits(similarities)
        return softmax(logits if windows == 1 else logits - self._penalties * np.log(windows))

    def logits(self, similarities: Floats) -> Floats:
        return np.asarray(similarities / self._temperatures + self._biases)
