from random import Random

import pytest

from servers import missing
from unmask_training.augment.back_translation import back_translate
from unmask_training.augment.eda import Eda, read_synonyms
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
