"""The manifest of a model folder."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from unmask.text.reveal import REVEAL_VERSION, Rewrite

FORMAT_VERSION = 1

Pooling = Literal["mean", "first_token", "pooler_output"]
Probability = Annotated[float, Field(ge=0, le=1)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class TextSettings(Strict):
    rewrite: Rewrite = "reveal"
    reveal_version: int = REVEAL_VERSION
    window_tokens: int = Field(64, ge=8)
    """Counting the start and end markers."""
    overlap_tokens: int = Field(12, ge=1)
    sentences_too: bool = False
    """Judge each sentence of a long post alone as well."""

    @model_validator(mode="after")
    def _windows_advance(self) -> Self:
        if self.overlap_tokens * 3 > self.window_tokens:
            raise ValueError("overlap_tokens must be at most a third of window_tokens")
        return self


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


class Thresholds(Strict):
    review: Probability
    block: Probability | None
    """None never blocks."""


class Manifest(Strict):
    format_version: int = FORMAT_VERSION
    name: str
    labels: tuple[str, ...]
    """None in a model that only embeds."""
    benign_labels: tuple[str, ...]
    pooling: Pooling
    text: TextSettings
    calibration: Calibration | None
    thresholds: dict[str, Thresholds]
    """The default policy, by harmful label."""
    sha256: dict[str, str] = {}

    @property
    def harmful_labels(self) -> list[str]:
        return [label for label in self.labels if label not in self.benign_labels]

    @model_validator(mode="after")
    def _labels_agree(self) -> Self:
        if set(self.labels) != set(self.calibration.biases if self.calibration else ()):
            raise ValueError("the calibration must have a bias for each label")
        if set(self.thresholds) != set(self.harmful_labels) or not set(self.benign_labels) <= set(self.labels):
            raise ValueError("each label must either be benign or have thresholds")
        return self
