"""Logistic regressions. scikit-learn fits them; these hold the result."""

import torch
from torch import nn

from iggy.encoders.batching import PADDING


class _Linear(nn.Module):
    weights: torch.Tensor
    bias: torch.Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("weights", torch.zeros(width))
        self.register_buffer("bias", torch.zeros(()))


class WordRegression(_Linear):
    def forward(self, words: torch.Tensor) -> torch.Tensor:
        """`words` holds the padded ids of the distinct words of each text."""
        return (self.weights[words] * (words != PADDING)).sum(dim=1) + self.bias


class CueRegression(_Linear):
    def forward(self, cues: torch.Tensor) -> torch.Tensor:
        return cues @ self.weights + self.bias
