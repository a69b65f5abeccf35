"""Load over loopback. It speaks bare HTTP, since it shares the cores with the server."""

import asyncio
import json
import re
import time
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

_CONTENT_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)
_MOST_CONNECTIONS = 900

POSTS_A_LIST = 64
CONNECTIONS_FOR_LISTS = 4
LIVENESS = b"GET /health/live HTTP/1.1\r\nHost: localhost\r\n\r\n"


class Reply(NamedTuple):
    status: int
    seconds: float
    ended_at: float


def classify_request(body: dict[str, object]) -> bytes:
    content = json.dumps(body).encode()
    head = f"POST /classify HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(content)}"
    return f"{head}\r\n\r\n".encode() + content


def list_requests(posts: Sequence[str]) -> list[bytes]:
    starts = range(0, len(posts) - POSTS_A_LIST + 1, POSTS_A_LIST)
    return [classify_request({"texts": posts[start : start + POSTS_A_LIST]}) for start in starts]


class _Client:
    """Keeps its connections, and opens one more whenever all are busy."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []
        self._allowed = asyncio.Semaphore(_MOST_CONNECTIONS)

    async def send(self, request: bytes, due_at: float) -> Reply:
        async with self._allowed:
            reader, writer = self._idle.pop() if self._idle else await asyncio.open_connection("127.0.0.1", self._port)
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(_CONTENT_LENGTH.findall(head)[0]))
            self._idle.append((reader, writer))
        now = time.perf_counter()
        return Reply(int(head.split(maxsplit=2)[1]), now - due_at, now)

    def close(self) -> None:
        for _, writer in self._idle:
            writer.close()


async def closed_loop(port: int, requests: Sequence[bytes], connections: int) -> list[Reply]:
    """Each connection sends its next request when it has the last one's reply."""
    client, waiting = _Client(port), iter(requests)

    async def keep_sending() -> list[Reply]:
        return [await client.send(request, time.perf_counter()) for request in waiting]

    replies = [reply for each in await asyncio.gather(*(keep_sending() for _ in range(connections))) for reply in each]
    client.close()
    if statuses := {reply.status for reply in replies} - {200}:
        raise RuntimeError(f"the server answered with {sorted(statuses)}")
    return replies


async def open_loop(port: int, requests: Sequence[bytes], per_second: float, seconds: float) -> list[Reply]:
    """Poisson arrivals. Latency counts from when a request was due, so a slow server cannot hide by holding the sender up."""
    client, random = _Client(port), Random(0)
    due_at = started = time.perf_counter()
    sent: list[asyncio.Task[Reply]] = []
    while (due_at := due_at + random.expovariate(per_second)) < started + seconds:
        await asyncio.sleep(due_at - time.perf_counter())
        sent.append(asyncio.create_task(client.send(requests[len(sent) % len(requests)], min(due_at, time.perf_counter()))))
    replies = await asyncio.gather(*sent)
    client.close()
    return replies
