"""Fits each label's thresholds to the posts for which it is the likeliest, since only those are held to them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from unmask.encoders.backend import Floats
from unmask.errors import InputError
from unmask.policy.decision import SELF_HARM
from unmask.policy.file import Thresholds
from unmask_training.evaluation.predictions import Predictions

# Finer towards 1, where a small share of traffic or a high precision is decided.
THRESHOLDS = np.concatenate([np.arange(1, 90) / 100, np.arange(900, 1000) / 1000])
LEAST_ROWS = 30
_RESAMPLES = 200
_SMOOTHED_STEPS = 15


@dataclass(frozen=True)
class Goal:
    """One of the first three sets `review`. With none, it is the threshold with the best macro-F1."""

    precision: float | None = None
    false_positive_rate: float | None = None
    review_share: float | None = None
    block_precision: float = 0.95
    raise_self_harm: bool = False


class Counts(NamedTuple):
    """Of posts below all THRESHOLDS, and then of those from each up to the next."""

    harmful: NDArray[np.int64]
    others: NDArray[np.int64]
    """The harmless ones, or all if the posts have no labels."""

    @classmethod
    def of(cls, scores: Floats, harmful: NDArray[np.bool_]) -> Self:
        steps = np.searchsorted(THRESHOLDS, scores, side="right")
        return cls(*(np.bincount(steps[kind], minlength=len(THRESHOLDS) + 1) for kind in (harmful, ~harmful)))

    @property
    def flagged(self) -> NDArray[np.int64]:
        """[2, thresholds]: the harmful and the other posts at or above each."""
        return np.cumsum(np.array(self)[:, :0:-1], axis=1)[:, ::-1]

    def flagged_at(self, threshold: float | None) -> NDArray[np.int64]:
        step = len(THRESHOLDS) if threshold is None else np.searchsorted(THRESHOLDS, threshold)
        return np.asarray(np.array(self)[:, step + 1 :].sum(axis=1))

    def resampled(self, random: np.random.Generator) -> "Counts":
        return Counts(*random.poisson(np.array(self)))


class Fitted(NamedTuple):
    thresholds: Thresholds
    interval: tuple[float, float] | None = None
    """In which 95% of resamples put `review`."""
    note: str = ""


Sample = Mapping[str, Counts]
"""By label."""


def sample_of(predictions: Predictions, labelled: bool) -> Sample:
    counted = predictions.model.policy(predictions.policy).counted
    verdicts = [verdict for _, verdict, _ in predictions.decided] if labelled else predictions.verdicts
    labels = np.array([each.label if each.label in counted else max(counted, key=each.scores.__getitem__) for each in verdicts])
    scores = np.array([verdict.score for verdict in verdicts])
    harmful = predictions.harm.harmful if labelled else np.zeros(len(verdicts), bool)
    return {label: Counts.of(scores[labels == label], harmful[labels == label]) for label in counted}


def fit_to_goal(sample: Sample, old: Mapping[str, Thresholds], goal: Goal) -> dict[str, Fitted]:
    if goal.review_share is not None:
        return _fit_share(sample, old, goal)
    harmful, harmless = (sum(int(counts[kind].sum()) for counts in sample.values()) for kind in (0, 1))
    if not (harmful and harmless):
        raise InputError("these goals need both harmful and harmless labelled rows; for unlabelled posts, use --review-share")
    # A harmless post that is far from being flagged says little about where the threshold should be.
    telling = {label: each.harmful.sum() + each.flagged_at(old[label].review)[1] for label, each in sample.items()}
    few = {label: f"only {rows} rows are harmful or flagged" for label, rows in telling.items() if rows < LEAST_ROWS}
    few = few if harmless >= LEAST_ROWS else dict.fromkeys(sample, f"only {harmless} harmless rows")
    fit = _by_precision if goal.precision is not None else _by_f1 if goal.false_positive_rate is None else _by_false_positives
    fitted = fit_reviews(sample, old, partial(fit, old=old, goal=goal), few, goal.raise_self_harm)
    return {
        label: each if each.note else each._replace(thresholds=_with_block(each.thresholds, sample[label], goal.block_precision))
        for label, each in fitted.items()
    }


def fit_reviews(
    sample: Sample,
    old: Mapping[str, Thresholds],
    fit: Callable[..., dict[str, float | None]],
    held: dict[str, str],
    may_raise: bool,
) -> dict[str, Fitted]:
    """`fit` takes a sample and the labels to set, and gives None where no threshold will do. `held` says why others are not."""
    reviews = fit(sample, [label for label in sample if label not in held])
    if not may_raise and SELF_HARM in reviews and (wanted := reviews[SELF_HARM] or 1) > old[SELF_HARM].review:
        held = held | {SELF_HARM: f"{wanted:g} would meet the goal, and needs --raise-self-harm"}
        reviews = fit(sample, [label for label in sample if label not in held])
    if reviews and not any(reviews.values()):
        raise InputError("no threshold meets the goal on these rows")
    held = held | {label: "no threshold meets the goal" for label, review in reviews.items() if review is None}
    random = np.random.default_rng(0)
    others = [fit({label: each.resampled(random) for label, each in sample.items()}, list(reviews)) for _ in range(_RESAMPLES)]

    def fitted(label: str, review: float) -> Fitted:
        low, high = np.quantile([each[label] or 1 for each in others], [0.025, 0.975], method="nearest").tolist()
        block = old[label].block
        return Fitted(Thresholds(review=review, block=block and max(block, review)), (low, high))

    return {
        label: Fitted(old[label], note=held[label]) if label in held else fitted(label, reviews[label] or 1) for label in sample
    }


def _lowest(meets: NDArray[np.bool_]) -> float | None:
    return float(THRESHOLDS[meets.argmax()]) if meets.any() else None


def _precise_from(counts: Counts, precision: float, least_rows: int) -> float | None:
    harmful, harmless = counts.flagged
    return _lowest((harmful >= precision * (harmful + harmless)) & (harmful + harmless >= least_rows))


def _by_precision(sample: Sample, labels: list[str], old: Mapping[str, Thresholds], goal: Goal) -> dict[str, float | None]:
    """A label that is never that precise flags nothing, if any threshold is so high."""
    return {label: _precise_from(sample[label], goal.precision or 0, least_rows=0) for label in labels}


def _by_false_positives(sample: Sample, labels: list[str], old: Mapping[str, Thresholds], goal: Goal) -> dict[str, float | None]:
    """The false alarms that the other labels leave room for are shared out by each label's harm."""
    room = (goal.false_positive_rate or 0) * sum(each.others.sum() for each in sample.values())
    taken = sum(each.flagged_at(old[label].review)[1] for label, each in sample.items() if label not in labels)
    # Where those that were left alone take it all, the goal is missed anyway, and the rest must not be silenced for it.
    room -= taken if taken < room else 0
    harm = max(1, sum(sample[label].harmful.sum() for label in labels))
    return {label: _lowest(sample[label].flagged[1] <= room * sample[label].harmful.sum() / harm) for label in labels}


