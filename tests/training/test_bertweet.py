from random import Random

import pytest
import transformers
from tiny_encoders import SIZES

from servers import ROOT
from unmask import Moderator
from unmask_training.encoder.bertweet import convert_tokenizer

MERGES = ["l o", "lo w</w>", "e r</w>", "lo w", "n e", "ne w", "new er</w>", "low er</w>", "s t</w>", "e st</w>"]
# "ne@@" and "st" are left out: merges pass through them, but they have no id.
PIECES = ["low", "low@@", "lo@@", "er", "new@@", "newer", "lower", "est", *"lowernst!", *(f"{letter}@@" for letter in "lowernst")]


@pytest.fixture
def slow(write):
    vocabulary = write("vocab.txt", "".join(f"{piece} 1\n" for piece in PIECES))
    return transformers.BertweetTokenizer(str(vocabulary), str(write("bpe.codes", "".join(f"{pair} 1\n" for pair in MERGES))))


def test_the_converted_tokenizer_gives_the_real_classs_ids(slow):
    fast, random, last_id = convert_tokenizer(slow), Random(0), max(slow.get_vocab().values())
    parts = ["low", "er", "new", "est", "ne", "st", "l", "o", " ", " ", "!", "é", "LOW", "</s>", "<pad>"]
    for text in ["", *("".join(random.choices(parts, k=8)) for _ in range(300))]:
        # The added pieces are embedded as <unk>.
        ids = [slow.unk_token_id if each > last_id else each for each in fast.encode(text).ids]
        assert ids == slow(text, split_special_tokens=True).input_ids, text


def test_the_recipe_trains_a_bertweet_folder_that_serves_long_posts(slow, run, tmp_path):
    config = transformers.RobertaConfig(vocab_size=len(slow), max_position_embeddings=130, type_vocab_size=1, **SIZES)
    transformers.RobertaModel(config).save_pretrained(tmp_path / "encoder")
    slow.save_pretrained(tmp_path / "encoder")
    flags = ("--recipe", "bertweet", "--encoder", tmp_path / "encoder", "--epochs", 1, "--set", "loop.precision=float32")
    run("train", ROOT / "examples/four_labels.csv", "--out", tmp_path / "model", *flags)
    moderator = Moderator.load(tmp_path / "model", device="cpu")
    (verdict,) = moderator.classify(["lower nest " * 200])
    assert set(verdict.scores) == {"Allowed", "Offensive Language", "Mature Content", "Algospeak"}
    assert moderator.reader.read("l0w 🌽").revealed.plain.split() == ["l0w", ":ear_of_corn:"]
