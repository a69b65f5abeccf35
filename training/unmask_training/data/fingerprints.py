"""Fingerprints of the rows that a model was trained on, so that none is ever counted as its test."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

FINGERPRINTS = "seen_rows.safetensors"


def read_fingerprints(model: Path) -> frozenset[int]:
    return frozenset(load_file(model / FINGERPRINTS)["fingerprints"].tolist() if (model / FINGERPRINTS).is_file() else ())


def write_fingerprints(model: Path, fingerprints: Iterable[int]) -> None:
    save_file({"fingerprints": np.array(sorted(fingerprints), np.uint32)}, model / FINGERPRINTS)
