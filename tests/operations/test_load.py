import string
from random import Random

import psutil
import pytest

from servers import wait_for


def test_waiting_requests_share_a_batch_within_its_budget(faulty, hold_encoder, callers, gate):
    server = faulty(batch_rows=8)
    hold_encoder(server)
    posts = ["you idiot", "good morning"] * 8
    replies = [callers.submit(server.verdict, post) for post in posts]
    wait_for(lambda: server.metric("unmask_queue_rows") == 16)
    gate.touch()
    assert [reply.result()["flagged"] for reply in replies] == [True, False] * 8
    assert server.metric("unmask_batch_rows_count") == 3


def test_a_full_queue_refuses_every_route_alike_and_stays_live(faulty, hold_encoder, callers, gate):
    server = faulty(max_queue_bytes=1000)
    hold_encoder(server)
    queued = callers.submit(server.classify, ["a"] * 18)
    wait_for(lambda: server.metric("unmask_queue_rows") == 18)
    post = "hello " * 40
    bodies = [
        ("/classify", {"text": post}),
        ("/classify", {"texts": ["a"] * 7}),
        ("/embed", {"text": post}),
        ("/similarity", {"texts": [post]}),
        ("/v1/moderations", {"input": [post]}),
        ("/v1alpha1/comments:analyze", {"comment": {"text": post}, "requestedAttributes": {"TOXICITY": {}}}),
    ]
    for path, body in bodies:
        reply = server.post(path, json=body)
        assert (reply.status_code, reply.headers["retry-after"]) == (429, "1")
    assert server.get("/health/live").status_code == 200
    gate.touch()
    assert queued.result().status_code == server.classify(post).status_code == 200


def test_a_huge_request_fits_an_idle_server_and_cannot_starve_a_short_one(faulty, callers, gate):
    server = faulty(max_queue_bytes=5000)
    huge = ["patience " + "and more words " * 15] * 256
    first = callers.submit(server.classify, huge)
    wait_for(lambda: server.metric("unmask_queue_rows"))
    assert server.classify(huge).status_code == 429
    waiting = server.metric("unmask_queue_rows")
    short = callers.submit(server.classify, "hello")
    wait_for(lambda: server.metric("unmask_queue_rows") > waiting)
    gate.touch()
    assert short.result().status_code == first.result().status_code == 200
    wait_for(lambda: len(server.logged("request")) == 3)
    assert [line["request_id"] for line in server.logged("request") if line["status"] == 200] == [
        reply.result().headers["x-request-id"] for reply in (short, first)
    ]


@pytest.mark.slow
def test_memory_levels_off_over_100_000_posts_of_unique_words(serve):
    server, random = serve("--log-level", "info", "--threads", 2), Random(0)
    resident_bytes = []
    for _ in range(400):
        posts = [" ".join("".join(random.choices(string.ascii_lowercase, k=7)) for _ in range(3)) for _ in range(250)]
        server.classify(posts).raise_for_status()
        resident_bytes.append(psutil.Process(server.process.pid).memory_info().rss)
    print(f"resident MB at each quarter: {[round(each / 1e6) for each in resident_bytes[99::100]]}")
    assert max(resident_bytes) < 300e6
    assert resident_bytes[-1] - resident_bytes[199] < 5e6


def test_admission_charges_for_tokens_where_they_cost_more_than_their_bytes(faulty, hold_encoder, callers, gate):
    server = faulty(max_queue_bytes=8000)
    hold_encoder(server)
    prose, marks = "the bakery opens at nine " * 100, "?!" * 1250
    assert server.classify(marks).status_code == 429
    admitted = callers.submit(server.classify, prose)
    wait_for(lambda: server.metric("unmask_queue_rows"))
    gate.touch()
    assert admitted.result().status_code == server.classify(marks).status_code == 200
