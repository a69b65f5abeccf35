"""Errors whose message is meant for the user."""

from collections.abc import Mapping, Sequence
from typing import Any


class UnmaskError(Exception):
    """The command line prints these without a traceback."""


class ModelError(UnmaskError):
    """A model folder cannot be used."""


class DeviceError(UnmaskError):
    """The device that was asked for cannot be used."""


class InputError(UnmaskError):
    """A file or setting that the user gave is wrong."""


class EncoderError(UnmaskError):
    """The encoder failed, so there is no verdict."""


class Refusal(Exception):
    """Why a request got no verdict. Each wire format words it in its own way."""

    def __init__(self, status: int, code: str, detail: str, index: int | None = None) -> None:
        """`code` is stable, `detail` never quotes a post, and `index` is that of the text at fault."""
        super().__init__(detail)
        self.status = status
        self.code = code
        self.detail = detail
        self.index = index


def describe_invalid(errors: Sequence[Mapping[str, Any]]) -> str:
    """pydantic's findings as `key: cause`, without the values, which may be posts or secrets."""
    return "; ".join(
        ": ".join(filter(None, (".".join(map(str, error["loc"]))[:80], error["msg"].removeprefix("Value error, "))))
        for error in errors[:5]
    )
