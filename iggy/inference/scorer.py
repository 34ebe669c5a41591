"""A trained model: texts in, scores out."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy.special import expit, ndtr

from iggy.errors import IggyError
from iggy.limits import MAX_TEXT, TEXT_TOO_LONG
from iggy.stand_ins import stand_in_lines
from iggy.text.normalise import MAX_CHARACTERS, MAX_WORDS, TextMode, is_too_long, normalise

if TYPE_CHECKING:
    import torch
    from torch import nn

    from iggy.inference.inputs import Input

log = logging.getLogger(__name__)

Arrays = dict[str, np.ndarray]

_TEXTS_AT_ONCE = 20_000


def report_truncation(texts: Iterable[str], mode: TextMode) -> int:
    """Warns of texts that will be cut, and refuses one that is too long to be a text at all."""
    count = 0
    for position, text in enumerate(texts):
        if len(text) > MAX_TEXT:
            raise IggyError(f"Text {position} is {TEXT_TOO_LONG}. Check that it is one text.")
        count += is_too_long(text, mode)
    warn_of_truncation(count)
    return count


def warn_of_truncation(count: int) -> None:
    if count:
        limit = f"{MAX_WORDS} words or {MAX_CHARACTERS} characters"
        log.warning("Truncated %d text(s) at the limit of %s.", count, limit)


@dataclass
class Scorer:
    """Named inputs turn texts into arrays, and a network turns those into one number a text."""

    unit: ClassVar[str] = "score"  # Of the network's output.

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
        """One number for each text. Higher is funnier."""
        return self.to_scores(self.outputs(self._checked(texts)))

    def percentiles(self, scores: np.ndarray) -> np.ndarray | None:
        """The percentage of real paper titles that score lower, if the model has measured them."""
        if reference := self.provenance.get("reference"):
            return np.interp(scores, reference["scores"], reference["percentiles"]).round(2)
        return None

    def notes(self) -> list[str]:
        """What whoever reads the scores should know."""
        notes = stand_in_lines(self.provenance["stand_ins"])
        if reference := self.provenance.get("reference"):
            notes.append(
                "A score is the chance of being funny if half of all papers were. Funny papers are "
                f"rare, and {reference['share_above_half']:.0%} of real titles score above 0.5, so "
                "go by the percentile: the share of real titles that score lower."
            )
        return notes

    def to_scores(self, outputs: np.ndarray) -> np.ndarray:
        return outputs

    def to_chances(self, outputs: np.ndarray) -> np.ndarray:
        """From 0 to 1, for testing against labels. Above 0.5 is funnier than the average item."""
        return ndtr(outputs / np.sqrt(2))

    def outputs(self, texts: Sequence[str]) -> np.ndarray:
        starts = range(0, len(texts), _TEXTS_AT_ONCE)
        parts = [self.run(self.encode(texts[start : start + _TEXTS_AT_ONCE])) for start in starts]
        return np.concatenate([np.empty(0), *parts])

    def encode(self, texts: Sequence[str]) -> Arrays:
        normalised = [normalise(text, self.text_mode) for text in texts]
        return {name: read(normalised) for name, read in self.inputs.items()}

    def run(self, arrays: Arrays) -> np.ndarray:
        """The network's outputs on encoded texts."""
        from iggy.inference.running import run_network  # Here, as the screen needs no torch.

        return run_network(self.network, arrays, self.device)

    def _checked(self, texts: str | Iterable[str]) -> list[str]:
        texts = [texts] if isinstance(texts, str) else list(texts)
        for position, text in enumerate(texts):
            if not isinstance(text, str):
                raise IggyError(f"Text {position} is {text!r}, not a string.")
        report_truncation(texts, self.text_mode)
        return texts


class Classifier(Scorer):
    """Its score is P(funny), where funny titles are as common as in the training rows."""

    unit = "log-odds"

    def to_scores(self, outputs: np.ndarray) -> np.ndarray:
        return expit(outputs)

    def to_chances(self, outputs: np.ndarray) -> np.ndarray:
        return expit(outputs)
