"""Where shards of titles are scored, and the code that runs there."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np

from iggy.errors import IggyError
from iggy.inference.loading import open_model
from iggy.inference.manifest import MANIFEST, SHIPPED, model_folder
from iggy.inference.scorer import Scorer
from iggy.inference.screen import Screen
from iggy.storage.digest import file_digest
from iggy.storage.values import nothing_stored

# These read no encoder and no features, so screening for them would save little.
_QUICK = (Screen.ARCHITECTURE, "word_regression", "cue_regression", "forest", "counting")


@dataclass(frozen=True)
class ModelAddress:
    """A model as another machine can find it."""

    place: str  # A shipped model's name, or an absolute path.
    digest: str
    device: str

    @classmethod
    def of(cls, model: str | Path, device: str) -> ModelAddress:
        folder = model_folder(model)
        place = str(model if model in SHIPPED else folder)
        return cls(place, file_digest(folder / MANIFEST), device)

    def open(self) -> Scorer:
        return _opened(self)


class Workers(Protocol):
    def capacity(self) -> int:
        """How many shards to have under way at once."""

    def setting(self, model: ModelAddress) -> Setting: ...

    def submit(self, model: ModelAddress, titles: list[str]) -> Callable[[], np.ndarray]:
        """Start on a shard. The result waits for its scores."""


@dataclass(frozen=True)
class Setting:
    """How a machine runs a model."""

    is_quick: bool
    precision: str
    shard_size: int


class ThisProcess:
    def capacity(self) -> int:
        return 1

    def setting(self, model: ModelAddress) -> Setting:
        return local_setting(model)

    def submit(self, model: ModelAddress, titles: list[str]) -> Callable[[], np.ndarray]:
        return lambda: score_shard(model, titles)


def is_quick(model: Scorer) -> bool:
    return model.architecture in _QUICK


def local_setting(address: ModelAddress) -> Setting:
    model = address.open()
    if is_quick(model):
        return Setting(True, "float32", 10_000)
    from iggy.encoders.batching import texts_at_once
    from iggy.encoders.precision import precision_name

    # A shard is the most that a kill loses, and masked language models are far slower still.
    is_masked = getattr(model.inputs.get("features"), "encoders", None)
    size = texts_at_once(100 if is_masked else 500, model.device)
    return Setting(False, precision_name(model.device), size)


def score_shard(address: ModelAddress, titles: Sequence[str]) -> np.ndarray:
    model = address.open()
    with nothing_stored():
        return model.to_scores(model.outputs(titles))


@lru_cache(maxsize=1)  # One stage's encoders at a time.
def _opened(address: ModelAddress) -> Scorer:
    if ModelAddress.of(address.place, address.device) != address:
        raise IggyError(f"{address.place} is not the model that the search began with.")
    return open_model(address.place, address.device)
