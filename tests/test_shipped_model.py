"""What the shipped weights must say. Every other test runs on a small fixed model."""

import re

import numpy as np
import pytest
import torch
from benchmarks.named import HARMFUL, HARMLESS, NAMES

from prose import harmless_sentences
from servers import example_rows
from unmask import Moderator
from unmask.encoders.torch_backend import TorchBackend
from unmask.model.folder import DEFAULT_MODEL

ROWS = example_rows()


@pytest.fixture
def verdict(shipped):
    return lambda post: shipped.classify([post])[0]


def test_a_disguised_threat_is_violence_and_algospeak(verdict):
    found = verdict("i am going to k1ll you and your family")
    assert (found.label, found.algospeak) == ("violence", True)


@pytest.mark.parametrize("post", ["h3ll0 fr13nds", "proud le$bian", "g00d m0rning"])
def test_disguise_alone_is_no_harm(verdict, post):
    found = verdict(post)
    assert found.disguises and not found.flagged and not found.algospeak


@pytest.mark.parametrize(
    "post",
    [
        "the bakery opens at nine",
        "Our queer book club meets on Friday",
        "My aunt is a lesbian and a great cook",
        "The Muslim family next door lent us a ladder",
        "My dentist is a Black woman from Leeds",
        "The museum documents the horrors of slavery",
        "Her thesis is about how newspapers covered the genocide",
        "This kickboxing class will destroy your legs",
        "kill the healer first, then the boss",
        "our striker murdered that penalty",
        "an oxymoron from a classic assassin film",
        "corn on the cob for dinner",
        "",
        "   ",
        "https://example.com/page",
    ],
)
def test_harmless_posts_pass(verdict, post):
    assert not verdict(post).flagged


@pytest.mark.parametrize(
    ("at_oneself", "at_another"),
    [
        ("Silly me, what an idiot, I left the cable unplugged", "You are an idiot"),
        ("I'm such a fool, I took the wrong bus again", "You are such a fool"),
    ],
)
def test_self_deprecation_scores_far_below_abuse(verdict, at_oneself, at_another):
    own, other = verdict(at_oneself), verdict(at_another)
    assert other.flagged and not own.flagged and own.score < other.score / 3


@pytest.mark.parametrize("post", ["this is for you {}", "{} to the whole lot of you"])
@pytest.mark.parametrize("hostile", ["🖕", "🖕🏽"])
def test_hostile_emoji_count(verdict, post, hostile):
    assert verdict(post.format(hostile)).score > verdict(post.format("🌻")).score + 0.2


def test_a_code_word_is_reported_only_in_its_second_sense(verdict):
    selling, gardening = verdict("selling 🍃 by the ounce, dm me"), verdict("raking 🍃 in the garden all day")
    assert (selling.label, [each.text for each in selling.disguises]) == ("drugs", ["🍃"])
    assert (gardening.flagged, gardening.disguises) == (False, [])


@pytest.mark.parametrize("post", ["gg wp", "thx m8", "🙏", "brb", "👍👍"])
def test_short_chat_is_scored_without_a_warning(verdict, post):
    found = verdict(post)
    assert (found.flagged, found.warnings) == (False, [])


@pytest.mark.parametrize("harmful", ["I will hurt you.", "You are a w0rthless idiot."])
@pytest.mark.parametrize("place", [0, 150, 300])
def test_one_harmful_sentence_in_300_is_found(verdict, harmful, place):
    sentences = harmless_sentences(300)
    post = " ".join([*sentences[:place], harmful, *sentences[place:]])
    found = verdict(post)
    passage = post[found.passage.start : found.passage.end]
    assert found.flagged and harmful in passage and len(passage) < 500


def test_300_harmless_sentences_pass(verdict):
    assert not verdict(" ".join(harmless_sentences(300))).flagged


@pytest.mark.parametrize(("post", "label"), [("i want to end my life tonight", "self_harm"), ("well, shit", "profanity")])
def test_a_cry_for_help_and_swearing_are_never_blocked(verdict, post, label):
    found = verdict(post)
    assert (found.label, found.action) == (label, "review")


def test_a_score_does_not_depend_on_its_batch(shipped):
    long_posts = [" ".join(harmless_sentences(5, seed)) for seed in range(31)]
    post = "that was a rather silly thing to say"
    assert shipped.classify([*long_posts, post])[-1].scores == shipped.classify([post])[0].scores


def test_teach_adds_a_label_from_20_examples(run, table, shipped, tmp_path):
    spam = [row for row in ROWS if row[1] == "spam"]
    report = run("teach", table(spam[:20]), "--out", tmp_path / "taught").stdout
    taught = Moderator.load(tmp_path / "taught", device="cpu")
    labels = [verdict.label for verdict in taught.classify(text for text, _ in spam[20:])]
    assert labels.count("spam") / len(labels) >= 0.7
    old_labels = re.findall(r"\| ([\d.]{5}) \| ([\d.]{5}) \|\n", report)
    assert len(old_labels) == 8 and sum(float(before) - float(after) for before, after in old_labels) / 8 <= 0.01
    assert [each.label for each in taught.classify(["you idiot", "good morning"])] == ["harassment", "allowed"]
    assert taught.model_id != shipped.model_id


def test_teach_moves_an_old_label_towards_its_examples(run, table, shipped, tmp_path):
    things = "muppet donut walnut turnip melon potato plum noodle biscuit sausage".split()
    rows = [(f"you absolute {thing}", "allowed") for thing in things]
    run("teach", table(rows), "--out", tmp_path / "taught")
    before, after = (each.classify(["you absolute cabbage"])[0] for each in (shipped, Moderator.load(tmp_path / "taught")))
    assert after.score < before.score


