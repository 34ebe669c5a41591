"""The best-worst counting baseline."""

import torch
from torch import nn

from iggy.preference.gppl import UNSEEN


class Counted(nn.Module):
    """(wins - losses) / (wins + losses) for a compared item, and 0 for any other."""

    scores: torch.Tensor

    def __init__(self, items: int) -> None:
        super().__init__()
        self.register_buffer("scores", torch.zeros(items, dtype=torch.float64))

    def forward(self, item: torch.Tensor) -> torch.Tensor:
        return torch.where(item == UNSEEN, 0.0, self.scores[item])
