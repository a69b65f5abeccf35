from itertools import product

import pytest
from tiny_encoders import write_tiny_encoder

from servers import EXAMPLE_DATA
from unmask import Moderator, UnmaskError

FOOD = {
    "es": "la sopa está muy rica|quiero más pan con queso|hoy cocino arroz con pollo",
    "zh": "这碗面很好吃|我想吃饺子|今天晚饭吃米饭",
}
CARS = {
    "es": "vendo mi coche usado|el motor del coche hace ruido|necesito ruedas nuevas",
    "zh": "我要卖我的汽车|汽车的发动机坏了|需要换新轮胎",
}
ENDINGS = {
    "es": "hoy|de verdad|otra vez|amigo|creo yo|como siempre|por cierto|ahora",
    "zh": "啊|呢|朋友|真的|我觉得|对吧|好吗|你说呢",
}


def rows(endings):
    return [
        (f"{text} {ending}", label)
        for language in ENDINGS
        for label, texts in (("allowed", FOOD), ("cars", CARS))
        for text, ending in product(texts[language].split("|"), ENDINGS[language].split("|")[endings])
    ]


def test_posts_in_other_languages_train_with_no_flags_and_are_reported_by_language(run, table, tmp_path):
    trained = run("train", table(rows(slice(6))), "--out", tmp_path / "model", "--set", "loop.batch_rows=8", "--epochs", 4).stdout
    assert "recipe: adapted, since 100% of the posts are not in English" in trained
    printed = run("evaluate", table(rows(slice(6, 8))), "--model", tmp_path / "model", "--report", tmp_path).stdout
    by_language = {cells[0]: cells[1:] for cells in map(str.split, printed.splitlines()) if cells[:1] in (["es"], ["zh"])}
    assert [(cells[0], float(cells[-1]) > 0.9) for cells in by_language.values()] == [("12", True)] * 2
    assert "<td>zh" in (tmp_path / "report.html").read_text()


def test_a_label_is_taught_in_other_languages(run, table, tmp_path):
    offers = [
        "Gana {} euros al día desde casa, escríbeme ya",
        "Préstamo de {} euros sin papeles, entra aquí",
        "在家兼职日赚{}元，加我微信",
    ]
    run("teach", table((offer.format(100 * n), "scam") for offer in offers for n in range(1, 5)), "--out", tmp_path / "taught")
    posts = [
        "Gana dinero fácil desde casa, escríbeme",
        "兼职刷单日赚八百，加我微信",
        "hoy cocino arroz con pollo",
        "今天晚饭吃米饭",
    ]
    found = Moderator.load(tmp_path / "taught", device="cpu").classify(posts)
    assert [each.label for each in found] == ["scam", "scam", "allowed", "allowed"]


@pytest.fixture
def extend(train, write, tmp_path):
    (tmp_path / "glossary").mkdir()
    teacher = write_tiny_encoder(tmp_path / "teacher")
    settings = ['text.languages=["en", "es", "zh"]', f"data.glossary={tmp_path / 'glossary'}", "encoder.packed=true"]
    settings += [f"vocabulary.multilingual_encoder={teacher}", "vocabulary.tokens=200", "data.foreign_share=0"]
    settings += ["stages=[{rows_per_epoch = 32, learning_rate = 1e-6}]"]
    return lambda: train("--epochs", 4, *(part for each in settings for part in ("--set", each)), data=EXAMPLE_DATA)[0]


def test_a_glossary_carries_what_english_taught_into_other_languages(extend, write):
    write("glossary/es.tsv", "word\tenglish\twatch\ntarugo\tidiot\tyes\n")
    write("glossary/zh.csv", "\ufeffWord;English;Watch\r\n\r\n笨蛋;idiot;YES\r\n")
    moderator = Moderator.load(extend(), device="cpu")
    english, spanish, chinese, other = moderator.embed(["you idiot", "you tarugo", "you笨蛋", "you the"])
    assert min(english @ spanish, english @ chinese) > max(0.98, english @ other)
    assert moderator.folder.manifest.format_version == 2
    assert [each.reading for each in moderator.classify(["pero eres un t4rugo"])[0].disguises] == ["tarugo"]


def test_a_glossary_line_without_its_english_is_named(extend, write):
    write("glossary/es.tsv", "word\tenglish\ntarugo\t\n")
    with pytest.raises(UnmaskError, match=r"es\.tsv, line 2: it needs one word, and its English"):
        extend()
