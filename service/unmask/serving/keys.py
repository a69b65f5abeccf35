"""API keys."""

import hashlib
import hmac
from collections.abc import Iterable
from typing import Self

from unmask.errors import InputError, Refusal
from unmask.records import open_text
from unmask.serving.settings import Settings


def _digest(key: str) -> bytes:
    """Digests are all one length, so comparing them gives away neither a key nor its length."""
    return hashlib.sha256(key.encode(errors="surrogatepass")).digest()


class Keys:
    def __init__(self, keys: Iterable[str]) -> None:
        self._digests = [_digest(key) for key in keys]

    @classmethod
    def of(cls, settings: Settings) -> Self:
        keys = list(settings.api_key)
        if settings.api_key_file:
            with open_text(settings.api_key_file) as file:
                from_file = [key for line in file if (key := line.strip()) and not key.startswith("#")]
            if not from_file:
                raise InputError(f"the key file {settings.api_key_file} has no keys")
            keys += from_file
        return cls(keys)

    @property
    def required(self) -> bool:
        return bool(self._digests)

    def check(self, offered: str | None) -> None:
        if not self._digests:
            return
        if not offered:
            raise Refusal(401, "missing_key", "send an API key, as `Authorization: Bearer KEY`")
        digest = _digest(offered)
        if not sum(hmac.compare_digest(digest, known) for known in self._digests):
            raise Refusal(401, "invalid_key", "the API key is not valid")
