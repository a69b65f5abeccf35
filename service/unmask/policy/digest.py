"""A short name for a policy's content, to store beside each verdict."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

from pydantic import BaseModel

_HEX_DIGITS = 16


def digest_of(*parts: object) -> str:
    """The same in every process, and for any order of a table's keys or a set's members."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=_as_json).encode()).hexdigest()[:_HEX_DIGITS]


def _as_json(part: Any) -> object:
    return sorted(part) if isinstance(part, frozenset) else part.model_dump() if isinstance(part, BaseModel) else asdict(part)
