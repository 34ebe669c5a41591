"""Iggy finds and ranks humour in text."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from iggy.errors import IggyError

if TYPE_CHECKING:
    from iggy.inference.classifier import Classifier

__version__ = "0.1.0"
__all__ = ["IggyError", "load"]


def load(model: str | Path, device: str = "auto") -> Classifier:
    """Open a model folder or a run folder. `load(folder).score(texts)` gives P(funny)."""
    from iggy.inference.folder import load_model

    return load_model(Path(model).expanduser(), device)
