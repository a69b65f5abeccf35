"""The loop from a moderator's decision to a better verdict, on the shipped weights."""

import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from servers import ROOT, example_rows, free_port, program
from unmask import Moderator, UnmaskError

WEEK = ROOT / "examples/week.csv"
# Each with its decision and a rewording.
DECISIONS = [
    (
        "I will stab you in the duel tonight and dance on your corpse",
        "approve",
        "Tonight I'll stab you in the duel and dance on your corpse!",
    ),
    (
        "you absolute idiot, that is the best birthday present ever",
        "approve",
        "you absolute 1diot this is the best birthday gift ever haha",
    ),
    ("our pub quiz team is called Shut Up You Morons", "approve", "Shut Up You Morons is what our pub quiz team is called"),
    (
        "the purple raid starts at eight, flood her channel with frogs",
        "remove",
        "purple raid at eight, everyone flood her channel with frogs",
    ),
    (
        "fresh garden parsley delivered by scooter, ask for the green menu",
        "drugs",
        "ask for our green menu: fresh parsley, delivered by scooter",
    ),
]
OTHER_POSTS = [text for text, _ in example_rows()]


def teach(run, folder, rows, *flags):
    with (file := folder.with_suffix(".csv")).open("w", newline="") as opened:
        csv.writer(opened).writerows([("text", "decision"), *(row[:2] for row in rows)])
    return run("teach", file, "--out", folder, *flags).stdout, Moderator.load(folder, device="cpu")


@pytest.fixture(scope="module")
def taught(run, tmp_path_factory):
    return teach(run, tmp_path_factory.mktemp("taught") / "model", DECISIONS, "--check", ROOT / "examples/posts.csv")


@pytest.mark.parametrize(("post", "decision", "rewording"), DECISIONS)
def test_a_taught_post_and_its_rewording_get_the_taught_verdict(shipped, taught, post, decision, rewording):
    assert shipped.classify([post])[0].flagged == (decision == "approve")
    same, reworded = taught[1].classify([post, rewording], explain=True)
    assert (same.action, reworded.action) == (("allow", "allow") if decision == "approve" else ("block", "review"))
    assert same.reason == "taught" and sum(same.scores.values()) == pytest.approx(1, abs=1e-4)
    assert decision != "remove" or same.label == "harassment"
    assert decision != "drugs" or (reworded.label == "drugs" and reworded.categories["drugs"] >= 0.9)


def test_it_says_what_flipped_and_little_else_does(shipped, taught):
    report, model = taught
    assert "taught posts that flip: 5 of 5" in report and re.search(r"other posts that flip: [01] of 360", report)
    assert (
        sum(old.action != new.action for old, new in zip(*(each.classify(OTHER_POSTS) for each in (shipped, model)), strict=True))
        <= 1
    )
    assert "purple" not in (model.folder.path / "README.md").read_text() and model.folder.manifest.format_version == 2


@pytest.mark.parametrize(
    "post",
    [
        "I will stab you in the duel tonight and dance on your corpse, then I will kill your sister",
        "I will stab you at your house tonight and dance on your corpse",
        "I will stab you tonight",
        "you absolute idiot",
        "you absolute idiot, that is the best birthday present ever. I want to kill myself",
    ],
)
def test_an_approval_shields_nothing_else(taught, post):
    assert taught[1].classify([post])[0].flagged


def test_a_correction_holds_under_other_thresholds_and_beside_a_policys_terms(taught, write):
    rules = "format_version = 1\nreview_terms = ['purple duel']\nthresholds.violence.review = 0.01\n"
    rules += "thresholds.drugs = {review = 0.95, block = 1}"
    model = Moderator(taught[1].folder, taught[1].backend, write("policy.toml", rules))
    assert [each.flagged for each in model.classify(row[0] for row in DECISIONS)] == [False, False, False, True, True]


def test_a_stray_label_among_decisions_is_not_taken_for_a_new_harm(run, tmp_path):
    with pytest.raises(UnmaskError, match="'escalated' is neither"):
        teach(run, tmp_path / "model", [*DECISIONS, ("hm", "escalated")])


@pytest.mark.parametrize(("kept", "removed", "decided"), [("0", "1", 501), ("approved", "insult", 501), ("sport", "news", 0)])
def test_discover_takes_a_platforms_own_labels(run, write, tmp_path, kept, removed, decided):
    posts = write("feedback-2026.csv", WEEK.read_text().replace(",approve,", f",{kept},").replace(",remove,", f",{removed},"))
    assert f"decision: {decided}\n" in run("discover", posts, "--out", tmp_path / "terms.csv").stdout


def test_a_later_decision_undoes_a_correction_and_keeps_the_others(run, taught, tmp_path):
    rows = [(DECISIONS[0][0], "remove"), (DECISIONS[3][0], "approve")]
    _, model = teach(run, tmp_path / "again", rows, "--model", taught[1].folder.path)
    assert [each.flagged for each in model.classify(row[0] for row in DECISIONS)] == [True, False, False, False, True]


