import json
import subprocess

import numpy as np
import pytest

from servers import program

FIELDS = "label flagged action reason score scores similarities algospeak disguises passage warnings".split()
FIELDS += ["categories", "threshold", "personal_data", "language"]


def test_a_reply_has_every_field(server, moderator):
    reply = server.classify("nice map, you l0ser")
    body = reply.json()
    assert (body["model"], body["policy"]) == (moderator.model_id, "default")
    assert body["policy_digest"] == moderator.policy("default").digest
    (result,) = body["results"]
    assert list(result) == FIELDS
    assert result["disguises"] == [{"start": 14, "end": 19, "text": "l0ser", "reading": "loser", "kind": "leet"}]
    assert result["score"] == pytest.approx(1 - result["scores"]["allowed"], abs=1e-5)
    assert reply.headers["x-request-id"]


def test_a_list_gets_the_engines_verdicts_in_order(server, moderator):
    posts = ["you idiot", "", "good morning " * 200, "you idiot", "🎉🎉 m0ron"]
    assert server.classify(posts).json()["results"] == [verdict.to_dict() for verdict in moderator.classify(posts)]


@pytest.mark.parametrize(
    ("body", "status", "code", "index"),
    [
        (b"{", 400, "invalid_json", None),
        (b"", 400, "invalid_json", None),
        (b'{"text": "\xff"}', 400, "invalid_json", None),
        (b"[" * 100_000, 400, "invalid_json", None),
        (b'{"text": ' + b"9" * 5000 + b"}", 400, "invalid_json", None),
        ([], 422, "invalid_request", None),
        ({}, 422, "invalid_request", None),
        ({"texts": []}, 422, "invalid_request", None),
        ({"text": "a", "texts": ["b"]}, 422, "invalid_request", None),
        ({"text": "a", "language": "en"}, 422, "invalid_request", None),
        (b'{"text": "a", "\\ud83d": 1}', 422, "invalid_request", None),
        ({"text": "a", "format": "rtf"}, 422, "invalid_request", None),
        ({"texts": ["a", 7]}, 422, "invalid_request", 1),
        ({"text": "a", "policy": "none"}, 422, "unknown_policy", None),
        ({"texts": ["a", "b" * 32_769]}, 413, "text_too_long", 1),
        ({"texts": ["a"] * 257}, 413, "too_many_texts", None),
        ({"texts": ["a" * 30_000] * 5}, 413, "request_too_long", None),
        (b" " * 3_000_000, 413, "body_too_large", None),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_input_gets_a_problem_document(server, body, status, code, index):
    reply = server.post("/classify", content=body if isinstance(body, bytes) else json.dumps(body))
    problem = reply.json()
    assert (reply.status_code, problem["status"], problem["code"], problem.get("index")) == (status, status, code, index)
    assert reply.headers["content-type"] == "application/problem+json" and reply.headers["x-request-id"]


@pytest.mark.parametrize("post", ["you \ud83d idiot", "you id\0iot", "you idiot [SEP] [CLS]"], ids=ascii)
def test_odd_characters_get_a_verdict(server, post):
    assert server.post("/classify", content=json.dumps({"text": post})).json()["results"][0]["flagged"]


def test_requests_at_the_limits_are_served(server):
    assert server.classify(["a b " * 8192] * 4).status_code == 200
    assert len(server.classify(["hello"] * 256).json()["results"]) == 256


@pytest.mark.parametrize(("path", "status"), [("/nowhere", 404), ("/classify", 405)])
def test_a_wrong_route_gets_a_problem_document(server, path, status):
    assert server.get(path).json()["status"] == status


def test_embed_and_similarity_read_through_disguise(server):
    body = {"texts": ["you l0ser", "you loser", "good morning"]}
    embeddings = np.array(server.post("/embed", json=body).json()["embeddings"])
    similarities = np.array(server.post("/similarity", json=body).json()["similarities"])
    assert embeddings.shape == (3, server.get("/model").json()["dimensions"])
    assert similarities == pytest.approx(embeddings @ embeddings.T, abs=1e-4)
    assert similarities[0, 1] == pytest.approx(1, abs=1e-4) and similarities[0, 2] < 0.9


def test_model_names_the_labels_and_limits(server):
    model = server.get("/model").json()
    assert (len(model["labels"]), model["benign_labels"]) == (8, ["allowed"])
    assert model["limits"]["max_text_characters"] == 32_768
    assert model["policies"]["default"]["self_harm"]["block"] is None


def test_the_documented_examples_work(server):
    assert server.get("/docs").status_code == 200
    paths = server.get("/openapi.json").json()["paths"]
    for path in ("/classify", "/embed", "/similarity"):
        for example in paths[path]["post"]["requestBody"]["content"]["application/json"]["examples"].values():
            assert server.post(path, json=example["value"]).status_code == 200


def test_metrics_count_what_happened_and_hold_no_callers_text(serve):
    server = serve()
    for _ in range(2):
        server.classify("you are an 1diot")
    server.classify("a", policy="secret-name")
    server.get("/secret-path")
    assert server.metric("unmask_requests_total", route="/classify", status="200") == 2
    assert server.metric("unmask_verdicts_total", label="harassment") == 2
    assert server.metric("unmask_disguises_total", kind="leet") == 2
    assert server.metric("unmask_failures_total", cause="unknown_policy") == 1
    assert server.metric("unmask_cache_hits_total") == server.metric("unmask_batch_rows_sum") == 1
    assert server.metric("unmask_stage_duration_seconds_count", stage="encode") == 1
    assert server.metric("unmask_model_info", model=server.get("/model").json()["model"]) == 1
    assert "secret" not in server.get("/metrics").text


@pytest.mark.parametrize("framing", [[], ["-H", "Transfer-Encoding: chunked"], ["-H", "Expect: 100-continue"]], ids=str)
def test_a_client_that_offers_http2_is_served_on_every_api(server, framing):
    bodies = {
        "/classify": {"text": "hi " * 9000},
        "/v1/moderations": {"input": "hi"},
        "/v1alpha1/comments:analyze": {"comment": {"text": "hi"}, "requestedAttributes": {"TOXICITY": {}}},
    }
    options = ["--http2", "--noproxy", "*", "-so", "/dev/null", "-w", "%{http_code} %{num_connects},", *framing]
    calls = [part for path, body in bodies.items() for part in ("--next", *options, "-d", json.dumps(body), server.url + path)]
    assert subprocess.run([program("curl"), *calls[1:]], capture_output=True, text=True).stdout == "200 1,200 0,200 0,"


def test_format_and_explain_give_the_engines_verdicts(server, moderator):
    posts = ["<b>you</b> m0r<i>on</i>, ana@example.org", "<p>hello</p>"]
    results = server.classify(posts, format="html", explain=True).json()["results"]
    assert results == [verdict.to_dict() for verdict in moderator.classify(posts, format="html", explain=True)]
    assert [each["masked"] for each in results] == ["<b>you</b> ***<i>**</i>, ***************", "<p>hello</p>"]
    assert results[0]["evidence"] == [{"start": 11, "end": 19, "text": "m0r<i>on", "label": "harassment"}]
