"""A momentum encoder and a queue of its past keys, as in CERT: more negatives than one batch holds."""

import copy
from collections.abc import Sequence

import torch

from unmask.encoders.backend import TokenRow
from unmask_training.encoder.encoder import Encoder

_EMPTY = -1


class MemoryBank(torch.nn.Module):
    keys: torch.Tensor
    tags: torch.Tensor

    def __init__(self, encoder: Encoder, size: int, momentum: float) -> None:
        super().__init__()
        self.encoder = copy.deepcopy(encoder).requires_grad_(False)
        self._momentum = momentum
        # Buffers, so that a checkpoint holds the queue. Newest first.
        self.register_buffer("keys", torch.zeros(size, encoder.transformer.config.hidden_size))
        self.register_buffer("tags", torch.full((size,), _EMPTY))

    def past(self) -> tuple[torch.Tensor, torch.Tensor]:
        """Copies of the queued keys, and of the tag that each was queued with: its label, or its row."""
        filled = self.tags != _EMPTY
        return self.keys[filled], self.tags[filled]

    @torch.no_grad()
    def push(self, leader: Encoder, rows: Sequence[TokenRow], tags: Sequence[int]) -> torch.Tensor:
        """Moves the momentum encoder towards `leader`, then queues and returns its keys for the rows."""
        for follower, led in zip(self.encoder.parameters(), leader.parameters(), strict=True):
            if led.requires_grad:
                follower.lerp_(led, 1 - self._momentum)
        keys: torch.Tensor = self.encoder(rows)
        size = len(self.tags)
        self.keys.copy_(torch.cat([keys, self.keys])[:size])
        self.tags.copy_(torch.cat([self.tags.new_tensor(tags), self.tags])[:size])
        return keys
