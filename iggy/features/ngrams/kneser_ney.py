"""Interpolated modified Kneser-Ney estimation (Chen and Goodman 1998).

    p(w | h) = (a(hw) - D(a(hw))) / a(h.)  +  b(h) p(w | h without its first word)
    b(h)     = sum over w of D(a(hw)) / a(h.)

`a` is the count at the highest order and for n-grams that begin a sentence. Otherwise it is
the number of distinct words seen before the n-gram. Unigrams are interpolated with the uniform
distribution, which is where unknown words get their share.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

UNKNOWN, START, END = "<unk>", "<s>", "</s>"
_START_ID, _END_ID = 1, 2

# For counts of 1, 2, and 3 or more, where a corpus is too small or too dense to estimate them.
FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)


@dataclass(frozen=True)
class Grams:
    """The distinct n-grams of one order. Indices point into the order below."""

    prefix: np.ndarray  # The n-gram without its last word.
    suffix: np.ndarray  # The n-gram without its first word.
    word: np.ndarray  # Its last word, in the vocabulary.
    count: np.ndarray
    begins_sentence: np.ndarray


@dataclass(frozen=True)
class Counts:
    vocabulary: list[str]
    grams: list[Grams]  # Unigrams first.


@dataclass(frozen=True)
class NgramModel:
    counts: Counts
    probabilities: list[np.ndarray]  # One array an order.
    backoffs: list[np.ndarray]  # One array for each order but the highest.


def count_ngrams(sentences: Iterable[Sequence[str]], order: int) -> Counts:
    ids = {UNKNOWN: 0, START: _START_ID, END: _END_ID}
    stream: list[int] = []
    for sentence in sentences:
        stream += (_START_ID, *[ids.setdefault(word, len(ids)) for word in sentence], _END_ID)
    tokens, words = np.array(stream, dtype=np.int64), np.arange(len(ids))
    counts = np.bincount(tokens[tokens != _START_ID], minlength=len(ids))
    grams = [Grams(words * 0, words * 0, words, counts, words == _START_ID)]

    ending_at = tokens  # The n-gram that ends at each position, or -1 if none fits there.
    for _ in range(1, order):
        ends = 1 + np.flatnonzero((ending_at[:-1] >= 0) & (tokens[1:] != _START_ID))
        keys = ending_at[ends - 1] * len(ids) + tokens[ends]
        _, first, index, counts = np.unique(
            keys, return_index=True, return_inverse=True, return_counts=True
        )
        prefix, suffix = ending_at[ends[first] - 1], ending_at[ends[first]]
        begins = grams[-1].begins_sentence[prefix]
        grams.append(Grams(prefix, suffix, tokens[ends[first]], counts, begins))
        ending_at = np.full(len(tokens), -1)
        ending_at[ends] = index
    return Counts(list(ids), grams)


def estimate(counts: Counts, order: int) -> NgramModel:
    lower = np.array([1 / (len(counts.vocabulary) - 1)])  # START is never predicted.
    probabilities, backoffs = [], []
    for n, grams in enumerate(counts.grams[:order], start=1):
        adjusted = grams.count
        if n < order:
            words_before = np.bincount(counts.grams[n].suffix, minlength=len(grams.count))
            adjusted = np.where(grams.begins_sentence, grams.count, words_before)
        discount = np.array([0, *discounts(adjusted)])[np.minimum(adjusted, 3)]
        total = np.bincount(grams.prefix, adjusted, minlength=len(lower))
        freed = np.bincount(grams.prefix, discount, minlength=len(lower))
        backoff = np.divide(freed, total, out=np.ones(len(lower)), where=total > 0)
        own = (adjusted - discount) / total[grams.prefix]
        lower = own + backoff[grams.prefix] * lower[grams.suffix]
        probabilities.append(lower)
        backoffs.append(backoff)
    probabilities[0][_START_ID] = 0
    return NgramModel(counts, probabilities, backoffs[1:])


def discounts(counts: np.ndarray) -> tuple[float, ...]:
    """D(k) = k - (k + 1) Y n[k+1] / n[k], where n[k] n-grams have count k, Y = n1 / (n1 + 2 n2)."""
    n = [int(np.sum(counts == k)) for k in range(5)]
    if not all(n[1:4]):
        return FALLBACK_DISCOUNTS
    y = n[1] / (n[1] + 2 * n[2])
    estimated = tuple(k - (k + 1) * y * n[k + 1] / n[k] for k in (1, 2, 3))
    return estimated if min(estimated) > 0 else FALLBACK_DISCOUNTS
