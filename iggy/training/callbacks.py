"""What happens around the training steps: progress, checkpoints, the best epoch."""

import math
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer

from iggy.progress import progress_bar


class Progress(Callback):
    """One bar for the whole fit, so that the time left means what it says."""

    def __init__(self, label: str) -> None:
        self.label = label

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        steps = int(trainer.estimated_stepping_batches)
        self.bar = progress_bar(self.label, steps, "step", done=trainer.global_step)
        self.bar.disable = not trainer.is_global_zero

    def on_train_batch_end(self, *arguments: Any) -> None:
        self.bar.update()

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        loss = float(trainer.callback_metrics["validation_loss"])
        self.bar.set_postfix(validation_loss=f"{loss:.3f}", refresh=False)

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.bar.close()


class KeepBestEpoch(Callback):
    """Early stopping that goes back to the best weights, which Lightning's own does not."""

    def __init__(self, patience: int) -> None:
        self.patience = patience
        self.loss, self.epoch = math.inf, 0
        self.weights: dict[str, torch.Tensor] = {}

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        loss = float(trainer.callback_metrics["validation_loss"])
        if loss < self.loss:
            self.loss, self.epoch = loss, trainer.current_epoch
            self.weights = {k: v.to("cpu", copy=True) for k, v in module.state_dict().items()}
        elif trainer.current_epoch - self.epoch >= self.patience:
            trainer.should_stop = True

    def on_fit_end(self, trainer: Trainer, module: LightningModule) -> None:
        module.load_state_dict(self.weights)

    def state_dict(self) -> dict[str, Any]:
        return {"loss": self.loss, "epoch": self.epoch, "weights": self.weights}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.loss, self.epoch, self.weights = state["loss"], state["epoch"], state["weights"]
