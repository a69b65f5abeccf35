"""The supervised InfoNCE loss."""

import math

import torch


def logits_of(queries: torch.Tensor, keys: torch.Tensor, temperature: float) -> torch.Tensor:
    """In float32 under any autocast: a small temperature magnifies half precision's rounding."""
    with torch.autocast(queries.device.type, enabled=False):
        return queries.float() @ keys.float().T / temperature


def loss_by_row(logits: torch.Tensor, positives: torch.Tensor) -> torch.Tensor:
    """Each query's -log of the softmax mass on its positives, or 0 if it has none. Both are [queries, keys]."""
    # Counting every key as positive gives exactly 0, with a gradient, where an empty sum would give NaN.
    counted = positives | ~positives.any(dim=1, keepdim=True)
    return logits.logsumexp(dim=1) - logits.masked_fill(~counted, -torch.inf).logsumexp(dim=1)


def pair_loss_by_row(log_odds: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """The same loss where each category has two keys, summed over the categories whose target is not NaN."""
    losses = torch.nn.functional.binary_cross_entropy_with_logits(log_odds.float(), targets.nan_to_num(), reduction="none")
    return (losses * ~targets.isnan()).sum(dim=1)


def supervised_infonce(
    queries: torch.Tensor, keys: torch.Tensor, positives: torch.Tensor, temperature: float, side: torch.Tensor | None = None
) -> tuple[torch.Tensor, torch.Tensor]:
    """The mean over the queries that have a positive, and each query's own loss.

    `side` marks some of the keys. A query with positives both among them and elsewhere owes half its mass to each.
    """
    logits = logits_of(queries, keys, temperature)
    row_losses = loss_by_row(logits, positives)
    if side is not None:
        halves = (positives & side, positives & ~side)
        evenly = (loss_by_row(logits, halves[0]) + loss_by_row(logits, halves[1])) / 2 - math.log(2)
        row_losses = torch.where(halves[0].any(dim=1) & halves[1].any(dim=1), evenly, row_losses)
    return row_losses.sum() / positives.any(dim=1).sum().clamp(min=1), row_losses.detach()


def log_mass_by_label(queries: torch.Tensor, keys: torch.Tensor, key_labels: torch.Tensor, temperature: float) -> torch.Tensor:
    """[queries, labels that have a key]: what the loss takes for a prediction."""
    logs = logits_of(queries, keys, temperature).log_softmax(dim=1)
    return torch.stack([logs[:, key_labels == label].logsumexp(dim=1) for label in key_labels.unique()], dim=1)
