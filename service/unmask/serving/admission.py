"""Decides which requests are taken on: by their size, and by the work already in hand."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from unmask.encoders.backend import TokenRow
from unmask.errors import Refusal
from unmask.serving.settings import Settings

# Even an empty text costs a pass through the encoder.
_BYTES_CHARGED_A_TEXT = 40
# Long prose is read twice, in windows and by sentence.
_BYTES_CHARGED_A_TOKEN = 2
_SHARE_OPEN_TO_LARGE = 0.75


def check_sizes(texts: Sequence[str], settings: Settings) -> None:
    if len(texts) > settings.max_request_texts:
        raise Refusal(413, "too_many_texts", f"the request has {len(texts)} texts, and the limit is {settings.max_request_texts}")
    for index, text in enumerate(texts):
        if len(text) > settings.max_text_characters:
            detail = f"text {index} has {len(text)} characters, and the limit is {settings.max_text_characters}"
            raise Refusal(413, "text_too_long", detail, index)
    if (characters := sum(map(len, texts))) > settings.max_request_characters:
        detail = f"the texts have {characters} characters together, and the limit is {settings.max_request_characters}"
        raise Refusal(413, "request_too_long", detail)


def utf8_bytes(text: str) -> int:
    return len(text.encode(errors="surrogatepass"))


def text_bytes(texts: Sequence[str]) -> int:
    """A first estimate of the work. Bytes follow tokens more closely than characters do."""
    return sum(map(utf8_bytes, texts)) + _BYTES_CHARGED_A_TEXT * len(texts)


def token_bytes(rows: Sequence[TokenRow]) -> int:
    """The real work, as the bytes of prose that cost as much. Emoji and some scripts cost several times their own."""
    return _BYTES_CHARGED_A_TOKEN * sum(map(len, rows))


class Capacity:
    """Bytes that the requests in hand share. Only the event loop uses it."""

    def __init__(self, most_bytes: int, small_bytes: int, report: Callable[[int], None] = lambda _: None) -> None:
        self._most_bytes = most_bytes
        self._small_bytes = small_bytes
        self._held_bytes = 0
        self._report = report

    def hold(self) -> "Share":
        return Share(self)

    def exchange(self, held: int, wanted: int) -> int:
        """Returns what the request holds now."""
        open_to_large = int(self._most_bytes * _SHARE_OPEN_TO_LARGE)
        room = self._most_bytes if wanted <= self._small_bytes else open_to_large
        # A request that is larger than the room itself is let in alone, and still leaves the small ones their share.
        wanted = min(wanted, open_to_large)
        if wanted > held and self._held_bytes - held + wanted > room:
            raise Refusal(429, "overloaded", "the queue is full: try again shortly")
        self._held_bytes += wanted - held
        self._report(self._held_bytes)
        return wanted


class Share(AbstractContextManager["Share"]):
    """One request's part of a capacity, until it ends."""

    def __init__(self, capacity: Capacity) -> None:
        self._capacity = capacity
        self._bytes = 0

    def resize(self, wanted_bytes: int) -> None:
        """It never shrinks."""
        if wanted_bytes > self._bytes:
            self._bytes = self._capacity.exchange(self._bytes, wanted_bytes)

    def __exit__(self, *_: object) -> None:
        self._capacity.exchange(self._bytes, 0)
