"""Chooses the back end for a device."""

import importlib.util
import logging
import shutil
import subprocess

from unmask.encoders.backend import Backend, Device, EncoderFiles
from unmask.errors import DeviceError

_INSTALL_GPU = "install it from a clone with: pip install '.[gpu]'"

logger = logging.getLogger(__name__)


def load_backend(files: EncoderFiles, device: Device = "auto", threads: int | None = None) -> Backend:
    backend: Backend
    if _use_cuda(device):
        from unmask.encoders.torch_backend import TorchBackend

        backend = TorchBackend(files, "cuda")
    else:
        from unmask.encoders.onnx_backend import OnnxBackend

        backend = OnnxBackend(files, threads)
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
