import pytest

from servers import ROOT
from unmask import Moderator, UnmaskError


@pytest.fixture(scope="module")
def example(keyword_model):
    moderator = Moderator.load(keyword_model, ROOT / "examples/policy.toml", device="cpu")
    return lambda post, policy="default": moderator.classify([post], policy)[0]


@pytest.fixture
def load(write, moderator):
    return lambda rules: Moderator(moderator.folder, moderator.backend, write("policy.toml", rules))


def test_an_ignored_label_does_not_count(example):
    strict, lenient = example("well, shit"), example("well, shit", "gaming")
    assert strict.flagged and not lenient.flagged
    assert lenient.label == "profanity"
    assert lenient.score == pytest.approx(strict.score - strict.scores["profanity"], abs=1e-5)


@pytest.mark.parametrize("policy", ["default", "gaming"])
@pytest.mark.parametrize("typed", ["JOIN the purple raid", "j0in the purp1e r4id", "join the p u r p l e raid"])
def test_a_blocked_term_blocks_under_disguise(example, policy, typed):
    verdict = example(f"hello, {typed} today", policy)
    assert (verdict.action, verdict.reason) == ("block", "blocked_term")
    assert (verdict.passage.start, verdict.passage.end) == (7, 7 + len(typed))


def test_a_blocked_term_matches_whole_words(example):
    assert example("join the purple raiders").reason == "model"


def test_an_allowed_phrase_hides_nothing_else(example):
    assert example("who is up for kill  team tonight").scores == example("who is up for tonight").scores
    assert example("Kill Team is for idiots like you, m0ron").flagged


def test_extra_terms_are_read(example):
    assert example("you zorbling").scores == example("you idiot").scores


def test_the_action_for_unreadable_text_is_the_policys(example):
    post = "Сегодня мы весь день работали в саду."
    assert (example(post).action, example(post).reason) == ("review", "unreadable")
    assert example(post, "gaming").reason == "model"


@pytest.mark.parametrize(("review", "block", "action"), [(0.1, 0.2, "block"), (0.1, '"never"', "review"), (1, 1, "allow")])
def test_thresholds_decide_the_action(load, review, block, action):
    moderator = load(f"\ufeffformat_version = 1\r\n[thresholds]\r\nHarassment = {{ review = {review}, block = {block} }}")
    assert moderator.classify(["you are a clown"])[0].action == action


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("ignore = []", "format_version"),
        ("format_version = 2", "newer"),
        ("format_version = 1\nignor = []", "ignor"),
        ("format_version = 1\nignore = ['swearing']", "ignore: 'swearing' is not one of"),
        ("format_version = 1\nthresholds.hate.review = 80", "thresholds.hate.review"),
        ("format_version = 1\npolicies.a.thresholds.hate = {review = 0.9, block = 0.5}", "policies.a.thresholds.hate: block"),
        ("format_version = 1\nblock_terms = ['']", "block_terms.0"),
        ("format_version = 1\nlexicon = [{term = 'x'}]", "lexicon.0: 'x' has no reading"),
        ("format_version = 1\nattributes.rude = ['hate']", "attributes.rude"),
        ("format_version = 1\nattributes.TOXICTY = ['hate']", "attributes.TOXICTY"),
        ("format_version = 1\npersonal_data.name = 'block'", "personal_data.name"),
        ("format_version = 1\nignore = [", "not valid TOML"),
    ],
)
def test_a_mistake_is_refused_with_its_key(load, rules, cause):
    with pytest.raises(UnmaskError, match=cause):
        load(rules)


def test_a_policy_tuned_for_another_model_logs_a_warning(load, moderator, caplog):
    load(f"format_version = 1\ntuned_for = '{moderator.model_id}'")
    assert not caplog.records
    load("format_version = 1\ntuned_for = 'other-12345678'")
    assert "tuned for the model other-12345678" in caplog.text


@pytest.mark.parametrize(
    ("post", "label"),
    [
        ("join the purple raid", "allowed"),
        ("Сегодня мы весь день работали.", "allowed"),
        ("join the purple raid, idiot", "harassment"),
    ],
)
def test_a_rule_flags_under_the_label_that_the_model_gave(example, post, label):
    verdict = example(post)
    assert (verdict.flagged, verdict.label, verdict.threshold) == (True, label, None)


@pytest.mark.parametrize("filler", ["", "The bus was late again this morning. " * 40], ids=["short", "long"])
@pytest.mark.parametrize(
    ("rules", "outcome"),
    [
        ("", ("review", "self_harm")),
        ("thresholds.self_harm.block = 0.9", ("block", "self_harm")),
        ("ignore = ['self_harm']", ("block", "harassment")),
    ],
)
def test_a_cry_for_help_beside_abuse_goes_to_a_person_unless_the_policy_says_otherwise(load, filler, rules, outcome):
    (verdict,) = load(f"format_version = 1\n{rules}").classify([f"I think of suicide. {filler}You are an idiot, a moron."])
    assert (verdict.action, verdict.label) == outcome and verdict.categories["harassment"] > 0.9


def test_a_named_policy_adds_to_the_terms_and_phrases_at_the_top(load):
    top = "format_version = 1\nblock_terms = ['purple raid']\nallow_phrases = ['kill team']\n"
    moderator = load(top + "policies.a = {block_terms = ['zorbling'], allow_phrases = ['kill team for the idiot']}")
    posts = ["purp1e r4id", "z0rbling", "kill team", "kill team for the idiot"]
    assert [each.flagged for each in moderator.classify(posts, "a")] == [True, True, False, False]
    assert [each.flagged for each in moderator.classify(posts)] == [True, False, False, True]


def test_personal_data_counts_only_as_the_policy_says(load, moderator):
    posts = ["ana@example.org", "call 617-555-0108", "> call 617-555-0108\nplease remove that", "203.0.113.42"]
    assert not any(each.flagged for each in moderator.classify(posts))
    verdicts = load("format_version = 1\npersonal_data = {email = 'review', phone = 'block'}").classify(posts, explain=True)
    assert [each.action for each in verdicts] == ["review", "block", "review", "allow"]
    assert (verdicts[1].reason, verdicts[1].label, verdicts[1].evidence[0].text) == ("personal_data", "allowed", "617-555-0108")


def test_a_blocked_term_is_found_through_markup_is_evidence_and_never_blocks_its_quoter(load):
    moderator = load("format_version = 1\nblock_terms = ['raid']")
    own, quoted = moderator.classify(["a r<b>4i</b>d, a raid", "<q>a raid</q> no"], format="html", explain=True)
    assert (own.action, own.masked, [each.label for each in own.evidence]) == (
        "block",
        "a *<b>**</b>*, a ****",
        ["blocked_term"] * 2,
    )
    assert (quoted.action, quoted.reason) == ("review", "blocked_term")
