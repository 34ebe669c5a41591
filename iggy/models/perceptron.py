"""The paper's Iggy: a small perceptron over the humour features (appendix C.2)."""

import torch
from torch import nn

from iggy.models.standardise import Standardise


def one_hidden_layer(inputs: int, hidden: int, outputs: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, hidden), nn.ReLU(), nn.Dropout(dropout), nn.Linear(hidden, outputs)
    )


class Perceptron(nn.Module):
    def __init__(self, features: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.standardise = Standardise(features)
        self.layers = one_hidden_layer(features, hidden, 1, dropout)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.layers(self.standardise(features)).squeeze(-1)
