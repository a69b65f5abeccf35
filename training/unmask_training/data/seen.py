"""Fingerprints of the rows that a model was trained on, so that none is ever counted as its test."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from unmask_training.data.dataset import fingerprint
from unmask_training.data.rows import Row

SEEN = "seen_rows.safetensors"


def read_seen(model: Path) -> set[int]:
    return set(load_file(model / SEEN)["fingerprints"].tolist()) if (model / SEEN).is_file() else set()


def write_seen(model: Path, rows: Iterable[Row], earlier: Iterable[int] = ()) -> None:
    save_file({"fingerprints": np.array(sorted({*map(fingerprint, rows), *earlier}), np.uint32)}, model / SEEN)
