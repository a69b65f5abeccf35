"""The training loop: one process or many, with checkpoints that resume to the same result."""

import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from accelerate import Accelerator
from numpy.typing import NDArray
from tqdm import tqdm

from unmask.encoders.cpus import usable_cpus
from unmask.errors import InputError
from unmask.files import replacing
from unmask_training.recipes.recipe import LoopSettings


class Batches(Protocol):
    batches_per_epoch: int
    row_count: int

    def start_epoch(self, epoch: int, row_losses: NDArray[np.float32]) -> None: ...

    def batch(self, number: int) -> Any:
        """Whatever the objective takes, with the `row_indices` that it was drawn from."""


@dataclass(frozen=True)
class Stage:
    objective: torch.nn.Module
    """Turns a batch into its loss, and each row's."""
    batches: Batches
    settings: LoopSettings
    seed: int
    checkpoint: Path
    validate: Callable[[], float] | None = None
    """Higher is better."""


def start_accelerator(settings: LoopSettings) -> Accelerator:
    on_gpu = torch.cuda.is_available()
    precision = {"float32": "no", "bfloat16": "bf16", "float16": "fp16"}.get(settings.precision)
    if not precision and on_gpu:
        precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    # Where the CPU only emulates bfloat16, it is several times slower than float32.
    precision = precision or ("bf16" if torch.cpu._is_avx512_bf16_supported() else "no")
    if precision == "fp16" and not on_gpu:
        raise InputError("loop.precision float16 needs a GPU: use auto, bfloat16 or float32")
    accelerator = Accelerator(mixed_precision=precision, cpu=not on_gpu)
    if accelerator.num_processes == 1:
        torch.set_num_threads(min(torch.get_num_threads(), usable_cpus()))
    return accelerator


def learning_rate_at(step: int, steps: int, settings: LoopSettings) -> float:
    warmup_steps = max(1, round(steps * settings.warmup_share))
    return settings.learning_rate * min((step + 1) / warmup_steps, (steps - step) / max(1, steps - warmup_steps))


class Loop:
    def __init__(self, stage: Stage, accelerator: Accelerator) -> None:
        self._stage = stage
        self._accelerator = accelerator
        self._steps_per_epoch = math.ceil(stage.batches.batches_per_epoch / accelerator.num_processes)
        self._steps = self._steps_per_epoch * stage.settings.epochs
        stage.objective.to(accelerator.device)
        trained = [parameter for parameter in stage.objective.parameters() if parameter.requires_grad]
        groups = [
            {"params": [p for p in trained if p.ndim > 1], "weight_decay": stage.settings.weight_decay},
            {"params": [p for p in trained if p.ndim <= 1], "weight_decay": 0.0},
        ]
        self._objective, self._optimizer = accelerator.prepare(stage.objective, torch.optim.AdamW(groups, fused=True))
        undrawn = torch.full((stage.batches.row_count,), torch.nan)
        # `past_losses` decided this epoch's draw; `losses` collects the ones for the next.
        self._state: dict[str, Any] = {"step": 0, "past_losses": undrawn, "losses": undrawn.clone(), "scores": [], "best": None}

    def run(self) -> None:
        stage, state = self._stage, self._state
        if stage.checkpoint.exists():
            self._restore()
        saved_at, smoothed_loss, drawn_epoch = time.monotonic(), None, None
        with tqdm(
            desc="training",
            total=self._steps,
            initial=state["step"],
            unit="step",
            smoothing=0,
            mininterval=0.5 if sys.stderr.isatty() else 20,
            disable=not self._accelerator.is_main_process,
        ) as progress:
            while state["step"] < self._steps and not self._out_of_patience():
                epoch, position = divmod(state["step"], self._steps_per_epoch)
                if epoch != drawn_epoch:
                    stage.batches.start_epoch(epoch, state["past_losses"].numpy())
                    drawn_epoch = epoch
                loss = self._step(position)
                smoothed_loss = loss if smoothed_loss is None else 0.98 * smoothed_loss + 0.02 * loss
                state["step"] += 1
                if position + 1 == self._steps_per_epoch:
                    self._end_epoch()
                scores = {"validation": f"{state['scores'][-1]:.3f}"} if state["scores"] else {}
                progress.set_postfix(epoch=epoch + 1, loss=f"{smoothed_loss:.3f}", **scores, refresh=False)
                progress.update()
                if self._accelerator.is_main_process and time.monotonic() - saved_at >= stage.settings.checkpoint_seconds:
                    self._save()
                    saved_at = time.monotonic()
        if self._accelerator.is_main_process and self._steps:
            self._save()
        if state["best"]:
            stage.objective.load_state_dict(state["best"])
        self._accelerator.free_memory()

    def _step(self, position: int) -> float:
        stage, accelerator, step = self._stage, self._accelerator, self._state["step"]
        torch.manual_seed(hash((stage.seed, step, accelerator.process_index)))
        batch = stage.batches.batch(position * accelerator.num_processes + accelerator.process_index)
        self._objective.train()
        loss, row_losses = self._objective(batch)
        if not loss.isfinite():
            raise InputError(f"the loss is not finite at step {step}: lower loop.learning_rate")
        accelerator.backward(loss)
        accelerator.clip_grad_norm_(self._objective.parameters(), 1.0)
        for group in self._optimizer.param_groups:
            group["lr"] = learning_rate_at(step, self._steps, stage.settings)
        self._optimizer.step()
        self._optimizer.zero_grad()
        indices = accelerator.gather(torch.tensor(batch.row_indices, device=accelerator.device))
        self._state["losses"].numpy()[indices.cpu().numpy()] = accelerator.gather(row_losses).cpu().numpy()
        return float(loss.detach())

    def _end_epoch(self) -> None:
        stage, state = self._stage, self._state
        state["past_losses"] = state["losses"].clone()
        if stage.validate and stage.settings.patience_epochs:
            stage.objective.eval()
            with torch.no_grad(), self._accelerator.autocast():
                score = torch.tensor([stage.validate()], device=self._accelerator.device)
            # Every process must stop at the same epoch.
            state["scores"].append(float(self._accelerator.reduce(score, "mean")))
            if not self._epochs_since_best():
                state["best"] = {name: value.to("cpu", copy=True) for name, value in stage.objective.state_dict().items()}

    def _out_of_patience(self) -> bool:
        return bool(self._state["scores"]) and self._epochs_since_best() >= self._stage.settings.patience_epochs

    def _epochs_since_best(self) -> int:
        """A tie goes to the later epoch: a small validation set is ranked perfectly long before the model is sure."""
        return int(np.argmax(self._state["scores"][::-1]))

    def _save(self) -> None:
        scaler = self._accelerator.scaler
        parts = {"weights": self._stage.objective.state_dict(), "optimizer": self._optimizer.state_dict()}
        # Through a file object, since on a path torch reports a full disk as a RuntimeError.
        with replacing(self._stage.checkpoint) as path, path.open("wb") as file:
            torch.save({**parts, "scaler": scaler and scaler.state_dict(), "state": self._state}, file)

    def _restore(self) -> None:
        saved = torch.load(self._stage.checkpoint, map_location="cpu", weights_only=True)
        self._stage.objective.load_state_dict(saved["weights"])
        self._optimizer.load_state_dict(saved["optimizer"])
        if saved["scaler"]:
            self._accelerator.scaler.load_state_dict(saved["scaler"])
        self._state.update(saved["state"])
