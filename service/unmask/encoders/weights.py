"""An encoder's stored weights: in float16, or packed into 8 bits with a scale for each row."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save_file

from unmask.encoders.backend import PACKED_WEIGHTS, WEIGHTS

WORD_EMBEDDINGS = "embeddings.word_embeddings.weight"
# Seven bits: on CPUs without VNNI, sums of full-range int8 products saturate and scores would differ by machine.
_PRODUCT_STEPS = 63
_EMBEDDING_STEPS = 127
_SCALE = ".scale"


def weights_file(folder: Path) -> Path:
    return folder / (PACKED_WEIGHTS if (folder / PACKED_WEIGHTS).is_file() else WEIGHTS)


def quantised(matrix: NDArray[np.float32], most_steps: int = _PRODUCT_STEPS) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Its steps, and each row's scale."""
    scale = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / most_steps
    return np.rint(matrix / scale[:, None]).astype(np.int8), scale


class Weights:
    def __init__(self, folder: Path) -> None:
        self._file = safe_open(weights_file(folder), "np")
        self._stored = frozenset(self._file.keys())
        self.names = sorted(name for name in self._stored if not name.endswith(_SCALE))

    def as_stored(self, name: str) -> tuple[NDArray[Any], NDArray[np.float32] | None]:
        """With its rows' scales, if it is packed."""
        return self._file.get_tensor(name), self._file.get_tensor(name + _SCALE) if name + _SCALE in self._stored else None

    def floats(self, name: str) -> NDArray[np.float32]:
        stored, scale = self.as_stored(name)
        return stored.astype(np.float32) if scale is None else np.asarray(stored * scale[:, None], np.float32)


def pack(folder: Path) -> None:
    """The layers are rounded just as the CPU back end would round them, so only the word embeddings lose anything there."""
    weights, packed = Weights(folder), {}
    for name in weights.names:
        packed[name] = weights.as_stored(name)[0]
        if name == WORD_EMBEDDINGS or (packed[name].ndim == 2 and not name.startswith("embeddings.")):
            steps = _EMBEDDING_STEPS if name == WORD_EMBEDDINGS else _PRODUCT_STEPS
            packed[name], packed[name + _SCALE] = quantised(weights.floats(name), steps)
    save_file(packed, folder / PACKED_WEIGHTS)
    (folder / WEIGHTS).unlink()


def unpack(folder: Path) -> None:
    weights = Weights(folder)
    floats = {name: weights.floats(name).astype(np.float16) for name in weights.names}
    weights_file(folder).unlink()
    save_file(floats, folder / WEIGHTS, metadata={"format": "pt"})
