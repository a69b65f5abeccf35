"""The PyTorch back end: half precision on CUDA. It also runs on a CPU, in float32, to check the other one."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers

from unmask.model.backend import BatchBudget, Encoded, TokenRow
from unmask.model.folder import ModelFolder
from unmask.model.manifest import Pooling


def pad(rows: Sequence[TokenRow], pad_id: int, device: torch.device | str) -> tuple[torch.Tensor, torch.Tensor]:
    """Token ids and their mask, each [rows, longest]."""
    longest = max(map(len, rows))
    ids = torch.tensor([[*row, *[pad_id] * (longest - len(row))] for row in rows], device=device)
    return ids, torch.arange(longest, device=device) < torch.tensor([len(row) for row in rows], device=device)[:, None]


def pool(output: Any, mask: torch.Tensor, pooling: Pooling) -> torch.Tensor:
    """L2-normalised float32 embeddings from a transformers model's output."""
    if pooling == "mean":
        # A sum is enough, as normalising removes the count.
        pooled = (output.last_hidden_state.float() * mask[..., None]).sum(dim=1)
    else:
        pooled = output.pooler_output if pooling == "pooler_output" else output.last_hidden_state[:, 0]
    return torch.nn.functional.normalize(pooled.float(), dim=-1)


def skip_unread_tokens(model: Any, pooling: Pooling) -> None:
    """Unless the mean is taken, nothing reads the last layer's other tokens, which are most of that layer's cost."""
    if pooling != "mean":
        model.encoder.layer[-1].attention.output.register_forward_pre_hook(lambda _, inputs: tuple(x[:, :1] for x in inputs))


class TorchBackend:
    concurrency = 1
    budget = BatchBudget(rows=512, padded_tokens=16_384)

    def __init__(self, folder: ModelFolder, device: str) -> None:
        dtype = torch.float16 if device == "cuda" else torch.float32
        transformers.logging.disable_progress_bar()
        self._model = transformers.AutoModel.from_pretrained(folder.path, dtype=dtype, local_files_only=True).to(device).eval()
        skip_unread_tokens(self._model, folder.manifest.pooling)
        self._device = device
        self._pooling = folder.manifest.pooling
        self._width = folder.config["hidden_size"]
        vectors = torch.from_numpy(folder.prototypes.vectors) if folder.prototypes else torch.zeros(0, self._width)
        self._prototypes = vectors.to(device)
        self.description = f"PyTorch, float16, on {torch.cuda.get_device_name()}" if device == "cuda" else "PyTorch on the CPU"

    @torch.inference_mode()
    def encode(self, rows: Sequence[TokenRow]) -> Encoded:
        ids, mask = pad(rows, self._model.config.pad_token_id, self._device)
        embeddings = pool(self._model(input_ids=ids, attention_mask=mask), mask, self._pooling)
        both = torch.cat([embeddings, embeddings @ self._prototypes.T], dim=1).cpu().numpy()
        return Encoded(both[:, : self._width], both[:, self._width :])
