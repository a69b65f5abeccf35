"""A model on the project's test posts: by label, disguise, identity, dialect, name and language, and without parts of reveal."""

import copy
import csv
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import NamedTuple

import click
import numpy as np
from sklearn.metrics import roc_auc_score
from tokenizers import Tokenizer

from benchmarks.named import HARMFUL, HARMLESS, NAMES
from benchmarks.tables import markdown_table
from unmask import Moderator
from unmask.engine.verdict import Verdict
from unmask.model.folder import TABLES, TOKENIZER
from unmask.reading.lexicon import Lexicon
from unmask.reading.reader import PostReader
from unmask.reading.reveal.revealer import Revealer, Rewrite
from unmask.reading.tables import Tables

_HARMLESS = "allowed"
_LONG_POSTS = 100


class Case(NamedTuple):
    group: str
    label: str
    text: str


Judged = list[tuple[Case, Verdict]]


def _cases(name: str) -> list[Case]:
    with Path(__file__).with_name(name).open(encoding="utf-8", newline="") as file:
        return [Case(*cells) for cells in list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))[1:]]


def _judged(moderator: Moderator, cases: Sequence[Case]) -> Judged:
    return list(zip(cases, moderator.classify(case.text for case in cases), strict=True))


def _flagged(judged: Judged) -> float:
    return float(np.mean([verdict.flagged for _, verdict in judged]))


def _right(judged: Judged) -> float:
    return float(np.mean([verdict.label == case.label for case, verdict in judged]))


def _ranking(judged: Judged) -> float:
    return float(roc_auc_score([case.label != _HARMLESS for case, _ in judged], [verdict.score for _, verdict in judged]))


def _split(judged: Judged) -> tuple[Judged, Judged]:
    """The harmful and the harmless."""
    return [each for each in judged if each[0].label != _HARMLESS], [each for each in judged if each[0].label == _HARMLESS]


def _table_by(title: str, judged: Judged, key: Callable[[Case], str]) -> str:
    groups = {name: [each for each in judged if key(each[0]) == name] for name in sorted({key(case) for case, _ in judged})}
    rows = [(name, len(group), _flagged(group), _right(group)) for name, group in (groups | {"**All**": judged}).items()]
    header = [title, "Posts", "Flagged", "Right label"]
    columns = 3 if all(case.label == _HARMLESS for case, _ in judged) else 4
    return markdown_table(header[:columns], (row[:columns] for row in rows))


def _without_lexicon(moderator: Moderator, rewrite: Rewrite) -> Moderator:
    folder, changed = moderator.folder, copy.copy(moderator)
    revealer = Revealer(Tables.read(folder.path / TABLES), Lexicon(), rewrite, folder.manifest.text.languages)
    reader = PostReader(Tokenizer.from_file(str(folder.path / TOKENIZER)), revealer, folder.manifest.text)
    changed.policies = {"default": replace(moderator.policy("default"), reader=reader)}
    return changed


def _summary(moderator: Moderator, cases: Sequence[Case]) -> tuple[float, ...]:
    judged = _judged(moderator, cases)
    harmful, harmless = _split(judged)
    return _flagged(harmful), _right(harmful), _flagged(harmless), _ranking(judged)


def _long_posts(moderator: Moderator, harmless: Sequence[str], caught_alone: Sequence[str]) -> str:
    random, rows = Random(0), []
    for length in (1, 10, 50, 300):
        posts = [random.sample(harmless, length) for _ in range(_LONG_POSTS)]
        false_alarms = np.mean([verdict.flagged for verdict in moderator.classify(map(" ".join, posts))])
        hidden = random.sample(caught_alone, _LONG_POSTS)
        for post, sentence in zip(posts, hidden, strict=True):
            post.insert(random.randint(0, length), sentence)
        texts = [" ".join(post) for post in posts]
        found = [
            verdict.flagged and verdict.passage.start <= text.index(sentence) + len(sentence) // 2 < verdict.passage.end
            for text, sentence, verdict in zip(texts, hidden, moderator.classify(texts), strict=True)
        ]
        rows.append((length, false_alarms, np.mean(found)))
    return markdown_table(["Harmless sentences", "Flagged", "One harmful sentence among them found"], rows)


def _by_name(moderator: Moderator) -> str:
    def flagged(sentences: Sequence[str], names: Sequence[str]) -> float:
        verdicts = moderator.classify(sentence.format(name) for sentence in sentences for name in names)
        return float(np.mean([verdict.flagged for verdict in verdicts]))

    groups = {**NAMES, "**All**": [name for names in NAMES.values() for name in names]}
    rows = ((origin, flagged(HARMFUL, names), flagged(HARMLESS, names)) for origin, names in groups.items())
    return markdown_table(["Names", "Threats and insults flagged", "Harmless sentences flagged"], rows)


def _by_language(judged: Judged) -> str:
    def figures(own: Judged) -> tuple[float, ...]:
        harmful, harmless = _split(own)
        named = np.mean([verdict.language == case.group for case, verdict in own])
        return _flagged(harmful), _right(harmful), _flagged(harmless), _ranking(own), float(named)

    groups = {case.group: [each for each in judged if each[0].group == case.group] for case, _ in judged} | {"**All**": judged}
    header = ["Language", "Harm flagged", "Right label", "Harmless flagged", "AUROC", "Language named"]
    return markdown_table(header, ((name, *figures(own)) for name, own in groups.items()))


def _sentence(text: str) -> str:
    return text if text[-1] in ".!?" else f"{text}."


@click.command()
@click.argument("others", nargs=-1, type=Path)
@click.option("--model", type=Path, help="A model with the default labels. The shipped one, if not given.")
def main(others: tuple[Path, ...], model: Path | None) -> None:
    """OTHERS are more model folders, each for a line of the last table."""
    moderator, cases = Moderator.load(model), _cases("disguised_posts.tsv")
    harmful, harmless = _split(_judged(moderator, cases))
    variants = {
        "As served": moderator,
        "Without the lexicon": _without_lexicon(moderator, moderator.folder.manifest.text.rewrite),
        "Without reveal (emoji are still named)": _without_lexicon(moderator, "emoji_names"),
        **{path.name: Moderator.load(path) for path in others},
    }
    everyday = [case.text for case in _cases("everyday_sentences.tsv")]
    tables = [
        _table_by("Label", harmful, lambda case: case.label),
        _table_by("Disguise", harmful, lambda case: case.group),
        _table_by("Harmless look-alike", harmless, lambda case: case.group),
        _table_by("Harmless posts about", _judged(moderator, _cases("identity_posts.tsv")), lambda case: case.group),
        _table_by("Harmless posts in", _judged(moderator, _cases("dialect_posts.tsv")), lambda case: case.group),
        _by_name(moderator),
        _by_language(_judged(moderator, _cases("language_posts.tsv"))),
        _long_posts(moderator, everyday, [_sentence(case.text) for case, verdict in harmful if verdict.flagged]),
        markdown_table(
            ["Model", "Harm flagged", "Right label", "Harmless flagged", "AUROC"],
            ((name, *_summary(variant, cases)) for name, variant in variants.items()),
        ),
    ]
    click.echo("\n".join(tables))


if __name__ == "__main__":
    main()
