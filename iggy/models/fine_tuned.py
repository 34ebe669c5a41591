"""An encoder that is trained along with its classifier (appendix C.3)."""

from typing import Any

import torch
from torch import nn

from iggy.encoders.batching import model_inputs
from iggy.encoders.embedding import Pooling, pool
from iggy.encoders.precision import autocast


class FineTuned(nn.Module):
    """BERT's classification head, a tanh pooler and a linear layer, on any encoder."""

    def __init__(self, encoder: Any, pooling: Pooling, dropout: float) -> None:
        super().__init__()
        width = encoder.config.hidden_size
        pretrained = getattr(getattr(encoder, "pooler", None), "dense", None)
        self.pooler = nn.Linear(width, width) if pretrained is None else pretrained
        if hasattr(encoder, "pooler"):
            encoder.pooler = None
        self.encoder, self.pooling = encoder, pooling
        self.head = nn.Sequential(nn.Tanh(), nn.Dropout(dropout), nn.Linear(width, 1))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        inputs = model_inputs(tokens)
        with autocast(tokens.device, inputs["input_ids"].numel() if self.training else None):
            hidden = self.encoder(**inputs).last_hidden_state.float()
        pooled = pool(hidden, inputs["attention_mask"], self.pooling)
        return self.head(self.pooler(pooled)).squeeze(-1)
