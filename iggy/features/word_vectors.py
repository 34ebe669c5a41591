"""The mean of a text's word vectors, from a word2vec file."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import torch

from iggy.errors import IggyError
from iggy.features.linguistic import lower_words
from iggy.formats.word2vec import read_word2vec
from iggy.storage.artifacts import Artifact, cached_artifact
from iggy.storage.atomic import write_json
from iggy.storage.digest import file_digest
from iggy.text.marking import marked_word, unmark

MOST_WORDS = 300_000  # Such files put the commonest first, and a model keeps its own copy.

_FOLDER = "lexicons/word_vectors"


class WordVectors:
    """Unknown words are left out. With `marked`, the [[word]]'s own vector comes first."""

    def __init__(self, artifact: Artifact, marked: bool) -> None:
        self.artifact, self.marked = artifact, marked
        words = json.loads((artifact.folder / "words.json").read_bytes())
        self.rows = {word: row for row, word in enumerate(words)}
        self.table = safetensors.numpy.load_file(artifact.folder / "vectors.safetensors")["vectors"]

    @classmethod
    def fit(cls, path: Path, marked: bool) -> WordVectors:
        if not path.is_file():
            raise IggyError(f"There is no file {path}. Check item_features.word_vectors.")

        def build(folder: Path) -> None:
            vectors: dict[str, np.ndarray] = {}
            for word, vector in read_word2vec(path):
                if lower_words(word) == [word.lower()]:
                    vectors.setdefault(word.lower(), vector)
                if len(vectors) == MOST_WORDS:
                    break
            if not vectors:
                raise IggyError(f"{path} holds no words.")
            write_json(folder / "words.json", list(vectors))
            table = {"vectors": np.stack(list(vectors.values()))}
            safetensors.numpy.save_file(table, folder / "vectors.safetensors")

        return cls(cached_artifact("word_vectors", [1, file_digest(path)], build), marked)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        parts = ([marked_word(t), unmark(t)[0]] if self.marked else [t] for t in texts)
        return np.array([np.concatenate([self._mean(part) for part in row]) for row in parts])

    def _mean(self, text: str) -> np.ndarray:
        rows = [self.rows[word] for word in lower_words(text) if word in self.rows]
        return self.table[rows].sum(axis=0) / max(1, len(rows))

    def save(self, folder: Path) -> dict[str, Any]:
        self.artifact.copy_to(folder / _FOLDER)
        return {"marked": self.marked}

    @classmethod
    def load(cls, folder: Path, saved: dict[str, Any], device: torch.device) -> WordVectors:
        return cls(Artifact.open(folder / _FOLDER), saved["marked"])
