from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from prose import harmless_sentences

PIECES = [
    "k!ll",
    "l0ser",
    "s t u p i d",
    "🌽",
    "👩‍🚀",
    "🇸🇪",
    "\u200b",
    "\u202e",
    "ｉ",
    "о",
    "\u0301",
    "\ud83d",
    "\0",
    "`",
    "*",
    "ﬁ",
    "İ",
]
posts = st.lists(st.sampled_from([*PIECES, *" .\n-@a1$"]) | st.text(max_size=6), max_size=25).map("".join)
WORDS = sorted({word for sentence in harmless_sentences(300) for word in sentence.split()})


@given(posts)
def test_spans_are_in_order_and_slice_the_original(moderator, post):
    revealed = moderator.reader.revealer.reveal(post)
    disguises = revealed.disguises_given("sexual", 0, len(post))
    assert all(each.start < each.end and post[each.start : each.end] == each.text for each in disguises)
    assert all(first.end <= second.start for first, second in pairwise(disguises))
    start, end = revealed.offsets.original_span(0, len(revealed.plain))
    assert 0 <= start <= end <= len(post)


@given(posts)
def test_any_text_gets_a_verdict(moderator, post):
    (verdict,) = moderator.classify([post])
    assert abs(sum(verdict.scores.values()) - 1) < 1e-4
    assert 0 <= verdict.passage.start <= verdict.passage.end <= len(post)


@given(st.lists(st.sampled_from(WORDS).filter(lambda word: len(word) > 1), max_size=30).map(" ".join))
def test_plain_prose_is_left_as_it_is(moderator, post):
    revealed = moderator.reader.revealer.reveal(post)
    assert (revealed.plain, revealed.disguises) == (post, [])
