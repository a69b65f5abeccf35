"""Each training method against none on one small budget, and both forms of SimCSE on STS-B."""

import json
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from random import Random
from typing import Any

import click
import numpy as np
from scipy.stats import spearmanr
from sklearn.metrics import f1_score, roc_auc_score

from benchmarks.tables import markdown_table
from unmask import Moderator
from unmask.records import read_records
from unmask_training.commands.train import Job, train
from unmask_training.data.loading import DataOptions
from unmask_training.data.rows import Columns, Row, read_rows
from unmask_training.recipes.recipe import Recipe

Overrides = dict[str, Any]

_BUDGET = {"loop.epochs": 3, "loop.patience_epochs": 0, "augment.disguise": 0}
_SIMCSE_ROWS = 3000
_SENTENCE_ENCODERS = ("sentence-transformers/all-MiniLM-L6-v2",)


def _methods(pivot: dict[str, str], adapted: Path) -> dict[str, Overrides]:
    return {
        "None": {},
        "Each row's own text as its key": {"objective.keys": "own_text"},
        "Memory bank": {"objective.memory_bank_keys": 256},
        "Disguise": {"augment.disguise": 0.15},
        "EDA": {"augment.eda": 0.5},
        "Cutoff, all three kinds": {"objective.cutoff": ["token", "feature", "span"]},
        "Back-translation": {"augment.back_translation": 0.5, "augment.pivots": [pivot]},
        "Unsupervised SimCSE first": {"encoder.name": str(adapted)},
    }


class _Bench:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def file_of(self, rows: Sequence[Row]) -> Path:
        path = self._fresh_path().with_suffix(".jsonl")
        path.write_text("".join(json.dumps({"text": row.text, "label": row.labels}) + "\n" for row in rows))
        return path

    def trained(self, data: Path, recipe: str, overrides: Overrides) -> Path:
        out = self._fresh_path()
        with redirect_stdout(sys.stderr):
            train(Job([data], out, Recipe.load(recipe, overrides), DataOptions()))
        return out

    def _fresh_path(self) -> Path:
        return self._folder / str(len(list(self._folder.iterdir())))


def _tested(model: Path, rows: Sequence[Row]) -> tuple[float, float]:
    """Macro-F1 and AUROC, of harmful against harmless."""
    moderator = Moderator.load(model)
    verdicts = moderator.classify(row.text for row in rows)
    harmful = [row.labels[0] not in moderator.folder.manifest.benign_labels for row in rows]
    flagged, scores = [verdict.flagged for verdict in verdicts], [verdict.score for verdict in verdicts]
    return f1_score(harmful, flagged, average="macro"), roc_auc_score(harmful, scores)


def _methods_table(bench: _Bench, rows: list[Row], test: list[Row], pivot: dict[str, str], budget_rows: int, seeds: int) -> str:
    labelled = bench.file_of(rows[:budget_rows])
    adapted = bench.trained(bench.file_of(rows[:_SIMCSE_ROWS]), "simcse", {})
    lines = []
    for name, overrides in _methods(pivot, adapted).items():
        started = time.perf_counter()
        models = [bench.trained(labelled, "standard", _BUDGET | overrides | {"seed": seed}) for seed in range(seeds)]
        seconds = (time.perf_counter() - started) / seeds
        figures = np.array([_tested(model, test) for model in models]).T
        lines.append((name, *(f"{each.mean():.3f} ± {np.ptp(each) / 2:.3f}" for each in figures), f"{seconds:.0f}"))
    return markdown_table(["Method", "Macro-F1", "AUROC", "Seconds a run"], lines)


def _similarity_table(bench: _Bench, triplets: Path, pairs: Path, encoders: Sequence[str]) -> str:
    firsts, seconds, similarities = zip(*(record.cells.values() for record in read_records(pairs, bool)), strict=True)
    sentences = bench.file_of(
        [row for column in ("anchor", "positive") for row in read_rows([triplets], Columns(column, need_labels=False)).rows]
    )

    def correlation(encoder: str, data: Path, recipe: str, epochs: int) -> float:
        overrides = {"encoder.name": encoder, "loop.epochs": epochs, "data.rows_per_epoch": _SIMCSE_ROWS}
        embed = Moderator.load(bench.trained(data, recipe, overrides)).embed
        return float(spearmanr((embed(firsts) * embed(seconds)).sum(axis=1), np.array(similarities, float)).statistic)

    runs = ((sentences, "simcse", 0), (sentences, "simcse", 1), (triplets, "simcse-triplets", 1))
    lines = [(f"`{encoder}`", *(correlation(encoder, *run) for run in runs)) for encoder in encoders]
    return markdown_table(["Spearman on STS-B", "As it is", "Unsupervised SimCSE", "Supervised SimCSE"], lines)


@click.command(context_settings={"show_default": True})
@click.argument("training", type=Path)
@click.argument("test", type=Path)
@click.argument("triplets", type=Path)
@click.argument("pairs", type=Path)
@click.option("--rows", "budget_rows", default=400, help="The labelled rows that each method gets.")
@click.option("--seeds", default=2)
@click.option("--translator", default="google/flan-t5-base", help="An instruction-tuned model, for German and back.")
@click.option("--encoder", "encoders", multiple=True, default=_SENTENCE_ENCODERS, help="For the STS-B table.")
def main(
    training: Path,
    test: Path,
    triplets: Path,
    pairs: Path,
    budget_rows: int,
    seeds: int,
    translator: str,
    encoders: tuple[str, ...],
) -> None:
    """TRAINING and TEST are labelled posts. PAIRS has two sentences and then their similarity in each row."""
    rows = read_rows([training], Columns()).rows
    Random(0).shuffle(rows)
    pivot = {"model": translator, "prompt": "translate English to German: "}
    pivot |= {"back_model": translator, "back_prompt": "translate German to English: "}
    with tempfile.TemporaryDirectory() as folder:
        bench = _Bench(Path(folder))
        click.echo(_methods_table(bench, rows, read_rows([test], Columns()).rows, pivot, budget_rows, seeds))
        click.echo(_similarity_table(bench, triplets, pairs, encoders))


if __name__ == "__main__":
    main()
