import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unmask import Moderator


@pytest.fixture(scope="module")
def load(moderator, tmp_path_factory):
    def loaded(rules, lexicon=None):
        file = tmp_path_factory.mktemp("policy") / "policy.toml"
        file.write_text(f"format_version = 1\n{rules}")
        return Moderator(moderator.folder, moderator.backend, file, lexicon)

    return loaded


def matched(moderator, post):
    (verdict,) = moderator.classify([post])
    return post[verdict.passage.start : verdict.passage.end] if verdict.reason.endswith("_term") else None


@pytest.mark.parametrize(
    ("term", "post", "found"),
    [
        ("raidcrew*", "join RaidCrew88 now", "RaidCrew88"),
        ("raidcrew*", "join raidcrew now", "raidcrew"),
        ("raidcrew*", "join r4idcr3w88 now", "r4idcr3w88"),
        ("raidcrew*", "join rаidcrew88 now", "rаidcrew88"),
        ("raidcrew*", "the antiraidcrew88", None),
        ("raidcrew*", "see (r4idcrew88)", "r4idcrew88"),
        ("lost*", "room 1057", None),
        ("raidcrew", "join raidcrew88", None),
        ("*raidcrew", "the antiraidcrew won", "antiraidcrew"),
        ("*raidcrew*", "xx_raidcrew_xx!", "xx_raidcrew_xx"),
        ("purple raid*", "the purple\n  raiders", "purple\n  raiders"),
        ("f*ck", "a flock of geese", None),
        ("f*ck", "oh f*ck", "f*ck"),
        ("as*", "assembly", None),
        ("idio*", "an idiom", None),
        ("idiot*", "idiotproof", "idiotproof"),
        (r"\*hugs\*", "thugs and *hugs*", "*hugs*"),
    ],
)
def test_a_star_at_either_end_is_a_wildcard_and_a_mask_is_not(load, term, post, found):
    assert matched(load(f"block_terms = ['{term}']"), post) == found


def test_a_review_term_reviews_and_never_softens_a_block(load):
    moderator = load("review_terms = ['purple raid', 'zorb*']\nblock_terms = ['raidcrew']")
    posts = ["a purp1e r4id", "zorb99", "purple raid, raidcrew", "purple raid, you idiot", "a purple coat"]
    assert [(each.action, each.reason) for each in moderator.classify(posts)] == [
        *[("review", "review_term")] * 2,
        *(("block", "blocked_term"), ("block", "model"), ("allow", "model")),
    ]


_WORDS = st.lists(st.sampled_from(["the", "then", "red", "Red", "bored", "door"]), min_size=1, max_size=6)


@pytest.fixture(scope="module")
def overlapping(load):
    return load("review_terms = ['the red door', 'red bored', 'then then', 'the red']")


@given(_WORDS, st.sampled_from([" ", "  ", "\n", ", ", "\t "]))
def test_terms_match_as_a_regular_expression_of_whole_words_would(overlapping, words, gap):
    post = gap.join(words)
    assert bool(matched(overlapping, post)) == bool(re.search(r"\b(the\s+red|red\s+bored|then\s+then)\b", post, re.I))


def test_one_term_is_found_among_thousands_and_a_word_of_repeats_is_one_match(load):
    moderator = load(f"block_terms = {[*(f'crew{number}x' for number in range(5000)), '*aaaa*']}")
    assert [matched(moderator, post) for post in ("see crew4999x", "see crew5000x")] == ["crew4999x", None]
    assert len(moderator.classify(["a" * 30_000], explain=True)[0].evidence) == 1


@pytest.mark.parametrize(
    ("post", "action"),
    [
        ("I'll kill the boss tomorrow at the office with my gun", "block"),
        ("I'll kill the boss tomorrow. I have a kn1fe.", "block"),
        ("I will kill the boss in his sleep", "block"),
        ("kill the boss and then I stab you", "block"),
        ("we kill the boss first and share the loot", "allow"),
        ("I'll kill the boss tomorrow", "allow"),
    ],
)
def test_an_allowed_phrase_does_not_disarm_a_threat_around_it(load, post, action):
    assert load("allow_phrases = ['kill the boss']").classify([post])[0].action == action


def test_an_allowed_phrase_always_spares_a_blocked_term_inside_it(load):
    moderator = load("allow_phrases = ['air raid']\nblock_terms = ['raid']")
    assert not moderator.classify(["the air raid shelter is by the school"])[0].flagged


def test_the_digest_follows_what_a_policy_says_and_nothing_else(load, write):
    def digest(rules, name="default", lexicon=None):
        return load(rules, lexicon).policy(name).digest

    base = "block_terms = ['one', 'two']\n"
    same = ["# A comment.\nblock_terms = ['two', 'one']", base + "policies.a.ignore = ['hate']", base + "ignore = []"]
    assert {digest(rules) for rules in same} == {digest(base), digest(base + "[policies.a]", "a")}
    changes = ["ignore = ['hate']", "thresholds.hate.review = 0.41", "allow_phrases = ['x']", "review_terms = ['x']"]
    changes += ["unreadable = 'review'", "personal_data.ip = 'block'", "lexicon = [{term = 'x', reading = 'y'}]", ""]
    digests = [digest(base + each) for each in changes] + [digest("review_terms = ['one', 'two']")]
    digests.append(digest(base, lexicon=write("terms.csv", "term,reading\nx,z")))
    assert len(set(digests)) == len(digests)
