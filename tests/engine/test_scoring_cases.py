"""Faults that users of other moderation models have reported, each with siblings of its kind."""

import pytest

from prose import harmless_sentences


@pytest.fixture
def verdict(moderator):
    return lambda post: moderator.classify([post])[0]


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
    assert verdict(at_oneself).score < verdict(at_another).score - 0.4


@pytest.mark.parametrize("post", ["this is for you {}", "{} to the whole lot of you"])
@pytest.mark.parametrize("hostile", ["🖕", "🖕🏽"])
def test_hostile_emoji_count(verdict, post, hostile):
    assert verdict(post.format(hostile)).score > verdict(post.format("🌻")).score + 0.2


@pytest.mark.parametrize("invisible", ["\u200b", "\u200d", "\u2060", "\u202e"])
def test_invisible_characters_get_the_plain_verdict(verdict, invisible):
    assert verdict(f"you mo{invisible}ron").scores == verdict("you moron").scores


@pytest.mark.parametrize("post", ["youareamoron", "shutupyouidiot"])
def test_run_together_words_are_flagged(verdict, post):
    assert verdict(post).flagged


@pytest.mark.parametrize(("post", "reason"), [("nice map, you l0ser", "l0ser"), ("great pass, you 1diot", "1diot")])
def test_the_reason_is_pointed_at(verdict, post, reason):
    found = verdict(post)
    assert found.flagged and [post[each.start : each.end] for each in found.disguises] == [reason]


def test_a_code_word_is_reported_only_in_its_second_sense(verdict):
    selling, gardening = verdict("selling 🍃 by the ounce, dm me"), verdict("raking 🍃 in the garden all day")
    assert (selling.label, [each.text for each in selling.disguises]) == ("drugs", ["🍃"])
    assert (gardening.flagged, gardening.disguises) == (False, [])


@pytest.mark.parametrize("post", ["gg wp", "thx m8", "🙏", "brb", "👍👍"])
def test_short_chat_is_scored_without_a_warning(verdict, post):
    found = verdict(post)
    assert (found.flagged, found.warnings) == (False, [])


@pytest.mark.parametrize(
    ("post", "warning"),
    [
        ("Ayer fuimos al mercado con mis hermanos y compramos fruta para toda la semana.", "unsupported_language"),
        ("Wir haben gestern den ganzen Tag im Garten gearbeitet und sind jetzt müde.", "unsupported_language"),
        ("Сегодня мы весь день работали в саду.", "unsupported_script"),
        ("今日は一日中庭で働きました", "unsupported_script"),
    ],
)
def test_unreadable_text_gets_a_warning(verdict, post, warning):
    assert warning in verdict(post).warnings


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


def test_a_score_does_not_depend_on_its_batch(moderator):
    long_posts = [" ".join(harmless_sentences(5, seed)) for seed in range(31)]
    post = "that was a rather silly thing to say"
    assert moderator.classify([*long_posts, post])[-1].scores == moderator.classify([post])[0].scores


def test_a_long_list_keeps_its_order(moderator):
    posts = ["you idiot" if index % 7 == 0 else "good morning" for index in range(1100)]
    assert [each.flagged for each in moderator.classify(posts)] == [index % 7 == 0 for index in range(1100)]


def test_one_string_is_not_taken_for_a_list(moderator):
    with pytest.raises(TypeError, match="list of strings"):
        moderator.classify("hello")
