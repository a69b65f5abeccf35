"""The manifest of a model folder."""

from typing import Self

from pydantic import model_validator

from unmask.encoders.backend import WEIGHTS, Pooling
from unmask.policy.file import Thresholds
from unmask.reading.languages.detector import ENGLISH
from unmask.reading.reader import TextSettings
from unmask.scoring.calibration import Calibration, Calibrator
from unmask.strict import Strict

FORMAT_VERSION = 2
CORRECTIONS = "corrections.safetensors"


class Manifest(Strict):
    format_version: int = 1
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

    @property
    def categories(self) -> tuple[str, ...]:
        """Those that were trained."""
        return tuple(self.calibration.categories) if self.calibration else ()

    @property
    def languages(self) -> tuple[str, ...]:
        return self.text.languages or (ENGLISH,)

    @property
    def least_format_version(self) -> int:
        """A model that uses nothing of format 2 stays open to releases that read only format 1."""
        text = self.text
        reads_anew = text.quotes_with_reply or text.languages or text.rewrite == "reveal_with_stand_ins"
        return 2 if self.categories or reads_anew or WEIGHTS not in self.sha256 or CORRECTIONS in self.sha256 else 1

    @property
    def calibrator(self) -> Calibrator:
        assert self.calibration
        return Calibrator(self.calibration, self.labels, self.benign_labels)

    @model_validator(mode="after")
    def _labels_agree(self) -> Self:
        if set(self.labels) != set(self.calibration.biases if self.calibration else ()):
            raise ValueError("the calibration must have a bias for each label")
        if set(self.thresholds) != set(self.harmful_labels) or not set(self.benign_labels) <= set(self.labels):
            raise ValueError("each label must either be benign or have thresholds")
        return self
