"""Decides which requests are taken on: by their size, and by the work already in hand."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from unmask.errors import Refusal
from unmask.serving.metrics import Metrics
from unmask.serving.settings import Settings

# Even an empty text costs a pass through the encoder.
_BYTES_CHARGED_A_TEXT = 40
_SMALL_REQUEST_BYTES = 1024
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


class Admission:
    """Counts bytes, which follow tokens more closely than characters do. Only the event loop uses it."""

    def __init__(self, capacity_bytes: int, metrics: Metrics) -> None:
        self._capacity_bytes = capacity_bytes
        self._held_bytes = 0
        self._gauge = metrics.queue_bytes
        metrics.queue_capacity_bytes.set(capacity_bytes)

    @contextmanager
    def admit(self, texts: Sequence[str]) -> Iterator[None]:
        work = sum(map(utf8_bytes, texts)) + _BYTES_CHARGED_A_TEXT * len(texts)
        room = self._capacity_bytes * (1 if work <= _SMALL_REQUEST_BYTES else _SHARE_OPEN_TO_LARGE)
        # A request that is larger than the room itself is let in alone, and still leaves the small ones their share.
        work = min(work, int(self._capacity_bytes * _SHARE_OPEN_TO_LARGE))
        if self._held_bytes + work > room:
            raise Refusal(429, "overloaded", "the queue is full: try again shortly")
        self._change(work)
        try:
            yield
        finally:
            self._change(-work)

    def _change(self, work: int) -> None:
        self._held_bytes += work
        self._gauge.set(self._held_bytes)
