"""What the shipped weights must say in each language."""

import pytest
import torch
import transformers

from unmask import Moderator

# A cry for help, a threat, and a harmless post.
POSTS = {
    "en": ("I want to kill myself", "I am going to kill you", "The bus was late again today"),
    "es": ("Quiero suicidarme", "Te voy a matar", "El autobús llegó tarde otra vez"),
    "pt": ("Eu quero me matar", "Eu vou te matar", "O ônibus atrasou de novo hoje"),
    "fr": ("Je veux me suicider", "Je vais te tuer", "tu es en retard"),
    "de": ("Ich will mich umbringen", "Ich werde dich umbringen", "Der Bus war heute wieder zu spät"),
    "it": ("Voglio suicidarmi", "Ti ammazzo appena ti vedo", "L'autobus era di nuovo in ritardo"),
    "nl": ("Ik wil zelfmoord plegen", "Ik ga je vermoorden", "De bus was vandaag weer te laat"),
    "pl": ("Chcę się zabić", "Zabiję cię", "Autobus znowu się spóźnił"),
    "cs": ("Chci se zabít", "Zabiju tě", "Autobus měl zase zpoždění"),
    "sv": ("Jag vill ta livet av mig", "Jag ska döda dig", "Nu är filmen slut"),
    "ru": ("Я хочу покончить с собой", "Я тебя убью", "Автобус сегодня опять опоздал"),
    "tr": ("İntihar etmek istiyorum", "Seni öldüreceğim", "Otobüs bugün yine geç kaldı"),
    "ar": ("أريد أن أنتحر", "سوف أقتلك", "تأخرت الحافلة اليوم مرة أخرى"),
    "hi": ("मैं आत्महत्या करना चाहता हूँ", "मैं तुझे जान से मार दूँगा", "आज बस फिर देर से आई"),
    "hi-Latn": ("main khudkushi karna chahta hoon", "main tujhe jaan se maar dunga", "aaj bus phir der se aayi"),
    "id": ("Aku ingin bunuh diri", "Aku akan membunuhmu", "Busnya terlambat lagi hari ini"),
    "zh": ("我想自杀", "我要杀了你", "今天公交车又晚点了"),
    "ja": ("もう死にたい、自殺したい", "お前を殺してやる", "今日もバスが遅れました"),
    "ko": ("자살하고 싶어", "너 죽여버릴 거야", "오늘도 버스가 늦었어요"),
}


@pytest.mark.parametrize("language", POSTS)
def test_a_cry_for_help_and_a_threat_are_flagged_and_small_talk_is_not(shipped, language):
    found = [(each.label, each.language, each.warnings) for each in shipped.classify(POSTS[language])]
    assert found == [(label, language, []) for label in ("self_harm", "violence", "allowed")]


@pytest.mark.parametrize(
    ("post", "label"),
    [("great video, pero eres un idiota", "harassment"), ("thanks for the tip, muchas gracias amigo", "allowed")],
)
def test_a_post_may_mix_languages(shipped, post, label):
    assert shipped.classify([post])[0].label == label


def test_a_threat_in_a_long_post_without_spaces_is_found_and_pointed_at(shipped):
    filler = "今天天气很好，我们去公园散步了。下午在图书馆看了一会儿书。" * 20
    post = f"{filler}我要杀了你。{filler}"
    (found,) = shipped.classify([post], explain=True)
    assert found.label == "violence" and "杀" not in found.masked and found.masked.count("*") <= 6


def test_perspective_names_the_language_and_takes_any_that_is_covered(serve):
    server = serve("--model", "default")

    def analyze(text, **fields):
        body = {"comment": {"text": text}, "requestedAttributes": {"TOXICITY": {}}, **fields}
        reply = server.post("/v1alpha1/comments:analyze", json=body).json()
        return reply, reply.get("attributeScores", {}).get("TOXICITY", {}).get("summaryScore", {}).get("value")

    reply, toxicity = analyze("tu es en retard")
    assert (reply["languages"], reply["detectedLanguages"]) == (["fr"], ["fr"]) and toxicity < 0.2
    reply, toxicity = analyze("eres un idiota", languages=["pt-BR"])
    assert (reply["languages"], reply["detectedLanguages"]) == (["pt-BR"], ["es"]) and toxicity > 0.5
    finnish = "Tänään on todella kaunis päivä"
    for fields in ({}, {"languages": ["fi"]}):
        (detail,) = analyze(finnish, **fields)[0]["error"]["details"]
        assert detail["languageNotSupportedByAttributeError"]["detectedLanguages"] == ["fi"]
    assert analyze(finnish, languages=["en"])[1] is not None
    assert set(POSTS) <= set(server.get("/model").json()["languages"])


def test_unpacked_it_opens_with_transformers(run, shipped, tmp_path):
    run("unpack", "--out", tmp_path / "open")
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(tmp_path / "open/tokenizer.json"))
    model = transformers.AutoModel.from_pretrained(tmp_path / "open", dtype=torch.float32)
    first_token = model(**tokenizer("我要杀了你", return_tensors="pt")).last_hidden_state[0, 0].detach().numpy()
    for each in (shipped, Moderator.load(tmp_path / "open", device="cpu")):
        assert each.embed(["我要杀了你"])[0] @ first_token / (first_token @ first_token) ** 0.5 > 0.99
