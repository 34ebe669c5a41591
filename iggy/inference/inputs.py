"""What a network reads: each input turns normalised texts into one row per text."""

from __future__ import annotations

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch

from iggy.encoders.batching import pad
from iggy.encoders.embedding import Embedder
from iggy.encoders.encoder import Encoder
from iggy.encoders.files import setup_files
from iggy.encoders.loading import Tokenizer
from iggy.features.cues import CUES
from iggy.storage.atomic import write_json
from iggy.text.words import split_words


class Input(Protocol):
    def __call__(self, texts: Sequence[str]) -> np.ndarray: ...

    def save(self, folder: Path) -> dict[str, Any]:
        """Write its files into the model folder, and return the rest as JSON for `load`."""

    @classmethod
    def load(cls, folder: Path, saved: dict[str, Any], device: torch.device) -> Input: ...


class EmbeddingInput(Embedder):
    """A frozen encoder's vector."""

    def save(self, folder: Path) -> dict[str, Any]:
        options = {"pooling": self.pooling, "depths": self.depths, "marked": self.marked}
        return {"encoder": self.encoder.save(folder), **options}

    @classmethod
    def load(cls, folder: Path, saved: dict[str, Any], device: torch.device) -> EmbeddingInput:
        encoder = Encoder.load(folder, saved["encoder"])
        return cls(encoder, saved["pooling"], device, saved["depths"], saved["marked"])


class TokenInput:
    """Padded word-piece ids, for an encoder that is part of the network."""

    FOLDER = "tokenizer"

    def __init__(self, source: Path, max_tokens: int) -> None:
        self.source, self.tokenizer = source, Tokenizer(source, max_tokens)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        return pad(self.tokenizer(texts)["input_ids"])

    def save(self, folder: Path) -> dict[str, Any]:
        (folder / self.FOLDER).mkdir()
        for file in setup_files(self.source):
            shutil.copyfile(file, folder / self.FOLDER / file.name)
        return {"max_tokens": self.tokenizer.limit}

    @classmethod
    def load(cls, folder: Path, saved: dict[str, Any], device: torch.device) -> TokenInput:
        return cls(folder / cls.FOLDER, saved["max_tokens"])


class WordInput:
    """Padded ids of a text's distinct words: a binary bag of words."""

    FILE = "vocabulary.json"

    def __init__(self, vocabulary: list[str]) -> None:
        self.ids = {word: number for number, word in enumerate(vocabulary)}

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        bags = ({word for word in split_words(text.lower()) if word in self.ids} for text in texts)
        return pad([sorted(self.ids[word] for word in bag) for bag in bags])

    def save(self, folder: Path) -> dict[str, Any]:
        write_json(folder / self.FILE, list(self.ids))
        return {}

    @classmethod
    def load(cls, folder: Path, saved: dict[str, Any], device: torch.device) -> WordInput:
        return cls(json.loads((folder / cls.FILE).read_bytes()))


class CueInput:
    """Surface facts, for the simple baselines."""

    def __init__(self, names: list[str]) -> None:
        self.names = names

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        return np.array([[CUES[name](text) for name in self.names] for text in texts], np.float32)

    def save(self, folder: Path) -> dict[str, Any]:
        return {"names": self.names}

    @classmethod
    def load(cls, folder: Path, saved: dict[str, Any], device: torch.device) -> CueInput:
        return cls(saved["names"])
