"""The words, word pairs and runs of characters of many texts, hashed in a few array operations.

Saved students depend on every constant here. A change needs a new architecture name.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

RUN_LENGTHS = (3, 4, 5)

_BASE = 0x9E3779B1  # Odd, so that it has an inverse modulo 2**32.
_MIX = np.uint32(0x85EBCA6B)
_END = ord("\n")  # Normalised texts have no line breaks.
_IN_WORD = np.array([byte > 127 or chr(byte).isalnum() for byte in range(256)])


@dataclass(frozen=True)
class Terms:
    """Text i has the buckets from `starts[i]` up to the next start, and always at least one."""

    buckets: np.ndarray
    starts: np.ndarray

    @property
    def counts(self) -> np.ndarray:
        return np.diff(self.starts, append=len(self.buckets))


def hashed_terms(texts: Sequence[str], bits: int) -> Iterator[Terms]:
    """Words, pairs of words, the number of words, and then runs of each of `RUN_LENGTHS`.

    Bucket 0 stands for no term. A text's terms do not depend on the texts beside it.
    """
    data = np.frombuffer("".join(f" {text} \n" for text in texts).encode(), np.uint8)
    ends = np.flatnonzero(data == _END)
    starts = np.r_[0, ends[:-1] + 1]

    words, first_words = _words(data, starts)
    yield Terms(_bucket(words, 0, bits), first_words)
    # Each text ends in a line feed, which counts as a word and so marks both its ends.
    pairs = np.roll(words, 1) * _MIX + words
    yield Terms(_bucket(pairs, 1, bits), first_words)
    lengths = np.diff(first_words, append=len(words)).astype(np.uint32)
    yield Terms(_bucket(lengths, 2, bits), np.arange(len(texts)))

    padded = np.r_[data, np.zeros(max(RUN_LENGTHS), np.uint8)].astype(np.uint32)
    runs = padded[: len(data)]
    for length in range(2, max(RUN_LENGTHS) + 1):
        runs = runs * np.uint32(_BASE) + padded[length - 1 : length - 1 + len(data)]
        if length in RUN_LENGTHS:
            buckets = _bucket(runs, length, bits)
            for back in range(length):  # These runs reach into the next text.
                buckets[np.maximum(ends - back, starts)] = 0
            yield Terms(buckets, starts)


def _words(data: np.ndarray, text_starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A polynomial hash of each word or mark, and the index of each text's first."""
    in_word = _IN_WORD[data]
    joined = in_word & np.roll(in_word, 1)
    visible = data != ord(" ")
    starts = np.flatnonzero(visible & ~joined)
    powers = np.cumprod(np.full(len(data), _BASE, np.uint32), dtype=np.uint32)
    inverses = np.cumprod(np.full(len(data), pow(_BASE, -1, 2**32), np.uint32), dtype=np.uint32)
    sums = np.add.reduceat(data * visible * powers, starts, dtype=np.uint32)
    return sums * inverses[starts], np.searchsorted(starts, text_starts)


def _bucket(hashes: np.ndarray, kind: int, bits: int) -> np.ndarray:
    mixed = (hashes + np.uint32(kind * _BASE % 2**32)) * _MIX
    mixed ^= mixed >> np.uint32(15)
    mixed *= np.uint32(_BASE)
    return mixed >> np.uint32(32 - bits)
