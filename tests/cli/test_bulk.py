import gzip
import json
import subprocess

import pytest

from servers import UNMASK, unmask


def rows(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("posts.csv", 'label,text\nmine,"hello, all"\nours,you 1diot\n'),
        ("posts.CSV", "\ufeffMarch export\r\n\r\nlabel;Text\r\nmine;hello, all\r\n;\r\nours;you 1diot\r\n"),
        ("posts.jsonl.gz", gzip.compress(b'{"label":"mine","text":"hello, all"}\n\n{"label":"ours","text":"you 1diot"}')),
    ],
    ids=["clean", "spreadsheet", "gzipped"],
)
def test_order_and_other_columns_are_kept(write, keyword_model, name, content):
    done = unmask("classify", "--model", keyword_model, write(name, content))
    assert [(row["input"]["label"], row["label"]) for row in rows(done)] == [("mine", "allowed"), ("ours", "harassment")]
    assert done.returncode == 0 and "2 rows" in done.stderr and "1 harassment" in done.stderr


def test_a_bad_row_is_reported_by_line_and_the_rest_go_on():
    done = unmask("classify", "--format", "jsonl", stdin=b'{"text":"a"}\n{oops\n{"text":"\xff"}\n{"id":4}\n{"text":"b"}\n')
    assert [(row["line"], "error" in row) for row in rows(done)] == [(1, False), (2, True), (3, True), (4, True), (5, False)]
    assert done.returncode == 1 and "line 2: not a JSON object" in done.stderr


def test_a_table_with_no_text_column_is_refused(write):
    done = unmask("classify", write("posts.csv", "id,words\n1,hello\n"))
    assert done.returncode == 1 and "--text-column" in done.stderr


def test_a_pipe_is_answered_before_it_ends():
    with subprocess.Popen([*UNMASK, "classify"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:
        for post in ("hello", "you idiot"):
            print(post, file=process.stdin)
            assert json.loads(process.stdout.readline())["input"] == {"text": post}
