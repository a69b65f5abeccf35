from contextlib import ExitStack

import pytest
from hypothesis import settings

from servers import Server
from unmask import Moderator

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def moderator():
    return Moderator.load(device="cpu")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The shipped model with no options, for tests that leave it as they found it."""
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
