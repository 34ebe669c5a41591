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
        self.signals = LexicalSignals(lexicons).signals()
        self.signals |= transformer_signals(encoders, mask_stride, device)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, features), all finite."""
        features = [FEATURES[name] for name in self.names]
        needed = {signal for feature in features for signal in feature.signals}
        words = {
            name: stack_words(signal(texts))
            for name, signal in self.signals.items()
            if name in needed
        }
        columns = [
            reduce_words(feature.combine(*(words[s] for s in feature.signals)), feature.statistic)
            for feature in features
        ]
        return np.stack(columns, axis=1).astype(np.float32)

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
