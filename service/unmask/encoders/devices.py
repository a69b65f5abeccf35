"""Chooses the back end for a device."""

import importlib.util
import logging
import re
import shutil
import subprocess

from unmask.encoders.backend import Backend, Device, EncoderFiles
from unmask.errors import DeviceError

_INSTALL_GPU = "install it from a clone with: pip install '.[gpu]'"

logger = logging.getLogger(__name__)


def load_backend(files: EncoderFiles, device: Device = "auto", threads: int | None = None) -> Backend:
    backend: Backend
    if uses_cuda(device):
        from unmask.encoders.torch_backend import TorchBackend

        backend = TorchBackend(files, "cuda")
    else:
        from unmask.encoders.onnx_backend import OnnxBackend

        backend = OnnxBackend(files, threads)
    logger.info("device %s: using %s", device, backend.description)
    return backend


def uses_cuda(device: Device) -> bool:
    if device == "cpu":
        return False
    if not _nvidia_gpu_present():
        obstacle = "no NVIDIA GPU was found (nvidia-smi is missing, or lists none)"
        if device == "auto":
            return False
    elif not all(importlib.util.find_spec(package) for package in ("torch", "transformers")):
        obstacle = f"there is an NVIDIA GPU, but the gpu extra is missing; {_INSTALL_GPU}"
    else:
        obstacle = _torch_obstacle()
        if not obstacle:
            return True
    if device == "cuda":
        raise DeviceError(f"cannot use --device cuda: {obstacle}")
    logger.warning(obstacle)
    return False


def _torch_obstacle() -> str:
    import torch

    cannot = f"there is an NVIDIA GPU, but torch {torch.__version__} cannot use it"
    if not torch.cuda.is_available():
        return f"{cannot}: check torch's build and the driver (PyPI's torch 2.13 needs 580 or newer)"
    major, minor = torch.cuda.get_device_capability()
    built = [
        (found[1], int(found[2]), int(found[3]))
        for found in re.finditer(r"(sm|compute)_(\d+)(\d)", str(torch.cuda.get_arch_list()))
    ]
    # A binary (sm) runs within its major version, and PTX (compute) on any later GPU.
    if any((first, second) <= (major, minor) and (kind == "compute" or first == major) for kind, first, second in built):
        return ""
    return f"{cannot}: it has no kernels for compute capability {major}.{minor} (PyPI's torch 2.13 needs Turing, 7.5, or newer)"


def _nvidia_gpu_present() -> bool:
    """Asks the driver and not torch, which takes seconds and hundreds of megabytes to import."""
    if not (program := shutil.which("nvidia-smi")):
        return False
    return subprocess.run([program, "-L"], capture_output=True, text=True, check=False).stdout.startswith("GPU")
