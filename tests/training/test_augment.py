from random import Random

import pytest

from servers import missing
from unmask.model.folder import DEFAULT_MODEL, TABLES
from unmask.reading.lexicon import Lexicon
from unmask.reading.tables import Tables
from unmask_training.augment.augmenter import Augmenter
from unmask_training.augment.back_translation import back_translate
from unmask_training.augment.eda import Eda, read_synonyms
from unmask_training.data.dataset import Dataset
from unmask_training.data.labels import LabelSet
from unmask_training.data.rows import Row
from unmask_training.recipes.recipe import AugmentSettings, Pivot

WORDS = "we can see the big car".split()


@pytest.fixture(scope="module")
def synonyms():
    wordnet = AugmentSettings().wordnet
    return read_synonyms(wordnet) if wordnet.is_dir() else missing("WordNet")


@pytest.mark.parametrize("seed", range(5))
def test_each_eda_operation(synonyms, seed):
    eda = Eda(synonyms, word_share=0.1)
    replaced, inserted, swapped, deleted = (eda.apply(" ".join(WORDS), Random(seed), name) for name in eda.operations)
    # WordNet knows "can" and "see" too, but they are stop words.
    assert replaced in [f"we can see the {word} car" for word in synonyms["big"]] + [
        f"we can see the big {word}" for word in synonyms["car"]
    ]
    with_one_more = {" ".join([*WORDS[:at], word, *WORDS[at:]]) for at in range(7) for word in synonyms["big"] + synonyms["car"]}
    assert inserted in with_one_more
    assert swapped.split() != WORDS and sorted(swapped.split()) == sorted(WORDS)
    assert deleted.split() in [WORDS[:at] + WORDS[at + 1 :] for at in range(6)]


def test_back_translation_goes_through_each_pivot_and_is_cached(tmp_path):
    calls = []

    def translate(model, texts):
        calls.append(model)
        yield [f"{text} {model}" for text in texts]

    text, pivots = "a sentence of some length", [Pivot(model="de", back_model="en"), Pivot(model="fr", back_model="en")]
    for _ in range(2):
        assert back_translate([text], pivots, tmp_path / "cache", translate) == {text: [f"{text} de en", f"{text} fr en"]}
    assert calls == ["de", "en", "fr", "en"]


def variants(text, **settings):
    dataset = Dataset(LabelSet(("allowed", "insult"), ("allowed",)), [Row("lovely weather", ("allowed",))], [], 0, [])
    augmenter = Augmenter(AugmentSettings(disguise=0, **settings), Lexicon(), Tables.read(DEFAULT_MODEL / TABLES), dataset)
    rows = (augmenter.augment(Row(text, ("insult",)), Random(seed)) for seed in range(100))
    return {(row.text, *row.labels) for row in rows}


def test_names_change_and_the_label_does_not(write):
    found = variants("Zoe is a fool", renamed=1, names=write("names.tsv", "name\nZoe\nAhmed"))
    assert ("Ahmed is a fool", "insult") in found and any(text.startswith("@") for text, _ in found)
    assert all(text.endswith(" is a fool") and label == "insult" for text, label in found)


def test_only_an_objection_makes_quoted_abuse_harmless(write):
    replies = write("replies.tsv", "text\tstance\nbe kind\tobjects\nso true\tagrees")
    assert variants("you fool", quoted=1, replies=replies) == {
        ("> you fool\nbe kind", "allowed"),
        *((f"> you fool\n{reply}", "insult") for reply in ("so true", "lovely weather", "")),
    }
