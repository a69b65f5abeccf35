"""Classifies a stream of posts in constant memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from queue import Queue
from threading import Thread

from unmask.bulk.judging import Outcome
from unmask.bulk.posts import InputPost

_POSTS_A_CHUNK = 256
_CHARACTERS_A_CHUNK = 200_000


def classified(
    posts: Iterable[InputPost], judge: Callable[[list[InputPost]], list[Outcome]]
) -> Iterator[tuple[list[InputPost], list[Outcome]]]:
    """Two chunks are under way at once, so that one is read while the other is encoded."""
    running: deque[tuple[list[InputPost], Future[list[Outcome]]]] = deque()
    with ThreadPoolExecutor(2) as pool:
        for chunk, more_wait in _chunks(posts):
            running.append((chunk, pool.submit(judge, chunk)))
            while len(running) > (2 if more_wait else 0):
                done, outcomes = running.popleft()
                yield done, outcomes.result()


def _chunks(posts: Iterable[InputPost]) -> Iterator[tuple[list[InputPost], bool]]:
    """Whatever has arrived, and whether more posts wait, so that a slow pipe's posts are answered as they come."""
    arrived: Queue[InputPost | BaseException | None] = Queue(2 * _POSTS_A_CHUNK)

    def read() -> None:
        try:
            for post in posts:
                arrived.put(post)
            arrived.put(None)
        except BaseException as error:
            arrived.put(error)

    Thread(target=read, daemon=True).start()
    chunk: list[InputPost] = []
    characters = 0
    while isinstance(item := arrived.get(), InputPost):
        chunk.append(item)
        characters += len(item.text)
        more_wait = not arrived.empty()
        if not more_wait or len(chunk) == _POSTS_A_CHUNK or characters >= _CHARACTERS_A_CHUNK:
            yield chunk, more_wait
            chunk, characters = [], 0
    yield chunk, False
    if item:
        raise item
