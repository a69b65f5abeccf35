"""The supervised InfoNCE loss."""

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


def supervised_infonce(
    queries: torch.Tensor, keys: torch.Tensor, positives: torch.Tensor, temperature: float
) -> tuple[torch.Tensor, torch.Tensor]:
    """The mean over the queries that have a positive, and each query's own loss."""
    row_losses = loss_by_row(logits_of(queries, keys, temperature), positives)
    return row_losses.sum() / positives.any(dim=1).sum().clamp(min=1), row_losses.detach()


def log_mass_by_label(queries: torch.Tensor, keys: torch.Tensor, key_labels: torch.Tensor, temperature: float) -> torch.Tensor:
    """[queries, labels that have a key]: what the loss takes for a prediction."""
    logs = logits_of(queries, keys, temperature).log_softmax(dim=1)
    return torch.stack([logs[:, key_labels == label].logsumexp(dim=1) for label in key_labels.unique()], dim=1)
