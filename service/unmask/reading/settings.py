"""How a model's posts are read, in training and in serving alike."""

from typing import Literal, Self

from pydantic import Field, model_validator

from unmask.reading.reveal.revealer import Rewrite
from unmask.strict import Strict


class TextSettings(Strict):
    rewrite: Rewrite = "reveal"
    reveal_version: Literal[1] = 1
    """Format 1 stores it. It has no effect."""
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
