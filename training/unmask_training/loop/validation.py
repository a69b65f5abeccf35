"""The score that early stopping watches."""

from collections.abc import Callable
from random import Random

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from unmask.encoders.backend import BatchBudget
from unmask.encoders.batches import group_by_length
from unmask.reading.reader import PostReader
from unmask_training.data.dataset import Dataset
from unmask_training.loop.sampler import Sampler
from unmask_training.objectives.dual_encoder import DualEncoder
from unmask_training.objectives.infonce import log_mass_by_label

_MOST_ROWS = 2000
_DRAWS_OF_KEYS = 8
_BUDGET = BatchBudget(rows=128, padded_tokens=4096)


def validator(
    objective: DualEncoder, dataset: Dataset, sampler: Sampler, reader: PostReader, temperature: float
) -> Callable[[], float]:
    """Mean AUROC over the labels. It needs no threshold, and unlike the loss it does not punish growing confidence."""
    rows = Random(0).sample(dataset.validation, min(len(dataset.validation), _MOST_ROWS))
    ids = [reader.read(row.text).windows[0].ids for row in rows]
    batches = list(group_by_length([len(row) for row in ids], _BUDGET))
    candidates = dataset.labels.candidates(rows)[np.concatenate(batches)]
    single = candidates.sum(axis=1) == 1
    draws = [sampler.keys.of_labels(Random(draw)) for draw in range(_DRAWS_OF_KEYS)]

    def validate() -> float:
        queries = torch.cat([objective.unsupervised([ids[index] for index in batch]) for batch in batches])
        keys = torch.cat([objective.supervised(drawn) for drawn, _ in draws])
        key_labels = torch.tensor([label for _, labels in draws for label in labels], device=keys.device)
        predictions = log_mass_by_label(queries, keys, key_labels, temperature).cpu().numpy()
        scores = []
        for truth, predicted in zip(candidates.T, predictions.T, strict=True):
            known = single | ~truth
            if len(set(truth[known])) == 2:
                scores.append(roc_auc_score(truth[known], predicted[known]))
        return float(np.mean(scores or [0.5]))

    return validate
