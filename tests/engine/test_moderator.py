import asyncio
from dataclasses import replace
from random import Random

import pytest

from prose import harmless_sentences
from servers import ROOT
from unmask import Moderator


@pytest.fixture
def verdict(moderator):
    return lambda post: moderator.classify([post])[0]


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


def test_a_long_list_keeps_its_order(moderator):
    posts = ["you idiot" if index % 7 == 0 else "good morning" for index in range(1100)]
    assert [each.flagged for each in moderator.classify(posts)] == [index % 7 == 0 for index in range(1100)]


def test_one_string_is_not_taken_for_a_list(moderator):
    with pytest.raises(TypeError, match="list of strings"):
        moderator.classify("hello")


def test_the_passage_is_the_window_that_decided(verdict):
    sentences = harmless_sentences(60)
    post = " ".join([*sentences[:30], "You m0ron.", *sentences[30:]])
    found = verdict(post)
    assert "You m0ron." in post[found.passage.start : found.passage.end] and found.passage.end - found.passage.start < 400


def test_classify_works_inside_a_running_event_loop(verdict):
    async def as_in_a_notebook():
        return verdict("you idiot")

    assert asyncio.run(as_in_a_notebook()).flagged


@pytest.mark.parametrize(
    "post",
    ["youareamoron" * 9, "y0uaream0r0n" * 80, "xq" * 60 + "youareamoron" + "zv" * 60, "you moronꙮ", "you ꙮmoron"],
    ids=lambda post: post[:14],
)
def test_a_word_that_the_tokenizer_gives_up_on_is_still_read(verdict, post):
    assert verdict(post).flagged


def test_a_run_too_long_to_split_is_tokenized_whole_and_brings_a_warning(moderator, verdict):
    post = "xqzv" * 3000
    assert verdict(post).warnings == ["partly_revealed"]
    assert len(moderator.reader.read(post).tokens.ids) > 3000


@pytest.mark.parametrize("length", [500, 32_768])
def test_a_post_of_emoji_costs_no_more_than_prose_and_hides_no_word(moderator, verdict, length):
    emoji = "".join(Random(0).choices([chr(code) for code in range(0x1F400, 0x1F43F)], k=length))
    assert len(moderator.reader.read(emoji).revealed.plain.split()) < length / 4
    found = verdict(f"{emoji} moron")
    assert found.flagged and found.warnings == ["partly_revealed"]


def test_evidence_has_every_harmful_word_whole_with_its_own_label(moderator):
    post = f"🎉 you m o r o n, this shit. {' '.join(harmless_sentences(40))} What a l\u200boser"
    verdict, harmless = moderator.classify([post, "h3llo"], explain=True)
    expected = [("m o r o n", "harassment"), ("shit", "profanity"), ("l\u200boser", "harassment")]
    assert [(each.text, each.label) for each in verdict.evidence] == expected
    assert verdict.masked.startswith("🎉 you * * * * *, this ****. ") and verdict.masked.endswith("What a ******")
    assert (harmless.evidence, harmless.masked) == ([], "h3llo")
    assert replace(verdict, evidence=None, masked=None) == moderator.classify([post])[0]


def test_a_users_own_model_gives_evidence():
    moderator = Moderator.load(ROOT / "tests/fixtures/format_1/model", device="cpu")
    (verdict,) = moderator.classify(["you are a useless fool"], explain=True)
    assert verdict.evidence and {each.label for each in verdict.evidence} == {"insult"}
