"""SimCSE: from two dropout passes of one text, or from triplets."""

from typing import NamedTuple

import torch

from unmask_training.encoder.encoder import Encoder
from unmask_training.objectives.infonce import logits_of, loss_by_row
from unmask_training.objectives.memory_bank import MemoryBank
from unmask_training.recipes.recipe import ObjectiveSettings

_NO_ROW = -2


class TextBatch(NamedTuple):
    row_indices: list[int]
    anchors: list[list[int]]
    positives: list[list[int]]
    negatives: list[list[int]]


class SimCse(torch.nn.Module):
    def __init__(self, encoder: Encoder, settings: ObjectiveSettings) -> None:
        super().__init__()
        self.encoder = encoder
        self.bank = MemoryBank(encoder, settings.memory_bank_keys, settings.momentum) if settings.memory_bank_keys else None
        self._temperature = settings.temperature

    def forward(self, batch: TextBatch) -> tuple[torch.Tensor, torch.Tensor]:
        """Each anchor must pick its own positive from every positive and every hard negative of the batch."""
        anchors = self.encoder(batch.anchors)
        others = batch.positives + batch.negatives
        own_rows = torch.tensor(batch.row_indices, device=anchors.device)
        key_rows = torch.cat([own_rows, own_rows.new_full((len(batch.negatives),), _NO_ROW)])
        if self.bank:
            past_keys, past_rows = self.bank.past()
            keys = torch.cat([self.bank.push(self.encoder, others, key_rows.tolist()), past_keys])
            key_rows = torch.cat([key_rows, past_rows])
        else:
            keys = self.encoder(others)
        # By row and not by place, since a row's own key from an earlier epoch may still be in the queue.
        row_losses = loss_by_row(logits_of(anchors, keys, self._temperature), own_rows[:, None] == key_rows)
        return row_losses.mean(), row_losses.detach()
