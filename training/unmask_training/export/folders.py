"""Turns a trained encoder into a model folder, calibrated on the int8 embeddings that will be served."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import numpy as np
from tokenizers import Tokenizer

from unmask.encoders.backend import Backend, EncoderFiles, Floats
from unmask.encoders.early_exits import write_exits
from unmask.encoders.onnx_backend import OnnxBackend
from unmask.encoders.weights import pack
from unmask.engine.moderator import Moderator
from unmask.model import folder
from unmask.model.manifest import CORRECTIONS, Manifest
from unmask.reading.lexicon import Lexicon
from unmask.reading.reader import PostReader
from unmask.reading.tables import Tables
from unmask.scoring.calibration import Calibrator
from unmask.scoring.prototypes import Prototypes
from unmask_training.augment.augmenter import Augmenter
from unmask_training.data.dataset import Dataset
from unmask_training.data.rows import Row
from unmask_training.encoder.encoder import Encoder
from unmask_training.export.card import validation_figures, write_card, write_embedder_card
from unmask_training.export.early_exits import fit_exits
from unmask_training.export.fitting import embed_rows, fit_calibration, fit_thresholds, label_means
from unmask_training.export.held_out import HeldOut, Served, Windows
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

    def write(self, path: Path) -> tuple[PostReader, Backend]:
        """Returns what reads and embeds from the written files, as the service will."""
        self.encoder.save(path, self.tokenizer)
        if self.recipe.encoder.packed:
            pack(path)
        self.tables.write(path / folder.TABLES)
        self.lexicon.write(path / folder.LEXICON)
        files = EncoderFiles(path, self.encoder.pooling, self.recipe.text.window_tokens)
        return folder.open_reader(path, self.recipe.text), OnnxBackend(files)

    def unlabelled_manifest(self, destination: Path) -> Manifest:
        name, pooling, text = self.recipe.name or destination.absolute().name, self.encoder.pooling, self.recipe.text
        return Manifest(name=name, labels=(), benign_labels=(), pooling=pooling, text=text, calibration=None, thresholds={})


def export_labelled(
    destination: Path, parts: Parts, dataset: Dataset, category_means: Floats | None, augmenter: Augmenter
) -> str:
    """Each of these returns a summary for the user."""
    labels, recipe, held_out = dataset.labels, parts.recipe, HeldOut(dataset, parts.recipe)
    with folder.staged(destination) as path:
        reader, backend = parts.write(path)
        indices, means, counts = zip(*_means(dataset, recipe, lambda rows: embed_rows(rows, reader, backend)), strict=True)
        windows = Windows.of([row.text for row in dataset.validation], reader, backend)
        prototypes = Prototypes(np.stack(means), np.array(indices), np.array(counts), windows.embeddings, held_out.candidates)
        prototypes = replace(prototypes, category_means=category_means)
        calibration, deciding = fit_calibration(windows, prototypes, held_out)
        kept = np.random.default_rng(recipe.seed).permutation(len(deciding))[:_KEPT_VALIDATION_ROWS]
        sample = windows.embeddings[deciding[kept]]
        prototypes = replace(prototypes, validation_embeddings=sample, validation_labels=held_out.candidates[kept])

        # Thresholds decide which parts of a post are read again, so the posts are first served under rough ones.
        calibrator = Calibrator(calibration, labels.names, labels.benign)
        rough = calibrator.probabilities(prototypes.similarities(windows.embeddings[deciding]))
        thresholds = fit_thresholds(rough[:, ~labels.benign_mask].sum(axis=1), rough, held_out)
        fitted = {"labels": labels.names, "benign_labels": labels.benign, "calibration": calibration, "thresholds": thresholds}
        manifest = parts.unlabelled_manifest(destination).model_copy(update=fitted)
        served = _serve(path, manifest, prototypes, dataset)
        manifest = manifest.model_copy(update={"thresholds": fit_thresholds(served.scores, served.probabilities, held_out)})
        notes = (
            [_add_exits(path, manifest, prototypes, held_out, augmenter)] if recipe.verdicts.early_exit_loss is not None else []
        )
        return _seal(path, manifest, prototypes, held_out, served, notes)


def _add_exits(path: Path, manifest: Manifest, prototypes: Prototypes, held_out: HeldOut, augmenter: Augmenter) -> str:
    folder.seal(path, manifest, prototypes)
    exits, summary = fit_exits(Moderator.load(path, device="cpu", early_exit=False), held_out.dataset, held_out.recipe, augmenter)
    if exits:
        write_exits(path / folder.EXITS, exits)
    return summary


def export_continued(destination: Path, parts: Parts, dataset: Dataset, manifest: Manifest, prototypes: Prototypes) -> str:
    """The encoder was trained towards these prototypes under this calibration, so both stay, and so do taught corrections."""
    manifest = manifest.model_copy(update={"name": parts.unlabelled_manifest(destination).name})
    with folder.staged(destination) as path:
        parts.write(path)
        if CORRECTIONS in manifest.sha256:
            shutil.copyfile(Path(parts.recipe.encoder.name, CORRECTIONS), path / CORRECTIONS)
        return _seal(path, manifest, prototypes, HeldOut(dataset, parts.recipe), _serve(path, manifest, prototypes, dataset))


def _serve(path: Path, manifest: Manifest, prototypes: Prototypes, dataset: Dataset) -> Served:
    folder.seal(path, manifest, prototypes)
    return Served.of(Moderator.load(path, device="cpu").classify(row.text for row in dataset.validation), dataset.labels)


def _seal(
    path: Path, manifest: Manifest, prototypes: Prototypes, held_out: HeldOut, served: Served, notes: Sequence[str] = ()
) -> str:
    figures = "\n\n".join([validation_figures(manifest, held_out, served), *notes])
    write_card(path / folder.CARD, manifest, held_out.recipe, held_out.dataset, figures)
    held_out.dataset.fingerprints.write(path)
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