def _by_f1(sample: Sample, labels: list[str], old: Mapping[str, Thresholds], goal: Goal) -> dict[str, float | None]:
    """Of all the posts, with the other labels as they were. It is smoothed, since a small sample makes it jagged."""
    harmful, harmless = np.sum([np.array(each).sum(axis=1) for each in sample.values()], axis=0)
    before = {label: each.flagged_at(old[label].review) for label, each in sample.items()}
    best: dict[str, float | None] = {}
    for label in labels:
        caught, alarms = sample[label].flagged + (np.sum(list(before.values()), axis=0) - before[label])[:, None]
        passed, mistakes = harmless - alarms, alarms + harmful - caught
        f1 = caught / np.maximum(2 * caught + mistakes, 1) + passed / np.maximum(2 * passed + mistakes, 1)
        smoothed = np.convolve(np.pad(f1, _SMOOTHED_STEPS // 2, mode="edge"), np.ones(_SMOOTHED_STEPS) / _SMOOTHED_STEPS, "valid")
        best[label] = float(THRESHOLDS[np.argmax(smoothed - 0.002 * np.abs(THRESHOLDS - old[label].review))])
    return best


def _with_block(thresholds: Thresholds, counts: Counts, precision: float) -> Thresholds:
    """A label that is never blocked stays so, and one with too few posts that high stays as it is."""
    if thresholds.block is None:
        return thresholds
    block = _precise_from(counts, precision, LEAST_ROWS)
    if block is None and counts.flagged_at(thresholds.block).sum() < LEAST_ROWS:
        return thresholds
    return Thresholds(review=thresholds.review, block=block and max(block, thresholds.review))


def _fit_share(sample: Sample, old: Mapping[str, Thresholds], goal: Goal) -> dict[str, Fitted]:
    """With no labels to tell them apart, the odds of all thresholds change alike, which keeps their order."""
    posts = sum(int(each.others.sum()) for each in sample.values())
    if (room := (goal.review_share or 0) * posts) < LEAST_ROWS:
        return {label: Fitted(old[label], note=f"the goal is only {room:.0f} of these posts") for label in sample}
    odds = np.exp(np.linspace(-7, 9, 801))[:, None] * [
        each.review / max(1 - each.review, 1e-6) for each in map(old.__getitem__, sample)
    ]
    steps = np.searchsorted(THRESHOLDS, odds / (1 + odds)).clip(max=len(THRESHOLDS) - 1)

    def fit(counts: Sample, labels: list[str]) -> dict[str, float | None]:
        reviewed = np.zeros(len(steps))
        for own, (label, each) in zip(steps.T, counts.items(), strict=True):
            flagged = each.flagged[1][own] if label in labels else each.flagged_at(old[label].review)[1]
            # A blocked post costs moderators nothing.
            reviewed += np.maximum(0, flagged - each.flagged_at(old[label].block)[1])
        chosen = dict(zip(counts, THRESHOLDS[steps[(reviewed <= room).argmax()]].tolist(), strict=True))
        return {label: chosen[label] if reviewed.min() <= room else None for label in labels}

    return fit_reviews(sample, old, fit, {}, goal.raise_self_harm)
