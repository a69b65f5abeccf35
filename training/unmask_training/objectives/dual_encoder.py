"""Two independent encoders, trained together: one reads the text alone, the other `<label>: <text>`."""

import copy

import torch

from unmask_training.data.sampler import Batch
from unmask_training.encoder import Encoder
from unmask_training.objectives.infonce import infonce_by_row, mean_over_answerable
from unmask_training.recipe import ObjectiveSettings


class DualEncoder(torch.nn.Module):
    def __init__(self, encoder: Encoder, settings: ObjectiveSettings) -> None:
        super().__init__()
        self.unsupervised = encoder
        self.supervised = copy.deepcopy(encoder)
        if settings.keys == "per_label":
            # A few short keys a step would move almost none of these, and updating them all takes a tenth of a step.
            self.supervised.transformer.get_input_embeddings().requires_grad_(False)
        self._settings = settings

    def forward(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        """The loss, and each query's share of it."""
        queries = self.unsupervised(batch.queries)
        # A batch of only candidate-label rows has no keys of its own; a key that is nobody's positive gives it a zero loss.
        keys = self.supervised(batch.keys or batch.queries[:1])
        candidates = torch.from_numpy(batch.query_labels).to(queries.device)
        positives = candidates[:, batch.key_labels] if batch.keys else torch.zeros_like(candidates[:, :1])
        row_losses = infonce_by_row(queries, keys, positives, self._settings.temperature)
        return mean_over_answerable(row_losses, positives), row_losses.detach()
