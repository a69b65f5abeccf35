import json

import httplib2
import pytest
from googleapiclient import discovery
from googleapiclient.errors import HttpError

from servers import ROOT, Server

ATTRIBUTES = "TOXICITY SEVERE_TOXICITY INSULT PROFANITY THREAT IDENTITY_ATTACK SEXUALLY_EXPLICIT".split()
ANALYZE = "/v1alpha1/comments:analyze"


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), "--api-key", "k1", "--policy", ROOT / "examples/policy.toml") as running:
        yield running


def google_client(server, key):
    url, http = f"{server.url}/$discovery/rest?version=v1alpha1", httplib2.Http(proxy_info=None)
    options = {"http": http, "discoveryServiceUrl": url, "developerKey": key, "static_discovery": False}
    return discovery.build("commentanalyzer", "v1alpha1", **options).comments()


@pytest.fixture(scope="module")
def analyze(keyed):
    comments = google_client(keyed, "k1")

    def call(text, attributes=("TOXICITY",), **fields):
        wanted = attributes if isinstance(attributes, dict) else {name: {} for name in attributes}
        return comments.analyze(body={"comment": {"text": text}, "requestedAttributes": wanted, **fields}).execute()

    return call


def summary(reply):
    return {name: each["summaryScore"]["value"] for name, each in reply["attributeScores"].items()}


def test_each_attribute_has_a_score_of_its_own(analyze):
    scores = summary(analyze("i am going to k1ll you", ATTRIBUTES))
    assert min(scores["TOXICITY"], scores["THREAT"]) > 0.8 and scores["SEXUALLY_EXPLICIT"] < 0.2
    assert max(summary(analyze("the bakery opens at nine", ATTRIBUTES)).values()) < 0.2


def test_spans_count_utf16_units(analyze):
    reply = analyze("🎉🎉 Hello there. You m0ron", spanAnnotations=True, clientToken="abc")
    calm, rude = reply["attributeScores"]["TOXICITY"]["spanScores"]
    assert [(span["begin"], span["end"]) for span in (calm, rude)] == [(0, 18), (18, 27)]
    assert calm["score"]["value"] < 0.5 < rude["score"]["value"]
    assert (reply["clientToken"], reply["languages"], reply["detectedLanguages"]) == ("abc", ["en"], ["en"])


def test_scores_under_their_threshold_are_left_out(analyze):
    assert "attributeScores" not in analyze("good morning", {"TOXICITY": {"scoreThreshold": 0.8}})
    assert list(summary(analyze("you idiot", {"TOXICITY@6": {"scoreThreshold": 0.5}, "THREAT": {"scoreThreshold": 0.5}}))) == [
        "TOXICITY@6"
    ]


