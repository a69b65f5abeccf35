"""Remembers one model's cosines for repeated windows. It holds digests, from which no post can be read."""

import hashlib
import secrets
from array import array
from collections import OrderedDict

from unmask.encoders.backend import Floats, TokenRow


class CosineCache:
    def __init__(self, capacity_rows: int) -> None:
        self.capacity_rows = capacity_rows
        self._secret = secrets.token_bytes(16)
        self._cosines: OrderedDict[bytes, Floats] = OrderedDict()

    def key(self, row: TokenRow) -> bytes:
        return hashlib.blake2b(array("i", row), digest_size=16, key=self._secret).digest()

    def get(self, key: bytes) -> Floats | None:
        if key in self._cosines:
            self._cosines.move_to_end(key)
        return self._cosines.get(key)

    def put(self, key: bytes, cosines: Floats) -> None:
        # A copy, since a view would keep its whole request's array alive.
        self._cosines[key] = cosines.copy()
        if len(self._cosines) > self.capacity_rows:
            self._cosines.popitem(last=False)
