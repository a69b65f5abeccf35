"""Fingerprints of the rows that a model was trained on, so that none is ever counted as its test."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

SEEN = "seen_rows.safetensors"


def read_seen(model: Path) -> frozenset[int]:
    return frozenset(load_file(model / SEEN)["fingerprints"].tolist() if (model / SEEN).is_file() else ())


def write_seen(model: Path, fingerprints: Iterable[int]) -> None:
    save_file({"fingerprints": np.array(sorted(fingerprints), np.uint32)}, model / SEEN)
