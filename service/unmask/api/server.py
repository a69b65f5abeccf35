"""Runs one worker under uvicorn: its sockets, signals and shutdown."""

import asyncio
import ipaddress
import logging
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from prometheus_client import CollectorRegistry, start_http_server

from unmask.api.app import create_app
from unmask.api.protocol import KEEP_ALIVE_SECONDS, protocol_for
from unmask.errors import InputError
from unmask.serving.service import Service, collect_and_freeze
from unmask.serving.settings import Settings

logger = logging.getLogger(__name__)


def listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(f"cannot listen on {settings.host} port {settings.port}: {error.strerror}") from error


def serve_metrics(settings: Settings, registry: CollectorRegistry) -> None:
    if settings.metrics_port:
        try:
            start_http_server(settings.metrics_port, settings.host, registry)
        except OSError as error:
            raise InputError(f"cannot listen on the metrics port {settings.metrics_port}: {error.strerror}") from error


class Server(uvicorn.Server):
    def __init__(self, service: Service) -> None:
        settings = service.settings
        config = uvicorn.Config(
            create_app(service),
            http=protocol_for(settings),
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=round(settings.read_seconds + settings.deadline_seconds) + 1,
        )
        super().__init__(config)
        self._service = service
        self._reloads: set[asyncio.Task[None]] = set()

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """In place of uvicorn's own, which stops listening at once and then dies of the signal."""
        loop, delay_seconds = asyncio.get_running_loop(), self._service.settings.drain_delay_seconds
        loop.add_signal_handler(signal.SIGTERM, self._drain, delay_seconds)
        loop.add_signal_handler(signal.SIGINT, self._drain, 0)
        loop.add_signal_handler(signal.SIGHUP, self._reload)
        yield

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        assert sockets
        await super().startup(sockets)
        await self._service.start()
        collect_and_freeze()
        host, port = sockets[0].getsockname()[:2]
        if not ipaddress.ip_address(host).is_loopback and not self._service.keys.required:
            logger.warning("listening beyond loopback with no API key: anyone who can reach the port can use the service")
        url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        logger.info("ready", extra={"fields": {"url": url, "model": self._service.moderator.model_id}})

    def _drain(self, delay_seconds: float) -> None:
        logger.info("draining", extra={"fields": {"delay_seconds": delay_seconds}})
        self._service.draining = True
        asyncio.get_running_loop().call_later(delay_seconds, setattr, self, "should_exit", True)

    def _reload(self) -> None:
        task = asyncio.create_task(self._service.reload())
        self._reloads.add(task)
        task.add_done_callback(self._reloads.discard)
