import json
import signal

import pytest

from servers import unmask, wait_for


def status_with(server, key):
    return server.post("/classify", json={"text": "hi"}, headers={"Authorization": f"Bearer {key}"} if key else {}).status_code


def test_several_keys_work_at_once_and_a_file_of_them_rotates(serve, write):
    file = write("keys", "\ufeff# ours\r\nold\r\n\r\n")
    server = serve("--api-key-file", file, env={"UNMASK_API_KEY": "one, two"})
    assert [status_with(server, key) for key in ("one", "two", "old", "new", None)] == [200, 200, 200, 401, 401]
    assert [server.get(path).status_code for path in ("/health/live", "/health/ready", "/metrics", "/model")] == [
        200,
        200,
        200,
        401,
    ]
    assert {server.post(path, json={"text": "hi"}).status_code for path in ("/embed", "/similarity", "/v1/moderations")} == {401}
    file.write_text("new")
    server.process.send_signal(signal.SIGHUP)
    wait_for(lambda: server.logged("reloaded"))
    assert [status_with(server, key) for key in ("old", "new")] == [401, 200]


def test_an_empty_key_does_not_leave_the_service_open():
    done = unmask("serve", "--port", 0, env={"UNMASK_API_KEY": ""})
    assert done.returncode == 1 and "is empty" in done.stderr


def test_listening_beyond_loopback_without_a_key_logs_a_warning(serve, server):
    assert serve("--host", "0.0.0.0").logged("listening beyond loopback")
    assert not server.logged("listening beyond loopback")


def test_logs_are_json_with_the_request_id_and_no_post_or_key(serve):
    server = serve("--api-key", "private-key", "--log-level", "debug")
    body = {"comment": {"text": "private post"}, "requestedAttributes": {"TOXICITY": {}}}
    for key in ("private-key", "private-wrong"):
        server.post(f"/v1alpha1/comments:analyze?key={key}", json=body, headers={"X-Request-Id": "trace-7"})
    server.post("/classify", content='{"private post', headers={"X-Api-Key": "private-key"})
    reply = server.get("/private-path?private=1", headers={"X-Request-Id": "private id, with spaces"})
    lines = wait_for(lambda: len(server.logged("request")) == 4 and server.logged("request"))
    assert [line["status"] for line in lines] == [200, 400, 400, 404]
    assert (lines[0]["request_id"], lines[3]["request_id"]) == ("trace-7", reply.headers["x-request-id"])
    assert "private" not in server.log
    assert all(json.loads(line)["level"] for line in server.log.splitlines())


def test_a_key_may_hold_any_mark_and_flags_come_before_variables(serve):
    keys = ("-dash", '["bracket', "a=b", "null")
    server = serve(*(part for key in keys for part in ("--api-key", key)), env={"UNMASK_API_KEY": "unused", "UNMASK_THREADS": ""})
    assert [status_with(server, key) for key in (*keys, "unused")] == [200, 200, 200, 200, 401]


def test_a_key_is_revoked_whatever_else_the_reload_finds(serve, write):
    keys, policy = write("keys", "old  # Ana's, until March\nkept#1"), write("policy.toml", "format_version = 1")
    server = serve("--api-key-file", keys, "--policy", policy)
    assert [status_with(server, key) for key in ("old", "kept#1", "kept")] == [200, 200, 401]
    policy.write_text("format_version = 1\nignor = []")
    for count, (content, statuses) in enumerate([("kept#1", [401, 200, 401]), ("# none left", [401, 401, 401])], start=1):
        keys.write_text(content)
        server.process.send_signal(signal.SIGHUP)
        wait_for(lambda count=count: len(server.logged("partly reloaded")) == count)
        assert [status_with(server, key) for key in ("old", "kept#1", None)] == statuses


POLICIES = "format_version = 1\n[policies.lax]\nignore = ['harassment']\n[policies.kids]\nblock_terms = ['homework']"


def test_a_key_is_held_to_its_policies_in_every_format_and_its_name_is_logged(serve, write):
    keys = write("keys", "open\nheld name=school forum  policies=kids, default  # until March\nodd key=1")
    server = serve("--api-key-file", keys, "--policy", write("policy.toml", POLICIES))
    assert status_with(server, "odd key=1") == 200

    def replies(key, policy):
        server.client.headers["X-Api-Key"] = key
        perspective = {"comment": {"text": "hi"}, "requestedAttributes": {"TOXICITY": {}}, "communityId": policy}
        return [
            server.classify("hi", policy=policy),
            server.post("/v1alpha1/comments:analyze", json=perspective),
            server.post("/v1/moderations", json={"input": "hi", "model": policy}),
        ]

    assert [each.status_code for key in ("open", "held") for each in replies(key, "lax")] == [200] * 3 + [403] * 3
    digests = server.get("/model").json()["policy_digests"]
    assert digests.keys() == {"default", "kids"}
    assert {each.headers["x-policy-digest"] for each in replies("held", None)} == {digests["kids"]}
    native, *others = replies("held", "nowhere")
    assert native.json()["code"] == "policy_not_allowed" and {each.headers["x-policy-digest"] for each in others} == {
        digests["kids"]
    }
    assert server.metric("unmask_unknown_communities_total") == 1
    assert server.metric("unmask_policy_verdicts_total", policy="kids", action="allow") == 5
    assert server.metric("unmask_score_bucket", policy="lax", le="0.1") == 3
    assert wait_for(
        lambda: [
            line for line in server.logged("request") if (line.get("caller"), line.get("policy")) == ("school forum", "kids")
        ]
    )


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("private name=a policies=kidz", "names the policy 'kidz'"),
        ("private name=a polices=kids", "line 1: write it as"),
        ("private name=a,policies=kids", "apart with a space"),
        ("private policies=", "names no policy"),
        ("private policies=kids\nprivate", "line 2: an earlier line"),
    ],
)
def test_a_mistake_in_a_keys_limits_stops_the_start_and_shows_no_key(write, lines, cause):
    done = unmask("serve", "--port", 0, "--api-key-file", write("keys", lines), "--policy", write("policy.toml", POLICIES))
    assert done.returncode == 1 and cause in done.stderr and "private" not in done.stderr
