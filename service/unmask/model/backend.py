"""The interface that the back ends share, and the choice between them."""

import importlib.util
import logging
import shutil
import subprocess
from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from unmask.errors import DeviceError
from unmask.model.folder import ModelFolder
from unmask.model.prototypes import Floats

Device = Literal["auto", "cpu", "cuda"]
TokenRow = Sequence[int]

_INSTALL_GPU = "install it from a clone with: pip install '.[gpu]'"

logger = logging.getLogger(__name__)


class Encoded(NamedTuple):
    embeddings: Floats
    """[rows, width], L2-normalised."""
    cosines: Floats
    """[rows, prototypes]"""


class BatchBudget(NamedTuple):
    rows: int
    padded_tokens: int


class Backend(Protocol):
    description: str
    concurrency: int
    """How many threads may usefully call `encode` at once."""
    budget: BatchBudget
    """The batch size that suits it."""

    def encode(self, rows: Sequence[TokenRow]) -> Encoded:
        """A row's result does not depend on the other rows."""
        ...


def load_backend(folder: ModelFolder, device: Device = "auto", threads: int | None = None) -> Backend:
    backend: Backend
    if _use_cuda(device):
        from unmask.model.torch_backend import TorchBackend

        backend = TorchBackend(folder, "cuda")
    else:
        from unmask.model.onnx_backend import OnnxBackend

        backend = OnnxBackend.of_folder(folder, threads)
    logger.info("device %s: using %s", device, backend.description)
    return backend


def _use_cuda(device: Device) -> bool:
    if device == "cpu":
        return False
    if not _nvidia_gpu_present():
        obstacle = "no NVIDIA GPU was found (nvidia-smi is missing, or lists none)"
        if device == "auto":
            return False
    elif not all(importlib.util.find_spec(package) for package in ("torch", "transformers")):
        obstacle = f"there is an NVIDIA GPU, but the gpu extra is missing; {_INSTALL_GPU}"
    else:
        import torch

        if torch.cuda.is_available():
            return True
        obstacle = f"there is an NVIDIA GPU, but torch {torch.__version__} cannot use it: check the driver and torch's build"
    if device == "cuda":
        raise DeviceError(f"cannot use --device cuda: {obstacle}")
    logger.warning(obstacle)
    return False


def _nvidia_gpu_present() -> bool:
    """Asks the driver and not torch, which takes seconds and hundreds of megabytes to import."""
    if not (program := shutil.which("nvidia-smi")):
        return False
    return subprocess.run([program, "-L"], capture_output=True, text=True, check=False).stdout.startswith("GPU")
