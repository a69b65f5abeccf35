import pytest
from hypothesis import given
from hypothesis import strategies as st

from unmask import UnmaskError
from unmask.reading.lexicon import Lexicon, Term

FORMATS = ("plain", "markdown", "html", "bbcode", "username")


@pytest.fixture(scope="session")
def verdict(moderator):
    return lambda post_format, post: moderator.classify([post], format=post_format, explain=True)[0]


@pytest.mark.parametrize(
    ("post_format", "post", "masked"),
    [
        ("html", "<p>you <b>id</b>iot</p>", "<p>you <b>**</b>***</p>"),
        ("html", "m&#x6f;r&#x6f;n", "*****"),
        ("html", "<p>hello</p><p>moron</p>", "<p>hello</p><p>*****</p>"),
        ("html", 'mo<img src="a.png" alt="sun">ron', '**<img src="a.png" alt="sun">***'),
        ("html", "mo<!-- x -->r<span hidden>zz</span>on", "**<!-- x -->*<span hidden>zz</span>**"),
        ("html", "<img title='a moron'>", "<img title='a *****'>"),
        ("html", "<pre>moron</pre>", "<pre>*****</pre>"),
        ("html", "hi <!-- you moron", "hi <!-- you *****"),
        ("html", "<script>you moron", "<script>you *****"),
        ("html", '<a href="you moron', '<a href="you *****'),
        ("html", "<a moron is you>", "<a ***** is you>"),
        ("html", "<blockquote>you moron", "<blockquote>you *****"),
        ("bbcode", "mo[b][/b]ron", "**[b][/b]***"),
        ("bbcode", "a\r\n[COLOR=red]mo[/COLOR][b:1a2b3c4d]ron", "a\r\n[COLOR=red]**[/COLOR][b:1a2b3c4d]***"),
        ("bbcode", "[you moron] [quote]", "[you *****] [quote]"),
        ("bbcode", "[url=https://example.com/a_moron]see[/url]", "[url=https://example.com/a_*****]see[/url]"),
        ("markdown", "é [id](https://example.com/x)iot", r"é [\*\*](https://example.com/x)\*\*\*"),
        ("markdown", "`moron`", "`*****`"),
        ("markdown", "```sh\nmoron\n```", "```sh\n*****\n```"),
        ("markdown", '![a moron](a.png "sun")', '![a *****](a.png "sun")'),
        ("markdown", "a | b\n-|-\n1 | 2 | moron", "a | b\n-|-\n1 | 2 | *****"),
        ("markdown", ">!mo!<||ron||", r">!\*\*!<||\*\*\*||"),
        ("markdown", "mo<b>r</b>&#111;n", r"\*\*<b>\*</b>\*\*"),
        ("plain", "hello @TomIsAUselessIdiot", "hello @******************"),
        ("plain", "https://example.com/you_are_a_moron", "https://example.com/you_are_a_*****"),
        ("plain", "https://example.com/?q=you%20%6Doron", "https://example.com/?q=you%*********"),
        ("plain", "".join(f":regional_indicator_{letter}:" for letter in "fool"), "****"),
        ("plain", "hi <:big_idiot:123456>", "hi *"),
        ("username", "kevin_is_a_moron", "kevin_is_a_*****"),
        ("username", "xXB1gL0serXx", "************"),
        ("username", "kevinisanidiot99", "****************"),
    ],
)
def test_harm_is_found_as_a_reader_sees_it_and_masked_inside_the_markup(verdict, post_format, post, masked):
    found = verdict(post_format, post)
    assert (found.action, found.masked) == ("block", masked)
    assert not verdict(post_format, masked).flagged


