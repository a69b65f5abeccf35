"""Independent categories and spam, on every surface."""

import json

import pytest

from keyword_model import SPAM_WORD, write_keyword_model
from prose import harmless_sentences
from servers import Server
from unmask import Moderator, UnmaskError

POLICY = """
format_version = 1
attributes.ABUSE = ["harassment", "violence"]
policies.shop.thresholds.spam = { review = 0.5, block = 0.9 }
policies.forum.thresholds.spam = { review = 0.5 }
policies.lax = { thresholds.spam = { review = 0.5 }, ignore = ["spam", "profanity"] }
"""
ADVERT = f"win the {SPAM_WORD} today"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_keyword_model(tmp_path_factory.mktemp("categories"), with_categories=True)


@pytest.fixture(scope="module")
def server(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    (folder / "policy.toml").write_text(POLICY)
    with Server(folder, "--model", model, "--policy", folder / "policy.toml") as running:
        yield running


@pytest.fixture
def result(server):
    return lambda text, **fields: server.post("/classify", json={"text": text, **fields}).json()["results"][0]


@pytest.fixture
def attributes(server):
    def scores(text, *names, **fields):
        body = {"comment": {"text": text}, "requestedAttributes": {name: {} for name in names}, **fields}
        reply = server.post("/v1alpha1/comments:analyze", json=body).json()
        return [each["summaryScore"]["value"] for each in reply["attributeScores"].values()]

    return scores


def held(result):
    return {name for name, probability in result["categories"].items() if probability > 0.9}


def test_a_post_holds_several_categories_while_its_labels_still_sum_to_one(result):
    found = result("I will kill you, fucking idiot")
    assert held(found) == {"violence", "profanity", "harassment"}
    assert sum(found["scores"].values()) == pytest.approx(1, abs=1e-4) and "spam" not in found["scores"]


def test_categories_are_gathered_from_all_of_a_long_post(result):
    assert held(result(" ".join(["You idiot.", *harmless_sentences(30), ADVERT]))) == {"harassment", "spam"}


@pytest.mark.parametrize(("policy", "action"), [("default", "allow"), ("forum", "review"), ("shop", "block"), ("lax", "allow")])
def test_spam_counts_only_where_a_policy_gives_it_thresholds(result, policy, action):
    found = result(ADVERT, policy=policy, explain=True)
    assert (found["action"], found["label"], held(found)) == (action, "allowed", {"spam"})
    assert found["reason"] == ("model" if action == "allow" else "spam")
    assert [each["label"] for each in found["evidence"]] == ["spam"] * (action != "allow")


@pytest.mark.parametrize("post", [f"> {ADVERT}\nis this real?", f"{SPAM_WORD} or suicide"])
def test_spam_blocks_neither_its_quoter_nor_a_cry_for_help(result, post):
    found = result(post, policy="shop")
    assert found["action"] == "review" and "spam" in held(found)


def test_the_model_route_lists_categories_and_a_policys_spam_thresholds(server):
    described = server.get("/model").json()
    assert described["categories"][-1] == "spam" and described["format_version"] == 2
    assert [name for name, thresholds in described["policies"].items() if "spam" in thresholds] == ["shop", "forum"]


def test_spam_thresholds_need_a_number_and_a_model_with_spam(model, keyword_model, write):
    with pytest.raises(UnmaskError, match="set review or block"):
        Moderator.load(model, write("policy.toml", "format_version = 1\nthresholds.spam.block = 'never'"))
    with pytest.raises(UnmaskError, match="'spam' is not one of"):
        Moderator.load(keyword_model, write("policy.toml", POLICY))


def test_swearing_alone_is_profanity_and_far_less_toxic_than_an_insult(attributes):
    names = ("PROFANITY", "TOXICITY", "INSULT", "SPAM")
    assert attributes("this is fucking awesome", *names) == pytest.approx([1, 0.4, 0, 0], abs=0.03)
    assert attributes("you idiot", *names) == pytest.approx([0, 1, 1, 0], abs=0.03)
    assert attributes("this is fucking awesome", *names, communityId="lax") == pytest.approx([0] * 4, abs=0.03)


def test_blocked_spam_is_spam_and_not_toxic(attributes):
    assert attributes(ADVERT, "SPAM", "TOXICITY", communityId="shop") == pytest.approx([1, 0], abs=0.03)


def test_labels_and_a_policys_own_names_are_attributes(attributes):
    assert attributes("weed, you idiot", "DRUGS", "SELF_HARM", "ABUSE") == pytest.approx([1, 0, 1], abs=0.03)


def test_openais_categories_overlap(server):
    (found,) = server.post("/v1/moderations", json={"input": "kill the vermin"}).json()["results"]
    raised = {name for name, is_raised in found["categories"].items() if is_raised}
    assert raised == {"violence", "hate", "hate/threatening", "harassment", "harassment/threatening"}


def test_a_file_run_counts_spam_under_its_name(run, model, write):
    flags = ("--model", model, "--policy", write("policy.toml", POLICY), "--policy-name", "shop")
    done = run("classify", write("posts.txt", ADVERT), *flags)
    assert json.loads(done.stdout)["reason"] == "spam" and "spam" in done.stderr