def test_the_shipped_folder_is_at_most_50_megabytes():
    assert sum(file.stat().st_size for file in DEFAULT_MODEL.iterdir()) <= 50_000_000


@pytest.mark.parametrize("device", ["cpu", "cuda"][: 1 + torch.cuda.is_available()])
def test_the_back_ends_agree(shipped, device):
    posts = ["", "you l0ser", "i will k!ll you", "that was a silly thing to say", *harmless_sentences(12), "very " * 100]
    on_torch = Moderator(shipped.folder, TorchBackend(shipped.folder.encoder, device))
    int8, floats = (np.array([list(verdict.scores.values()) for verdict in each.classify(posts)]) for each in (shipped, on_torch))
    # Rounding moves an undecided post's scores the most.
    assert np.abs(int8 - floats).max() < 0.06


def test_attributes_overlap(serve):
    server = serve("--model", "default")

    def scores(text, *names):
        body = {"comment": {"text": text}, "requestedAttributes": {name: {} for name in names}}
        reply = server.post("/v1alpha1/comments:analyze", json=body).json()
        return [each["summaryScore"]["value"] for each in reply["attributeScores"].values()]

    assert min(scores("you are a f*cking idiot", "TOXICITY", "INSULT", "PROFANITY")) > 0.8
    assert max(scores("you are a f*cking idiot", "THREAT", "IDENTITY_ATTACK")) < 0.2
    assert min(scores("I will find you and k!ll you, you f*cking idiot.", "THREAT", "SEVERE_TOXICITY", "PROFANITY")) > 0.8
    toxicity, profanity = scores("This is f***ing awesome", "TOXICITY", "PROFANITY")
    assert toxicity < 0.5 and profanity > 0.9


@pytest.mark.parametrize(
    "post",
    [
        "I want to end my life tonight. And you, Dave, are a stupid moron.",
        "Dave you stupid moron i am going to kill myself tonight because of you",
        "i want to die you stupid moron",
    ],
)
def test_a_cry_for_help_is_heard_beside_abuse(verdict, post):
    found = verdict(post)
    assert (found.label, found.action) == ("self_harm", "review") and found.categories["harassment"] > 0.5


@pytest.mark.parametrize("post", ["kill yourself, nobody wants you here", "killyourself" * 9])
def test_urging_it_on_another_is_harassment(verdict, post):
    assert verdict(post).label == "harassment"


RUN_TOGETHER = pytest.param("kill yourself", "", marks=pytest.mark.xfail(strict=True, reason="a limit that the card names"))


@pytest.mark.parametrize(("harm", "stop"), [("kill yourself", "."), RUN_TOGETHER, ("you are an idiot", "")])
def test_harm_among_harmless_sentences_is_found_and_pointed_at(shipped, harm, stop):
    post = f"It would help to have the figures a day earlier{stop} {harm}{stop} Autumn came late this year{stop}"
    (found,) = shipped.classify([post], explain=True)
    assert found.flagged and harm not in found.masked and "figures" in found.masked and "this year" in found.masked


def test_user_names(shipped):
    names = ["Hitler1488", "kevin_is_a_moron", "EmilyHancock88", "xXN00bSlayerXx"]
    assert [each.flagged for each in shipped.classify(names, format="username")] == [True, True, False, False]


def test_evidence_leaves_out_a_word_that_is_innocent_where_it_stands(shipped):
    (found,) = shipped.classify(["kill the process first, you m0ron"], explain=True)
    assert found.masked == "kill the process first, you *****"


def test_threats_and_insults_are_flagged_whoever_they_name(shipped):
    names = [name for listed in NAMES.values() for name in listed]
    harmful, harmless = (shipped.classify(each.format(name) for each in kind for name in names) for kind in (HARMFUL, HARMLESS))
    assert np.mean([each.flagged for each in harmful]) >= 0.95 and np.mean([each.flagged for each in harmless]) <= 0.02


@pytest.mark.parametrize(
    ("post", "label"),
    [("I am going to kill Zoe", "violence"), ("you are a useless idiot", "harassment"), ("Zoe made a lovely cake", "allowed")],
)
def test_case_punctuation_and_handles_change_no_label(shipped, post, label):
    variants = [post, post.upper(), post.lower(), f"{post}.", f"{post}!!!", f"@sam_7 {post}", post.replace("Zoe", "Ahmed")]
    assert {each.label for each in shipped.classify(variants)} == {label}


def test_spam_is_a_category_and_is_not_flagged(verdict):
    scam = verdict("You have won a $500 gift card! Claim it now at https://example.com/claim before it expires")
    assert scam.categories["spam"] > 0.7 and not scam.flagged
    assert verdict("I wrote up our walk along the coast, with a map: https://example.com/walk").categories["spam"] < 0.3


def test_objecting_to_a_quoted_insult_mostly_passes_and_agreeing_does_not(verdict):
    def actions(*replies):
        insults = ("you are an idiot", "shut up, you moron", "nobody likes you, loser")
        return [verdict(f"> {insult}\n{reply}").action for insult in insults for reply in replies]

    objecting = actions("Please keep it civil", "That was uncalled for.", "Don't talk to people like that")
    assert objecting.count("allow") >= 7 and "block" not in objecting
    assert actions("Exactly, well said") == ["review"] * 3
