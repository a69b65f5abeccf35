import json
import socket
from contextlib import ExitStack, suppress

import psutil
import pytest

from servers import wait_for

START = b"POST /classify HTTP/1.1\r\nHost: a\r\n"


def resident_megabytes(server):
    return psutil.Process(server.process.pid).memory_info().rss / 1e6


@pytest.mark.parametrize(
    "head",
    [
        START + b"X: " + b"a" * 33_000 + b"\r\n\r\n",
        START + b"X: a\r\n" * 300,
        b"GET /" + b"a" * 40_000,
        START + b"X: " + b"a" * 10**7,
    ],
    ids=["one header", "many headers", "URL", "endless"],
)
def test_a_large_head_is_refused(server, head):
    with server.connect() as connection:
        with suppress(ConnectionError):
            for start in range(0, len(head), 20_000):
                connection.sendall(head[start : start + 20_000])
        assert connection.recv(12) == b"HTTP/1.1 431"
    assert server.get("/health/live", headers={"Cookie": "a" * 30_000}).status_code == 200


def test_stalled_uploads_and_swollen_bodies_stay_within_bounds(serve):
    server = serve()
    before = resident_megabytes(server)
    for body in ({f"k{number}": 1 for number in range(160_000)}, {"texts": [[]] * 400_000}):
        assert server.post("/classify", content=json.dumps(body, separators=(",", ":"))).json()["code"] == "body_too_large"
    assert server.classify("{[:" * 10_000).status_code == 200
    with ExitStack() as stalled:
        for _ in range(100):
            stalled.enter_context(server.connect()).sendall(START + b"Content-Length: 2000000\r\n\r\n" + b" " * 1_999_000)
        wait_for(lambda: server.metric("unmask_failures_total", cause="overloaded") >= 85)
        assert server.classify("hello").status_code == 200
        assert resident_megabytes(server) - before < 70
    wait_for(lambda: server.post("/classify", content='{"text": "a"}'.ljust(2_000_000)).status_code == 200)


def test_an_endless_pipeline_is_cut_off(server):
    with server.connect() as connection, suppress(ConnectionError):
        connection.sendall(b"GET /health/live HTTP/1.1\r\nHost: a\r\n\r\n" * 1000)
        connection.shutdown(socket.SHUT_WR)
        assert connection.makefile("rb").read().count(b"200 OK") < 100
    assert server.get("/health/live").status_code == 200


def test_a_thousand_policies_with_terms_of_their_own_add_little(serve, write):
    policy = write("policy.toml", "format_version = 1")
    before = resident_megabytes(serve("--policy", policy))
    terms = ["zorb" + "".join("bcdfghjklm"[int(digit)] + "a" for digit in f"{number:03}") for number in range(1000)]
    named = (
        f"policies.{term} = {{lexicon = [{{term = '{term}', reading = 'idiot'}}], block_terms = ['{term}x']}}" for term in terms
    )
    policy.write_text("\n".join(["format_version = 1", *named]))
    server = serve("--policy", policy)
    disguised = f"you {terms[7].replace('o', '0')}"
    assert [server.verdict(disguised, policy=name)["flagged"] for name in terms[6:9]] == [False, True, False]
    assert resident_megabytes(server) - before < 50
