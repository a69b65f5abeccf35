"""Early exits: after a layer or two, a plainly harmless row gets an estimate of its embedding, and skips the rest."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file


class EarlyRow(list[int]):
    """Token ids that may leave early. Any other row gets every layer."""

    __slots__ = ()


class EarlyExit(NamedTuple):
    """It reads the first token's state after so many layers."""

    layers: int
    gate: NDArray[np.float32]
    """[width]. A row leaves if its state's product with this is below `bound`."""
    bound: float
    projection: NDArray[np.float32]
    """[width, width]. With `offset`, from the state to the embedding that the last layer would likeliest give."""
    offset: NDArray[np.float32]


def read_exits(path: Path) -> tuple[EarlyExit, ...]:
    stored = load_file(path)
    columns = (stored[name] for name in EarlyExit._fields)
    return tuple(
        EarlyExit(int(layers), gate, float(bound), projection.astype(np.float32), offset)
        for layers, gate, bound, projection, offset in zip(*columns, strict=True)
    )


def write_exits(path: Path, exits: Sequence[EarlyExit]) -> None:
    types = (np.int64, np.float32, np.float32, np.float16, np.float32)
    columns = zip(EarlyExit._fields, zip(*exits, strict=True), types, strict=True)
    save_file({name: np.ascontiguousarray(values, kind) for name, values, kind in columns}, path)
