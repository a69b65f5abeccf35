import json
import os
import re
import sys
from contextlib import ExitStack

import pytest
from click.testing import CliRunner
from hypothesis import settings
from playwright.sync_api import expect, sync_playwright

from keyword_model import write_keyword_model
from servers import Server, program
from unmask import Moderator
from unmask.cli import unmask

# Tests run side by side, where threads that spin while they wait only slow each other.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def shipped():
    return Moderator.load(device="cpu")


@pytest.fixture(scope="session")
def keyword_model(tmp_path_factory):
    return write_keyword_model(tmp_path_factory.mktemp("keywords"))


@pytest.fixture(scope="session", autouse=True)
def servers_take_the_keyword_model(keyword_model):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UNMASK_MODEL", str(keyword_model))
        yield


@pytest.fixture(scope="session")
def moderator(keyword_model):
    return Moderator.load(keyword_model, device="cpu")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """With no options, for tests that leave it as they found it."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def serve(tmp_path_factory):
    """Starts servers of a test's own, and stops them after it."""
    with ExitStack() as started:
        yield lambda *flags, **options: started.enter_context(Server(tmp_path_factory.mktemp("server"), *flags, **options))


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture(scope="session")
def run():
    """The command line in this process, which spares each test the import of torch."""

    def invoke(*arguments):
        # Accelerate would keep the precision of this process's first training run.
        if state := sys.modules.get("accelerate.state"):
            state.AcceleratorState._reset_state(reset_partial_state=True)
        return CliRunner().invoke(unmask, list(map(str, arguments)), catch_exceptions=False)

    return invoke


@pytest.fixture
def table(write):
    return lambda rows: write("rows.jsonl", "\n".join(json.dumps({"text": text, "label": label}) for text, label in rows))


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=["--disable-background-networking"])


@pytest.fixture
def page(browser):
    """A phone's, which fails the test if it asks any other host for anything."""
    outside = []
    with browser.new_context(viewport={"width": 360, "height": 700}) as phone:
        phone.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: (outside.append(route.request.url), route.abort()))
        yield phone.new_page()
    assert not outside
