"""The model card that training writes."""

from collections import Counter
from pathlib import Path

import numpy as np

from unmask.encoders.backend import Floats
from unmask.model.manifest import Manifest
from unmask_training.data.dataset import Dataset
from unmask_training.evaluation.metrics import HarmScores, Mask, calibration_error
from unmask_training.recipes.recipe import Recipe


def validation_figures(manifest: Manifest, probabilities: Floats, candidates: Mask) -> str:
    harm = HarmScores.of(probabilities, candidates, np.isin(manifest.labels, manifest.benign_labels))
    right = candidates[np.arange(len(candidates)), probabilities.argmax(axis=1)]
    # A row with several candidates says nothing of how sure the model should be of any one.
    single = candidates.sum(axis=1) == 1
    label_error = calibration_error(probabilities.max(axis=1)[single], right[single]) if single.any() else np.nan
    lines = [
        f"On {len(candidates):,} validation rows, the likeliest label is right for {right.mean():.3f}.",
        f"Expected calibration error: {calibration_error(harm.scores, harm.harmful):.3f} for `score`, "
        f"{label_error:.3f} for the likeliest label.",
        "",
        "| Action | Threshold | Precision | Recall | Harmless rows caught |",
        "|---|---|---|---|---|",
    ]
    for action in ("review", "block"):
        for threshold in sorted({getattr(each, action) for each in manifest.thresholds.values()} - {None}):
            figures = (harm.precision(threshold), harm.recall(threshold), harm.false_positive_rate(threshold))
            lines.append(f"| {action} | {threshold} | " + " | ".join(f"{figure:.3f}" for figure in figures) + " |")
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
