"""Training on rows that have several labels, and calibrating to real traffic."""

import json
from itertools import cycle

import numpy as np
import pytest

from servers import example_rows
from unmask import Moderator, UnmaskError
from unmask_training.data.categories import category_targets
from unmask_training.data.loading import DataOptions, load_dataset
from unmask_training.data.rows import Columns
from unmask_training.recipes.recipe import Recipe

INSULTS, ADVERTS = ([text for text, label in example_rows() if label == wanted] for wanted in ("insult", "spam"))
BOTH = [f"{insult} {advert}" for insult, advert in zip(INSULTS, cycle(ADVERTS))]
ROWS = [*example_rows(), *((text, "insult+spam") for text in BOTH[10:])]


def jsonl(rows):
    return "\n".join(json.dumps({"text": text, "label": label}) for text, label in rows)


def held(verdict):
    return {name for name, probability in verdict.categories.items() if probability > 0.5}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "rows.jsonl"
    path.write_text(jsonl(ROWS))
    return path


@pytest.fixture(scope="module")
def model(train, data):
    return train("--epochs", 6, "--set", "objective.early_layers=[1]", data=data)[0]


def test_several_labels_a_row_train_independent_categories(model):
    moderator = Moderator.load(model, device="cpu")
    for posts, expected in ((BOTH[:10], {"insult", "spam"}), (INSULTS, {"insult"}), (ADVERTS, {"spam"})):
        assert np.mean([held(each) == expected for each in moderator.classify(posts)]) >= 0.7


def test_only_a_model_with_categories_needs_format_2(model, tiny_model):
    assert [json.loads((each / "manifest.json").read_text())["format_version"] for each in (model, tiny_model)] == [2, 1]


def test_a_side_category_is_never_the_label_and_is_evaluated(train, run, data, table):
    folder, _ = train("--epochs", 6, "--set", "data.side_categories=['spam']", data=data)
    (found,) = Moderator.load(folder, device="cpu").classify(["click the link to win a free prize"])
    assert (found.label, found.flagged, held(found)) == ("allowed", False, {"spam"})
    report = run("evaluate", table([(f"{text} ok", label) for text, label in ROWS]), "--model", folder).stdout
    by_category = dict(line.split()[::2] for line in report.split("average precision\n")[1].splitlines()[:2])
    assert by_category.keys() == {"insult", "spam"} and min(map(float, by_category.values())) > 0.9


@pytest.mark.parametrize("command", [("teach", "--model"), ("train", "--epochs", 1, "--from")])
def test_teaching_and_continuing_keep_the_categories(run, model, table, tmp_path, command):
    rows = [(f"the garden is number {number}", "gardening") for number in range(20)]
    run(command[0], table(rows), "--out", tmp_path / "next", *command[1:], model)
    *both, garden = Moderator.load(tmp_path / "next", device="cpu").classify([*BOTH, "the garden is number"])
    assert np.mean([held(each) == {"insult", "spam"} for each in both]) >= 0.7 and held(garden) == {"gardening"}


def targets_of(path, recipe=None, **columns):
    recipe = Recipe.model_validate(recipe or {})
    dataset = load_dataset([path], recipe, DataOptions(Columns(**columns)), print)
    rows = sorted(dataset.training + dataset.validation, key=lambda row: row.line)
    targets = category_targets(rows, dataset.labels, recipe.data).tolist()
    return [
        ("|".join(row.labels), {name: each for name, each in zip(dataset.labels.categories, target, strict=True) if each == each})
        for row, target in zip(rows, targets, strict=True)
    ]


@pytest.mark.parametrize(
    ("header", "cells", "columns"),
    [
        ("label", ["profanity + Hate", "hate", "profanity", "allowed"], {}),
        ("labels", ['"profanity, hate"', "hate", "profanity", "allowed"], {"multi_label": True}),
        ("Hate,profanity", ["1,1", "yes,", "0.2,0.8", "0,FALSE"], {"label": "hate,profanity"}),
    ],
)
def test_each_way_of_giving_several_labels(write, header, cells, columns):
    lines = (f"post {number},{cell}" for number, cell in enumerate(cells * 10))
    found = targets_of(write("rows.csv", "\n".join([f"text,{header}", *lines])), **columns)
    assert [(label.lower(), list(targets.values())) for label, targets in found[:4]] == [
        ("hate", [1, 1]),
        ("hate", [1, 0]),
        ("profanity", [0, 1]),
        ("allowed", [0, 0]),
    ]


def test_a_plus_that_ends_a_label_is_part_of_it(table):
    found = targets_of(table((f"post {number}", label) for number, label in enumerate(["18+", "allowed"] * 10)))
    assert found[0] == ("18+", {})


@pytest.mark.parametrize(
    ("content", "columns", "cause"),
    [
        ("text,label\nhello,a+b|c", {}, "line 2: a cell joins labels"),
        ("text,a,b\nhello,1,maybe", {"label": "a,b"}, "line 2: the column 'b' must hold"),
        ("text,a,b\nTotal,2,1", {"label": "a,b"}, "the column 'a' must hold a number from 0 to 1"),
        ("text,a\nhello,1", {"label": "a,b"}, "no column 'b'"),
    ],
)
def test_unclear_labels_are_refused(write, content, columns, cause):
    with pytest.raises(UnmaskError, match=cause):
        targets_of(write("rows.csv", content), **columns)


def test_a_row_teaches_only_what_its_source_judged(table):
    labels = ["hate", "profanity", "hate|profanity", "allowed|hate", "spam", "allowed"]
    path = table((f"post {number}", label) for number, label in enumerate(labels * 10))
    data = {"side_categories": ["spam"], "hidden_categories": ["hate", "profanity"]}
    assert targets_of(path, {"data": data})[:5] == [
        ("hate", {"hate": 1, "spam": 0}),
        ("profanity", {"hate": 0, "profanity": 1, "spam": 0}),
        ("hate|profanity", {"spam": 0}),
        ("allowed|hate", {"hate": 0.5, "spam": 0}),
        ("allowed", {"hate": 0, "profanity": 0, "spam": 1}),
    ]
    assert targets_of(path, {"data": data | {"sources": {"rows": {"judges": ["spam"]}}}})[5] == ("allowed", {"spam": 0})


def test_scores_are_calibrated_at_the_share_of_harm_that_the_recipe_names(train):
    def mean_score(share):
        folder, _ = train("--epochs", 0, "--set", f"verdicts.harm_share={share}", "--set", "data.validation_share=0.4")
        return np.mean([each.score for each in Moderator.load(folder, device="cpu").classify(text for text, _ in example_rows())])

    assert mean_score(0.05) + 0.2 < mean_score(0.7)
