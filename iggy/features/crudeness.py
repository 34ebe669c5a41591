"""How toxic a text is, by an NB-SVM (Wang and Manning 2012).

A linear SVM on binary word and bigram indicators, each scaled by its naive Bayes log-count
ratio. Platt scaling on out-of-fold margins turns the margin into log-odds.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import LinearSVC

from iggy.storage.atomic import write_json
from iggy.text.normalise import fold_case_and_accents
from iggy.text.words import is_punctuation, split_words

_FILE = "weights.json"
_SVM_C = 0.1
_SVM_SHARE = 0.25  # The paper's beta: the rest of each weight is the mean magnitude.


@dataclass(frozen=True)
class Crudeness:
    weights: dict[str, float]
    bias: float

    @classmethod
    def fit(cls, comments: Sequence[str], toxic: Sequence[bool]) -> Crudeness:
        vectoriser = CountVectorizer(analyzer=_terms, binary=True, min_df=2, dtype=np.float64)
        terms, labels = vectoriser.fit_transform(comments), np.array(toxic)
        margins = np.empty(len(labels))
        for train, held in StratifiedKFold(5, shuffle=True, random_state=0).split(terms, labels):
            weights, bias = _nb_svm(terms[train], labels[train])
            margins[held] = terms[held] @ weights + bias
        platt = LogisticRegression().fit(margins[:, None], labels)
        slope, intercept = platt.coef_[0, 0], platt.intercept_[0]
        weights, bias = _nb_svm(terms, labels)
        names = vectoriser.get_feature_names_out()
        scaled = dict(zip(names, (slope * weights).round(6).tolist(), strict=True))
        return cls(scaled, round(float(slope * bias + intercept), 6))

    def log_odds(self, text: str) -> float:
        return self.bias + sum(self.weights.get(term, 0.0) for term in _terms(text))

    def save(self, folder: Path) -> None:
        write_json(folder / _FILE, {"weights": self.weights, "bias": self.bias})

    @classmethod
    def load(cls, folder: Path) -> Crudeness:
        return cls(**json.loads((folder / _FILE).read_bytes()))


def _terms(text: str) -> list[str]:
    words = [word for word in split_words(fold_case_and_accents(text)) if not is_punctuation(word)]
    return list(dict.fromkeys([*words, *map(" ".join, pairwise(words))]))


def _nb_svm(terms: Any, toxic: np.ndarray) -> tuple[np.ndarray, float]:
    """Weights on the plain indicators, and the bias."""
    in_toxic, in_benign = (1 + np.ravel(terms[rows].sum(axis=0)) for rows in (toxic, ~toxic))
    ratio = np.log(in_toxic / in_toxic.sum()) - np.log(in_benign / in_benign.sum())
    svm = LinearSVC(C=_SVM_C, random_state=0, max_iter=5000)
    svm.fit(terms.multiply(ratio).tocsr(), toxic)
    blended = _SVM_SHARE * svm.coef_[0] + (1 - _SVM_SHARE) * np.abs(svm.coef_).mean()
    return blended * ratio, _SVM_SHARE * float(svm.intercept_[0])
