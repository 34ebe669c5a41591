"""A trained model: texts in, scores out."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from scipy.special import expit
from torch import nn

from iggy.encoders.batching import PADDING, batches_by_length, token_budget
from iggy.errors import IggyError
from iggy.inference.inputs import Input
from iggy.progress import progress_bar
from iggy.text.normalise import MAX_CHARACTERS, MAX_WORDS, TextMode, is_too_long, normalise

log = logging.getLogger(__name__)

Arrays = dict[str, np.ndarray]

_TEXTS_AT_ONCE = 20_000


def report_truncation(texts: Iterable[str], mode: TextMode) -> int:
    count = sum(is_too_long(text, mode) for text in texts)
    if count:
        limit = f"{MAX_WORDS} words or {MAX_CHARACTERS} characters"
        log.warning("Truncated %d text(s) at the limit of %s.", count, limit)
    return count


@dataclass
class Classifier:
    architecture: str
    shape: dict[str, Any]  # The network's arguments.
    network: nn.Module
    inputs: Mapping[str, Input]  # By the names of the network's `forward` arguments.
    text_mode: TextMode
    device: torch.device
    # Some training rows' numeric inputs, which explanations take as the usual case.
    background: Arrays = field(default_factory=dict)
    provenance: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.network.to(self.device).eval()

    def score(self, texts: str | Iterable[str]) -> np.ndarray:
        """P(funny) for each text, where funny titles are as common as in the training rows."""
        texts = [texts] if isinstance(texts, str) else list(texts)
        for position, text in enumerate(texts):
            if not isinstance(text, str):
                raise IggyError(f"Text {position} is {text!r}, not a string.")
        report_truncation(texts, self.text_mode)
        return expit(self.logits(texts))

    def logits(self, texts: Sequence[str]) -> np.ndarray:
        """The log-odds of `score`."""
        starts = range(0, len(texts), _TEXTS_AT_ONCE)
        parts = [self.run(self.encode(texts[start : start + _TEXTS_AT_ONCE])) for start in starts]
        return np.concatenate([np.empty(0), *parts])

    def encode(self, texts: Sequence[str]) -> Arrays:
        normalised = [normalise(text, self.text_mode) for text in texts]
        return {name: read(normalised) for name, read in self.inputs.items()}

    @torch.inference_mode()
    def run(self, arrays: Arrays) -> np.ndarray:
        """The network's logits on encoded texts."""
        logits = np.empty(len(next(iter(arrays.values()))))
        lengths = [1] * len(logits)
        if "tokens" in arrays:
            lengths = (arrays["tokens"] != PADDING).sum(axis=1).tolist()
        with progress_bar("Scoring", len(logits), "text") as bar:
            for rows in batches_by_length(lengths, token_budget(self.device)):
                batch = {k: torch.from_numpy(v[rows]).to(self.device) for k, v in arrays.items()}
                logits[rows] = self.network(**batch).cpu().numpy()
                bar.update(len(rows))
        return logits