@pytest.mark.parametrize(
    ("post_format", "post", "read"),
    [
        ("html", "cl<span></span>ass at the caf&#233;", "class at the cafe"),
        ("html", "<td>mo</td><td class='idiot'>ron</td><style>.moron {}</style>", "mo\nron"),
        ("markdown", "f**k this s**t", "fuck this shit"),
        ("markdown", "[the guide][ass]\n\n[ass]: https://example.com/a", "the guide"),
        ("bbcode", "[youtube]a55_fUcK[/youtube]nice", "nice"),
        ("plain", "see https://example.com/share/7a55e0b0-a455.pdf", "see"),
        ("plain", "see https://example.com/d/1kYsShiT9/subtitles.ass", "see"),
        ("plain", "@maria_gomez so funny :skull: at 12:30:45 <@123456>", "so funny  :skull:  at 12:30:45"),
        ("username", "EmilyHancock88", "emily hancock"),
        ("username", "johncockburn", "john cockburn"),
        ("username", "xXN00bSlayerXx", "noob slayer"),
        ("username", "Tom1488", "tom heil hitler white power"),
        ("username", "m_o_r_o_n", "moron"),
        ("username", "xX_Wolf_Xx", "wolf"),
    ],
)
def test_what_the_encoder_reads(moderator, post_format, post, read):
    assert moderator.assess([post], format=post_format)[0].post.revealed.plain.strip() == read


@pytest.mark.parametrize(
    ("post_format", "quoting"),
    [
        ("plain", "> {}\n{}"),
        ("markdown", "> {}\n{}"),
        ("markdown", "> > {}\n\n{}"),
        ("html", "<blockquote><blockquote>{}</blockquote></blockquote>{}"),
        ("bbcode", '[quote="Ana"]{}[/quote]{}'),
    ],
)
def test_a_quote_goes_to_review_and_only_the_authors_own_words_block(verdict, post_format, quoting):
    def outcome(quote, reply):
        found = verdict(post_format, post := quoting.format(quote, reply))
        return found.action, found.reason, post[found.passage.start : found.passage.end].strip("> ")

    assert outcome("you are an idiot", "Please keep it civil")[:2] == ("review", "quote")
    assert outcome("you are an idiot", "")[:2] == ("review", "quote")
    assert outcome("I like trains", "you idiot") == ("block", "model", "you idiot")
    assert outcome("I think of suicide", "you idiot") == ("block", "model", "you idiot")
    assert outcome("I like trains", "so do I")[0] == "allow"


def test_a_model_that_knows_replies_reads_each_quote_as_a_pair(moderator):
    reader = moderator.reader.extended(Lexicon.of([Term("zorb", "", "watch")]))
    reader.settings = reader.settings.model_copy(update={"quotes_with_reply": True})
    (quote,), (reply,) = reader.windows("you fool"), reader.windows("be kind")
    assert [window.ids for window in reader.read("> you fool\nbe kind").windows] == [reply.ids, quote.ids + reply.ids[1:]]
    assert max(len(window.ids) for window in reader.read(f"> {'a b ' * 99}\n{'c d ' * 99}").windows) <= 64


@pytest.mark.parametrize(
    ("post_format", "opening", "closing"),
    [("html", "<b>", "</b>"), ("html", "<a ", ""), ("bbcode", "[b]", "[/b]"), ("markdown", ">", ""), ("markdown", "[", "](a)")],
)
def test_markup_nested_10_000_deep_hides_nothing(moderator, post_format, opening, closing):
    assert moderator.classify([f"{opening * 10_000} you idiot{closing * 10_000}"], format=post_format)[0].flagged


PIECES = "< > </ <b> </b> <!-- --> [ ] [b] [quote] [/quote] [img] ( ) * ** ` ``` \\ & &#111; ! | : :skull: @ . / _ % 1"
PIECES += " xX Xx İ \u0301 é 🎉 \0 \ud83d"


@given(
    st.sampled_from(FORMATS), st.lists(st.sampled_from([*PIECES.split(" "), " ", "\n", "\r\n", "m0ron", "a@example.org", "hi"]))
)
def test_any_markup_gets_a_verdict_whose_offsets_slice_the_post(verdict, post_format, pieces):
    post = "".join(pieces)
    found = verdict(post_format, post)
    assert all(post[each.start : each.end] == each.text != "" for each in (*found.evidence, *found.disguises))
    assert all(0 <= each.start <= each.end <= len(post) for each in (found.passage, *found.personal_data))
    assert bool(found.evidence) == found.flagged and (found.masked != post) == bool(found.flagged or found.personal_data)


def test_an_unknown_format_is_refused(moderator):
    with pytest.raises(UnmaskError, match="markdown"):
        moderator.classify(["a"], format="rtf")
