"""Starts the service, as one process or as several that share a socket."""

import logging
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
from contextlib import suppress
from multiprocessing.connection import wait

from unmask.api.server import Server, listen, serve_metrics
from unmask.errors import UnmaskError
from unmask.processes import end_with_parent
from unmask.serving.logs import log_as_json
from unmask.serving.metrics import MULTIPROCESS_VARIABLE, registry_of_all_workers
from unmask.serving.reloading import Loader, load_moderator
from unmask.serving.service import Service
from unmask.serving.settings import Settings

logger = logging.getLogger(__name__)


def serve(settings: Settings, load: Loader = load_moderator) -> None:
    _prepare_process(settings)
    if settings.workers > 1:
        with tempfile.TemporaryDirectory(prefix="unmask-metrics-") as shared_metrics:
            os.environ[MULTIPROCESS_VARIABLE] = shared_metrics
            _supervise(settings, load)
        return
    service = Service(settings, load)
    serve_metrics(settings, service.metrics.registry)
    Server(service).run([listen(settings)])


def _prepare_process(settings: Settings) -> None:
    log_as_json(settings.log_level)
    # Until the server runs: a reload that is asked for during start-up must not kill it.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)


def _supervise(settings: Settings, load: Loader) -> None:
    """Passes signals on. If one worker ends, all do, and whatever runs the service restarts it whole."""
    listener = listen(settings)
    serve_metrics(settings, registry_of_all_workers())
    spawn = multiprocessing.get_context("spawn")
    workers = [spawn.Process(target=_work, args=(settings, load, listener)) for _ in range(settings.workers)]

    def pass_on(number: int, _: object = None) -> None:
        for worker in workers:
            if worker.pid and worker.exitcode is None:
                with suppress(ProcessLookupError):
                    os.kill(worker.pid, number)

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, pass_on)
    for worker in workers:
        worker.start()
    # Only now, so that the workers inherit an ignored SIGHUP.
    signal.signal(signal.SIGHUP, pass_on)
    listener.close()
    wait([worker.sentinel for worker in workers])
    pass_on(signal.SIGTERM)
    for worker in workers:
        worker.join()
    if failed := [worker.exitcode for worker in workers if worker.exitcode not in (0, -signal.SIGTERM)]:
        raise UnmaskError(f"a worker ended with exit code {failed[0]}")


def _work(settings: Settings, load: Loader, listener: socket.socket) -> None:
    _prepare_process(settings)
    end_with_parent()
    try:
        Server(Service(settings, load)).run([listener])
    except UnmaskError as error:
        logger.error("%s", error)
        sys.exit(1)
