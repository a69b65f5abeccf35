"""Chooses the recipe for a user who named neither one nor an encoder."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

from sklearn.metrics import roc_auc_score

from unmask.engine.moderator import Moderator
from unmask.reading.languages.detector import ENGLISH, UNDETERMINED
from unmask_training.data.loading import DataOptions, label_rows
from unmask_training.data.rows import read_rows
from unmask_training.recipes.recipe import DataSettings

_SAMPLED_ROWS = 1000
_SAMPLED_CHARACTERS = 1000
_LEAST_FOREIGN_SHARE = 0.05
_LEAST_AUROC = 0.8


def choose_recipe(paths: Sequence[Path], options: DataOptions) -> tuple[str, str]:
    """Its name, and why. The shipped encoder knows harm in many languages, and a general one knows topics in English."""
    rows, labels = label_rows(read_rows(paths, options.columns).rows, options, DataSettings())
    sample = Random(0).sample(rows, min(len(rows), _SAMPLED_ROWS))
    verdicts = Moderator.load(device="cpu").classify(row.text[:_SAMPLED_CHARACTERS] for row in sample)
    foreign_share = sum(verdict.language not in (ENGLISH, UNDETERMINED) for verdict in verdicts) / len(sample)
    if foreign_share >= _LEAST_FOREIGN_SHARE:
        return "adapted", f"{foreign_share:.0%} of the posts are not in English"
    harmless = [verdict.score for row, verdict in zip(sample, verdicts, strict=True) if labels.is_benign(row)]
    for label in labels.harmful:
        own = [verdict.score for row, verdict in zip(sample, verdicts, strict=True) if label in row.labels]
        if own and harmless and roc_auc_score([0] * len(harmless) + [1] * len(own), harmless + own) < _LEAST_AUROC:
            return "standard", f"the shipped model knows little of {label!r}"
    return "adapted", "the shipped model already knows this kind of harm"
