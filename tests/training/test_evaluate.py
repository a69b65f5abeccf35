import json
import re

import pytest
from tiny_encoders import EXAMPLE_DATA, example_rows

from servers import ROOT
from unmask import Moderator, UnmaskError

ROWS = example_rows()
UNSEEN = [(f"{text} {number}", label) for number, (text, label) in enumerate(ROWS) if label != "spam"]


@pytest.fixture
def table(write):
    return lambda rows: write("rows.jsonl", "\n".join(json.dumps({"text": text, "label": label}) for text, label in rows))


def test_rows_that_were_trained_on_are_no_test(run, tiny_model):
    assert "rows: 36\nleft out, since they were trained on: 324" in run("evaluate", EXAMPLE_DATA, "--model", tiny_model).stdout


def test_the_figures_are_those_of_the_served_verdicts(run, table):
    rows = [("you absolute idiot, Sam", "rude"), ("lovely weather in Leeds", "rude"), ("see you at nine, Sam", "ok")]
    output = run("evaluate", table(rows), "--label-map", "rude=harassment,ok=allowed").stdout
    assert re.search(r"harassment +2 +1.000 +0.500 +0.667", output) and re.search(r"allowed +1 +0.500 +1.000 +0.667", output)
    with pytest.raises(UnmaskError, match="no label ok, rude"):
        run("evaluate", table(rows))


def test_the_report_is_one_page_in_which_posts_stay_text(run, table, tiny_model, tmp_path):
    rows = [*UNSEEN[:40], ("<script>alert(1)</script> you useless fool", "allowed")]
    run("evaluate", table(rows), "--model", tiny_model, "--report", tmp_path / "report")
    page = (tmp_path / "report/report.html").read_text()
    assert page.count('src="data:image/svg+xml') == page.count("src=") == 5
    assert "&lt;script&gt;alert(1)" in page and "<script" not in page


def test_a_baseline_lists_flips_and_fails_on_a_regression(run, table, write, tiny_model):
    deaf = write("deaf.toml", "format_version = 1\nthresholds.insult = { review = 1, block = 1 }")
    same = write("same.toml", "format_version = 1")
    flags = ("--model", tiny_model, "--baseline", tiny_model, "--baseline-policy", same)
    assert run("evaluate", table(UNSEEN), *flags, "--max-drop", 0.01).exit_code == 0
    assert run("evaluate", table(UNSEEN), *flags, "--max-drop", 0.01, "--policy", deaf).exit_code == 3
    unlabelled = run(
        "evaluate", write("posts.csv", "text\nyou are a useless fool 7\nthe bus was late 7"), *flags, "--policy", deaf
    )
    assert "verdicts that flip: 1 (0 newly flagged, 1 no longer flagged)" in unlabelled.stdout


def test_rows_that_say_only_harmful_give_no_figures_for_each_harmful_label(run, table):
    output = run("evaluate", table(UNSEEN), "--label-map", "insult=any_harmful").stdout
    assert re.findall(r"^(\w[\w ]*?) +\d+ +\d\.", output, re.MULTILINE) == ["allowed", "not flagged", "flagged"]


def test_teach_adds_a_label_from_20_examples(run, table, moderator, tmp_path):
    spam = [row for row in ROWS if row[1] == "spam"]
    report = run("teach", table(spam[:20]), "--out", tmp_path / "taught").stdout
    taught = Moderator.load(tmp_path / "taught", device="cpu")
    labels = [verdict.label for verdict in taught.classify(text for text, _ in spam[20:])]
    assert labels.count("spam") / len(labels) >= 0.7
    old_labels = re.findall(r"\| ([\d.]{5}) \| ([\d.]{5}) \|\n", report)
    assert len(old_labels) == 8 and sum(float(before) - float(after) for before, after in old_labels) / 8 <= 0.01
    assert [each.label for each in taught.classify(["you idiot", "good morning"])] == ["harassment", "allowed"]
    assert taught.model_id != moderator.model_id


def test_a_taught_label_takes_more_examples_later(run, table, tmp_path):
    spam = [row for row in ROWS if row[1] == "spam"]
    run("teach", table(spam[:10]), "--out", tmp_path / "half")
    run("teach", table(spam[10:20]), "--model", tmp_path / "half", "--out", tmp_path / "in_two_steps")
    run("teach", table(spam[:20]), "--out", tmp_path / "at_once")
    first, second = (Moderator.load(tmp_path / name).classify([spam[20][0]])[0] for name in ("in_two_steps", "at_once"))
    assert first.scores == pytest.approx(second.scores, abs=0.02)


def test_teach_moves_an_old_label_towards_its_examples(run, table, moderator, tmp_path):
    rows = [(f"you absolute {thing}", "allowed") for thing in ("muppet", "donut", "walnut", "turnip", "melon", "potato")]
    run("teach", table(rows), "--out", tmp_path / "taught")
    before, after = (each.classify(["you absolute cabbage"])[0] for each in (moderator, Moderator.load(tmp_path / "taught")))
    assert after.score < before.score


@pytest.mark.parametrize(
    ("goal", "holds"),
    [
        (("--precision", 0.9), lambda flagged: flagged.count("insult") / len(flagged) >= 0.9),
        (("--false-positive-rate", 0.1), lambda flagged: 9 <= flagged.count("allowed") <= 12),
    ],
    ids=["precision", "false positives"],
)
def test_a_tuned_policy_meets_its_goal(run, table, moderator, tmp_path, goal, holds):
    output = run("tune", table(UNSEEN), "--label-map", "insult=any_harmful", "--out", tmp_path / "tuned.toml", *goal).stdout
    verdicts = Moderator.load(policy=tmp_path / "tuned.toml").classify(text for text, _ in UNSEEN)
    assert holds([label for (_, label), verdict in zip(UNSEEN, verdicts, strict=True) if verdict.flagged])
    assert "<- review" in output and moderator.model_id in (tmp_path / "tuned.toml").read_text()


def test_tuning_to_a_review_share_needs_no_labels_and_keeps_the_other_rules(run, table, tmp_path):
    out = tmp_path / "tuned.toml"
    run(
        "tune",
        table((text, None) for text, _ in UNSEEN),
        "--review-share",
        0.2,
        "--policy",
        ROOT / "examples/policy.toml",
        "--out",
        out,
    )
    actions = [each.action for each in Moderator.load(policy=out).classify(text for text, _ in UNSEEN)]
    assert 0.15 < actions.count("review") / len(actions) <= 0.2
    assert "For raids." in out.read_text() and "purple raid" in out.read_text()
