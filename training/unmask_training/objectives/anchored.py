"""Continues from a trained model, whose corpus and supervised encoder are gone.

Its prototypes stand in as the keys. To keep what it knew, it rehearses other posts, and is held to its own old verdicts on them.
"""

import copy
from collections.abc import Sequence

import torch

from unmask.encoders.backend import TokenRow
from unmask.model.manifest import Manifest
from unmask.scoring.prototypes import Prototypes
from unmask_training.encoder.encoder import Encoder
from unmask_training.objectives.dual_encoder import Batch
from unmask_training.objectives.infonce import logits_of, loss_by_row, pair_loss_by_row
from unmask_training.recipes.recipe import ObjectiveSettings


class Anchored(torch.nn.Module):
    keys: torch.Tensor
    key_labels: torch.Tensor
    biases: torch.Tensor
    temperatures: torch.Tensor
    category_keys: torch.Tensor
    category_biases: torch.Tensor

    def __init__(
        self,
        encoder: Encoder,
        manifest: Manifest,
        prototypes: Prototypes,
        rehearsal: Sequence[TokenRow],
        settings: ObjectiveSettings,
    ) -> None:
        super().__init__()
        assert manifest.calibration
        self.encoder = encoder
        self.original = copy.deepcopy(encoder).requires_grad_(False)
        self.register_buffer("keys", torch.from_numpy(prototypes.vectors))
        self.register_buffer("key_labels", torch.from_numpy(prototypes.label_indices))
        self.register_buffer("biases", torch.tensor([manifest.calibration.biases[label] for label in manifest.labels]))
        self.register_buffer("temperatures", torch.tensor(list(map(manifest.calibration.temperature_of, manifest.labels))))
        categories, pairs = manifest.calibration.categories.values(), prototypes.all_vectors[len(prototypes.vectors) :]
        temperatures = torch.tensor([each.temperature for each in categories])
        self.register_buffer("category_keys", torch.from_numpy(pairs[0::2] - pairs[1::2]) / temperatures[:, None])
        self.register_buffer("category_biases", torch.tensor([each.bias for each in categories]))
        self._rehearsal = sorted(rehearsal, key=len)
        self._settings = settings

    def forward(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        candidates = torch.from_numpy(batch.query_labels).to(self.keys.device)
        queries = self.encoder(batch.queries)
        log_odds = logits_of(queries, self.category_keys, 1.0) + self.category_biases
        by_category = pair_loss_by_row(log_odds, queries.new_tensor(batch.category_targets))
        row_losses = loss_by_row(self._logits(queries), candidates) + self._settings.category_weight * by_category

        # From one stretch of the sorted rows, to spare padding.
        stretch = min(len(self._rehearsal), 20 * len(batch.queries))
        picks = torch.randint(len(self._rehearsal) - stretch + 1, ()) + torch.randperm(stretch)[: len(batch.queries)]
        rehearsed = [self._rehearsal[index] for index in picks.tolist()]
        with torch.no_grad():
            before = self.original.eval()(rehearsed)
        now = self.encoder(rehearsed)
        old, new = (self._logits(embeddings).log_softmax(dim=1) for embeddings in (before, now))
        # The embeddings are held too, since the stored validation embeddings must stay true for `teach`.
        drift = (old.exp() * (old - new)).sum(dim=1) + 1 - (before * now).sum(dim=1)
        return row_losses.mean() + self._settings.rehearsal_weight * drift.mean(), row_losses.detach()

    def _logits(self, embeddings: torch.Tensor) -> torch.Tensor:
        """As served: each label's nearest prototype, calibrated."""
        cosines = logits_of(embeddings, self.keys, 1.0)
        nearest = [cosines[:, self.key_labels == label].amax(dim=1) for label in range(len(self.biases))]
        return torch.stack(nearest, dim=1) / self.temperatures + self.biases
