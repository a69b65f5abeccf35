"""Two independent encoders, trained together: one reads the text alone, the other `<label>: <text>`."""

import copy
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from unmask_training.encoder.encoder import Encoder
from unmask_training.objectives.cutoff import cutoff_mask, disagreement
from unmask_training.objectives.infonce import log_mass_by_label, supervised_infonce
from unmask_training.objectives.memory_bank import MemoryBank
from unmask_training.recipes.recipe import ObjectiveSettings


class Batch(NamedTuple):
    row_indices: list[int]
    queries: list[list[int]]
    query_labels: NDArray[np.bool_]
    """[queries, labels]: the candidates of each."""
    keys: list[list[int]]
    key_labels: list[int]


class DualEncoder(torch.nn.Module):
    def __init__(self, encoder: Encoder, settings: ObjectiveSettings) -> None:
        super().__init__()
        self.unsupervised = encoder
        self.supervised = copy.deepcopy(encoder)
        if settings.keys == "per_label":
            # A few short keys a step would move almost none of these, and updating them all takes a tenth of a step.
            self.supervised.transformer.get_input_embeddings().requires_grad_(False)
        size = settings.memory_bank_keys
        self.bank = MemoryBank(self.supervised, size, settings.momentum) if size else None
        self._settings = settings

    def forward(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        """The loss, and each query's share of it."""
        settings = self._settings
        views = [self.unsupervised(batch.queries)]
        lengths, width = [len(row) for row in batch.queries], views[0].shape[1]
        masks = (cutoff_mask(kind, lengths, width, settings.cutoff_share) for kind in settings.cutoff)
        views += [self.unsupervised(batch.queries, mask) for mask in masks]

        keys, key_labels = self._keys(batch)
        positives = torch.from_numpy(batch.query_labels).to(keys.device)[:, key_labels] & bool(batch.keys)
        losses, row_losses = zip(
            *(supervised_infonce(view, keys, positives, settings.temperature) for view in views), strict=True
        )
        loss = torch.stack(losses).mean()
        if settings.cutoff:
            predictions = [log_mass_by_label(view, keys, key_labels, settings.temperature) for view in views]
            loss = loss + settings.consistency_weight * disagreement(predictions)
        return loss, row_losses[0]

    def _keys(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        # A batch of only candidate-label rows has no keys of its own; a key that is nobody's positive gives it a zero loss.
        keys = self.supervised(batch.keys or batch.queries[:1])
        labels = torch.tensor(batch.key_labels or [0], device=keys.device)
        if not (self.bank and batch.keys):
            return keys, labels
        past_keys, past_labels = self.bank.past()
        self.bank.push(self.supervised, batch.keys, batch.key_labels)
        return torch.cat([keys, past_keys]), torch.cat([labels, past_labels])
