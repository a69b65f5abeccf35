"""Turns a trained encoder into a model folder, calibrated on the int8 embeddings that will be served."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
from tokenizers import Tokenizer

from unmask.encoders.backend import EncoderFiles, Floats
from unmask.encoders.onnx_backend import OnnxBackend
from unmask.model import folder
from unmask.model.manifest import Manifest
from unmask.reading.lexicon import Lexicon
from unmask.reading.tables import Tables
from unmask.scoring.calibration import Calibrator
from unmask.scoring.prototypes import Prototypes
from unmask_training.data.dataset import Dataset
from unmask_training.data.rows import Row
from unmask_training.encoder.encoder import Encoder
from unmask_training.evaluation.metrics import HarmScores
from unmask_training.export.card import validation_figures, write_card, write_embedder_card
from unmask_training.export.fitting import embed_rows, fit_calibration, fit_thresholds, label_means
from unmask_training.recipes.recipe import Recipe

_KEPT_VALIDATION_ROWS = 2000

Embed = Callable[[Sequence[Row]], Floats]


@dataclass(frozen=True)
class Parts:
    recipe: Recipe
    encoder: Encoder
    tokenizer: Tokenizer
    tables: Tables
    lexicon: Lexicon

    def write(self, path: Path) -> Embed:
        """Returns what embeds rows from the written files, as the service will."""
        self.encoder.save(path, self.tokenizer)
        self.tables.write(path / folder.TABLES)
        self.lexicon.write(path / folder.LEXICON)
        files = EncoderFiles(path, self.encoder.pooling, self.recipe.text.window_tokens)
        reader, backend = folder.open_reader(path, self.recipe.text), OnnxBackend(files)
        return lambda rows: embed_rows(rows, reader, backend)

    def unlabelled_manifest(self, destination: Path) -> Manifest:
        name, pooling, text = self.recipe.name or destination.absolute().name, self.encoder.pooling, self.recipe.text
        return Manifest(name=name, labels=(), benign_labels=(), pooling=pooling, text=text, calibration=None, thresholds={})


def export_labelled(destination: Path, parts: Parts, dataset: Dataset) -> str:
    """Each of these returns a summary for the user."""
    labels, recipe = dataset.labels, parts.recipe
    with folder.staged(destination) as path:
        embed = parts.write(path)
        embeddings, candidates = embed(dataset.validation), labels.candidates(dataset.validation)
        kept = np.random.default_rng(recipe.seed).permutation(len(embeddings))[:_KEPT_VALIDATION_ROWS]
        indices, means, counts = zip(*_means(dataset, recipe, embed), strict=True)
        prototypes = Prototypes(np.stack(means), np.array(indices), np.array(counts), embeddings[kept], candidates[kept])
        similarities = prototypes.similarities(embeddings)
        calibration = fit_calibration(similarities, candidates, labels, recipe.verdicts.window_penalty)
        probabilities = Calibrator(calibration, labels.names, labels.benign).probabilities(similarities)
        thresholds = fit_thresholds(HarmScores.of(probabilities, candidates, labels.benign_mask), labels, recipe.verdicts)
        fitted = {"labels": labels.names, "benign_labels": labels.benign, "calibration": calibration, "thresholds": thresholds}
        manifest = parts.unlabelled_manifest(destination).model_copy(update=fitted)
        return _seal(path, recipe, dataset, manifest, prototypes, embeddings)


def export_continued(destination: Path, parts: Parts, dataset: Dataset, manifest: Manifest, prototypes: Prototypes) -> str:
    """The encoder was trained towards these prototypes under this calibration, so both stay."""
    manifest = manifest.model_copy(update={"name": parts.unlabelled_manifest(destination).name})
    with folder.staged(destination) as path:
        return _seal(path, parts.recipe, dataset, manifest, prototypes, parts.write(path)(dataset.validation))


def _seal(path: Path, recipe: Recipe, dataset: Dataset, manifest: Manifest, prototypes: Prototypes, validation: Floats) -> str:
    probabilities = manifest.calibrator.probabilities(prototypes.similarities(validation))
    figures = validation_figures(manifest, probabilities, dataset.labels.candidates(dataset.validation))
    write_card(path / folder.CARD, manifest, recipe, dataset, figures)
    dataset.fingerprints.write(path)
    folder.seal(path, manifest, prototypes)
    return figures


def export_embedder(destination: Path, parts: Parts, row_count: int) -> str:
    with folder.staged(destination) as path:
        parts.write(path)
        manifest = parts.unlabelled_manifest(destination)
        write_embedder_card(path / folder.CARD, manifest, parts.recipe, row_count)
        folder.seal(path, manifest, None)
    return f"It has no labels: it serves /embed and /similarity, and can start a labelled run as --encoder {destination}"


def _means(dataset: Dataset, recipe: Recipe, embed: Embed) -> list[tuple[int, Floats, int]]:
    settings = recipe.verdicts
    found = []
    for index, label in enumerate(dataset.labels.names):
        rows = [row for row in dataset.training if row.labels == (label,)]
        sample = Random(recipe.seed).sample(rows, min(len(rows), settings.prototype_rows))
        found += [(index, mean, count) for mean, count in label_means(embed(sample), settings.prototypes_per_label, recipe.seed)]
    return found
