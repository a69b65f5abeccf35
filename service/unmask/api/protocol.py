"""uvicorn's HTTP protocol, with the bounds on time and memory that it lacks. This is all that uses its internals."""

import asyncio
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from unmask.api.problems import problem_reply
from unmask.errors import Refusal
from unmask.serving.settings import Settings

# Longer than the 60 s after which common proxies drop an idle connection, so that they close it and not we.
KEEP_ALIVE_SECONDS = 75

_DISCARDED_BODY_LIMITS = 16
_MOST_HEAD_BYTES = 32_768
_MOST_HEADERS = 200
_MOST_CONNECTIONS = 2048
_MOST_PIPELINED_REQUESTS = 32
_HEAD_TOO_LARGE = Refusal(
    431, "headers_too_large", f"the limit is {_MOST_HEADERS} headers, and {_MOST_HEAD_BYTES} bytes with the URL"
)


def protocol_for(settings: Settings) -> type[HttpToolsProtocol]:
    return type("Bounded", (_Bounded,), {"settings": settings})


class _Bounded(HttpToolsProtocol):
    settings: Settings
    _cut_off: asyncio.TimerHandle | None = None
    _body_bytes = _head_bytes = _unparsed_bytes = 0
    _wants_upgrade = False

    def connection_made(self, transport: Any) -> None:
        if len(self.connections) >= _MOST_CONNECTIONS:
            # One that is idle or still sending makes room, so that such connections cannot shut a probe out.
            waiting = (each for each in self.connections if isinstance(each, _Bounded) and each._is_waiting_for_client)
            next((each.transport for each in waiting), transport).abort()
        super().connection_made(transport)
        self._allow(KEEP_ALIVE_SECONDS)

    def connection_lost(self, exc: Exception | None) -> None:
        self._allow(None)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        self._unparsed_bytes += len(data)
        try:
            while data:
                data = self._feed(data)
            # httptools holds a header until its end, however far off that is.
            if self._unparsed_bytes > _MOST_HEAD_BYTES and not self.transport.is_closing():
                self._refuse_head()
        except httptools.HttpParserError:
            if not self.transport.is_closing():
                self.send_400_response("Invalid HTTP request received.")

    def _feed(self, data: bytes) -> bytes:
        """httptools drops the body of a request that offers an upgrade, as Java's client does. Returns it without the offer."""
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            method, version = self.parser.get_method(), self.parser.get_http_version().encode()
            if method == b"CONNECT":
                raise httptools.HttpParserError from upgrade
            headers = (b"%s: %s" % header for header in self.headers if header[0] != b"upgrade")
            self.parser = httptools.HttpRequestParser(self)
            return b"\r\n".join([b"%s %s HTTP/%s" % (method, self.url, version), *headers, b"", data[upgrade.args[0] :]])
        return b""

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._body_bytes = self._head_bytes = self._unparsed_bytes = 0
        # A second later than the route gives up, so that its 408 gets out.
        self._allow(self.settings.read_seconds + 1)

    def on_url(self, url: bytes) -> None:
        super().on_url(url)
        self._count_head(len(url))

    def on_header(self, name: bytes, value: bytes) -> None:
        super().on_header(name, value)
        self._count_head(len(name) + len(value))

    def on_headers_complete(self) -> None:
        self._unparsed_bytes = 0
        if len(self.pipeline) >= _MOST_PIPELINED_REQUESTS:
            self.transport.abort()
            raise httptools.HttpParserError
        self._wants_upgrade = self.parser.should_upgrade()
        if not self._wants_upgrade:
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        super().on_body(body)
        # Many clients read no reply until they have sent everything, so an oversized body is drained for a while.
        self._body_bytes, self._unparsed_bytes = self._body_bytes + len(body), 0
        if self._body_bytes > self.settings.max_body_bytes * _DISCARDED_BODY_LIMITS + (1 << 24):
            self.transport.abort()

    def on_message_complete(self) -> None:
        if not self._wants_upgrade:
            super().on_message_complete()
            self._allow(KEEP_ALIVE_SECONDS if self.cycle and self.cycle.response_complete else None)

    @property
    def _is_waiting_for_client(self) -> bool:
        return not self.transport.is_closing() and (not self.cycle or self.cycle.response_complete or self.cycle.more_body)

    def _allow(self, seconds: float | None) -> None:
        if self._cut_off:
            self._cut_off.cancel()
        self._cut_off = self.loop.call_later(seconds, self.transport.abort) if seconds else None

    def _count_head(self, size: int) -> None:
        self._head_bytes += size
        if self._head_bytes > _MOST_HEAD_BYTES or len(self.headers) > _MOST_HEADERS:
            self._refuse_head()
            raise httptools.HttpParserError

    def _refuse_head(self) -> None:
        reply = problem_reply(_HEAD_TOO_LARGE)
        headers = b"".join(b"%s: %s\r\n" % header for header in reply.raw_headers)
        self.transport.write(
            b"HTTP/1.1 431 Request Header Fields Too Large\r\nconnection: close\r\n%s\r\n%s" % (headers, reply.body)
        )
        self.transport.close()
