"""Reading with the shipped tables and lexicon. Nothing here depends on the weights."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unmask import Moderator
from unmask.policy.file import PolicyFile

MIXED = "aeiou0134*. \u200bидотyаx غبيـ7क्ा 傻白痴吃🐴バカ바보1ㅂㅅ。İ"


@pytest.fixture
def reveal(shipped):
    return shipped.reader.revealer.reveal


@pytest.mark.parametrize(
    ("post", "plain"),
    [
        ("eres un 1d10ta", "eres un idiota"),
        ("eres un i d i o t a", "eres un idiota"),
        ("eres un idi\u200bota", "eres un idiota"),
        ("eres un idіоta", "eres un idiota"),
        ("você é um otáriooooo", "você é um otário"),
        ("tu es un cr3tin fini", "tu es un crétin fini"),
        ("du bist ein Tr0ttel", "du bist ein trottel"),
        ("sei proprio un cr*tino", "sei proprio un cretino"),
        ("jij bent een suk.kel", "jij bent een sukkel"),
        ("ale z ciebie d3bil", "ale z ciebie debil"),
        ("sen bir s4laksın", "sen bir salaksın"),
        ("dasar b0doh kamu", "dasar bodoh kamu"),
        ("ты полный идиoт", "ты полный идиот"),
        ("ты полный д.у.р.а.к", "ты полный дурак"),
        ("ты полный ид1от", "ты полный идиот"),
        ("ты полный дураааак", "ты полный дурак"),
        ("انت غـــبي", "انت غبي"),
        ("انت غ ب ي", "انت غبي"),
        ("wallah enta 7emaar ya zalame", "wallah enta حمار ya zalame"),
        ("तू बड़ा कमीनाााा है", "तू बड़ा कमीना है"),
        ("tu bada k4mina hai yaar", "tu bada kamina hai yaar"),
        ("你真是白*痴啊", "你真是白痴啊"),
        ("你真是个脑蚕", "你真是个脑残"),
        ("你这个废🈚", "你这个废物"),
        ("お前はバ カ だ", "お前はバカ だ"),
        ("#话题#你真是白*痴啊", "#话题#你真是白痴啊"),
        ("what a great video, but 你是白*痴 my old friend", "what a great video, but 你是白痴 my old friend"),
        (" " * 700 + "ты полный ид1от", " " * 700 + "ты полный идиот"),
        ("hola amigos, muchas gracias por todo: killyourself", "hola amigos, muchas gracias por todo: kill yourself"),
        ("너 진짜 바1보야", "너 진짜 바보야"),
    ],
)
def test_disguises_are_undone_in_each_alphabet(reveal, post, plain):
    revealed = reveal(post)
    found = revealed.disguises_given("harassment", 0, len(post))
    assert revealed.plain == plain and found and all(post[each.start : each.end] == each.text for each in found)


@pytest.mark.parametrize(
    "post",
    [
        "tu es en retard",
        "der Mann ist sehr dick und kauft ein Kissen",
        "ik heb een nieuwe vak gekozen, wat een kunst",
        "giv mig et kys, skat",
        "que fofo o teu cachorro",
        "bu fakülte çok güzel",
        "сегодня на море хорошо, а у вас?",
        "tengo 3 perros, un ps4 y 2h libres",
        "你喜欢他吗",
        "长沙比武汉热",
        "いい彼氏ね",
        "심야발 버스",
        "jag vill hööööra mer om det",
        "他们的看法见仁见智",
        "this soup needs more tomatoes, said my abuela",
    ],
)
def test_good_words_are_left_as_they_are(reveal, post):
    revealed = reveal(post)
    assert (revealed.plain, revealed.disguises) == (post, [])


@pytest.mark.parametrize(
    ("post", "language"),
    [
        ("tu es en retard", "fr"),
        ("Quiero suicidarme", "es"),
        ("obrigado pela ajuda", "pt"),
        ("kal shaam ko milte hain yaar", "hi-Latn"),
        ("kifak ya 7abibi, shu 3am ta3mel", "ar-Latn"),
        ("gue lagi makan nih", "id"),
        ("今日は一日中庭で働きました", "ja"),
        ("今天天气很好", "zh"),
        ("这个 update 太好了", "zh"),
        ("уоu аrе а lоѕеr", "en"),
        ("nice map, you l0ser", "en"),
        ("🙏", "und"),
        ("¯\\_(ツ)_/¯", "und"),
        ("", "und"),
    ],
)
def test_the_language_is_named_and_a_covered_one_has_no_warning(shipped, post, language):
    (found,) = shipped.classify([post])
    assert (found.language, found.warnings) == (language, [])


@pytest.mark.parametrize(
    "post", ["tapan sinut", "jeg vil dø", "meg akarok halni", "nataka kujiua", "я тебе вб'ю", "θα σε σκοτώσω"]
)
def test_a_short_post_in_another_language_is_scored_and_warned_of(shipped, post):
    (found,) = shipped.classify([post])
    assert "unsupported_language" in found.warnings and 0 < found.score < 1


@pytest.mark.parametrize(
    "sentence", ["今天天气很好我们去公园散步。", "आज मौसम बहुत अच्छा है। ", "Ayer fuimos al mercado con mis hermanos. "]
)
def test_a_long_post_is_cut_at_its_sentences_and_wholly_revealed(shipped, sentence):
    post = shipped.reader.read(sentence * 200, sentences_too=True)
    assert {post.revealed.plain[each.end - 1] for each in post.windows} == {sentence.strip()[-1]}
    assert len(post.windows) > 200 and not post.revealed.warnings


@pytest.mark.parametrize("post", ["@小明我们明天见", "https://example.com/a，我们明天见", "@ana我们明天见"])
def test_a_handle_or_link_ends_where_a_script_without_spaces_begins(reveal, post):
    assert reveal(post).plain.endswith("我们明天见")


@pytest.mark.parametrize(
    ("term", "post"),
    [
        ("imbecil", "eres un imb3cil de verdad"),
        ("zorbo", "eres un zooorbo de verdad"),
        ("zorbo", "you zorbo\u0670 ok"),
        ("غبي", "انت غَبيٌ"),
    ],
)
def test_a_blocked_term_holds_under_accents_and_disguises(shipped, term, post):
    rules = PolicyFile(format_version=1, block_terms=(term,))
    assert shipped.with_rules(shipped.rulebook._replace(policy_file=rules)).classify([post])[0].reason == "blocked_term"


def test_terms_of_a_policy_are_found_where_there_are_no_spaces(write):
    policy = """format_version = 1
    block_terms = ["紫色突袭", "барабулька"]
    lexicon = [{ term = "zorbo", reading = "idiota", language = "es" }, { term = "nieve", reading = "cocaine" }]"""
    moderator = Moderator.load(policy=write("policy.toml", policy), device="cpu")
    posts = ["快来参加紫色突袭吧", "快来参加紫色.突袭吧", "это бaрaбулькa точно", "快来参加吧"]
    assert [each.reason == "blocked_term" for each in moderator.classify(posts)] == [True, True, True, False]
    spanish, german = moderator.classify(["eres un zorbo de verdad", "das ist ein zorbo aus Holz"])
    assert ([each.reading for each in spanish.disguises], german.disguises) == (["idiota"], [])
    assert moderator.classify(["vendo nieve muy barata"])[0].disguises[0].reading == "cocaine"


def test_a_model_without_that_language_reads_such_a_term_anywhere(keyword_model, write):
    lexicon = write("terms.csv", "term,reading,language\nzorbo,idiot,es\nblorp,idiot,English")
    assert all(each.flagged for each in Moderator.load(keyword_model, lexicon=lexicon).classify(["you zorbo", "you blorp"]))


@given(st.text(MIXED, max_size=40), st.sampled_from(["", "eres un ", "это очень ", "今天你是", "هذا هو ", "너는 진짜 "]))
def test_spans_slice_the_post_in_any_mix_of_scripts(shipped, text, opening):
    post = opening + text
    (found,) = shipped.classify([post], explain=True)
    assert all(post[each.start : each.end] == each.text for each in (*found.disguises, *found.evidence))
    assert len(found.masked) == len(post)
