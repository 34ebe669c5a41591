"""The linguistic features of Simpson et al. (2019), each a mean over a text's words."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable, Sequence
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch

from iggy.errors import missing_extra
from iggy.resources.counts import read_bigram_counts, read_synset_counts
from iggy.resources.resource import Resource
from iggy.storage.artifacts import Artifact, cached_artifact
from iggy.storage.atomic import write_json
from iggy.text.marking import marked_word, unmark
from iggy.text.words import is_punctuation, lemma, split_words


def lower_words(text: str) -> list[str]:
    return [word for word in split_words(text.lower()) if not is_punctuation(word)]


def _mean(values: Iterable[float]) -> float:
    values = list(values)
    return sum(values) / max(1, len(values))


class Frequency:
    """On wordfreq's logarithmic Zipf scale. With `marked`, also that of the [[word]] alone."""

    def __init__(self, marked: bool) -> None:
        if find_spec("wordfreq") is None:
            raise missing_extra("wordfreq", "The frequency feature")
        self.marked = marked

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        from wordfreq import zipf_frequency

        parts = ([unmark(t)[0], marked_word(t)] if self.marked else [t] for t in texts)
        return np.array(
            [[_mean(zipf_frequency(w, "en") for w in lower_words(p)) for p in row] for row in parts]
        )

    def save(self, folder: Path) -> dict[str, Any]:
        return {"marked": self.marked}

    @classmethod
    def load(cls, folder: Path, saved: dict[str, Any], device: torch.device) -> Frequency:
        return cls(saved["marked"])


class _CountTable:
    name: ClassVar[str]
    read: ClassVar[Callable[[Sequence[Path]], dict[str, int]]]

    def __init__(self, artifact: Artifact) -> None:
        self.artifact = artifact
        self.counts: dict[str, int] = json.loads((artifact.folder / "counts.json").read_bytes())

    @classmethod
    def fit(cls, resource: Resource) -> Self:
        def build(folder: Path) -> None:
            write_json(folder / "counts.json", cls.read(resource.paths))

        return cls(cached_artifact(cls.name, [1, resource.sha256], build))

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        return np.array([[_mean(self._values(lower_words(text)))] for text in texts])

    def _values(self, words: list[str]) -> Iterable[float]:
        raise NotImplementedError

    def save(self, folder: Path) -> dict[str, Any]:
        self.artifact.copy_to(folder / "lexicons" / self.name)
        return {}

    @classmethod
    def load(cls, folder: Path, saved: dict[str, Any], device: torch.device) -> Self:
        return cls(Artifact.open(folder / "lexicons" / cls.name))


class Polysemy(_CountTable):
    """WordNet synsets of the word, or else of its lemma."""

    name, read = "polysemy", read_synset_counts

    def _values(self, words: list[str]) -> Iterable[float]:
        return (self.counts.get(word) or self.counts.get(lemma(word), 0) for word in words)


class Bigrams(_CountTable):
    """log10(1 + count) of each two neighbouring words."""

    name, read = "bigrams", read_bigram_counts

    def _values(self, words: list[str]) -> Iterable[float]:
        return (math.log10(1 + self.counts.get(f"{a} {b}", 0)) for a, b in pairwise(words))
