"""Quality of a ranked list. `verdicts` are in rank order: 1, 0, or NaN for an unrated title."""

from collections.abc import Hashable, Sequence

import numpy as np


def precision_curve(verdicts: np.ndarray) -> np.ndarray:
    """At each k, the funny share of the rated titles in the top k. NaN until one is rated."""
    rated = np.cumsum(~np.isnan(verdicts))
    return np.nancumsum(verdicts) / np.where(rated, rated, np.nan)


def ndcg(verdicts: np.ndarray, k: int, funny_in_pool: int) -> float | None:
    """Over the rated titles in the top k, against the best list of as many from the whole pool."""
    gains = verdicts[:k][~np.isnan(verdicts[:k])]
    discounts = 1 / np.log2(np.arange(len(gains)) + 2)
    ideal = discounts[:funny_in_pool].sum()
    return float((gains * discounts).sum() / ideal) if ideal else None


def overlap(first: Sequence[Hashable], second: Sequence[Hashable], k: int) -> float:
    """The share of the top k that two lists have in common; k shrinks to the shorter list."""
    k = min(k, len(first), len(second))
    return len(set(first[:k]) & set(second[:k])) / k
