import gzip
import json
import subprocess

import pytest

from servers import UNMASK, unmask
from unmask import UnmaskError


def rows(done):
    return [json.loads(line, parse_constant=pytest.fail) for line in done.stdout.splitlines()]


@pytest.fixture
def classify(run, write, keyword_model):
    return lambda name, content, *flags: run("classify", "--model", keyword_model, write(name, content), *flags)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("posts.csv", 'label,text\nmine,"hello, all"\nours,you 1diot\n'),
        ("posts.CSV", "\ufeffMarch export\r\n\r\nlabel;Text\r\nmine;hello, all\r\n;\r\nours;you 1diot\r\n"),
        ("posts.tsv", 'label\ttext\nmine\t"hello" all\nours\t"you\n1diot"\n'),
        ("posts.jsonl.gz", gzip.compress(b'{"label":"mine","text":"hello, all"}\n\n{"label":"ours","text":"you 1diot"}')),
        ("posts.json", json.dumps([{"label": "mine", "text": "hello"}, {"label": "ours", "text": "you 1diot"}], indent=2)),
    ],
    ids=["clean", "spreadsheet", "tabs", "gzipped", "array"],
)
def test_order_and_other_columns_are_kept(classify, name, content):
    done = classify(name, content)
    assert [(row["input"]["label"], row["label"]) for row in rows(done)] == [("mine", "allowed"), ("ours", "harassment")]
    assert done.exit_code == 0 and "2 rows" in done.stderr and "1 harassment" in done.stderr


def test_a_lone_column_keeps_its_commas(classify):
    done = classify("posts.csv", 'text\nhello, all\n"well, yes"\n"So" you say; no\n')
    assert [row["input"]["text"] for row in rows(done)] == ["hello, all", "well, yes", '"So" you say; no']


@pytest.mark.parametrize(
    ("table", "column"),
    [
        ("id,type,Review Text\n1,note,hello\n2,comment,I will stab you\n", "Review Text"),
        (",type,Review\na,note,hello\nb,comment,I will stab you\n", "Review"),
        ("id,post,body\n1,17,hello\n2,17,I will stab you\n", "body"),
        ("id,post,words\n1,17,hello\n2,17,I will stab you\n", "words"),
        ("comment,Review Text\nfine,hello\nbad,I will stab you\n", "review_text"),
    ],
)
def test_a_text_column_in_doubt_is_asked_for(classify, table, column):
    with pytest.raises(UnmaskError, match="--text-column"):
        classify("posts.csv", table)
    assert [row["flagged"] for row in rows(classify("posts.csv", table, "--text-column", column))] == [False, True]


def test_a_bad_row_is_reported_by_line_and_the_rest_go_on():
    lines = b'{"text":"a","n":1e999}\n{oops\n{"text":"\xff"}\n{"id":4}\n{"text":"b"}\n'
    done = unmask("classify", "--format", "jsonl", stdin=lines)
    assert [(row["line"], "error" in row) for row in rows(done)] == [(1, False), (2, True), (3, True), (4, True), (5, False)]
    assert done.returncode == 1 and "line 2: not a JSON object" in done.stderr and rows(done)[0]["input"]["n"] == "1e999"


@pytest.mark.parametrize(
    "damage", [lambda data: data[:20] + bytes(20) + data[40:], lambda data: data[:-20], lambda data: data[2:]]
)
def test_a_damaged_archive_is_named(classify, damage):
    with pytest.raises(UnmaskError, match=r"cannot read .*posts\.csv\.gz"):
        classify("posts.csv.gz", damage(gzip.compress(b"text\n" + b"\n".join(b"post %d" % n for n in range(200)))))


def test_a_full_disk_is_one_line(keyword_model):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = subprocess.run([*UNMASK, "classify", "--model", keyword_model], input=b"hi", stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (1, b"unmask: cannot write the output: No space left on device\n")


def test_a_pipe_is_answered_before_it_ends():
    with subprocess.Popen([*UNMASK, "classify"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:
        for post in ("hello", "you idiot"):
            print(post, file=process.stdin)
            assert json.loads(process.stdout.readline())["input"] == {"text": post}


def test_posts_can_have_a_format_and_be_explained(classify):
    (row,) = rows(classify("posts.txt", "you mo[b][/b]ron", "--post-format", "bbcode", "--explain"))
    assert (row["masked"], row["evidence"][0]["text"]) == ("you **[b][/b]***", "mo[b][/b]ron")