@pytest.mark.parametrize(
    ("text", "attributes", "fields", "error_type"),
    [
        ("", ["TOXICITY"], {}, "COMMENT_EMPTY"),
        ("é" * 10_241, ["TOXICITY"], {}, "COMMENT_TOO_LONG"),
        ("hi", [], {}, "NO_REQUESTED_ATTRIBUTES"),
        ("hi", ["FLIRTATION"], {}, "INVALID_REQUEST"),
        ("hi", {"TOXICITY": {"scoreType": "RAW"}}, {}, "INVALID_REQUEST"),
        ("hi", ["TOXICITY"], {"languages": ["de"]}, "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE"),
        ("Сегодня мы весь день работали в саду.", ["TOXICITY"], {"communityId": "gaming"}, "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE"),
        ("Сегодня мы весь день работали в саду.", ["TOXICITY"], {}, "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_what_cannot_be_assessed_gets_googles_error(analyze, text, attributes, fields, error_type):
    with pytest.raises(HttpError) as raised:
        analyze(text, attributes, **fields)
    assert (raised.value.status_code, raised.value.error_details[0]["errorType"]) == (400, error_type)


def test_unsupported_attributes_can_be_dropped(analyze):
    assert "attributeScores" not in analyze("hallo", languages=["de"], dropUnsupportedAttributes=True)


def test_a_community_chooses_its_policy_and_a_blocked_term_is_toxic(analyze):
    assert summary(analyze("well, shit", communityId="gaming"))["TOXICITY"] < 0.5 < summary(analyze("well, shit"))["TOXICITY"]
    assert summary(analyze("join the purple raid"))["TOXICITY"] == 1


def test_keys(keyed):
    body = {"comment": {"text": "hi"}, "requestedAttributes": {"TOXICITY": {}}}
    with pytest.raises(HttpError, match="API key not valid"):
        google_client(keyed, "wrong").analyze(body=body).execute()
    assert keyed.post(ANALYZE, json=body).json()["error"]["status"] == "PERMISSION_DENIED"
    assert keyed.post(ANALYZE, json=body, headers={"X-Goog-Api-Key": "k1"}).status_code == 200


def test_corals_requests(keyed):
    body = {
        "comment": {"text": "you are an 1diot"},
        "doNotStore": True,
        "languages": ["en"],
        "requestedAttributes": {"TOXICITY": {}},
    }
    assert summary(keyed.post(f"{ANALYZE}?key=k1", json=body).json())["TOXICITY"] > 0.8
    feedback = {
        "comment": {"text": "hi"},
        "context": {"entries": [{"text": json.dumps({"story": 1})}]},
        "attributeScores": {"TOXICITY": {"summaryScore": {"value": 0}}},
        "communityId": "Coral:https://example.com",
        "clientToken": "comment:1",
    }
    with pytest.raises(HttpError) as raised:
        google_client(keyed, "k1").suggestscore(body=feedback).execute()
    assert json.loads(raised.value.content)["error"]["status"] == "UNIMPLEMENTED"


@pytest.mark.parametrize("attribute", ["TOXICITY", "SEVERE_TOXICITY"])
def test_discourses_request(keyed, attribute):
    raw_post = "I will find you and k!ll you.\n\n".ljust(20_480)
    wanted = {attribute: {"scoreType": "PROBABILITY"}}
    body = {
        "comment": {"text": raw_post},
        "requestedAttributes": wanted,
        "doNotStore": True,
        "sessionId": "https://example.com_7",
    }
    assert summary(keyed.post(f"{ANALYZE}?key=k1", json=body).json())[attribute] > 0.8


@pytest.mark.parametrize(
    "body",
    [
        '{comment: {text: "you idiot"}, languages: ["en"], requestedAttributes: {TOXICITY:{}} }',
        '{"comment": {"text": "you idiot"}, "requested_attributes": {"TOXICITY": null}, "do_not_store": true, "context": null}',
    ],
)
def test_lenient_bodies_with_no_content_type(server, body):
    assert summary(server.post(ANALYZE, content=body).json())["TOXICITY"] > 0.8


@pytest.mark.parametrize(
    ("headers", "root"),
    [
        ({"Host": "mod.example:8080"}, "http://mod.example:8080/"),
        ({"X-Forwarded-Proto": "https", "X-Forwarded-Host": "a.example", "X-Forwarded-Prefix": "/mod"}, "https://a.example/mod/"),
        ({"Forwarded": 'for=client;proto=https;host="a.example"'}, "https://a.example/"),
    ],
)
def test_discovery_names_the_address_that_the_client_used(server, headers, root):
    assert server.get("/$discovery/rest", headers=headers).json()["rootUrl"] == root


def test_a_stated_language_overrides_detection(analyze):
    assert summary(analyze("chili con carne", languages=["en"], communityId="gaming"))["TOXICITY"] < 0.2


def test_googles_standard_parameters_are_accepted(keyed):
    body = {"comment": {"text": "hi"}, "requestedAttributes": {"TOXICITY": {}}}
    call = google_client(keyed, "k1").analyze(body=body, fields="attributeScores", quotaUser="ana", prettyPrint=False)
    assert "TOXICITY" in summary(call.execute())


def test_a_span_over_its_threshold_is_kept_when_the_whole_is_under(analyze):
    text = "You idiot. That was the shit."
    whole, span = analyze(text, ["INSULT"], spanAnnotations=True)["attributeScores"]["INSULT"].values()
    between = (whole["value"] + span[0]["score"]["value"]) / 2
    reply = analyze(text, {"INSULT": {"scoreThreshold": between}}, spanAnnotations=True)
    assert reply["attributeScores"]["INSULT"] == {"spanScores": span[:1]}


@pytest.mark.parametrize("text", ["you will feel a prick from the needle", "a cock crowed", "the bitch had six puppies"])
def test_a_word_with_an_innocent_sense_is_swearing_only_beside_harm(analyze, text):
    assert max(summary(analyze(text, ["TOXICITY", "PROFANITY"])).values()) < 0.1
    assert summary(analyze(f"{text}, idiot", ["PROFANITY"]))["PROFANITY"] > 0.9


def test_an_html_comment_is_read_as_it_shows(keyed):
    def toxicity(text):
        body = {"comment": {"text": text, "type": "HTML"}, "requestedAttributes": {"TOXICITY": {}}, "spanAnnotations": True}
        return summary(keyed.post(f"{ANALYZE}?key=k1", json=body).json())["TOXICITY"]

    assert toxicity("Hello. <a class='idiot'>Good day</a>.") < 0.2 < 0.8 < toxicity("Hello. You <b>id</b>iot.")
