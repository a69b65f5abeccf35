import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from servers import WITH_FAULTS, wait_for


@pytest.fixture
def gate(tmp_path):
    return tmp_path / "gate"


@pytest.fixture
def faulty(serve, gate):
    return lambda **settings: serve(gate, json.dumps(settings), command=WITH_FAULTS)


@pytest.fixture
def callers(gate):
    with ThreadPoolExecutor(32) as pool:
        yield pool
        gate.touch()


@pytest.fixture
def hold_encoder(callers):
    """Keeps a faulty server's one encoder thread busy until the gate opens."""

    def hold(server):
        held = callers.submit(server.classify, "patience")
        wait_for(
            lambda: server.metric("unmask_stage_duration_seconds_count", stage="read") and not server.metric("unmask_queue_rows")
        )
        return held

    return hold
