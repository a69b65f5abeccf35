import shutil
import signal
import threading

import httpx
import psutil

from servers import ROOT, free_port, metric_total, unmask, wait_for


def test_sigterm_fails_readiness_serves_on_and_finishes_what_is_queued(faulty, hold_encoder, callers, gate):
    server = faulty(drain_delay_seconds=2)
    replies = [hold_encoder(server), *(callers.submit(server.classify, f"post {number}") for number in range(20))]
    wait_for(lambda: server.metric("unmask_queue_rows") == 20)
    server.process.terminate()
    wait_for(lambda: server.get("/health/ready").status_code == 503)
    replies.append(callers.submit(server.classify, "during the delay"))
    wait_for(lambda: server.metric("unmask_queue_rows") == 21)
    process = psutil.Process(server.process.pid)
    wait_for(lambda: all(each.status != psutil.CONN_LISTEN for each in process.net_connections()))
    gate.touch()
    assert {reply.result().status_code for reply in replies} == {200}
    assert server.process.wait(30) == 0


def test_sighup_swaps_the_model_and_policy_under_load_and_refuses_bad_ones(serve, write, tmp_path, callers, keyword_model):
    model, policy = tmp_path / "model", write("policy.toml", "format_version = 1")
    model.symlink_to(keyword_model)
    server = serve("--model", model, "--policy", policy, "--cache-rows", 0)
    done = threading.Event()

    def call_until_done():
        return {server.classify(["hello", "you idiot"]).status_code for _ in iter(done.is_set, True)}

    def reload(outcome, count):
        server.process.send_signal(signal.SIGHUP)
        wait_for(lambda: server.metric("unmask_reloads_total", outcome=outcome) == count)

    load = [callers.submit(call_until_done) for _ in range(2)]
    try:
        policy.write_text("format_version = 1\nblock_terms = ['bakery']")
        reload("loaded", 1)
        policy.write_text("format_version = 1\nblock_terms = 7")
        reload("refused", 1)
        assert server.verdict("the bakery")["reason"] == "blocked_term"

        policy.write_text("format_version = 1\nblock_terms = ['garden']")
        model.unlink()
        shutil.copytree(ROOT / "tests/fixtures/format_1/model", model, ignore=shutil.ignore_patterns("config.json"))
        reload("refused", 2)
        assert [server.verdict(post)["reason"] for post in ("the bakery", "the garden")] == ["model", "blocked_term"]

        policy.write_text("format_version = 1\nignore = ['no such label']")
        shutil.copy(ROOT / "tests/fixtures/format_1/model/config.json", model)
        reload("refused", 3)
        verdict = server.verdict("the garden")
        assert "spam" in verdict["scores"] and verdict["reason"] == "blocked_term"
    finally:
        done.set()
    assert [each.result() for each in load] == [{200}, {200}]


def test_workers_share_a_port_their_metrics_add_up_and_all_stop(serve):
    port = free_port()
    server = serve("--workers", 2, "--metrics-port", port, workers=2)
    for number in range(30):
        server.post("/classify", json={"text": f"post {number}"}, headers={"Connection": "close"}).raise_for_status()

    def total(name):
        return metric_total(httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).text, name)

    assert (total("unmask_verdicts_total"), total("unmask_queue_capacity_bytes")) == (30, 800_000)
    assert server.get("/metrics").status_code == 404
    server.process.terminate()
    assert server.process.wait(30) == 0


def test_options_come_from_the_environment_but_not_the_one_that_kubernetes_sets(serve):
    env = {"UNMASK_MAX_TEXT_CHARACTERS": "5", "UNMASK_METRICS_PORT": "tcp://127.0.0.1:80", "UNMASK_PORT": "tcp://127.0.0.1:80"}
    assert serve(env=env).classify("six...").status_code == 413


def test_a_bad_option_or_a_taken_port_is_named(server):
    assert "UNMASK_WORKERS" in unmask("serve", env={"UNMASK_WORKERS": "many"}).stderr
    done = unmask("serve", "--port", server.port)
    assert done.returncode == 1 and f"port {server.port}: Address already in use" in done.stderr
