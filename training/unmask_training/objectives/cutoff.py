"""Cutoff: views of a text with part of its input embeddings zeroed, which must all lead to one prediction."""

import math
from collections.abc import Sequence

import torch

from unmask_training.recipes.recipe import CutoffKind


def cutoff_mask(kind: CutoffKind, lengths: Sequence[int], width: int, share: float) -> torch.Tensor:
    """[rows, longest, width] of ones and zeros. The start and end markers are never cut as tokens."""
    mask = torch.ones(len(lengths), max(lengths), width)
    for row, length in enumerate(lengths):
        words = length - 2
        count = min(math.ceil(words * share), words - 1)
        if kind == "feature":
            mask[row, :, torch.randperm(width)[: math.ceil(width * share)]] = 0
        elif count > 0 and kind == "token":
            mask[row, 1 + torch.randperm(words)[:count]] = 0
        elif count > 0:
            start = 1 + int(torch.randint(words - count + 1, ()))
            mask[row, start : start + count] = 0
    return mask


def disagreement(log_predictions: Sequence[torch.Tensor]) -> torch.Tensor:
    """The mean KL divergence of each view's [rows, labels] prediction from the views' average."""
    views = torch.stack(list(log_predictions))
    average = views.logsumexp(dim=0) - math.log(len(views))
    return (views.exp() * (views - average)).sum(dim=-1).mean()
