"""Reduce a number per word to a number per text."""

import numpy as np


def reduce_words(values: np.ndarray, statistic: str) -> np.ndarray:
    """(texts, words) to (texts,). NaN marks a word that does not count; no words give 0."""
    counted = ~np.isnan(values)
    count = counted.sum(axis=1)
    if statistic == "count":
        return count
    if statistic in ("max", "min"):
        extreme = np.fmax if statistic == "max" else np.fmin
        return np.nan_to_num(extreme.reduce(values, axis=1))
    mean = np.nansum(values, axis=1) / np.maximum(count, 1)
    if statistic == "mean":
        return mean
    return np.nansum((values - mean[:, None]) ** 2, axis=1) / np.maximum(count, 1)


def stack_words(rows: list[np.ndarray]) -> np.ndarray:
    """Rows of different lengths as one array, filled up with NaN."""
    lengths = np.array([len(row) for row in rows])
    stacked = np.full((len(rows), max(1, lengths.max())), np.nan)
    stacked[np.arange(stacked.shape[1]) < lengths[:, None]] = np.concatenate(rows)
    return stacked
