import json
import signal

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
