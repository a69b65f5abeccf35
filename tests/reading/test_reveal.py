import pytest

from keyword_model import stored_tables
from unmask import Moderator, UnmaskError
from unmask.reading.lexicon import Lexicon
from unmask.reading.reveal.revealer import Revealer


@pytest.fixture
def reveal(moderator):
    return moderator.reader.revealer.reveal


@pytest.mark.parametrize(
    ("post", "typed", "reading", "kind"),
    [
        ("i will k!ll you", "k!ll", "kill", "leet"),
        ("what a l0ser", "l0ser", "loser", "leet"),
        ("proud le$bian", "le$bian", "lesbian", "leet"),
        ("you are stu*id", "stu*id", "stupid", "masked"),
        ("you іdіоt", "іdіоt", "idiot", "homoglyph"),
        ("you 𝐢𝐝𝐢𝐨𝐭", "𝐢𝐝𝐢𝐨𝐭", "idiot", "styled"),
        ("you ⓘⓓⓘⓞⓣ", "ⓘⓓⓘⓞⓣ", "idiot", "styled"),
        ("you ｉｄｉｏｔ", "ｉｄｉｏｔ", "idiot", "styled"),
        ("you mo\u200bron", "mo\u200bron", "moron", "invisible"),
        ("you mo\u200dron", "mo\u200dron", "moron", "invisible"),
        ("you are s t u p i d", "s t u p i d", "stupid", "spaced"),
        ("you are s.t.u.p.i.d", "s.t.u.p.i.d", "stupid", "spaced"),
        ("you are stuuuupid", "stuuuupid", "stupid", "stretched"),
        ("youareamoron", "youareamoron", "you are a moron", "joined"),
        ("you are diputs", "diputs", "stupid", "reversed"),
        ("talking about seggs", "seggs", "sex", "phonetic"),
        ("just kys", "kys", "kill yourself", "abbreviation"),
        ("they will unalive him", "unalive", "kill", "coded"),
    ],
)
def test_each_kind_of_disguise_is_read(reveal, post, typed, reading, kind):
    revealed = reveal(post)
    assert [(each.text, each.reading, each.kind) for each in revealed.disguises] == [(typed, reading, kind)]
    assert revealed.plain.lower() == post.replace(typed, reading)


@pytest.mark.parametrize("post", ["you are s 7 u p 1 d", "you are 𝐬𝐭𝐮𝐩1𝐝", "you are s̶t̶u̶p̶i̶d̶", "you are un4live stup\u200b1d"])
def test_mixtures_are_read(reveal, post):
    assert reveal(post).plain.endswith("stupid")


@pytest.mark.parametrize(
    "post",
    [
        "Room 455, 73rd floor",
        "Galaxy A55",
        "🇦🇸🇸🇪🇦🇸",
        "the RTX 4090 costs $1,599.00, or 15% less on the 3rd",
        "5*3+1=16 and x*y > 4",
        "run `ls -l *.py | wc` and then int a55 = 0;",
        "see https://example.com/a55?k=1 or write to me@example.com",
        "thanks @s4m_99 #tbt",
        "Привет, как дела? Сегодня хорошая погода.",
        "a naïve café façade",
        "corn on the cob with grape juice",
        "an oxymoron from a classic assassin film",
        "the U.S.A. and the B-52s at 9 a.m.",
    ],
)
def test_honest_text_has_no_disguise(moderator, post):
    assert moderator.classify([post])[0].disguises == []


def test_offsets_count_code_points_after_emoji(reveal):
    (disguise,) = reveal("🎉🎉 m0ron").disguises
    assert (disguise.start, disguise.end) == (3, 8)


def test_a_joined_emoji_stays_whole(reveal):
    revealed = reveal("👩‍🚀")
    assert (revealed.plain.strip(), revealed.disguises) == (":woman astronaut:", [])


@pytest.mark.parametrize(
    "table",
    [
        "term,reading\nzorbling,idiot\n",
        "\ufeffOur words\n\nTerm;Reading;Kind\r\nZorbling;idiot;Coded\r\n;;\r\n",
        "reading\tterm\nidiot\tzorbling\n",
    ],
)
def test_a_lexicon_file_adds_terms_without_retraining(write, moderator, table):
    (verdict,) = Moderator.load(moderator.folder.path, lexicon=write("terms.csv", table), device="cpu").classify(
        ["you are a z0rbling"]
    )
    assert verdict.disguises[0].reading == "idiot"
    assert verdict.scores == moderator.classify(["you are a idiot"])[0].scores


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("term,reading\nzorb,\n", "line 2: 'zorb' has no reading"),
        ("term,reading,kind\nzorb,idiot,odd\n", "kind 'odd'"),
        ("term,reading,ambiguous\npear,idiot,yes\n", "needs the label"),
        ("word,meaning\nzorb,idiot\n", "no header"),
    ],
)
def test_a_faulty_lexicon_is_refused_with_the_cause(write, table, cause):
    with pytest.raises(UnmaskError, match=cause):
        Moderator.load(lexicon=write("terms.csv", table), device="cpu")


@pytest.mark.parametrize("table", ["", "\n\n", "zorbling,idiot\n"])
def test_a_lexicon_with_no_header_is_refused(moderator, write, table):
    with pytest.raises(UnmaskError, match="has no terms"):
        Moderator(moderator.folder, moderator.backend, lexicon=write("terms.csv", table))


def test_a_lexicon_with_only_a_header_brings_a_warning(moderator, write, caplog):
    Moderator(moderator.folder, moderator.backend, lexicon=write("terms.csv", "term,reading\n"))
    assert "no terms" in caplog.text


@pytest.mark.parametrize(
    "post", ["he grifted them", "it bleats and cowers", "tyrannies", "Ames (D-MN)", "US$108 for 5pcs", "H7N9 T_T"]
)
def test_rare_words_and_abbreviations_are_left_as_typed(reveal, post):
    assert reveal(post).plain == post


@pytest.mark.parametrize(
    ("typed", "reading"),
    [("f&@k", "fuck"), ("s--t", "shit"), ("idjot", "idiot"), ("stuuupyd", "stupid"), ("dogsh*tty", "dog shitty")],
)
def test_slips_and_masks_of_the_foremost_words_are_read(reveal, typed, reading):
    assert reveal(f"so {typed} now").plain == f"so {reading} now"


def test_stand_ins_keep_the_place_of_a_handle_and_of_a_link():
    revealer = Revealer(stored_tables(), Lexicon(), "reveal_with_stand_ins")
    assert revealer.reveal("@ana @ben_92 I saw @kofi_7 at https://example.com/x1").plain.split() == "I saw @ at http".split()
