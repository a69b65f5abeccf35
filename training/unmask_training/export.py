"""Turns a trained encoder into a model folder, calibrated on the int8 embeddings that will be served."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

import numpy as np
from tokenizers import Tokenizer

from unmask.engine.batches import encode_all
from unmask.engine.windows import PostReader
from unmask.model import folder
from unmask.model.backend import Backend
from unmask.model.manifest import Manifest
from unmask.model.onnx_backend import OnnxBackend
from unmask.model.prototypes import Calibrator, Floats, Prototypes
from unmask.text.lexicon import Lexicon
from unmask.text.tables import Tables
from unmask_training.calibration import HarmScores, fit_calibration, fit_thresholds, label_means
from unmask_training.card import ValidationFigures, write_card
from unmask_training.data.dataset import Dataset
from unmask_training.data.rows import Row
from unmask_training.data.seen import write_seen
from unmask_training.encoder import Encoder
from unmask_training.recipe import Recipe

KEPT_VALIDATION_ROWS = 2000


def embed_rows(rows: Sequence[Row], reader: PostReader, backend: Backend) -> Floats:
    """By each row's first window, which is what training reads of a harmful row."""
    return encode_all(backend, [reader.read(row.text).windows[0].ids for row in rows]).embeddings


def export(
    destination: Path, encoder: Encoder, tokenizer: Tokenizer, tables: Tables, lexicon: Lexicon, dataset: Dataset, recipe: Recipe
) -> ValidationFigures:
    labels = dataset.labels
    with folder.staged(destination) as path:
        encoder.save(path, tokenizer)
        tables.write(path / folder.TABLES)
        lexicon.write(path / folder.LEXICON)
        write_seen(path, dataset.training)
        reader = PostReader.of_folder(path, recipe.text)
        backend = OnnxBackend(path, encoder.pooling)

        embeddings, candidates = embed_rows(dataset.validation, reader, backend), labels.candidates(dataset.validation)
        kept = np.random.default_rng(recipe.seed).permutation(len(embeddings))[:KEPT_VALIDATION_ROWS]
        indices, means, counts = zip(*_means(dataset, recipe, reader, backend), strict=True)
        prototypes = Prototypes(np.stack(means), np.array(indices), np.array(counts), embeddings[kept], candidates[kept])
        similarities = prototypes.similarities(embeddings)
        calibration = fit_calibration(similarities, candidates, labels, recipe.verdicts.window_penalty)
        probabilities = Calibrator(calibration, labels.names, labels.benign).probabilities(similarities)
        manifest = Manifest(
            name=recipe.name or destination.absolute().name,
            labels=labels.names,
            benign_labels=labels.benign,
            pooling=encoder.pooling,
            text=recipe.text,
            calibration=calibration,
            thresholds=fit_thresholds(HarmScores.of(probabilities, candidates, labels.benign_mask), labels, recipe.verdicts),
        )
        figures = ValidationFigures(manifest, probabilities, candidates)
        write_card(path / folder.CARD, recipe, dataset, figures)
        folder.seal(path, manifest, prototypes)
    return figures


def _means(dataset: Dataset, recipe: Recipe, reader: PostReader, backend: Backend) -> list[tuple[int, Floats, int]]:
    settings = recipe.verdicts
    found = []
    for index, label in enumerate(dataset.labels.names):
        rows = [row for row in dataset.training if row.labels == (label,)]
        sample = Random(recipe.seed).sample(rows, min(len(rows), settings.prototype_rows))
        means = label_means(embed_rows(sample, reader, backend), settings.prototypes_per_label, recipe.seed)
        found += [(index, mean, count) for mean, count in means]
    return found
