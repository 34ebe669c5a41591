"""A language model's last step: from a position's vector to the loss of the right piece."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional

from iggy.encoders.frozen import TUNED_KINDS, FrozenLinear

_PIECES_AT_ONCE = {"cpu": 2048, "cuda": 16_384}


class VocabularyLoss:
    """Takes the output layer off `model`, whose logits are then the vectors that it read.

    The layer is applied in slices, whose logits stay in the processor's cache. It is always in
    float32: GPT-2's logits lie near -100, where bfloat16 moves in steps of 0.5.
    """

    def __init__(self, model: Any) -> None:
        self.slices: list[FrozenLinear] = []
        if model.config.model_type not in TUNED_KINDS:
            return
        layer, size = model.get_output_embeddings(), _PIECES_AT_ONCE[model.device.type]
        self.weight = layer.weight.detach()
        self.bias = (
            torch.zeros_like(self.weight[:, 0]) if layer.bias is None else layer.bias.detach()
        )
        parts = zip(self.weight.split(size), self.bias.split(size), strict=True)
        self.slices = [FrozenLinear(weight, bias, torch.float32) for weight, bias in parts]
        [name] = [name for name, module in model.named_modules() if module is layer]
        model.set_submodule(name, nn.Identity())

    def __call__(self, outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """(positions, width) and (positions,) to -log p(target), in nats."""
        outputs = outputs.float()
        if not self.slices:
            return functional.cross_entropy(outputs, targets, reduction="none")
        totals = torch.stack([part(outputs).logsumexp(dim=1) for part in self.slices])
        own = (outputs * self.weight[targets]).sum(dim=1) + self.bias[targets]
        return totals.logsumexp(dim=0) - own
