"""Iggy finds and ranks humour in text."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from iggy.errors import IggyError

if TYPE_CHECKING:
    from iggy.inference.scorer import Scorer

__version__ = "0.2.0"
__all__ = ["IggyError", "load"]


def load(model: str | Path = "best", device: str = "auto") -> Scorer:
    """Open a shipped model, a model folder or a run folder. `.score(texts)` gives an array.

    For a folder of your own that has a shipped model's name, write `./best`.
    """
    from iggy.inference.loading import open_model

    return open_model(model, device)
