"""A random forest over a bag of words, as arrays."""

import torch
from torch import nn

LEAF = -1


class Forest(nn.Module):
    """All trees' nodes in one list. A node asks if the text has `word`, or is a `LEAF`."""

    roots: torch.Tensor
    word: torch.Tensor
    if_absent: torch.Tensor
    if_present: torch.Tensor
    funny_share: torch.Tensor

    def __init__(self, width: int, trees: int, nodes: int) -> None:
        super().__init__()
        self.width = width
        self.register_buffer("roots", torch.zeros(trees, dtype=torch.long))
        for name in ("word", "if_absent", "if_present"):
            self.register_buffer(name, torch.zeros(nodes, dtype=torch.long))
        self.register_buffer("funny_share", torch.zeros(nodes))

    def forward(self, words: torch.Tensor) -> torch.Tensor:
        # Shifted by one, so that padding and leaves fall in a spare first column.
        has_word = words.new_zeros((len(words), self.width + 1), dtype=torch.bool)
        has_word.scatter_(1, words + 1, True)
        node = self.roots.expand(len(words), -1)
        while (asking := self.word[node] != LEAF).any():
            present = has_word.gather(1, self.word[node] + 1)
            child = torch.where(present, self.if_present[node], self.if_absent[node])
            node = torch.where(asking, child, node)
        return self.funny_share[node].double().mean(dim=1).logit(eps=1e-3).float()