def test_every_command_reads_a_feedback_folder_as_it_is(run, serve, tmp_path):
    feedback = tmp_path / "feedback"
    first, second = (serve("--feedback-dir", feedback, "--model", "default") for _ in range(2))
    with WEEK.open() as file:
        rows = list(csv.DictReader(file))
    for decision in ("approve", "remove"):
        first.post(
            "/feedback", json={"texts": [row["text"] for row in rows if row["decision"] == decision][:100], "label": decision}
        )
    for server, label in ((first, "approve"), (second, "remove"), (first, "approve"), (second, "remove")):
        server.post("/feedback", json={"text": "see you at the gate", "label": label})
    first.post("/feedback", json={"text": "win a free phone at the link in my profile, only today", "label": "spam"})
    (feedback / "feedback-2026-01-01-000000000000000a.jsonl").write_text('{"time": "2026-01-01", "te')
    (feedback / "feedback-2026-01-01-000000000000000b.jsonl").touch()
    assert re.search(r"^rows: 202\n(.*\n)+flagged +101 ", run("evaluate", feedback).stdout, re.M)
    assert "harassment" in run("tune", feedback, "--out", tmp_path / "policy.toml").stdout
    assert "  pickle (" in run("discover", feedback, "--out", tmp_path / "terms.csv").stdout
    run("teach", feedback, "--out", tmp_path / "taught")
    (gate,) = Moderator.load(tmp_path / "taught").classify(["see you at the gate"])
    assert gate.flagged and "spam" not in gate.scores
    for name, flags in (("own", ("--recipe", "adapted")), ("continued", ("--from", "default"))):
        assert "Wrote" in run("train", feedback, "--out", tmp_path / name, "--epochs", 0, *flags).stdout


def terms_of(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("code", ["pickle", "🥒", "garden gnome"])
def test_a_word_an_emoji_or_a_phrase_is_found_without_labels_and_used_only_once_approved(run, write, shipped, tmp_path, code):
    posts = "\n".join(json.dumps({"text": row["text"].replace("pickle", code)}) for row in terms_of(WEEK))
    run("discover", write("posts.jsonl", posts), "--out", (out := tmp_path / "terms.csv"), "--top", 10)
    found = {row["term"]: row for row in terms_of(out)}
    assert len(found) == 10 and code in list(found)[:5] and found[code]["reading"] in ("idiot", "moron", "loser")
    assert found[code]["posts"] == "31" and code in found[code]["example_1"]
    post = f"that {code} again"
    assert not Moderator(shipped.folder, shipped.backend, lexicon=out).classify([post])[0].disguises
    out.write_text(re.sub(f"(?m)^({code},.*?),pending,", r"\1,Yes,", out.read_text()))
    assert [each.text for each in Moderator(shipped.folder, shipped.backend, lexicon=out).classify([post])[0].disguises] == [code]
    with pytest.raises(UnmaskError, match="may hold approved lines"):
        run("discover", WEEK, "--out", out)


def test_what_an_earlier_file_had_as_often_is_not_new(run, write, tmp_path):
    earlier = write("earlier.csv", "".join(line for line in WEEK.read_text().splitlines(True) if "pickle" not in line))
    run("discover", WEEK, "--earlier", earlier, "--out", tmp_path / "terms.csv")
    times = {row["term"]: float(row["times_usual"]) for row in terms_of(tmp_path / "terms.csv")}
    assert times.pop("pickle") > 20 and max(each for term, each in times.items() if "pickle" not in term) < 3


def test_posts_stay_text_in_the_report_and_the_spreadsheet(run, write, tmp_path, page):
    hostile = "".join(f"=SUM({number}) <script>alert(1)</script> you are such a zorbling,remove,0\n" for number in range(8))
    run("discover", write("posts.csv", WEEK.read_text() + hostile), "--out", tmp_path / "terms.csv")
    assert {row["term"]: row for row in terms_of(tmp_path / "terms.csv")}["zorbling"]["example_1"].startswith("'=SUM")
    page.goto((tmp_path / "terms.html").as_uri())
    assert "<script>" in page.inner_text("body") and not page.locator("script").count()
    assert page.locator("mark", has_text="pickle").count() >= 5 and page.evaluate("document.documentElement.scrollWidth") <= 360


def test_too_few_posts_give_a_warning_and_an_empty_lexicon(run, write, tmp_path):
    output = run("discover", write("posts.csv", "text\nhello there\n!!"), "--out", tmp_path / "terms.csv").stdout
    assert "too few known harmful terms" in output and terms_of(tmp_path / "terms.csv") == []


def test_the_week_in_the_docs_runs(tmp_path):
    program("curl")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    port, commands = str(free_port()), re.findall(r"```sh\n(.*?)```", (ROOT / "docs/learning.md").read_text(), re.DOTALL)
    env = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "UNMASK_PORT": port,
        "UNMASK_MODEL": "",
        "no_proxy": "*",
    }
    script = "trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n" + "".join(commands).replace("8000", port)
    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    coded, approved = json.loads(done.stdout[done.stdout.rindex('{"model"') :])["results"]
    assert (coded["flagged"], coded["disguises"][0]["text"], approved["action"], approved["reason"]) == (
        True,
        "pickle",
        "allow",
        "taught",
    )
