"""Fits a policy's thresholds to a sample of a platform's own posts."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit

from unmask.errors import InputError
from unmask.files import replacing
from unmask.policy.file import DEFAULT_POLICY, POLICY_FORMAT_VERSION
from unmask.records import column_name, open_text
from unmask_training.evaluation.metrics import lowest_threshold
from unmask_training.evaluation.predictions import Predictions

# Finer towards 1, where a small share of traffic or a high precision is decided.
_THRESHOLDS = np.concatenate([np.arange(1, 90) / 100, np.arange(900, 1000) / 1000])
_SHOWN_THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


@dataclass(frozen=True)
class Goal:
    """One of the first three sets `review`. With none, it is the threshold with the best macro-F1."""

    precision: float | None = None
    false_positive_rate: float | None = None
    review_share: float | None = None
    block_precision: float = 0.95


@dataclass(frozen=True)
class Tuned:
    review: float
    blocks: dict[str, float | None]


def tune(predictions: Predictions, goal: Goal) -> Tuned:
    policy = predictions.model.policy(predictions.policy)
    blocks, harm = {label: policy.thresholds[label].block for label in policy.counted}, predictions.harm
    if (share := goal.review_share) is not None:
        scores = np.array([verdict.score for verdict in predictions.verdicts])
        # A blocked post costs moderators nothing.
        unblocked = scores < [blocks[max(blocks, key=each.scores.__getitem__)] or np.inf for each in predictions.verdicts]
        review = _lowest(f"a review share of {share}", lambda at: ((scores >= at) & unblocked).mean() <= share)
    else:
        if len(set(harm.harmful)) < 2:
            raise InputError("these goals need both harmful and harmless labelled rows; for unlabelled posts, use --review-share")
        if (precision := goal.precision) is not None:
            best = max(map(harm.precision, _THRESHOLDS))
            review = _lowest(f"a precision of {precision} (the best is {best:.3f})", lambda at: harm.precision(at) >= precision)
        elif (rate := goal.false_positive_rate) is not None:
            review = _lowest(f"a false-positive rate of {rate}", lambda at: harm.false_positive_rate(at) <= rate)
        else:
            review = harm.best_threshold()
        sure = lowest_threshold(lambda at: harm.precision(at) >= goal.block_precision, _THRESHOLDS)
        # A label that is never blocked stays so.
        blocks = {label: None if block is None else sure for label, block in blocks.items()}
    return Tuned(review, {label: block and max(block, review) for label, block in blocks.items()})


def _lowest(wanted: str, meets: Callable[[float], bool]) -> float:
    if (threshold := lowest_threshold(meets, _THRESHOLDS)) is None:
        raise InputError(f"no threshold gives {wanted} on these rows")
    return threshold


def trade_off(predictions: Predictions, tuned: Tuned) -> str:
    harm, scores = predictions.harm, np.array([verdict.score for verdict in predictions.verdicts])
    labelled = len(set(harm.harmful)) == 2
    blocks = set(filter(None, tuned.blocks.values()))
    lines = ["threshold  flagged" + "  precision  recall  false positives" * labelled]
    for threshold in sorted({*_SHOWN_THRESHOLDS, tuned.review, *blocks}):
        line = f"{threshold:>9.3f}  {(scores >= threshold).mean():>7.3f}"
        if labelled:
            line += f"  {harm.precision(threshold):>9.3f}  {harm.recall(threshold):>6.3f}"
            line += f"  {harm.false_positive_rate(threshold):>15.3f}"
        lines.append(line + "  <- review" * (threshold == tuned.review) + "  <- block" * (threshold in blocks))
    return "\n".join(lines if blocks else [*lines, "No label is blocked."])


def write_policy(out: Path, base: Path | None, predictions: Predictions, tuned: Tuned) -> None:
    """The base policy file with its comments, and new thresholds for the policy that was tuned."""
    document: Any = tomlkit.parse(f"# Thresholds fitted by `unmask tune`.\nformat_version = {POLICY_FORMAT_VERSION}\n")
    if base:
        with open_text(base) as file:
            document = tomlkit.parse("\n".join(file.read().splitlines()) + "\n")
    document["tuned_for"] = predictions.model.model_id
    rules = document if predictions.policy == DEFAULT_POLICY else document["policies"][predictions.policy]
    rules.setdefault("thresholds", tomlkit.table())
    spellings = {column_name(label): label for label in rules["thresholds"]}
    for label, block in tuned.blocks.items():
        entry = tomlkit.inline_table()
        entry.update({"review": tuned.review, "block": block or "never"})
        rules["thresholds"][spellings.get(column_name(label), label)] = entry
    with replacing(out) as path:
        path.write_text(tomlkit.dumps(document), "utf-8")
