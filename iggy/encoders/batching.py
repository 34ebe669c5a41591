"""Batches of token ids with little padding."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

PADDING = -1


def token_budget(device: torch.device) -> int:
    """On a CPU, larger batches only fall out of the cache."""
    return 16_384 if device.type == "cuda" else 1024


def batches_by_length(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Indices of sequences of like length, at most `budget` tokens a batch once padded."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > budget:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def pad(sequences: Sequence[Sequence[int]]) -> np.ndarray:
    """(sequences, longest), filled up with `PADDING`."""
    padded = np.full((len(sequences), max([1, *map(len, sequences)])), PADDING, dtype=np.int64)
    for row, sequence in zip(padded, sequences, strict=True):
        row[: len(sequence)] = sequence
    return padded


def model_inputs(padded: torch.Tensor) -> dict[str, torch.Tensor]:
    """A transformer's arguments, without the columns that hold only padding."""
    present = padded != PADDING
    width = max(1, int(present.sum(dim=1).max()))
    return {
        "input_ids": padded[:, :width].clamp(min=0),
        "attention_mask": present[:, :width].long(),
    }
