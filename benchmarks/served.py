"""Starts a server on loopback for the length of a measurement."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection

import psutil
from prometheus_client.parser import text_string_to_metric_families

UNMASK = ("unmask", "serve", "--device", "cpu", "--cache-rows", "0")
LITSERVE = ("benchmarks.general_server",)


def _get(port: int, path: str) -> str | None:
    with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection, suppress(ConnectionError):
        connection.request("GET", path)
        reply = connection.getresponse()
        return reply.read().decode() if reply.status == 200 else None
    return None


@dataclass(frozen=True)
class Served:
    port: int
    process: psutil.Process
    ready_seconds: float

    def resident_megabytes(self) -> float:
        return float(sum(each.memory_info().rss for each in [self.process, *self.process.children(recursive=True)]) / 1e6)

    def metric(self, name: str, **labels: str) -> float:
        samples = (
            each for family in text_string_to_metric_families(_get(self.port, "/metrics") or "") for each in family.samples
        )
        return sum(each.value for each in samples if each.name == f"unmask_{name}" and labels.items() <= each.labels.items())


@contextmanager
def served(*module_and_flags: str) -> Iterator[Served]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [sys.executable, "-m", *module_and_flags, "--port", str(port)]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True) as process:
        try:
            while _get(port, "/health/ready") is None:
                if process.poll() is not None:
                    raise RuntimeError(f"it ended before it was ready: {' '.join(command)}")
                time.sleep(0.02)
            yield Served(port, psutil.Process(process.pid), time.perf_counter() - started)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
