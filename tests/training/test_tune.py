"""The keyword model gives each mild insult a score that falls as harmless words are added."""

import csv
import json
import re
import tomllib

import pytest

from unmask import Moderator, UnmaskError


@pytest.fixture
def tune(run, keyword_model, tmp_path):
    """Returns the thresholds that were written, the report, and the tuned model."""

    def tuned(rows, *flags):
        out = tmp_path / "tuned.toml"
        out.unlink(missing_ok=True)
        report = run("tune", rows, "--model", keyword_model, "--out", out, *flags).stdout
        return tomllib.loads(out.read_text())["thresholds"], report, Moderator.load(keyword_model, out)

    return tuned


def many(text, label, count):
    return [(f"{text} {number}", label) for number in range(count)]


HARMLESS = many("good morning", "allowed", 60)
MILD_IS_FINE = many("you clown", "allowed", 40) + many("you idiot", "harassment", 40)


def test_each_label_is_fitted_apart_with_an_interval_and_a_small_sample_changes_nothing(tune, table):
    rows = HARMLESS + MILD_IS_FINE + many("I will stab you", "violence", 40) + many("buy weed", "drugs", 21)
    thresholds, report, model = tune(table(rows), "--precision", 0.9)
    assert (
        thresholds.keys() == {"harassment", "violence"} and thresholds["harassment"]["review"] > thresholds["violence"]["review"]
    )
    assert [each.flagged for each in model.classify(["you clown", "you idiot"])] == [False, True]
    assert re.search(r"^harassment +0.4 -> .* [\d.]+ to [\d.]+$", report, re.M)
    assert re.search(r"^drugs +0.4 +0.9 +left alone: only 21 rows", report, re.M)
    assert re.search(r"^precision +0.716 \(0.637 to 0.784\) +1.000 ", report, re.M)


def test_self_harm_is_raised_only_when_asked(tune, table, write):
    low = write("low.toml", "format_version = 1\nthresholds.self_harm.review = 0.005")
    rows = table(HARMLESS + many("suicide", "self_harm", 40))
    (unasked, report, _), (asked, *_) = (
        tune(rows, "--policy", low, "--precision", 0.9, *flag) for flag in ((), ("--raise-self-harm",))
    )
    assert unasked["self_harm"]["review"] == 0.005 < asked["self_harm"]["review"] and "needs --raise-self-harm" in report


def test_a_goal_that_the_labels_left_alone_spoil_gets_a_warning(tune, table):
    rows = table(HARMLESS + MILD_IS_FINE + many("weed the garden", "allowed", 20))
    assert "warning: the goal is missed" in tune(rows, "--false-positive-rate", 0.01)[1]
    assert "warning: the goal" not in tune(rows, "--false-positive-rate", 0.2)[1]


def stored_scores(count=40):
    return [
        (f"{text} {number}", score)
        for text, score in [("you idiot", 0.9), ("you clown", 0.3), ("hi", 0.1)]
        for number in range(count)
    ]


@pytest.mark.parametrize(
    ("name", "column", "line"),
    [
        ("a.csv", "toxicity", lambda text, score: f"{text};{str(score).replace('.', ',')}"),
        (
            "a.jsonl",
            "toxicity",
            lambda text, score: json.dumps({"text": text, "attributeScores": {"TOXICITY": {"summaryScore": {"value": score}}}}),
        ),
        (
            "a.jsonl",
            "harassment",
            lambda text, score: json.dumps(
                {"text": text, "results": [{"categories": {"harassment": True}, "category_scores": {"harassment": score}}]}
            ),
        ),
    ],
    ids=["a column", "Perspective's reply", "OpenAI's reply"],
)
def test_a_matched_threshold_flags_the_same_share_and_lists_the_differences(tune, write, tmp_path, name, column, line):
    rows = [*stored_scores(), ("=a veiled jab", 0.8), ("you fool", 0.2)]
    file = write(name, "\n".join(["text;Toxicity"] * name.endswith("csv") + [line(*row) for row in rows]))
    thresholds, report, model = tune(file, "--match", f"{column}=0.7")
    assert sum(each.flagged for each in model.classify(text for text, _ in rows)) == 41
    assert "flags 41 of 122 posts, and this policy flags 41" in report and "score itself flags as many from" in report
    assert thresholds.get("self_harm", {}).get("review", 0) <= 0.4 and (
        column == "toxicity" or thresholds.keys() == {"harassment"}
    )
    with (tmp_path / "tuned.differences.csv").open(encoding="utf-8-sig") as differences:
        assert {(row["flagged_by"], row["text"]) for row in csv.DictReader(differences)} == {
            ("other", "'=a veiled jab"),
            ("unmask", "you fool"),
        }


@pytest.mark.parametrize(
    ("match", "cause"), [("toxicity", "COLUMN=THRESHOLD"), ("toxicity=70", "from 0 to 1"), ("insult=0.7", "under 'insult'")]
)
def test_a_mistake_in_match_is_named(tune, write, match, cause):
    with pytest.raises(UnmaskError, match=cause):
        tune(write("a.csv", "text,toxicity\nhi there,0.2"), "--match", match)


def test_a_policy_in_use_is_not_replaced_by_one_that_cannot_be_served(run, keyword_model, table, write):
    policy = write("policy.toml", before := "format_version = 1\npolicies.kids.thresholds.harassment.block = 0.41")
    with pytest.raises(UnmaskError, match="below review"):
        run("tune", table(HARMLESS + MILD_IS_FINE), "--model", keyword_model, "--policy", policy, "--out", policy)
    assert policy.read_text() == before
