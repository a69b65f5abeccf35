"""In a network namespace that has only loopback, since Ray by default reports usage and probes outside addresses."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow.parquet
import pytest

from servers import UNMASK, missing, program


@pytest.fixture
def isolated():
    if subprocess.run([program("unshare"), "--map-root-user", "--net", "true"]).returncode:
        missing("a network namespace")
    # Ray's sockets need a short path. Its processes end with the namespace's first.
    with tempfile.TemporaryDirectory() as scratch:
        namespace = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
        loopback = ["sh", "-c", f'{program("ip")} link set lo up && "$@"', "sh"]
        env = os.environ | {"RAY_TMPDIR": scratch, "HOME": scratch}
        yield lambda *command: subprocess.run(
            [*namespace, *loopback, *command], env=env, capture_output=True, text=True, timeout=400
        )


def write_posts(write, name, count):
    texts = ("hello, all", "you 1diot", None, "I will stab you")
    return write(name, "".join(json.dumps({"id": n, "text": texts[n % 4]}) + "\n" for n in range(count)))


def test_two_nodes_with_one_killed_write_what_the_local_engine_does(isolated, run, keyword_model, write, tmp_path):
    job = ["classify", write_posts(write, "a.jsonl", 12_000), write_posts(write, "b.jsonl", 3000), "--model", keyword_model]
    run(*job, "--out", tmp_path / "local")
    nodes = [sys.executable, Path(__file__).with_name("ray_nodes.py"), tmp_path / "ray"]
    done = isolated(*nodes, *UNMASK, *job, "--out", tmp_path / "ray", "--engine", "ray")
    assert "15000 rows" in done.stderr, done.stderr
    assert 0 < int(done.stdout.split()[-1]) < len(list((tmp_path / "ray").glob("part-*")))
    assert pyarrow.parquet.read_table(tmp_path / "ray").equals(pyarrow.parquet.read_table(tmp_path / "local"))


def test_its_own_cluster_reaches_for_nothing_outside(isolated, keyword_model, write, tmp_path):
    trace = [program("strace"), "--follow-forks", "--seccomp-bpf", "--trace=connect", "-o", tmp_path / "trace"]
    job = ["classify", write_posts(write, "a.jsonl", 2), "--model", keyword_model, "--out", tmp_path / "ray", "--workers", "1"]
    done = isolated(*trace, *UNMASK, *job, "--engine", "ray")
    assert done.returncode == 0, done.stderr
    addresses = set(re.findall(r'connect\(.*AF_INET.*?"(?:::ffff:)?([\w:.]+)"', (tmp_path / "trace").read_text()))
    assert addresses and addresses <= {"127.0.0.1", "::1"}
