"""Normalised texts to a matrix of features."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from iggy.encoders.encoder import Encoder
from iggy.features.lexical_signals import LexicalSignals
from iggy.features.statistics import reduce_words, stack_words
from iggy.features.table import FEATURES
from iggy.features.transformer_signals import transformer_signals
from iggy.storage.artifacts import Artifact

LEXICONS = ("tagger", "science", "pos", "jokes", "ages", "crudeness", "funniness")

_REDUCED_AT_ONCE = 1000


class FeatureExtractor:
    def __init__(
        self,
        names: Sequence[str],
        lexicons: Mapping[str, Artifact],
        encoders: Mapping[str, Encoder],
        mask_stride: int | None,
        device: torch.device,
    ) -> None:
        self.names, self.lexicons = list(names), lexicons
        self.encoders, self.mask_stride = encoders, mask_stride
        self.lexical = LexicalSignals(lexicons)
        self.signals = self.lexical.signals() | transformer_signals(encoders, mask_stride, device)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, features), all finite."""
        features = [FEATURES[name] for name in self.names]
        needed = {signal for feature in features for signal in feature.signals}
        words = self.lexical(texts)
        for name in sorted(needed - set(words)):
            words[name] = stack_words(self.signals[name](texts))
        # Texts of like length are reduced together, and not over the padding of the longest.
        lengths = np.isfinite(words["word_length"]).sum(axis=1)
        matrix = np.empty((len(texts), len(features)), np.float32)
        for rows in np.array_split(np.argsort(lengths), 1 + len(texts) // _REDUCED_AT_ONCE):
            part = {name: words[name][rows, : max(1, lengths[rows[-1]])] for name in needed}
            for column, feature in enumerate(features):
                combined = feature.combine(*(part[signal] for signal in feature.signals))
                matrix[rows, column] = reduce_words(combined, feature.statistic)
        return matrix

    def save(self, folder: Path) -> dict[str, Any]:
        for name, lexicon in self.lexicons.items():
            lexicon.copy_to(folder / "lexicons" / name)
        encoders = {slot: encoder.save(folder) for slot, encoder in self.encoders.items()}
        return {"names": self.names, "encoders": encoders, "mask_stride": self.mask_stride}

    @classmethod
    def load(cls, folder: Path, saved: dict[str, Any], device: torch.device) -> FeatureExtractor:
        lexicons = {name: Artifact.open(folder / "lexicons" / name) for name in LEXICONS}
        encoders = {slot: Encoder.load(folder, one) for slot, one in saved["encoders"].items()}
        return cls(saved["names"], lexicons, encoders, saved["mask_stride"], device)
