"""Humour features joined to a frozen encoder's vector (appendix C.4)."""

import torch
from torch import nn

from iggy.models.perceptron import one_hidden_layer
from iggy.models.standardise import Standardise


class Fusion(nn.Module):
    """The paper's two-way softmax is written as the one logit that it amounts to."""

    def __init__(
        self,
        features: int,
        embedding: int,
        feature_hidden: int,
        feature_output: int,
        hidden: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self.standardise = Standardise(features)
        self.standardise_embedding = Standardise(embedding)
        self.feature_layers = one_hidden_layer(features, feature_hidden, feature_output, dropout)
        self.joint_layers = one_hidden_layer(feature_output + embedding, hidden, 1, dropout)

    def forward(self, features: torch.Tensor, embedding: torch.Tensor) -> torch.Tensor:
        parts = [
            self.feature_layers(self.standardise(features)),
            self.standardise_embedding(embedding),
        ]
        return self.joint_layers(torch.cat(parts, dim=-1)).squeeze(-1)
