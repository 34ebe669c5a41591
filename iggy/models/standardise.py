"""Scaling that is fitted on training rows and saved with the network."""

import torch
from torch import nn


class Standardise(nn.Module):
    """(x - mean) / deviation for each column. The identity until it is fitted."""

    mean: torch.Tensor
    deviation: torch.Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("deviation", torch.ones(width))

    def fit(self, rows: torch.Tensor, least_spread: float = 0.0) -> None:
        """A deviation counts as at least `least_spread` times the size of its column's mean.

        A column that hardly varies among few rows would otherwise explode on a new one.
        """
        self.mean.copy_(rows.double().mean(dim=0))
        deviation = rows.double().std(dim=0, correction=0).maximum(least_spread * self.mean.abs())
        self.deviation.copy_(torch.where(deviation > 1e-6, deviation, 1.0))

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return (rows - self.mean) / self.deviation
