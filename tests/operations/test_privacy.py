"""At the level of system calls, in a network namespace that has only loopback."""

import os
import re
import subprocess
import sys

import pytest

from servers import EXAMPLE_DATA, ROOT, missing, program

_SERVE = """
import os, signal, threading, time
from unmask.cli import main
def stop():
    while signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        time.sleep(0.1)
    time.sleep(2)
    os.kill(os.getpid(), signal.SIGTERM)
threading.Thread(target=stop, daemon=True).start()
main()
"""
ENTRY_POINTS = {
    "serve": ["-c", _SERVE, "serve", "--port", "0"],
    "classify": ["-m", "unmask", "classify", ROOT / "examples/four_labels.csv"],
    "import": ["-c", "import unmask; unmask.Moderator.load().classify(['hello'])"],
    "discover": ["-m", "unmask", "discover", ROOT / "examples/week.csv", "--out", "terms.csv"],
    "teach": ["-m", "unmask", "teach", EXAMPLE_DATA, "--out", "taught", "--model", ROOT / "tests/fixtures/format_1/model"],
}


@pytest.fixture
def traced(tmp_path):
    """Returns the attempts to connect, and what was left in the home folder."""
    if subprocess.run([program("unshare"), "--map-root-user", "--net", "true"]).returncode:
        missing("a network namespace")

    def run(*arguments):
        home, trace = tmp_path / "home", tmp_path / "trace"
        home.mkdir()
        env = {"HOME": str(home), "PATH": os.environ["PATH"], "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
        strace = [program("strace"), "--follow-forks", "--seccomp-bpf", "--trace=connect,sendto,sendmsg,sendmmsg", "-o", trace]
        command = ["unshare", "--map-root-user", "--net", *strace, sys.executable, *arguments]
        done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return re.findall(r".*AF_INET.*", trace.read_text()), list(home.rglob("*"))

    return run


@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_no_entry_point_connects_or_writes_in_the_home_folder(traced, name):
    assert traced(*ENTRY_POINTS[name]) == ([], [])


def test_the_trace_would_show_both(traced):
    script = "import pathlib, socket; socket.socket().connect_ex(('127.0.0.1', 9)); (pathlib.Path.home() / 'id').touch()"
    attempts, written = traced("-c", script)
    assert len(attempts) == len(written) == 1
