"""Gradient descent that can stop and resume at any epoch."""

import hashlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional
from torch.optim import swa_utils

from lesionfast.batch.pool import count_workers
from lesionfast.core.atomic import open_atomic
from lesionfast.core.errors import FolderError, ParameterError
from lesionfast.tensors.model import UNet
from lesionfast.training.batches import Batch, Batches
from lesionfast.training.recipe import Recipe

FORMAT = 1


class Epoch(NamedTuple):
    number: int
    loss: float
    holdout_jaccard: float


class Trainer:
    def __init__(
        self, model: UNet, pixels: NDArray[np.uint8], recipe: Recipe, checkpoint: Path, device: str
    ) -> None:
        self.recipe, self.checkpoint, self.device = recipe, checkpoint, torch.device(device)
        self.batches = Batches(pixels, recipe)
        start = b"".join(array.tobytes() for array in model.arrays().values())
        self.identity = recipe.settings() | {
            "the images and masks": hashlib.sha256(pixels.data).hexdigest(),
            "the starting weights": hashlib.sha256(start).hexdigest(),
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
        if checkpoint.exists():
            self._resume()

    def run(self) -> Iterator[Epoch]:
        """Train the epochs that are left, and yield each once it is in the checkpoint."""
        per_epoch, holdout = self.batches.per_epoch, list(self.batches.held_out())
        # A GPU waits for the augmentation unless every processor helps with it.
        workers = 0 if self.device.type == "cpu" else count_workers(None) - 1
        batches = self.batches.from_step(len(self.history) * per_epoch, workers)
        for number in range(len(self.history), self.recipe.epochs):
            steps = range(number * per_epoch, (number + 1) * per_epoch)
            losses = [self._step(next(batches), (step + 0.5) / len(self.batches)) for step in steps]
            if not math.isfinite(loss := float(torch.stack(losses).mean())):
                raise ParameterError("the training diverged; lower the learning_rate")
            self.history.append(Epoch(number + 1, loss, self._score(holdout)))
            state = {name: part.state_dict() for name, part in self._parts().items()}
            with open_atomic(self.checkpoint) as file:
                history = list(map(tuple, self.history))
                torch.save(
                    state | {"format": FORMAT, "identity": self.identity, "history": history}, file
                )
            yield self.history[-1]

    def averaged_arrays(self) -> dict[str, NDArray[np.float32]]:
        return cast(UNet, self.average.module).arrays()

    def _step(self, batch: Batch, progress: float) -> torch.Tensor:
        rate = min(progress / 0.04, 1) * (0.51 + 0.49 * math.cos(math.pi * progress))
        self.optimizer.param_groups[0]["lr"] = rate * self.recipe.learning_rate
        images, masks = (part.to(self.device, non_blocking=True) for part in batch)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.recipe.bfloat16):
            logits = self.model(images.contiguous(memory_format=torch.channels_last))
        loss = functional.binary_cross_entropy_with_logits(logits.float(), masks)
        loss += 1 - _jaccard(logits.float().sigmoid(), masks).mean()
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        self.average.update_parameters(self.model)
        return loss.detach()

    @torch.no_grad()
    def _score(self, batches: list[Batch]) -> float:
        scores, model = [], self.average.eval()
        for images, masks in batches:
            found = model(images.to(self.device)).cpu() > 0
            scores.append(_jaccard(found.float(), masks.round()))
        return float(torch.cat(scores).mean())

    def _parts(self) -> dict[str, Any]:
        return {"model": self.model, "average": self.average, "optimizer": self.optimizer}

    def _resume(self) -> None:
        try:
            state = torch.load(self.checkpoint, self.device, weights_only=True)
            version, identity = state["format"], state["identity"]
        except Exception as error:
            raise FolderError(
                f"{self.checkpoint} is damaged; start again in another folder"
            ) from error
        if version > FORMAT:
            raise FolderError(
                f"{self.checkpoint} was written by a newer lesionfast; please upgrade"
            )
        if changed := [
            name for name, value in self.identity.items() if identity.get(name) != value
        ]:
            raise FolderError(
                f"{self.checkpoint.parent} holds a training that differs in {', '.join(changed)}; "
                "choose another folder"
            )
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self.history = [Epoch(*epoch) for epoch in state["history"]]


def _jaccard(found: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
    """Per image, for soft masks too. The extra pixel makes two empty masks agree."""
    both = (found * masks).sum(dim=(1, 2, 3))
    return (both + 1) / ((found + masks).sum(dim=(1, 2, 3)) - both + 1)
