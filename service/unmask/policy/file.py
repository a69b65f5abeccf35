"""The policy file as it is stored. Its top level is the default policy, which the named ones start from."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, ValidationError

from unmask.errors import InputError, describe_invalid
from unmask.reading.personal_data import Kind
from unmask.records import read_toml
from unmask.strict import Probability, Strict

POLICY_FORMAT_VERSION = 1
DEFAULT_POLICY = "default"

Action = Literal["allow", "review", "block"]
Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class Thresholds(Strict):
    review: Probability
    block: Probability | None
    """None never blocks."""


class ThresholdRule(Strict):
    review: Annotated[Probability, Field(strict=True)] | None = None
    block: Annotated[Probability, Field(strict=True)] | Literal["never"] | None = None


class LexiconEntry(Strict):
    term: Phrase
    reading: str = ""
    kind: str = "coded"
    label: str = ""
    ambiguous: bool = False
    language: str = ""


class Rules(Strict):
    thresholds: dict[str, ThresholdRule] = {}
    ignore: tuple[str, ...] = ()
    allow_phrases: tuple[Phrase, ...] = ()
    block_terms: tuple[Phrase, ...] = ()
    review_terms: tuple[Phrase, ...] = ()
    lexicon: tuple[LexiconEntry, ...] = ()
    unreadable: Action = "allow"
    personal_data: dict[Kind, Action] = {}
    attributes: dict[str, Annotated[tuple[str, ...], Field(min_length=1)]] = {}


class PolicyFile(Rules):
    format_version: int
    tuned_for: str | None = None
    """The id of the model whose scores the thresholds were fitted to."""
    policies: dict[str, Rules] = {}

    @classmethod
    def read(cls, path: Path) -> Self:
        stored = read_toml(path)
        if isinstance(version := stored.get("format_version"), int) and version > POLICY_FORMAT_VERSION:
            raise InputError(f"policy {path}: its format {version} is newer than this release reads: upgrade unmask")
        try:
            return cls.model_validate(stored)
        except ValidationError as error:
            raise InputError(f"policy {path}: {describe_invalid(error.errors())}") from error
