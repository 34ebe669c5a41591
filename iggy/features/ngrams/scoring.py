"""Surprisal under an ARPA model: by KenLM, or in Python where KenLM does not build."""

import importlib.util
import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from iggy.features.ngrams.arpa import read_arpa
from iggy.features.ngrams.kneser_ney import START, UNKNOWN

Scorer = Callable[[Sequence[str]], np.ndarray]  # A sentence's words to their surprisals in bits.

_BITS_PER_LOG10 = -math.log2(10)


def load_scorer(path: Path) -> Scorer:
    return kenlm_scorer(path) if importlib.util.find_spec("kenlm") else python_scorer(path)


def kenlm_scorer(path: Path) -> Scorer:
    import kenlm

    config = kenlm.Config()
    config.show_progress = False
    config.arpa_complain = kenlm.ARPALoadComplain.NONE
    model = kenlm.Model(str(path), config)

    def surprisals(words: Sequence[str]) -> np.ndarray:
        scores = model.full_scores(" ".join(words), bos=True, eos=False)
        return np.array([score for score, _, _ in scores]) * _BITS_PER_LOG10

    return surprisals


def python_scorer(path: Path) -> Scorer:
    order, entries = read_arpa(path)

    def log10_probability(gram: list[str]) -> float:
        if entry := entries.get(" ".join(gram)):
            return entry[0]
        return entries.get(" ".join(gram[:-1]), (0, 0))[1] + log10_probability(gram[1:])

    def surprisals(words: Sequence[str]) -> np.ndarray:
        known = [START, *(word if word in entries else UNKNOWN for word in words)]
        grams = (known[max(0, end - order) : end] for end in range(2, len(known) + 1))
        return np.array([log10_probability(gram) for gram in grams]) * _BITS_PER_LOG10

    return surprisals
