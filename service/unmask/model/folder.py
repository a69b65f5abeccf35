"""The model folder: the only thing that passes from training to serving."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import ValidationError
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer

from unmask.encoders.backend import CONFIG, EncoderFiles
from unmask.encoders.early_exits import read_exits
from unmask.encoders.weights import weights_file
from unmask.errors import InputError, ModelError, describe_invalid
from unmask.files import replacing
from unmask.model.manifest import CORRECTIONS, FORMAT_VERSION, Manifest
from unmask.reading.lexicon import Lexicon
from unmask.reading.reader import PostReader, TextSettings
from unmask.reading.reveal.revealer import Revealer
from unmask.reading.tables import Tables
from unmask.scoring.corrections import Corrections, Corrector
from unmask.scoring.prototypes import Prototypes

DEFAULT_MODEL = Path(__file__).parent.parent / "default_model"

MANIFEST = "manifest.json"
TOKENIZER = "tokenizer.json"
PROTOTYPES = "prototypes.safetensors"
LEXICON = "lexicon.tsv"
TABLES = "reveal_tables.json.gz"
CARD = "README.md"
EXITS = "early_exits.safetensors"
FINGERPRINTS = "seen_rows.safetensors"


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def model_path(model: str | os.PathLike[str] | None) -> Path:
    return DEFAULT_MODEL if model is None or str(model) == "default" else Path(model)


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    manifest: Manifest
    config: dict[str, Any]
    prototypes: Prototypes | None

    @property
    def id(self) -> str:
        stored = self.manifest.model_dump_json(exclude_unset=True)
        return f"{self.manifest.name}-{hashlib.sha256(stored.encode()).hexdigest()[:8]}"

    @property
    def encoder(self) -> EncoderFiles:
        vectors = self.prototypes.all_vectors if self.prototypes else None
        exits = read_exits(self.path / EXITS) if EXITS in self.manifest.sha256 else ()
        return EncoderFiles(self.path, self.manifest.pooling, self.manifest.text.window_tokens, vectors, exits)

    def corrector(self, revealer: Revealer) -> Corrector | None:
        if CORRECTIONS not in (manifest := self.manifest).sha256:
            return None
        return Corrector(Corrections.read(self.path / CORRECTIONS), self.path, manifest.labels, manifest.benign_labels, revealer)

    @classmethod
    def open(cls, model: str | os.PathLike[str] | None = None) -> Self:
        """Refuses a folder that is incomplete, altered, mismatched or too new."""
        path = model_path(model)
        try:
            manifest = _read_manifest(path)
            _check_files(path, manifest)
            prototypes = Prototypes.read(path / PROTOTYPES) if manifest.labels else None
            if prototypes and set(prototypes.label_indices) != set(range(len(manifest.labels))):
                raise ModelError(f"{PROTOTYPES} does not have the manifest's {len(manifest.labels)} labels")
            if prototypes and len(prototypes.all_vectors) - len(prototypes.vectors) != 2 * len(manifest.categories):
                raise ModelError(f"{PROTOTYPES} does not have the manifest's {len(manifest.categories)} categories")
            return cls(path, manifest, json.loads((path / CONFIG).read_bytes()), prototypes)
        except (ModelError, OSError) as error:
            raise ModelError(f"cannot use the model folder {path}: {error}") from error


def open_reader(path: Path, settings: TextSettings) -> PostReader:
    lexicon = Lexicon() + Lexicon.read(path / LEXICON)
    revealer = Revealer(Tables.read(path / TABLES), lexicon, settings.rewrite, settings.languages)
    return PostReader(Tokenizer.from_file(str(path / TOKENIZER)), revealer, settings)


class Fingerprints(NamedTuple):
    """Of the rows that made a model, so that none is ever counted as its test."""

    trained: frozenset[int] = frozenset()
    calibrated: frozenset[int] | None = None
    """The validation rows, which set its calibration and thresholds. None in a folder that does not record them."""

    @classmethod
    def read(cls, model: Path) -> Self:
        stored = load_file(model / FINGERPRINTS) if (model / FINGERPRINTS).is_file() else {}
        sets = {name: frozenset(array.tolist()) for name, array in stored.items()}
        return cls(sets.get("fingerprints", frozenset()), sets.get("calibrated"))

    def write(self, model: Path) -> None:
        sets = {"fingerprints": self.trained, "calibrated": self.calibrated}
        save_file(
            {name: np.array(sorted(each), np.uint32) for name, each in sets.items() if each is not None}, model / FINGERPRINTS
        )


def _read_manifest(path: Path) -> Manifest:
    if not (path / MANIFEST).is_file():
        raise ModelError(f"it has no {MANIFEST}" if path.is_dir() else "there is no such folder")
    try:
        stored = json.loads((path / MANIFEST).read_bytes())
        if (version := stored["format_version"]) > FORMAT_VERSION:
            raise ModelError(f"its format {version} is newer than this release reads ({FORMAT_VERSION}): upgrade unmask")
        manifest = Manifest.model_validate(stored)
    except ValidationError as error:
        raise ModelError(f"{MANIFEST} is not valid: {describe_invalid(error.errors())}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{MANIFEST} is not a JSON object with a format_version ({error})") from error
    return manifest


def _check_files(path: Path, manifest: Manifest) -> None:
    weights = weights_file(path).name
    needed = {CONFIG, weights, TOKENIZER, LEXICON, TABLES, *([PROTOTYPES] if manifest.labels else [])}
    if unlisted := needed - manifest.sha256.keys():
        raise ModelError(f"{MANIFEST} lists no {', '.join(sorted(unlisted))}")
    for name, expected in manifest.sha256.items():
        if not (path / name).is_file():
            raise ModelError(f"{name} is missing")
        matches = sha256_of(path / name) == expected
        if name == PROTOTYPES and _built_with(path / name) not in (manifest.sha256[weights], None):
            raise ModelError(f"{PROTOTYPES} was built with another encoder")
        if not matches:
            raise ModelError(f"{name} does not have the SHA-256 hash in the manifest: it is damaged, or from another model")


def _built_with(prototypes: Path) -> str | None:
    try:
        return Prototypes.read(prototypes).encoder_sha256
    except Exception:  # A file too damaged to parse is reported by its hash.
        return None


def check_free(destination: Path) -> None:
    if destination.exists() and (not destination.is_dir() or any(destination.iterdir())):
        raise InputError(f"{destination} already exists: choose a new folder, or remove that one")


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """A folder to fill, which becomes `destination` in one step or not at all."""
    check_free(destination)
    with replacing(destination) as staging:
        staging.mkdir()
        yield staging


def seal(path: Path, manifest: Manifest, prototypes: Prototypes | None) -> None:
    """Writes the prototypes, and a manifest with the hashes of all that is in the folder. The card stays editable."""
    if prototypes:
        prototypes.write(path / PROTOTYPES, sha256_of(weights_file(path)))
    files = sorted(file for file in path.iterdir() if file.name not in (MANIFEST, CARD))
    for file in files:
        # safetensors writes owner-only files, which a server running as another user could not read.
        file.chmod(0o644)
    hashes = {file.name: sha256_of(file) for file in files}
    sealed = manifest.model_copy(update={"sha256": hashes})
    sealed = sealed.model_copy(update={"format_version": sealed.least_format_version})
    (path / MANIFEST).write_text(sealed.model_dump_json(indent=2) + "\n", "utf-8")
