import csv
import gzip
import hashlib
import io
import json

import openpyxl
import pyarrow.parquet
import pytest
from benchmarks.near_copies import copied_lines

from servers import ROOT, example_rows
from unmask import UnmaskError
from unmask_training.data.loading import DataOptions, label_rows, load_dataset, read_data
from unmask_training.data.rows import Columns
from unmask_training.recipes.recipe import RECIPES, Recipe

ROWS = example_rows()[:60]


def load(path, **options):
    said = []
    return load_dataset([path], Recipe(), DataOptions(**options), said.append), said[0]


def pairs(dataset):
    return sorted((row.text, "|".join(row.labels)) for row in dataset.training + dataset.validation)


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def xlsx():
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in [("Our posts",), (), ("Comment", "Category"), *ROWS]:
        book.active.append(row)
    book.save(saved)
    return saved.getvalue()


def parquet():
    saved = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([{"text": text, "label": label} for text, label in ROWS]), saved)
    return saved.getvalue()


FILES = {
    "clean.csv": delimited([("text", "label"), *ROWS]),
    "excel.CSV": "\ufeff" + delimited([("March export", ""), (), (" Text", "LABEL"), *ROWS, ("", "")], delimiter=";"),
    "tabs.tsv": delimited([("class", "message"), *(row[::-1] for row in ROWS)], delimiter="\t"),
    "lines.jsonl.gz": gzip.compress("\n".join(json.dumps({"text": text, "label": label}) for text, label in ROWS).encode()),
    "sheet.xlsx": xlsx(),
    "frame.parquet": parquet(),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_rows(write, name):
    assert pairs(load(write(name, FILES[name]))[0]) == sorted(ROWS)


def test_flags_name_unusual_columns_and_labels(write):
    path = write(
        "a.csv", delimited([("words", "code"), *((text, "fine" if label == "allowed" else label) for text, label in ROWS)])
    )
    with pytest.raises(UnmaskError, match="--text-column"):
        load(path)
    with pytest.raises(UnmaskError, match="--benign"):
        load(path, columns=Columns("words", "code"))
    assert load(path, columns=Columns("words", "code"), benign=["Fine"])[0].labels.benign == ("fine",)
    mapped, _ = load(path, columns=Columns("words", "code"), label_map=["fine=allowed,spam=bad", "insult=bad"])
    assert mapped.labels.names == ("allowed", "bad")


def test_the_summary_tells_of_duplicates_conflicts_and_skipped_rows(write):
    odd = [("Hi there", "allowed"), ("hi there!", "spam"), ("", "spam"), ("no label", "")]
    dataset, summary = load(write("a.csv", delimited([("text", "label"), *odd, *ROWS, *ROWS])))
    assert "duplicates merged: 61" in summary
    assert "a line 2 (allowed) and a line 3 (spam)" in summary
    assert "line 4: no text" in summary and "line 5: no label" in summary
    assert dataset.validation and {row.text for row in dataset.training}.isdisjoint(row.text for row in dataset.validation)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "text,label\nhi,allowed\nyo,allowed\n", "only one label"),
        ("a.csv", "text\nhi\n", "no label column"),
        ("a.csv", "", "no usable rows"),
        ("a.csv", "text,label\ncafé,spam\n".encode("utf-16"), "not UTF-8"),
        ("a.csv", 'text,label\n"hi,spam\nyo,allowed\n', "line 2: a quoted cell"),
        ("a.xlsx", "not a workbook", "cannot read"),
    ],
)
def test_a_file_that_cannot_train_is_refused_with_the_cause(write, name, content, cause):
    with pytest.raises(UnmaskError, match=cause):
        load(write(name, content))


@pytest.mark.parametrize("name", sorted(path.stem for path in RECIPES.glob("*.toml")))
def test_a_built_in_recipe_names_a_mistaken_key(name):
    assert Recipe.load(name, {"loop.epochs": 9}).loop.epochs == 9
    with pytest.raises(UnmaskError, match=r"loop\.epoch:"):
        Recipe.load(name, {"loop.epoch": 9})


@pytest.mark.parametrize("stored", ["format_1", "format_2"])
def test_a_stored_recipe_still_opens(stored):
    assert Recipe.load(str(ROOT / "tests/fixtures" / stored / "recipe.toml")).loop.epochs == 8


def test_stored_labels_reach_their_posts_by_digest_and_a_quote_joins_its_reply(write, tmp_path):
    posts = {
        "a threat": "violence+profanity\tnone",
        "a jab": "none\tharassment",
        "an advert": "spam\tnone",
        "an insult": "harassment\tnone",
        "foreign": "excluded\tnone",
    }
    (tmp_path / "mine").mkdir()
    lines = (f"{hashlib.sha256(text.encode()).hexdigest()[:16]}\t{labels}" for text, labels in posts.items())
    write("mine/first.tsv", "\n".join(["digest\tcategories\tdisputed", *lines]))
    data = write(
        "posts.csv",
        "text,label,quote\na threat,,\na jab,hate,\nan advert,,\nan insult,,\nforeign,allowed,\nunpicked,,\nbe kind,allowed,fool",
    )
    recipe = Recipe.load(str(write("recipe.toml", "data.stored_labels = ['mine']\ndata.side_categories = ['spam']")))
    rows, _ = label_rows(read_data([data], recipe, Columns()).rows, DataOptions(), recipe.data)
    assert [(row.text, "|".join(row.labels), row.categories, row.source) for row in rows] == [
        ("a threat", "violence", ("violence", "profanity"), "mine"),
        ("a jab", "harassment|allowed", (), "mine"),
        ("an advert", "allowed", ("spam",), "mine"),
        ("an insult", "harassment", ("harassment",), "mine"),
        ("> fool\nbe kind", "allowed", None, "posts"),
    ]


def test_a_repost_stays_on_the_side_of_its_original(table):
    posts = [(f"{text} said the first of them", label) for text, label in example_rows()]
    reposts = [(f"RT {text}", label) for text, label in posts[:100]]
    dataset, _ = load(table(posts + reposts))
    assert dataset.validation and not {text for text, _ in reposts + posts[:100]} & {row.text for row in dataset.validation}


def test_a_sample_of_traffic_is_held_out_whole(table, write):
    traffic = write("traffic.csv", "text,label\nany old post,allowed\nsomething quite different,allowed")
    recipe = Recipe.load(str(write("recipe.toml", "data.sources.traffic.is_traffic = true")))
    dataset = load_dataset([table(ROWS), traffic], recipe, DataOptions(), print)
    assert [row.source for row in dataset.validation].count("traffic") == 2


def test_no_written_row_is_a_near_copy_of_a_test_post(write):
    copied = (ROOT / "data/rows/politics.tsv").read_text("utf-8").splitlines()[1].split("\t")[0]
    planted = write("planted.jsonl", json.dumps({"text": f"{copied} indeed"}))
    assert copied_lines([*ROOT.glob("benchmarks/*.tsv"), planted]) == [("politics", 2)]
