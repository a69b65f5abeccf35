"""The supervised InfoNCE loss."""

import torch


def infonce_by_row(queries: torch.Tensor, keys: torch.Tensor, positives: torch.Tensor, temperature: float) -> torch.Tensor:
    """Each query's -log of the softmax mass on its positives, or 0 if it has none. `positives` is [queries, keys]."""
    with torch.autocast(queries.device.type, enabled=False):
        logits = queries.float() @ keys.float().T / temperature
    # Counting every key as positive gives exactly 0, with a gradient, where an empty sum would give NaN.
    counted = positives | ~positives.any(dim=1, keepdim=True)
    return logits.logsumexp(dim=1) - logits.masked_fill(~counted, -torch.inf).logsumexp(dim=1)


def mean_over_answerable(row_losses: torch.Tensor, positives: torch.Tensor) -> torch.Tensor:
    return row_losses.sum() / positives.any(dim=1).sum().clamp(min=1)


def supervised_infonce(queries: torch.Tensor, keys: torch.Tensor, positives: torch.Tensor, temperature: float) -> torch.Tensor:
    """The mean over the queries that have a positive."""
    return mean_over_answerable(infonce_by_row(queries, keys, positives, temperature), positives)
