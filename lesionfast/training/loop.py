"""Gradient descent that can stop and resume at any epoch."""

import hashlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch.optim import swa_utils

from lesionfast.batch.pool import count_workers
from lesionfast.core.atomic import open_atomic
from lesionfast.core.errors import FolderError, ParameterError
from lesionfast.core.formats import check_format
from lesionfast.network import migration
from lesionfast.tensors.model import UNet
from lesionfast.training.batches import Batches
from lesionfast.training.examples import Batch
from lesionfast.training.loss import jaccard, training_loss

FORMAT = 2
#: The share of the steps over which the learning rate rises.
_WARM_UP = 0.04
#: The default learning rate, which a fine-tuning reaches with so many pairs.
_FULL_RATE = 0.004
_MANY_PAIRS = 2000
#: Tuning on fewer pairs leaves the statistics of batch normalisation as they are.
_FEW_PAIRS = 200
_START = "the starting weights"


class Epoch(NamedTuple):
    number: int
    loss: float
    holdout_jaccard: float


class Trainer:
    """Trains a model on some batches. With a `checkpoint`, it saves each epoch, and resumes."""

    def __init__(
        self,
        model: UNet,
        batches: Batches,
        checkpoint: Path | None,
        device: str,
        *,
        is_tuning: bool,
    ) -> None:
        self.recipe = recipe = batches.recipe
        self.checkpoint = checkpoint
        self.device = torch.device(device)
        self.batches = batches
        # A few pairs must not undo what thousands have taught.
        share = min(len(batches.training) / _MANY_PAIRS, 1) if is_tuning else 1
        self.learning_rate = recipe.learning_rate or _FULL_RATE * math.sqrt(share)
        model.train(not is_tuning or len(batches.training) >= _FEW_PAIRS)
        start = b"".join(array.tobytes() for array in model.arrays().values())
        self.identity = recipe.settings() | {
            "the images and masks": hashlib.sha256(batches.pixels.data).hexdigest(),
            _START: hashlib.sha256(start).hexdigest(),
        }
        self.model = model.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        # An average over about the last thirtieth of the steps is better than any one of them.
        decay = max(1 - 30 / len(self.batches), 0)
        self.average = swa_utils.AveragedModel(
            self.model, multi_avg_fn=swa_utils.get_ema_multi_avg_fn(decay), use_buffers=True
        )
        self.optimizer = torch.optim.AdamW(
            self.model.parameters(), weight_decay=recipe.weight_decay, fused=True
        )
        self.history: list[Epoch] = []
        if checkpoint and checkpoint.exists():
            self._resume(checkpoint)

    def run(self) -> Iterator[Epoch]:
        """Train the epochs that are left, and yield each once it is in the checkpoint."""
        per_epoch = self.batches.per_epoch
        holdout = self.batches.held_out()
        # A GPU waits for the augmentation unless every processor helps with it.
        workers = 0 if self.device.type == "cpu" else count_workers(None) - 1
        batches = self.batches.from_step(len(self.history) * per_epoch, workers)
        for number in range(len(self.history), self.recipe.epochs):
            steps = range(number * per_epoch, (number + 1) * per_epoch)
            losses = [self._step(next(batches), (step + 0.5) / len(self.batches)) for step in steps]
            loss = float(torch.stack(losses).mean())
            if not math.isfinite(loss):
                raise ParameterError("the training diverged; lower the learning_rate")
            self.history.append(Epoch(number + 1, loss, self._score(holdout)))
            if self.checkpoint:
                self._save(self.checkpoint)
            yield self.history[-1]

    def averaged_arrays(self) -> dict[str, NDArray[np.float32]]:
        return cast(UNet, self.average.module).arrays()

    def _step(self, batch: Batch, progress: float) -> torch.Tensor:
        # The cosine falls from 1 to 0.02.
        rate = min(progress / _WARM_UP, 1) * (0.51 + 0.49 * math.cos(math.pi * progress))
        self.optimizer.param_groups[0]["lr"] = rate * self.learning_rate
        batch = Batch(*(part.to(self.device, non_blocking=True) for part in batch))
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.recipe.bfloat16):
            outputs = self.model(batch.inputs.contiguous(memory_format=torch.channels_last))
        loss = training_loss(outputs, batch)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        self.average.update_parameters(self.model)
        return loss.detach()

    @torch.no_grad()
    def _score(self, batches: list[Batch]) -> float:
        model = self.average.eval()
        scores = []
        for batch in batches:
            found = model(batch.inputs.to(self.device)).lesion.cpu() > 0
            scores.append(jaccard(found.float(), batch.masks.round()))
        return float(torch.cat(scores).mean())

    def _parts(self) -> dict[str, Any]:
        return {"model": self.model, "average": self.average, "optimizer": self.optimizer}

    def _save(self, checkpoint: Path) -> None:
        state = {name: part.state_dict() for name, part in self._parts().items()}
        state["format"] = FORMAT
        state["learning_rate"] = self.learning_rate
        state["identity"] = self.identity
        state["history"] = list(map(tuple, self.history))
        with open_atomic(checkpoint) as file:
            torch.save(state, file)

    def _resume(self, checkpoint: Path) -> None:
        try:
            state = torch.load(checkpoint, self.device, weights_only=True)
            identity = state.get("identity", {})
        except Exception as error:
            raise FolderError(f"{checkpoint} is damaged; start again in another folder") from error
        version = check_format(state, FORMAT, str(checkpoint), FolderError)
        if version == 1:  # The shipped weights that it may have started from have been replaced.
            identity[_START] = self.identity[_START]
            if self.recipe.learning_rate is None and identity.get("learning_rate") == _FULL_RATE:
                identity["learning_rate"] = None  # That was then the default for any training.
        changed = [name for name, value in self.identity.items() if identity.get(name) != value]
        if changed:
            raise FolderError(
                f"{checkpoint.parent} holds a training that differs in {', '.join(changed)}; "
                "choose another folder"
            )
        if version == 1:
            self._widen(state)
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self.learning_rate = state.get("learning_rate", self.recipe.learning_rate or _FULL_RATE)
        self.history = [Epoch(*epoch) for epoch in state["history"]]

    def _widen(self, state: dict[str, Any]) -> None:
        """Fit a checkpoint of format 1 to today's network, in place."""
        for parameters in (state["model"], state["average"]):
            for name, tensor in parameters.items():
                parameters[name] = torch.tensor(migration.widened(name, tensor.cpu().numpy()))
        for index, (name, parameter) in enumerate(self.model.named_parameters()):
            moments = state["optimizer"]["state"].get(index, {})
            for kind in moments.keys() & {"exp_avg", "exp_avg_sq"}:
                wider = torch.tensor(migration.padded(name, moments[kind].cpu().numpy()))
                # The fused optimiser needs a moment to lie in memory as its parameter does.
                moments[kind] = torch.empty_like(parameter).copy_(wider)
