import json
import resource
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from servers import unmask, wait_for

SUGGEST = "/v1alpha1/comments:suggestscore"


def stored(folder):
    return [json.loads(line) for file in sorted(folder.iterdir()) for line in file.read_text().splitlines()]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "feedback"


def send(server, text="you clown", label="approve", **fields):
    return server.post("/feedback", json={"texts" if isinstance(text, list) else "text": text, "label": label, **fields})


def test_without_the_flag_nothing_is_taken(server):
    assert (send(server).status_code, send(server).json()["code"]) == (404, "feedback_off")


def test_a_decision_is_stored_with_what_judged_it_and_is_never_logged(serve, write, folder):
    server = serve("--feedback-dir", folder, "--api-key-file", write("keys", "secret name=forum"))
    assert send(server).status_code == 401
    server.client.headers["X-Api-Key"] = "secret"
    assert send(server, ["private one", "private two"], "Remove", id="case-7").json() == {"stored": 2}
    send(server, "<blockquote>you <b>idiot</b></blockquote>do &amp; stop", format="html")
    first, _, last = stored(folder)
    reply = server.classify("hi").json()
    facts = {name: reply[name] for name in ("model", "policy", "policy_digest")}
    assert first == {"time": first["time"], "text": "private one", "label": "remove", "id": "case-7", "caller": "forum", **facts}
    assert (last["text"], last["label"]) == ("> you idiot\ndo & stop", "allowed")
    assert server.metric("unmask_feedback_total", label="remove") == 2
    assert "private" not in server.log and "secret" not in server.log + str(stored(folder))


def test_a_mistake_stores_nothing(serve, folder):
    server = serve("--feedback-dir", folder)
    replies = [send(server, label="alowed"), send(server, ["fine", " "]), send(server, policy="none"), send(server, "x" * 40_000)]
    assert [each.json()["code"] for each in replies] == ["unknown_label", "invalid_request", "unknown_policy", "text_too_long"]
    assert stored(folder) == []


def test_every_acknowledged_line_survives_a_kill_and_replicas_share_no_file(serve, folder):
    servers = [serve("--feedback-dir", folder) for _ in range(2)]
    acknowledged = []

    def keep_sending(sender):
        with suppress(httpx.TransportError):
            for number in range(10_000):
                send(servers[sender % 2], f"{sender % 2} {sender} {number}").raise_for_status()
                acknowledged.append(f"{sender % 2} {sender} {number}")

    with ThreadPoolExecutor(4) as pool:
        sending = pool.map(keep_sending, range(4))
        wait_for(lambda: len(acknowledged) > 100 and {each[0] for each in list(acknowledged)} == {"0", "1"})
        for server in servers:
            server.process.kill()
        list(sending)
    assert set(acknowledged) <= {row["text"] for row in stored(folder)}
    writers = [{json.loads(line)["text"][0] for line in file.read_text().splitlines()} for file in folder.iterdir()]
    assert {len(each) for each in writers} == {1}


def test_the_cap_refuses_until_files_are_moved_out_and_their_names_are_not_used_again(serve, folder, tmp_path):
    server = serve("--feedback-dir", folder, "--feedback-max-bytes", 1000)
    replies = [send(server) for _ in range(10)]
    (file,) = folder.iterdir()
    assert (replies[-1].status_code, replies[-1].json()["code"]) == (507, "feedback_full") and file.stat().st_size <= 1000
    assert len(stored(folder)) == sum(each.is_success for each in replies) > 0
    file.rename(tmp_path / file.name)
    assert send(server).is_success and not file.exists()


def test_a_full_disk_is_a_507_that_leaves_no_half_line_and_classifying_goes_on(serve, folder):
    server = serve("--feedback-dir", folder)
    send(server, "first " * 1000)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (8000, resource.RLIM_INFINITY))
    body = {"comment": {"text": "more " * 2000}, "attributeScores": {"TOXICITY": {"summaryScore": {"value": 1}}}}
    native, suggested = send(server, "second " * 1000), server.post(SUGGEST, json=body)
    assert (native.status_code, native.json()["code"], suggested.status_code) == (507, "feedback_not_stored", 507)
    assert server.verdict("you idiot")["flagged"] and send(server, "third").is_success
    assert sorted(row["text"][:5] for row in stored(folder)) == ["first", "third"]


def test_a_folder_that_cannot_be_written_stops_the_start(write):
    done = unmask("serve", "--port", 0, "--feedback-dir", write("a_file", "") / "feedback")
    assert done.returncode == 1 and "cannot write in the feedback folder" in done.stderr


def test_suggested_scores_become_labels(serve, folder):
    server = serve("--feedback-dir", folder)

    def suggest(text="a post", **values):
        scores = {name: {"summaryScore": {"value": value}} for name, value in values.items()}
        context = {"entries": [{"text": "{}"}]}
        body = {"comment": {"text": text}, "attributeScores": scores, "context": context, "languages": ["en"]}
        return server.post(SUGGEST, json=body | {"communityId": "Coral:https://example.org", "clientToken": "comment:1"})

    assert suggest(TOXICITY=0).json() == {"clientToken": "comment:1", "requestedLanguages": ["en"], "detectedLanguages": ["en"]}
    for values in ({"TOXICITY": 1}, {"TOXICITY": 1, "THREAT": 1, "INSULT": 1}, {"THREAT": 0}, {"CURIOSITY": 1}):
        suggest(**values)
    suggest("I think of suicide", TOXICITY=0)
    assert [row.get("label") for row in stored(folder)] == ["allowed", "remove", "violence+harassment", None, None, None]
    assert [each.json()["error"]["status"] for each in (suggest(), suggest(TOXICITY=2))] == ["INVALID_ARGUMENT"] * 2
