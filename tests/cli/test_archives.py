import datetime
import gzip
import json
import subprocess

import psutil
import pyarrow
import pyarrow.parquet
import pytest

from servers import UNMASK, wait_for
from unmask import UnmaskError

POSTS = ["hello, all", "you 1diot", "well, shit", "I will stab you"]
LABELS = ["allowed", "harassment", "profanity", "violence"]


def shards(out):
    return pyarrow.parquet.read_table(out).to_pylist()


def numbered(count):
    return "".join(json.dumps({"id": n, "text": f"{POSTS[n % 4]} {n}"}) + "\n" for n in range(count))


@pytest.fixture
def archive(run, keyword_model, tmp_path):
    return lambda *flags: run("classify", "--model", keyword_model, "--out", tmp_path / "out", "--workers", 1, *flags)


def test_folders_and_globs_of_each_format_give_flat_rows_in_order(archive, moderator, write, tmp_path):
    (tmp_path / "in/2025").mkdir(parents=True)
    pyarrow.parquet.write_table(pyarrow.table({"Post ID": [1, 2], "body": POSTS[:2]}), tmp_path / "in/2025/a.parquet")
    write("in/b.csv", "\ufeffExport\r\n\r\npost_id;Text;secret\r\n3;well, shit;x\r\n")
    write("in/_notes.csv", "not,posts")
    write("in/old.jsonl.zst", "")
    write("in/c.csv", "post_id,text\n")
    write("d.jsonl.gz", gzip.compress(b'{"post_id": 4, "text": "I will stab you"}'))
    done = archive(tmp_path / "in", tmp_path / "*.jsonl.gz", tmp_path / "in/*.csv")
    assert "passed over 1 files" in done.stderr
    rows = shards(tmp_path / "out")
    assert [(row["post_id"], row["label"]) for row in rows] == list(zip("1234", LABELS, strict=True))
    assert [(row["score"], row["action"], row["category_violence"]) for row in rows] == [
        (each.score, each.action, each.categories["violence"]) for each in moderator.classify(POSTS)
    ]
    assert (rows[2]["source"], rows[2]["line"]) == (str(tmp_path / "in/b.csv"), 4) and "secret" not in rows[2]
    assert not any(isinstance(cell, list | dict) for row in rows for cell in row.values())
    assert done.exit_code == 0 and "4 rows" in done.stderr and (tmp_path / "out/_SUCCESS").exists()


def test_kept_columns_keep_their_parquet_types_and_never_hide_a_verdict(archive, tmp_path):
    day = datetime.date(2025, 3, 1)
    table = pyarrow.table({"n": [2**62], "day": [day], "label": ["mine"], "text": [b"you 1diot"]})
    table = table.append_column("at", pyarrow.array([1234567], pyarrow.timestamp("ns")))
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    archive(tmp_path / "a.parquet", "--keep", "n,day,at", "--keep", "label", "--explain")
    (row,) = shards(tmp_path / "out")
    assert (row["n"], row["day"], row["input_label"], row["label"], row["masked"]) == (
        2**62,
        day,
        "mine",
        "harassment",
        "you *****",
    )


def test_policy_and_format_come_from_columns_and_a_bad_row_keeps_its_place(archive, write, tmp_path):
    policy = write("policy.toml", "format_version = 1\n[policies.gaming]\nignore = ['profanity']")
    rows = [
        {"id": "a", "text": "well, shit", "Room": "gaming", "markup": ""},
        {"id": "b", "text": "well, shit"},
        {"id": "\ud800", "text": "you id<b></b>iot", "markup": "HTML"},
        {"id": "d", "text": "hi", "Room": "nowhere"},
        {"id": "e", "text": "hi", "markup": "rtf"},
        {"id": "f"},
    ]
    posts = write("a.jsonl", "\n".join(map(json.dumps, rows)) + "\n{oops")
    done = archive(posts, "--policy", policy, "--policy-column", "room", "--format-column", "markup")
    found = shards(tmp_path / "out")
    assert [row["flagged"] for row in found] == [False, True, True, None, None, None, None] and done.exit_code == 1
    assert [(row["id"], row["error"].split()[-1]) for row in found[3:]] == [
        ("d", "'nowhere'"),
        ("e", "username"),
        ("f", "'text'"),
        (None, "line"),
    ]


