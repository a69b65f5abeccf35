import re
import resource

import pytest

from servers import EXAMPLE_DATA, ROOT, example_rows
from unmask import Moderator, UnmaskError

ROWS = example_rows()
HELD_OUT = [(f"{text} {number}", label) for number, (text, label) in enumerate(ROWS) if label != "spam"]


def test_rows_that_trained_or_calibrated_the_model_are_no_test(run, table, tiny_model):
    output = run("evaluate", table([*ROWS, *HELD_OUT[:5]]), "--model", tiny_model).stdout
    assert "rows: 5\nleft out, since they trained or calibrated the model: 360" in output
    assert "does not record" in run("evaluate", EXAMPLE_DATA, "--model", ROOT / "tests/fixtures/format_1/model").stdout


def test_rows_that_say_only_harmful_count_under_a_policy_that_ignores_a_label(run, table, write, keyword_model, tmp_path):
    rows = table([("you idiot", "any_harmful"), ("a veiled jab", "any_harmful"), ("good morning", "allowed")])
    flags = ("--model", keyword_model, "--policy", write("policy.toml", "format_version = 1\nignore = ['profanity']"))
    assert re.search(r"^flagged +2 +1.000 +0.500", run("evaluate", rows, *flags).stdout, re.MULTILINE)
    assert "Wrote" in run("tune", rows, *flags, "--out", tmp_path / "tuned.toml").stdout


@pytest.mark.parametrize("command", ["teach", "tune"])
def test_an_output_that_cannot_be_written_is_named_and_nothing_is_left(run, table, write, tiny_model, tmp_path, command):
    rows, blocker = table(HELD_OUT[::8]), write("a_file", "")
    with pytest.raises(UnmaskError, match="cannot write"):
        run(command, rows, "--model", tiny_model, "--out", blocker / "out")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))
    try:
        with pytest.raises(UnmaskError, match="cannot write"):
            run(command, rows, "--model", tiny_model, "--out", tmp_path / "out")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert set(tmp_path.iterdir()) == {rows, blocker}


def test_the_figures_are_those_of_the_served_verdicts(run, table, keyword_model):
    rows = [("you absolute idiot, Sam", "rude"), ("lovely weather in Leeds", "rude"), ("see you at nine, Sam", "ok")]
    output = run("evaluate", table(rows), "--model", keyword_model, "--label-map", "rude=harassment,ok=allowed").stdout
    assert re.search(r"harassment +2 +1.000 +0.500 +0.667", output) and re.search(r"allowed +1 +0.500 +1.000 +0.667", output)
    with pytest.raises(UnmaskError, match="no label ok, rude"):
        run("evaluate", table(rows))


def test_the_report_reads_on_a_phone_and_shows_every_kind_of_mistake_whole(run, table, keyword_model, tmp_path, page):
    long_post = "<script>alert(1)</script> you fool " + "and so on " * 100 + "THE END"
    rows = [(long_post, "allowed"), ("I will stab you", "harassment"), ("you idiot", "harassment")]
    rows += [(f"a veiled jab {number}", "harassment") for number in range(120)]
    run("evaluate", table(rows), "--model", keyword_model, "--report", tmp_path / "report")
    page.goto((tmp_path / "report/report.html").as_uri())
    text = " ".join(page.inner_text("body").split())
    for part in (
        "flagged 2 of 122 (2%) harmful",
        "small sample",
        "the worst 100 of 120",
        "wrong label: 1 I will stab",
        long_post,
    ):
        assert part in text
    assert page.locator("tr", has_text="violence").inner_text().split() == ["violence", "0", "-", "-", "-"]
    assert (page.locator("img").count(), page.locator("script").count()) == (5, 0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_baseline_lists_flips_and_fails_on_a_regression(run, table, write, tiny_model):
    deaf = write("deaf.toml", "format_version = 1\nthresholds.insult = { review = 1, block = 1 }")
    same = write("same.toml", "format_version = 1")
    flags = ("--model", tiny_model, "--baseline", tiny_model, "--baseline-policy", same)
    assert run("evaluate", table(HELD_OUT), *flags, "--max-drop", 0.01).exit_code == 0
    assert run("evaluate", table(HELD_OUT), *flags, "--max-drop", 0.01, "--policy", deaf).exit_code == 3
    unlabelled = run(
        "evaluate", write("posts.csv", "text\nyou are a useless fool 7\nthe bus was late 7"), *flags, "--policy", deaf
    )
    assert "verdicts that flip: 1 (0 newly flagged, 1 no longer flagged)" in unlabelled.stdout


def test_rows_that_say_only_harmful_give_no_figures_for_each_harmful_label(run, table, keyword_model):
    output = run("evaluate", table(HELD_OUT), "--model", keyword_model, "--label-map", "insult=any_harmful").stdout
    assert re.findall(r"^(\w[\w ]*?) +\d+ +\d\.", output, re.MULTILINE) == ["allowed", "not flagged", "flagged"]


def test_a_taught_label_takes_more_examples_later(run, table, tiny_model, tmp_path):
    spam = [(text, "adverts") for text, label in ROWS if label == "spam"]
    run("teach", table(spam[:10]), "--model", tiny_model, "--out", tmp_path / "half")
    run("teach", table(spam[10:20]), "--model", tmp_path / "half", "--out", tmp_path / "in_two_steps")
    run("teach", table(spam[:20]), "--model", tiny_model, "--out", tmp_path / "at_once")
    first, second = (Moderator.load(tmp_path / name).classify([spam[20][0]])[0] for name in ("in_two_steps", "at_once"))
    assert first.scores == pytest.approx(second.scores, abs=0.02)


@pytest.mark.parametrize(
    ("goal", "holds"),
    [
        (("--precision", 0.9), lambda flagged: flagged.count("insult") / len(flagged) >= 0.9),
        (("--false-positive-rate", 0.1), lambda flagged: 9 <= flagged.count("allowed") <= 12),
    ],
    ids=["precision", "false positives"],
)
def test_a_tuned_policy_meets_its_goal(run, table, write, tiny_model, tmp_path, goal, holds):
    policy = ("--policy", write("base.toml", "format_version = 1\nignore = ['spam']"))
    output = run("tune", table(HELD_OUT), "--model", tiny_model, *policy, "--out", tmp_path / "tuned.toml", *goal).stdout
    moderator = Moderator.load(tiny_model, tmp_path / "tuned.toml")
    verdicts = moderator.classify(text for text, _ in HELD_OUT)
    assert holds([label for (_, label), verdict in zip(HELD_OUT, verdicts, strict=True) if verdict.flagged])
    assert "<- review" in output and moderator.model_id in (tmp_path / "tuned.toml").read_text()


def test_tuning_to_a_review_share_needs_no_labels_and_keeps_the_other_rules(run, table, write, tiny_model, tmp_path):
    out, base = tmp_path / "tuned.toml", write("base.toml", "format_version = 1\n# For raids.\nblock_terms = ['purple raid']")
    run(
        "tune",
        table((text, None) for text, _ in HELD_OUT),
        "--review-share",
        0.2,
        "--model",
        tiny_model,
        "--policy",
        base,
        "--out",
        out,
    )
    actions = [each.action for each in Moderator.load(tiny_model, out).classify(text for text, _ in HELD_OUT)]
    assert 0.15 < actions.count("review") / len(actions) <= 0.2
    assert "For raids." in out.read_text() and "purple raid" in out.read_text()
