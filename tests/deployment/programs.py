"""Runs the real programs that check the deployment files."""

import subprocess
from contextlib import contextmanager

import httpx
import yaml

from servers import ROOT, program


def output_of(name, *arguments, **options):
    done = subprocess.run([program(name), *map(str, arguments)], capture_output=True, text=True, **{"cwd": ROOT, **options})
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextmanager
def running(log, name, *arguments):
    with log.open("ab") as file, subprocess.Popen([program(name), *map(str, arguments)], stdout=file, stderr=file) as process:
        try:
            yield process
        finally:
            process.terminate()


def answers(url, **options):
    try:
        return httpx.get(url, trust_env=False, **options).is_success
    except httpx.TransportError:
        return False


def built(folder):
    """A kustomization's objects, by kind."""
    return {each["kind"]: each for each in yaml.safe_load_all(output_of("kustomize", "build", folder))}
