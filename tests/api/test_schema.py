import subprocess
import sys
from pathlib import Path


def test_schemathesis_finds_no_server_error(server, tmp_path):
    checks = "not_a_server_error,response_schema_conformance"
    # That route's one answer is 501.
    options = ["--checks", checks, "--exclude-path", "/v1alpha1/comments:suggestscore", "--max-examples", "30", "--seed", "1"]
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json", *options]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
