"""The model card that training writes."""

from collections import Counter
from itertools import compress
from pathlib import Path

import numpy as np

from unmask.model.manifest import Manifest
from unmask.reading.languages.detector import ENGLISH
from unmask_training.data.dataset import Dataset
from unmask_training.evaluation.metrics import (
    LANGUAGE_COLUMNS,
    HarmScores,
    average_precisions,
    calibration_error,
    cells_by_language,
)
from unmask_training.export.held_out import HeldOut, Served
from unmask_training.recipes.recipe import Recipe


def validation_figures(manifest: Manifest, held_out: HeldOut, served: Served) -> str:
    candidates, probabilities, harm = held_out.candidates, served.probabilities, held_out.harm(served.scores)
    right = candidates[np.arange(len(candidates)), probabilities.argmax(axis=1)]
    lines = [f"On {len(candidates):,} validation rows, the likeliest label is right for {right.mean():.3f}."]
    if share := held_out.recipe.verdicts.harm_share:
        lines.append(f"What follows weights {held_out.decided.sum():,} of them so that {share:.0%} are harmful.")
    if held_out.decided.any():
        lines.append(
            f"The expected calibration error of `score` is {calibration_error(harm.scores, harm.harmful, harm.weights):.3f}."
        )
    lines += ["", "| Action | Precision | Recall | Harmless rows caught |", "|---|---|---|---|"]
    harmful_labels = manifest.harmful_labels
    likeliest = probabilities[:, [manifest.labels.index(label) for label in harmful_labels]].argmax(axis=1)
    reviews = np.array([manifest.thresholds[label].review for label in harmful_labels])
    for title, action in (("Review or block", "review"), ("Block", "block")):
        # "Never" becomes NaN, which no score reaches.
        thresholds = np.array([getattr(manifest.thresholds[label], action) for label in harmful_labels], float)
        margins = held_out.harm(served.scores - thresholds[likeliest])
        lines.append(f"| {title} | {margins.precision(0):.3f} | {margins.recall(0):.3f} | {margins.false_positive_rate(0):.4f} |")
    if by_category := average_precisions(held_out.dataset.labels.categories, served.categories, held_out.category_targets):
        lines += ["", "| Category | Validation rows that hold it | Average precision, unweighted |", "|---|---|---|"]
        lines += [f"| `{name}` | {rows:,} | {precision:.3f} |" for name, (rows, precision) in by_category.items()]
    sure = held_out.harmful | held_out.harmless
    languages = [row.language or ENGLISH for row in compress(held_out.dataset.validation, sure)]
    unweighted = HarmScores(served.scores, held_out.harmful, np.ones(len(sure))).among(sure)
    if by_language := cells_by_language(languages, unweighted, (served.scores >= reviews[likeliest])[sure]):
        grid = [LANGUAGE_COLUMNS, ("---",) * len(LANGUAGE_COLUMNS), *((name, *cells) for name, cells in by_language.items())]
        lines += ["", *(f"| {' | '.join(cells)} |" for cells in grid)]
    return "\n".join(lines)


def write_card(path: Path, manifest: Manifest, recipe: Recipe, dataset: Dataset, figures: str) -> None:
    sources = Counter(row.source for row in dataset.training)
    labels = ", ".join(f"`{label}`" + " (benign)" * (label in manifest.benign_labels) for label in manifest.labels)
    sections = [
        f"# {manifest.name}",
        f"An Unmask model, trained from `{Path(recipe.encoder.name).name}`. Labels: {labels}.",
        "## Sources",
        "\n".join(["| File | Training rows |", "|---|---|", *(f"| {name} | {count:,} |" for name, count in sources.items())]),
        "## Figures",
        figures,
        "These rows also guided the training. For a fair test, run `unmask evaluate` on others.",
    ]
    path.write_text("\n\n".join(sections) + "\n", "utf-8")


def write_embedder_card(path: Path, manifest: Manifest, recipe: Recipe, row_count: int) -> None:
    origin = f"trained from `{Path(recipe.encoder.name).name}` by `{recipe.objective.method}` on {row_count:,} rows"
    path.write_text(f"# {manifest.name}\n\nAn Unmask model that only embeds, {origin}.\n", "utf-8")
