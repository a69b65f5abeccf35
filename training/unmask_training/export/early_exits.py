"""Fits a model's early exits to what its last layer says, so they need no labels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge

from unmask.encoders.backend import Floats, TokenRow
from unmask.encoders.batches import encode_all
from unmask.encoders.early_exits import EarlyExit, EarlyRow
from unmask.encoders.onnx_backend import OnnxBackend
from unmask.engine.moderator import Moderator, may_leave_early, rows_of
from unmask.engine.verdict import Assessment
from unmask.policy.file import DEFAULT_POLICY
from unmask.policy.policy import SIDE_THRESHOLD
from unmask_training.augment.augmenter import Augmenter
from unmask_training.data.dataset import Dataset, source_weight
from unmask_training.data.rows import Row
from unmask_training.recipes.recipe import Recipe

_FITTING_ROWS = 30_000
_LEAST_CAUGHT_POSTS = 50
_SHARE_OF_ROWS_PROJECTED = 0.6
# The limit where no caught post could leave, and so none sets a bound.
_MOST_ROWS_LEAVING = 0.8


class _Readings:
    """The windows of some posts: what the last layer says of each, and its state at each exit."""

    def __init__(self, model: Moderator, rows: Sequence[TokenRow], layers: Sequence[int]) -> None:
        manifest, prototypes, width = model.folder.manifest, model.folder.prototypes, model.folder.config["hidden_size"]
        assert prototypes and manifest.calibration
        encoded = encode_all(model.backend, rows)
        self.embeddings = encoded.embeddings
        probabilities = manifest.calibrator.probabilities(prototypes.nearest_by_label(encoded.cosines))
        self.scores = probabilities[:, ~np.isin(manifest.labels, manifest.benign_labels)].sum(axis=1)
        self.concern = self.scores
        for (name, each), leads in zip(
            manifest.calibration.categories.items(), prototypes.category_leads(encoded.cosines).T, strict=True
        ):
            if name not in manifest.labels:
                self.concern = np.maximum(self.concern, expit(leads / each.temperature + each.bias))
        # An exit that all rows take, and that projects nothing, shows the state just as the served graph has it.
        zeros, marked = np.zeros(width, np.float32), list(map(EarlyRow, rows))
        windows = (EarlyExit(count, zeros, 1.0, np.eye(width, dtype=np.float32), zeros) for count in layers)
        self.states = [
            encode_all(OnnxBackend(model.folder.encoder._replace(exits=(each,))), marked).embeddings for each in windows
        ]


def fit_exits(model: Moderator, dataset: Dataset, recipe: Recipe, augmenter: Augmenter) -> tuple[list[EarlyExit], str]:
    """With a summary. The gates learn from training rows, and their bounds are set on validation rows."""
    layers, random, most_lost = sorted(set(recipe.objective.early_layers)), Random(recipe.seed), recipe.verdicts.early_exit_loss
    assert most_lost is not None
    by_kind = {name: _caught(model, posts) for name, posts in _kinds(dataset, recipe, augmenter).items()}
    caught = {name: rows for name, rows in by_kind.items() if len(rows) >= _LEAST_CAUGHT_POSTS}
    if not caught:
        return [], f"No post leaves early: that needs {_LEAST_CAUGHT_POSTS} validation rows that the model flags."
    english = [row for row in dataset.training if not row.language]
    weights = [source_weight(row, dataset.labels, recipe.data) for row in english]
    sample = random.choices(english, weights, k=min(_FITTING_ROWS, 2 * len(weights)))
    posts = list(filter(may_leave_early, (model.reader.read(augmenter.augment(row, random).text) for row in sample)))
    fitting = _Readings(model, [random.choice(rows_of([post])) for post in posts], layers)
    deciding = _Readings(model, [row for rows in caught.values() for row in rows], layers)
    kinds = np.repeat(list(caught), [len(rows) for rows in caught.values()])
    may_leave = np.array([isinstance(row, EarlyRow) for rows in caught.values() for row in rows])
    exits, lost = [], np.zeros(len(kinds), bool)
    for number, (count, states, harm) in enumerate(zip(layers, fitting.states, deciding.states, strict=True), start=1):
        gate = _gate(states, fitting.concern)
        # Each exit may lose its part, of each kind of post.
        gates = np.where(may_leave, harm @ gate, np.inf)
        bounds = (_bound(gates[kinds == kind], lost[kinds == kind], most_lost * number / len(layers)) for kind in caught)
        bound = min(*bounds, float(np.quantile(states @ gate, _MOST_ROWS_LEAVING)))
        lost |= gates < bound
        plainest = states @ gate <= max(bound, np.quantile(states @ gate, _SHARE_OF_ROWS_PROJECTED))
        ridge = Ridge(alpha=30).fit(states[plainest], fitting.embeddings[plainest])
        exits.append(EarlyExit(count, gate, bound, ridge.coef_.T.astype(np.float32), ridge.intercept_.astype(np.float32)))
    losses = ", ".join(f"{lost[kinds == kind].sum()} of {len(rows)} {kind}" for kind, rows in caught.items())
    return exits, f"Of the validation posts that every layer would flag, early exits lose at most {losses}."


def _kinds(dataset: Dataset, recipe: Recipe, augmenter: Augmenter) -> dict[str, list[Row]]:
    """None may lose more than its share, however rare it is among the rest."""
    random, kinds = Random(recipe.seed), defaultdict(list)
    for row in dataset.validation:
        is_traffic = recipe.data.source(row.source).is_traffic
        kinds["in traffic" if is_traffic else "in other languages" if row.language else "plain"].append(row)
        if not (row.language or dataset.labels.is_benign(row)):
            kinds["disguised"].append(replace(row, text=augmenter.disguised(row, random)))
            kinds["among harmless sentences"].append(replace(row, text=augmenter.surrounded(row, random)))
    return kinds


def _caught(model: Moderator, rows: Sequence[Row]) -> list[TokenRow]:
    """For each post that is flagged, the window without which it might not be."""
    side = set(model.folder.manifest.categories) - set(model.policy(DEFAULT_POLICY).labels)

    def deciding(each: Assessment) -> TokenRow | None:
        first_read = each.window_scores[: len(each.post.windows)]
        if each.verdict.flagged:
            return max(first_read, key=lambda scores: scores.probabilities[each.verdict.label]).window.ids
        held = ((scores.categories[name], scores.window.ids) for scores in first_read for name in side)
        return next((ids for probability, ids in held if probability >= SIDE_THRESHOLD), None)

    found = ((each.post, deciding(each)) for each in model.assess(row.text for row in rows))
    return [EarlyRow(ids) if may_leave_early(post) else ids for post, ids in found if ids]


def _gate(states: Floats, concern: Floats) -> NDArray[np.float32]:
    """Logistic regression on soft targets. Their root makes it heed the doubtful rows as well as the sure ones."""
    targets = np.sqrt(concern.clip(0, 1))
    twice, outcomes = np.concatenate([states, states]), np.repeat([True, False], len(states))
    fitted = LogisticRegression(C=0.05, max_iter=300).fit(twice, outcomes, np.concatenate([targets, 1 - targets]))
    return np.asarray(fitted.coef_[0], np.float32)


def _bound(gates: Floats, lost: NDArray[np.bool_], most_lost: float) -> float:
    """The highest at which no more than that share is lost, counting what earlier exits have."""
    return float(np.sort(gates[~lost])[max(0, int(most_lost * len(gates)) - lost.sum())])
