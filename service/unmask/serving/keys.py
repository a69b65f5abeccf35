"""API keys."""

import hashlib
import hmac
import re
from collections.abc import Iterable
from typing import Self

from unmask.errors import InputError, Refusal
from unmask.records import open_text
from unmask.serving.settings import Settings

_COMMENT = re.compile(r"(?:^|\s)#.*")


def _digest(key: str) -> bytes:
    """Digests are all one length, so comparing them gives away neither a key nor its length."""
    return hashlib.sha256(key.encode(errors="surrogatepass")).digest()


class Keys:
    def __init__(self, keys: Iterable[str], required: bool) -> None:
        self.required = required
        self._digests = [_digest(key) for key in keys]

    @classmethod
    def of(cls, settings: Settings, may_be_empty: bool = False) -> Self:
        """On a reload the file `may_be_empty`, which revokes its last key."""
        keys = list(settings.api_key)
        if settings.api_key_file:
            with open_text(settings.api_key_file) as file:
                from_file = [key for line in file if (key := _COMMENT.sub("", line).strip())]
            if not from_file and not may_be_empty:
                raise InputError(f"the key file {settings.api_key_file} has no keys")
            keys += from_file
        return cls(keys, required=bool(keys or settings.api_key_file))

    def check(self, offered: str | None) -> None:
        if not self.required:
            return
        if not offered:
            raise Refusal(401, "missing_key", "send an API key, as `Authorization: Bearer KEY`")
        digest = _digest(offered)
        if not sum(hmac.compare_digest(digest, known) for known in self._digests):
            raise Refusal(401, "invalid_key", "the API key is not valid")
