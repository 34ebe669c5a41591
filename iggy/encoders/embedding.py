"""One vector per text from a frozen encoder."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
import torch

from iggy.encoders.batching import batches_by_length, model_inputs, pad, token_budget
from iggy.encoders.encoder import Encoder
from iggy.encoders.loading import MAX_TOKENS, Tokenizer, load_model
from iggy.storage.values import cached_values
from iggy.text.marking import unmark
from iggy.text.words import Span

Pooling = Literal["cls", "mean"]


def pool(hidden: torch.Tensor, attention_mask: torch.Tensor, pooling: Pooling) -> torch.Tensor:
    """(texts, tokens, width) to (texts, width)."""
    if pooling == "cls":
        return hidden[:, 0]
    weights = attention_mask.unsqueeze(-1)
    return (hidden * weights).sum(dim=1) / weights.sum(dim=1).clamp(min=1)


class Embedder:
    """Vectors come from the cache; the encoder is loaded only if one is missing.

    A depth of 1 is the last layer, and 0 the input embeddings, which are static word vectors.
    Several depths give their vectors side by side. With `marked`, the vector of a text's [[word]]
    comes before that of its sentence.
    """

    def __init__(
        self,
        encoder: Encoder,
        pooling: Pooling,
        device: torch.device,
        depths: Sequence[float] = (1.0,),
        marked: bool = False,
    ) -> None:
        self.encoder, self.pooling, self.device = encoder, pooling, device
        self.depths, self.marked = [float(depth) for depth in depths], marked

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        producer = ["embedding", 1, self.encoder.revision, self.pooling, MAX_TOKENS]
        if self.depths != [1] or self.marked:
            producer += [self.depths, self.marked]
        label = f"Vectors from {self.encoder.name}"
        return np.stack(cached_values(texts, producer, self._compute, label, chunk_size=1024))

    @cached_property
    def _parts(self) -> tuple[Tokenizer, Any]:
        return Tokenizer(self.encoder.folder()), load_model(self.encoder, "none", self.device)

    @torch.inference_mode()
    def _compute(self, texts: Sequence[str]) -> list[np.ndarray]:
        items: dict[str, list[tuple[int, Span]]] = defaultdict(list)  # A sentence is read once.
        for row, text in enumerate(texts):
            sentence, span = unmark(text) if self.marked else (text, (0, 0))
            items[sentence].append((row, span))
        sentences, vectors = list(items), {}
        encoded = self._parts[0](sentences, special_tokens=any(self.depths))
        ids = encoded["input_ids"]
        for batch in batches_by_length([len(row) for row in ids], token_budget(self.device)):
            inputs = model_inputs(torch.from_numpy(pad([ids[i] for i in batch])).to(self.device))
            hidden = self._hidden(inputs)
            pooled = pool(hidden, inputs["attention_mask"], self.pooling).cpu()
            for place, at in enumerate(batch):
                for row, span in items[sentences[at]]:
                    vectors[row] = pooled[place]
                    if self.marked:
                        word = _mean_over(span, encoded["offset_mapping"][at], hidden[place])
                        vectors[row] = torch.cat([word.cpu(), pooled[place]])
        return [vectors[row].numpy() for row in range(len(texts))]

    def _hidden(self, inputs: dict[str, torch.Tensor]) -> torch.Tensor:
        """(texts, tokens, depths * width)"""
        model = self._parts[1]
        layers = [model.get_input_embeddings()(inputs["input_ids"])]
        if any(self.depths):
            output = model(**inputs, output_hidden_states=True)
            layers += [*output.hidden_states[1:-1], output.last_hidden_state]
        chosen = (math.ceil(round(depth * (len(layers) - 1), 6)) for depth in self.depths)
        return torch.cat([layers[layer] for layer in chosen], dim=-1)


def _mean_over(span: Span, offsets: Sequence[Span], hidden: torch.Tensor) -> torch.Tensor:
    pieces = [at for at, (start, end) in enumerate(offsets) if start < span[1] and end > span[0]]
    return hidden[pieces].sum(dim=0) / max(1, len(pieces))
