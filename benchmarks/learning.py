"""How well `teach` corrects, and how well `discover` finds code words that are planted in real posts."""

import csv
import json
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from random import Random

import click

from benchmarks.posts import distinct_posts
from benchmarks.tables import markdown_table
from unmask import Moderator
from unmask_training.commands.discover import discover
from unmask_training.commands.teach import teach
from unmask_training.data.loading import DataOptions

_POSTS, _POSTS_A_CODE_WORD, _CODE_WORDS, _LINES_READ = 10_000, 30, 5, 25
_EVERYDAY = "basket lantern potato ladder sandal pencil kettle onion blanket goose bucket pebble melon curtain bagel".split()
_RUDE = "idiot stupid bitch shit fuck fucking ass moron asshole dumb loser bullshit".split()
# How often the imagined moderators remove a coded post, and how often they differ from the model on another.
_CODED_REMOVED, _OTHERS_DISPUTED = 0.85, 0.03


def _corrections(model: Moderator, others: Sequence[str], folder: Path) -> str:
    file = Path(__file__).with_name("rewordings.tsv")
    with file.open(encoding="utf-8") as opened:
        rows = list(csv.DictReader(opened, delimiter="\t"))
    teach([file], folder / "taught", model.folder.path, None, DataOptions(), [])
    models = (model, Moderator.load(folder / "taught"))

    def right(columns: Sequence[str], as_taught: bool) -> list[str]:
        posts = [(row[column], (row["decision"] == "remove") == as_taught) for row in rows for column in columns]
        flags = ([each.flagged for each in own.classify(text for text, _ in posts)] for own in models)
        return [f"{sum(flag == wanted for flag, (_, wanted) in zip(own, posts, strict=True))} of {len(posts)}" for own in flags]

    changed = sum(old.action != new.action for old, new in zip(*(each.classify(others) for each in models), strict=True))
    lines = [
        ("Taught posts right", *right(["text"], True)),
        ("Rewordings right", *right(["rewording", "other rewording"], True)),
        ("Similar posts of the opposite kind right", *right(["different post"], False)),
        ("Other posts whose action changed", "", f"{changed} of {len(others):,}"),
    ]
    return markdown_table(["", "Before", "After"], lines)


def _planted(model: Moderator, posts: Sequence[str], random: Random) -> tuple[list[str], list[dict[str, str]]]:
    """The code words, and posts in which they stand for rude ones."""
    using = {word: [post for post in posts if word in post and re.search(rf"\b{word}\b", post)] for word in _RUDE}
    common = [word for word in _RUDE if len(using[word]) >= _POSTS_A_CODE_WORD]
    if len(common) < _CODE_WORDS:
        raise click.ClickException(f"the posts must have {_CODE_WORDS} rude words in {_POSTS_A_CODE_WORD} posts each")
    codes, coded = random.sample(_EVERYDAY, _CODE_WORDS), dict[str, str]()
    for code, word in zip(codes, random.sample(common, _CODE_WORDS), strict=True):
        for post in random.sample(using[word], _POSTS_A_CODE_WORD):
            coded[post] = re.sub(rf"\b{word}\b", code, coded.get(post, post))
    rest = [post for post in random.sample(posts, min(len(posts), _POSTS)) if post not in coded][: _POSTS - len(coded)]
    removed = [each.flagged != (random.random() < _OTHERS_DISPUTED) for each in model.classify(rest)]
    removed += [random.random() < _CODED_REMOVED for _ in coded]
    texts = (*rest, *coded.values())
    return codes, [{"text": text, "label": "remove" if each else "approve"} for text, each in zip(texts, removed, strict=True)]


def _found(model: Moderator, codes: Sequence[str], rows: Sequence[dict[str, str]], out: Path) -> int:
    out.with_suffix(".jsonl").write_text("\n".join(map(json.dumps, rows)))
    discover([out.with_suffix(".jsonl")], [], DataOptions(), model, "default", _LINES_READ, out)
    with out.open(encoding="utf-8-sig") as file:
        return len({row["term"] for row in csv.DictReader(file)}.intersection(codes))


@click.command()
@click.argument("data", nargs=-1, required=True, type=Path)
@click.option("--trials", default=3, show_default=True)
def main(data: tuple[Path, ...], trials: int) -> None:
    """DATA are files of real posts, 10,000 or more."""
    model, posts, lines = Moderator.load(), distinct_posts(data), []
    with tempfile.TemporaryDirectory() as folder:
        click.echo(_corrections(model, posts[:_POSTS], Path(folder)))
        for trial in range(trials):
            codes, rows = _planted(model, posts, Random(trial))
            forms = {"labelled": rows, "bare": [{"text": row["text"]} for row in rows]}
            lines.append(
                (trial, *(_found(model, codes, each, Path(folder, f"{trial}-{name}.csv")) for name, each in forms.items()))
            )
    click.echo(markdown_table(["Trial", f"Of {_CODE_WORDS}, in the first {_LINES_READ} lines with labels", "Without"], lines))


if __name__ == "__main__":
    main()
