"""Two independent encoders, trained together: one reads the text alone, the other `<label>: <text>`."""

import copy
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from unmask.errors import InputError
from unmask_training.encoder.encoder import Encoder
from unmask_training.objectives.cutoff import cutoff_mask, disagreement
from unmask_training.objectives.infonce import log_mass_by_label, logits_of, pair_loss_by_row, supervised_infonce
from unmask_training.objectives.memory_bank import MemoryBank
from unmask_training.recipes.recipe import ObjectiveSettings


class Batch(NamedTuple):
    row_indices: list[int]
    queries: list[list[int]]
    query_labels: NDArray[np.bool_]
    """[queries, labels]: the candidates of each."""
    keys: list[list[int]]
    key_labels: list[int]
    category_targets: NDArray[np.float32]
    """[queries, categories]"""
    category_keys: list[list[int]]
    """For each category, one that holds it and then one that does not."""


class DualEncoder(torch.nn.Module):
    def __init__(self, encoder: Encoder, settings: ObjectiveSettings, benign_mask: NDArray[np.bool_]) -> None:
        super().__init__()
        if max(settings.early_layers, default=0) > (depth := len(encoder.transformer.encoder.layer)):
            raise InputError(f"objective.early_layers must be numbers from 1 to {depth}, the encoder's layers")
        self.unsupervised = encoder
        self.supervised = copy.deepcopy(encoder)
        if settings.keys == "per_label":
            # A few short keys a step would move almost none of these, and updating them all takes a tenth of a step.
            self.supervised.transformer.get_input_embeddings().requires_grad_(False)
        size = settings.memory_bank_keys
        self.bank = MemoryBank(self.supervised, size, settings.momentum) if size else None
        width = encoder.transformer.config.hidden_size
        self.early_probes = torch.nn.ModuleList(torch.nn.Linear(width, 1) for _ in settings.early_layers)
        self._settings = settings
        self._benign_mask = benign_mask

    def forward(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        """The loss, and each query's share of it."""
        settings = self._settings
        queries, early_states = self.unsupervised.with_early_states(batch.queries, settings.early_layers)
        views = [queries]
        lengths, width = [len(row) for row in batch.queries], views[0].shape[1]
        masks = (cutoff_mask(kind, lengths, width, settings.cutoff_share) for kind in settings.cutoff)
        views += [self.unsupervised(batch.queries, mask) for mask in masks]

        keys, key_labels, category_keys = self._keys(batch)
        positives = torch.from_numpy(batch.query_labels).to(keys.device)[:, key_labels] & bool(batch.keys)
        benign = torch.from_numpy(self._benign_mask).to(keys.device)[key_labels] if settings.disputes_are_even else None
        losses, row_losses = zip(
            *(supervised_infonce(view, keys, positives, settings.temperature, benign) for view in views), strict=True
        )
        loss = torch.stack(losses).mean()
        if settings.cutoff:
            predictions = [log_mass_by_label(view, keys, key_labels, settings.temperature) for view in views]
            loss = loss + settings.consistency_weight * disagreement(predictions)
        log_odds = logits_of(queries, category_keys[0::2] - category_keys[1::2], settings.temperature)
        by_category = settings.category_weight * pair_loss_by_row(log_odds, queries.new_tensor(batch.category_targets))
        loss = loss + by_category.mean() + settings.early_weight * self._early_loss(batch, early_states)
        return loss, row_losses[0] + by_category.detach()

    def add_tokens(self, embeddings: torch.Tensor) -> None:
        for encoder in (module for module in self.modules() if isinstance(module, Encoder)):
            encoder.add_tokens(embeddings)

    @torch.no_grad()
    def mean_keys(self, draws: list[list[list[int]]]) -> NDArray[np.float32]:
        """[keys, width], over several draws of the same keys."""
        return torch.stack([self.supervised.eval()(keys) for keys in draws]).mean(dim=0).cpu().numpy()

    def _early_loss(self, batch: Batch, states: list[torch.Tensor]) -> torch.Tensor | float:
        """A post that is disputed, or holds any category, needs the later layers."""
        if not states:
            return 0.0
        needs_more = batch.query_labels[:, ~self._benign_mask].any(axis=1) | (batch.category_targets > 0).any(axis=1)
        log_odds = torch.cat([probe(state) for probe, state in zip(self.early_probes, states, strict=True)], dim=1)
        return pair_loss_by_row(log_odds, log_odds.float().new_tensor(needs_more)[:, None].expand_as(log_odds)).mean()

    def _keys(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        # A batch of only candidate-label rows has no keys of its own; a key that is nobody's positive gives it a zero loss.
        rows = batch.keys or batch.queries[:1]
        keys, category_keys = self.supervised([*rows, *batch.category_keys]).split([len(rows), len(batch.category_keys)])
        labels = torch.tensor(batch.key_labels or [0], device=keys.device)
        if not (self.bank and batch.keys):
            return keys, labels, category_keys
        past_keys, past_labels = self.bank.past()
        self.bank.push(self.supervised, batch.keys, batch.key_labels)
        return torch.cat([keys, past_keys]), torch.cat([labels, past_labels]), category_keys
