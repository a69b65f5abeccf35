from contextlib import suppress

import pytest

from servers import wait_for


@pytest.mark.parametrize("post", ["explode", "nothing"], ids=["exception", "NaN"])
def test_a_failed_batch_is_a_500_and_the_next_call_works(faulty, post):
    server = faulty()
    reply = server.classify(post)
    assert (reply.status_code, reply.json()["code"]) == (500, "encoder_failed")
    assert server.post("/v1/moderations", json={"input": post}).json()["error"]["type"] == "server_error"
    assert server.metric("unmask_failures_total", cause="encoder_failed") == 2
    assert server.classify("hello").status_code == server.get("/health/live").status_code == 200
    assert post not in server.log


def test_a_failed_batch_fails_only_its_own_callers(faulty, hold_encoder, callers, gate):
    server = faulty(batch_rows=1)
    hold_encoder(server)
    replies = [callers.submit(server.classify, post) for post in ("hello", "explode", "goodbye")]
    wait_for(lambda: server.metric("unmask_queue_rows") == 3)
    gate.touch()
    assert [reply.result().status_code for reply in replies] == [200, 500, 200]


def test_a_hung_encoder_fails_liveness_and_its_caller_meets_the_deadline(faulty, hold_encoder, gate):
    server = faulty(stall_seconds=0.3, deadline_seconds=0.5)
    reply = hold_encoder(server).result()
    assert (reply.status_code, reply.json()["code"]) == (503, "deadline_exceeded")
    assert server.get("/health/live").status_code == server.get("/health/ready").status_code == 503
    gate.touch()
    wait_for(lambda: server.get("/health/live").status_code == 200)


def test_work_for_a_client_that_left_is_dropped(faulty, hold_encoder, gate):
    server = faulty()
    held = hold_encoder(server)
    body = b'{"texts": ["a", "b", "c"]}'
    with server.connect() as connection:
        connection.sendall(b"POST /classify HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
        wait_for(lambda: server.metric("unmask_queue_rows") == 3)
    wait_for(lambda: server.metric("unmask_failures_total", cause="client_left"))
    gate.touch()
    held.result()
    server.classify("hello")
    assert (server.metric("unmask_batch_rows_sum"), server.metric("unmask_queue_rows"), server.metric("unmask_queue_bytes")) == (
        2,
        0,
        0,
    )


def test_slow_and_endless_requests_are_cut_off(serve):
    server = serve("--read-seconds", 0.5, "--max-body-bytes", 1000)
    start = b"POST /classify HTTP/1.1\r\nHost: a\r\n"
    with server.connect() as sized, server.connect() as chunked, server.connect() as headless:
        sized.sendall(start + b"Content-Length: 100\r\n\r\n{")
        chunked.sendall(start + b"Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n")
        headless.sendall(start)
        assert sized.recv(12) == chunked.recv(12) == b"HTTP/1.1 408"
        with suppress(ConnectionResetError):
            assert headless.recv(1) == b""
    with server.connect() as endless:
        chunk = b"10000\r\n" + b" " * 0x10000 + b"\r\n"
        endless.sendall(start + b"Transfer-Encoding: chunked\r\n\r\n" + chunk)
        assert endless.recv(12) == b"HTTP/1.1 413"
        with pytest.raises(ConnectionError):
            for _ in range(2000):
                endless.sendall(chunk)
    assert server.classify("hello").status_code == 200
