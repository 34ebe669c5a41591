"""Encoded texts as `datasets` tables, served in batches."""

import math
import uuid
from collections.abc import Iterator

import datasets
import lightning
import numpy as np
import pyarrow as pa
import torch
from torch.utils.data import DataLoader, Sampler

from iggy.encoders.batching import PADDING

_BATCHES_PER_POOL = 50


class Batches(Sampler[list[int]]):
    """An order that depends only on the seed and the epoch, so that a resumed fit repeats it.

    Rows are shuffled, and then sorted by length within pools, which saves most of the padding.
    """

    def __init__(self, lengths: np.ndarray, size: int, seed: int) -> None:
        self.lengths, self.size, self.seed, self.epoch = lengths, size, seed, 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return math.ceil(len(self.lengths) / self.size)

    def __iter__(self) -> Iterator[list[int]]:
        generator = np.random.default_rng([self.seed, self.epoch])
        rows = generator.permutation(len(self.lengths))
        pool = np.arange(len(rows)) // (self.size * _BATCHES_PER_POOL)
        rows = rows[np.lexsort((self.lengths[rows], pool))]
        for batch in generator.permutation(len(self)):
            yield rows[batch * self.size : (batch + 1) * self.size].tolist()


class FeatureDataModule(lightning.LightningDataModule):
    """`columns` holds one 2-D array per network input, and the labels, for all rows."""

    def __init__(
        self,
        columns: dict[str, np.ndarray],
        train: np.ndarray,
        validation: np.ndarray,
        batch_size: int,
        seed: int,
    ) -> None:
        super().__init__()
        lengths = np.ones(len(next(iter(columns.values()))))
        if "tokens" in columns:
            lengths = (columns["tokens"] != PADDING).sum(axis=1)
        self.train_set, self.validation_set = (
            _dataset(columns, train),
            _dataset(columns, validation),
        )
        self.train_batches = Batches(lengths[train], batch_size, seed)
        self.validation_batches = Batches(lengths[validation], batch_size, seed)

    def train_dataloader(self) -> DataLoader:
        return self._loader(self.train_set, self.train_batches)

    def val_dataloader(self) -> DataLoader:
        return self._loader(self.validation_set, self.validation_batches)

    def _loader(self, rows: torch.utils.data.Dataset, batches: Batches) -> DataLoader:
        on_gpu = self.trainer is not None and self.trainer.strategy.root_device.type == "cuda"
        # With the global generator, the loader would shift the dropout of a resumed fit.
        return DataLoader(
            rows, batch_size=None, sampler=batches, generator=torch.Generator(), pin_memory=on_gpu
        )


def _dataset(columns: dict[str, np.ndarray], rows: np.ndarray) -> torch.utils.data.Dataset:
    table = pa.table({name: _arrow(values[rows]) for name, values in columns.items()})
    # Without a fingerprint, `datasets` would hash the whole table to make one.
    dataset = datasets.Dataset(table, fingerprint=uuid.uuid4().hex)
    return _TensorView(dataset.with_format("arrow"))


def _arrow(values: np.ndarray) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])


class _TensorView(torch.utils.data.Dataset):
    """Reads a batch as whole Arrow columns; the "torch" format converts row by row."""

    def __init__(self, dataset: datasets.Dataset) -> None:
        self.dataset = dataset

    def __getitem__(self, rows: list[int]) -> dict[str, torch.Tensor]:
        batch = self.dataset[rows]
        return {
            name: torch.tensor(batch[name].combine_chunks().flatten().to_numpy()).view(
                len(rows), -1
            )
            for name in batch.column_names
        }
