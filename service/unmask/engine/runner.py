"""Who does the slow steps of the flow: the caller's own thread here, or the server's pipeline."""

import threading
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol, TypeVar

from unmask.encoders.backend import Backend, Floats, TokenRow
from unmask.encoders.batches import encode_all
from unmask.reading.reader import Post

Result = TypeVar("Result")


class Runner(Protocol):
    async def read(self, texts: Sequence[str], read: Callable[[str], Post]) -> list[Post]: ...

    async def cosines(self, rows: Sequence[TokenRow]) -> Floats: ...

    def deciding(self) -> AbstractContextManager[object]: ...


class LocalRunner:
    """Never suspends, so `finish` can run the flow with no event loop."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._encoding = threading.Lock()

    async def read(self, texts: Sequence[str], read: Callable[[str], Post]) -> list[Post]:
        return [read(text) for text in texts]

    async def cosines(self, rows: Sequence[TokenRow]) -> Floats:
        with self._encoding:  # One call already uses all of the back end's threads.
            return encode_all(self._backend, rows).cosines

    def deciding(self) -> AbstractContextManager[object]:
        return nullcontext()


def finish(flow: Coroutine[Any, Any, Result]) -> Result:
    """Unlike `asyncio.run`, it also works inside a running loop, as in a notebook."""
    try:
        flow.send(None)
    except StopIteration as ended:
        result: Result = ended.value
        return result
    raise RuntimeError("the flow waited, so it needs an event loop")