def test_a_late_row_in_doubt_fails_alone_and_the_output_may_lie_among_the_inputs(archive, write, tmp_path):
    write("a.jsonl", numbered(300) + '{"body": "42", "at": "1 May"}\n{"text": "hi"}')
    for _ in range(2):
        assert archive(tmp_path, "--resume", "--exit-zero").exit_code == 0
    assert [row["line"] for row in shards(tmp_path / "out") if row["error"]] == [301] and len(shards(tmp_path / "out")) == 302


def test_damage_inside_a_file_is_its_last_row_and_the_others_go_on(archive, write, tmp_path):
    done = archive(write("a.jsonl.gz", gzip.compress(numbered(900).encode())[:-900]), write("b.txt", "hello"))
    *read, damage, other = shards(tmp_path / "out")
    assert [row["id"] for row in read] == list(map(str, range(len(read)))) and len(read) > 200
    assert "the rest of the file was not read" in damage["error"] and other["action"] == "allow" and done.exit_code == 1


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        ("id,words\n1,hi", (), r"b\.csv: there is no text column"),
        ("id,text\n1,a,b", (), "none of its first rows can be read"),
        ("id,text\n1,hi", ("",), "is not a path"),
        ("text\nhi", ("--keep", "id"), r"b\.csv has no column 'id'"),
        ("id,text\n1,hi", ("--policy-column", "room"), "has no column 'room'"),
        ("id,text\n1,hi", ("--policy-name", "nowhere"), "no policy of that name"),
        ("id,text\n1,hi", ("nothing*.csv",), "has no files of posts"),
    ],
)
def test_a_mistake_in_any_file_ends_the_job_before_it_begins(archive, write, tmp_path, content, flags, cause):
    with pytest.raises(UnmaskError, match=cause):
        archive(write("a.csv", "id,text\n1,hi"), write("b.csv", content), *flags)
    assert not (tmp_path / "out").exists()


def test_a_killed_job_resumes_with_no_row_lost_or_repeated(archive, keyword_model, write, tmp_path):
    posts, out = write("a.jsonl", numbered(6000)), tmp_path / "out"
    with subprocess.Popen([*UNMASK, "classify", posts, "--model", keyword_model, "--out", out, "--workers", "2"]) as job:
        wait_for(lambda: len(list(out.glob("part-*"))) >= 2)
        workers = psutil.Process(job.pid).children()
        job.kill()
    wait_for(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in workers))
    cut_short, whole, *_ = sorted(out.glob("part-*"))
    cut_short.write_bytes(cut_short.read_bytes()[:100])
    written_at = whole.stat().st_mtime_ns
    assert not (out / "_SUCCESS").exists()

    with pytest.raises(UnmaskError, match="add --resume"):
        archive(posts)
    with pytest.raises(UnmaskError, match="other options"):
        archive(posts, "--resume", "--explain")
    assert "6000 rows" in archive(posts, "--resume").stderr and whole.stat().st_mtime_ns == written_at
    assert [(row["id"], row["label"]) for row in shards(out)] == [(str(n), LABELS[n % 4]) for n in range(6000)]
    write("a.jsonl", numbered(6001))
    with pytest.raises(UnmaskError, match="other input files"):
        archive(posts, "--resume")


def test_parquet_and_several_files_also_stream_as_json(run, keyword_model, write, tmp_path):
    table = pyarrow.table({"text": ["you 1diot"], "day": [datetime.date(2025, 3, 1)], "rank": [float("nan")]})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    done = run("classify", "--model", keyword_model, tmp_path / "a.parquet", write("b.txt", "hello"))
    first, second = (json.loads(line, parse_constant=pytest.fail) for line in done.stdout.splitlines())
    assert first["input"] == {"text": "you 1diot", "day": "2025-03-01", "rank": None} and first["flagged"]
    assert second["source"] == str(tmp_path / "b.txt")
