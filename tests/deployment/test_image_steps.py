"""Carries out the CPU image's steps with no Docker engine, in a folder that stands in for the image's root."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
import pytest
from programs import answers, built

from servers import ROOT, free_port, missing, wait_for

pytestmark = pytest.mark.slow

# The base image's Python. It must be one that another user can run.
SYSTEM_PYTHON = Path("/usr/bin/python3")


def cpu_steps():
    """(instruction, argument) for the stages that the default target needs, in order."""
    lines = (ROOT / "Dockerfile").read_text().replace("\\\n", "").splitlines()
    stages, sources = {}, {}
    for instruction, argument in (line.split(" ", 1) for line in lines if line[:1].isupper() and not line.startswith("ARG")):
        if instruction == "FROM":
            base, _, name = argument.split()
            stages[name], sources[name] = [], {base}
        else:
            stages[name].append((instruction, argument))
            sources[name].update(re.findall(r"--from=(\S+)", argument))
    assert list(stages)[-1] == "cpu"
    needed = {"cpu"}
    for name in reversed(stages):
        if name in needed:
            needed |= sources[name]
    return [step for name, steps in stages.items() if name in needed for step in steps]


@pytest.fixture
def image():
    """The root folder, and the last argument of each instruction."""
    if not SYSTEM_PYTHON.exists():
        missing(SYSTEM_PYTHON)
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        root.chmod(0o755)
        (root / "build").mkdir()
        tools = f'python() {{ {SYSTEM_PYTHON} "$@"; }}; pip() {{ {sys.executable} -m pip "$@"; }}; '
        let_in = (ROOT / ".dockerignore").read_text().split()
        steps = [(instruction, argument.replace("/opt/", f"{root}/opt/")) for instruction, argument in cpu_steps()]
        for instruction, argument in steps:
            *sources, target = argument.split()
            if instruction == "RUN":
                subprocess.run(["bash", "-c", tools + argument], cwd=root / "build", check=True)
            elif instruction == "COPY" and argument.startswith("--from"):
                if sources[1] != target:
                    shutil.copytree(sources[1], target, dirs_exist_ok=True)
            elif instruction == "COPY":
                assert all(f"!{source}" in let_in for source in sources)
                subprocess.run(["cp", "-r", *sources, root / "build" / target], cwd=ROOT, check=True)
        shutil.rmtree(root / "build")
        yield root, dict(steps)


def test_the_cpu_image_serves_as_the_manifests_start_it(image):
    root, instructions = image
    installed = root / "opt/unmask"
    megabytes = sum(file.lstat().st_size for file in installed.rglob("*")) / 1e6
    print(f"added to the base image: {megabytes:.0f} MB")
    # The slim base image is about 130 MB.
    assert megabytes < 270 and not list(installed.glob("lib/*/site-packages/torch"))

    objects = built("k8s/overlays/cpu")
    (container,) = objects["Deployment"]["spec"]["template"]["spec"]["containers"]
    (root / "etc/unmask").mkdir(parents=True)
    (root / "etc/unmask/policy.toml").write_text(objects["ConfigMap"]["data"]["policy.toml"])
    env = dict(pair.replace("$PATH", os.defpath).split("=") for pair in instructions["ENV"].split())
    env |= {each["name"]: each.get("value", "a-key").replace("/etc/", f"{root}/etc/") for each in container["env"]}
    port = free_port()
    env |= {"UNMASK_HOST": "127.0.0.1", "UNMASK_METRICS_PORT": str(free_port()), "UNMASK_PORT": "tcp://127.0.0.1:8000"}
    # Every file is root's, so this user can write to none.
    user = {"user": int(instructions["USER"].split(":")[0])} if os.geteuid() == 0 else {}
    command = [*json.loads(instructions["ENTRYPOINT"]), *json.loads(instructions["CMD"]), "--port", str(port)]
    health_check = json.loads(re.search(r"\[.*", instructions["HEALTHCHECK"])[0])

    def healthy():
        return subprocess.run(health_check, env=env | {"UNMASK_PORT": str(port)}, **user).returncode == 0

    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen(command, env=env, cwd=root, **user) as server:
        try:
            for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
                wait_for(lambda probe=probe: answers(url + container[probe]["httpGet"]["path"]))
            assert healthy() and answers(url) and answers(f"http://127.0.0.1:{env['UNMASK_METRICS_PORT']}/metrics")
            reply = httpx.post(f"{url}/classify", json={"text": "you 1diot"}, headers={"X-Api-Key": "a-key"}, trust_env=False)
            assert reply.json()["results"][0]["algospeak"]
        finally:
            server.terminate()
        wait_for(lambda: not healthy())
        assert server.wait(60) == 0
