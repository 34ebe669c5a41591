"""The Matern covariance function."""

import math

import torch


def matern(distance: torch.Tensor, smoothness: float) -> torch.Tensor:
    """For a smoothness of 1/2, 3/2 or 5/2, and distances in length-scales."""
    r = math.sqrt(2 * smoothness) * distance
    if smoothness == 0.5:
        return torch.exp(-r)
    return (1 + r if smoothness == 1.5 else 1 + r + r**2 / 3) * torch.exp(-r)


def matern_slope(distance: torch.Tensor, smoothness: float) -> torch.Tensor:
    """Its derivative by the logarithm of the length-scale."""
    r = math.sqrt(2 * smoothness) * distance
    if smoothness == 0.5:
        return r * torch.exp(-r)
    return r**2 * (1 if smoothness == 1.5 else (1 + r) / 3) * torch.exp(-r)
