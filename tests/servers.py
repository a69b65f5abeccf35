"""Real `unmask` processes, on loopback."""

import csv
import json
import multiprocessing
import os
import runpy
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from unmask.cli import main

ROOT = Path(__file__).parent.parent
EXAMPLE_DATA = ROOT / "examples/posts.csv"
UNMASK = (sys.executable, "-m", "unmask")
WITH_FAULTS = (sys.executable, Path(__file__).with_name("faulty_server.py"))


def example_rows():
    with EXAMPLE_DATA.open(encoding="utf-8") as file:
        return [(row["text"], row["label"]) for row in csv.DictReader(file)]


def unmask(*arguments, stdin=b"", env=None):
    done = subprocess.run([*UNMASK, *map(str, arguments)], input=stdin, capture_output=True, env=os.environ | (env or {}))
    return subprocess.CompletedProcess(done.args, done.returncode, done.stdout.decode(), done.stderr.decode())


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def missing(what):
    (pytest.fail if os.environ.get("REQUIRE_TEST_PROGRAMS") else pytest.skip)(f"{what} is not installed")


def program(name):
    return shutil.which(name) or missing(name)


def metric_total(exposition, name, **labels):
    samples = (sample for family in text_string_to_metric_families(exposition) for sample in family.samples)
    return sum(sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items())


def _run_command_line(arguments, environment, log):
    os.dup2(os.open(log, os.O_WRONLY), sys.stderr.fileno())
    os.environ.clear()
    os.environ.update(environment)
    script, sys.argv = arguments[0], arguments
    main() if script == "unmask" else runpy.run_path(script, run_name="__main__")


class Forked:
    """As `subprocess.Popen`, but forked from a process that has done the imports, which take longer than most tests."""

    _context = multiprocessing.get_context("forkserver")
    _context.set_forkserver_preload(["servers", "unmask.api.workers", "unmask.encoders.onnx_backend"])

    def __init__(self, arguments, environment, log):
        self._process = self._context.Process(target=_run_command_line, args=(arguments, environment, log))
        self._process.start()
        self.pid, self.kill, self.terminate = self._process.pid, self._process.kill, self._process.terminate

    def poll(self):
        return self._process.exitcode

    def wait(self, seconds=None):
        self._process.join(seconds)
        return self.poll()

    def send_signal(self, number):
        os.kill(self.pid, number)


class Server:
    def __init__(self, folder, *flags, env=None, command=(*UNMASK, "serve", "--port", "0", "--device", "cpu"), workers=1):
        self._log = folder / "log"
        arguments, environment = [*map(str, command), *map(str, flags)], os.environ | (env or {})
        with self._log.open("wb") as log:
            if arguments[0] == sys.executable:
                self.process = Forked(arguments[1 + (arguments[1] == "-m") :], environment, self._log)
            else:
                self.process = subprocess.Popen(arguments, stderr=log, env=environment)
        self._workers = workers

    def __enter__(self):
        try:
            wait_for(lambda: self.process.poll() is not None or len(self.logged("ready")) == self._workers)
            assert self.process.poll() is None, self.log
        except BaseException:
            self.process.kill()
            raise
        self.port = int(self.logged("ready")[0]["url"].rpartition(":")[2])
        self.url = f"http://127.0.0.1:{self.port}"
        self.client = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        self.get, self.post = self.client.get, self.client.post
        return self

    def __exit__(self, *_):
        self.client.close()
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return self._log.read_text()

    def logged(self, start):
        lines = (json.loads(line) for line in self.log.splitlines() if line.startswith("{") and line.endswith("}"))
        return [line for line in lines if line["message"].startswith(start)]

    def classify(self, text, **fields):
        return self.post("/classify", json={"texts" if isinstance(text, list) else "text": text, **fields})

    def verdict(self, text, **fields):
        return self.classify(text, **fields).raise_for_status().json()["results"][0]

    def metric(self, name, **labels):
        return metric_total(self.get("/metrics").text, name, **labels)

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=30)
