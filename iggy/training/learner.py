"""What the loop over folds asks of a model."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from iggy.data.splits import Fold
from iggy.inference.scorer import Arrays, Classifier

BACKGROUND_ROWS = 64


@dataclass(frozen=True)
class Fitted:
    classifier: Classifier
    chosen: dict[str, Any] = field(default_factory=dict)  # Settings picked on validation rows.


class Learner(Protocol):
    """It holds all texts and labels, and is told which rows to use."""

    def fit(self, fold: Fold, name: str) -> Fitted: ...

    def scores(self, classifier: Classifier, rows: np.ndarray) -> np.ndarray: ...


def sample_background(arrays: Arrays, train: np.ndarray, seed: int) -> Arrays:
    """Only numbers: token and word ids would put training texts in the model folder."""
    rows = np.random.default_rng(seed).permutation(train)[:BACKGROUND_ROWS]
    return {name: array[rows] for name, array in arrays.items() if array.dtype.kind == "f"}
