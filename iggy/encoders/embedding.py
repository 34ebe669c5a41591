"""One vector per text from a frozen encoder."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
import torch

from iggy.encoders.batching import batches_by_length, model_inputs, pad, token_budget
from iggy.encoders.encoder import Encoder
from iggy.encoders.loading import MAX_TOKENS, Tokenizer, load_model
from iggy.storage.values import cached_values

Pooling = Literal["cls", "mean"]


def pool(hidden: torch.Tensor, attention_mask: torch.Tensor, pooling: Pooling) -> torch.Tensor:
    """(texts, tokens, width) to (texts, width)."""
    if pooling == "cls":
        return hidden[:, 0]
    weights = attention_mask.unsqueeze(-1)
    return (hidden * weights).sum(dim=1) / weights.sum(dim=1).clamp(min=1)


class Embedder:
    """Vectors come from the cache; the encoder is loaded only if one is missing."""

    def __init__(self, encoder: Encoder, pooling: Pooling, device: torch.device) -> None:
        self.encoder, self.pooling, self.device = encoder, pooling, device

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        producer = ["embedding", 1, self.encoder.revision, self.pooling, MAX_TOKENS]
        label = f"Vectors from {self.encoder.name}"
        return np.stack(cached_values(texts, producer, self._compute, label, chunk_size=512))

    @cached_property
    def _parts(self) -> tuple[Tokenizer, Any]:
        return Tokenizer(self.encoder.folder()), load_model(self.encoder, "none", self.device)

    @torch.inference_mode()
    def _compute(self, texts: Sequence[str]) -> list[np.ndarray]:
        tokenizer, model = self._parts
        ids = tokenizer(texts)["input_ids"]
        vectors: dict[int, np.ndarray] = {}
        for batch in batches_by_length([len(row) for row in ids], token_budget(self.device)):
            inputs = model_inputs(torch.from_numpy(pad([ids[i] for i in batch])).to(self.device))
            pooled = pool(model(**inputs).last_hidden_state, inputs["attention_mask"], self.pooling)
            vectors.update(zip(batch, pooled.cpu().numpy(), strict=True))
        return [vectors[index] for index in range(len(texts))]
