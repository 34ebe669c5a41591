"""The signals that need no transformer pass."""

import json
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
from scipy.special import expit, log_expit

from iggy.features.crudeness import Crudeness
from iggy.features.funniness import Funniness
from iggy.features.lexicons import WORD_LIST, arpa_file
from iggy.features.ngrams.scoring import load_scorer
from iggy.features.signal import Signal
from iggy.features.table import NGRAM_ORDERS
from iggy.storage.artifacts import Artifact
from iggy.storage.values import Compute
from iggy.text.parsing import Parsed, parse
from iggy.text.tagging import load_tagger
from iggy.text.words import LEMMATISER, is_punctuation

UNKNOWN_AGE = 16.0
LEAST_BENIGN = 0.01

Measure = Callable[[Parsed], Any]


def readability(text: Parsed) -> float:
    """The automated readability index (Smith and Senter 1967), with a title as one sentence."""
    words = [word for word in text.words if not is_punctuation(word)]
    if not words:
        return 0.0
    characters = sum(character.isalnum() for word in words for character in word)
    return 4.71 * characters / len(words) + 0.5 * len(words) - 21.43


class LexicalSignals:
    """`lexicons` holds the fitted files by name. Each is read only when a value is missing."""

    def __init__(self, lexicons: Mapping[str, Artifact]) -> None:
        self.lexicons = lexicons
        self._parse = lru_cache(maxsize=50_000)(lambda text: parse(text, self._tagger))

    def signals(self) -> dict[str, Signal]:
        # Name: the lexicon that it reads besides the tagger, and how to make its measure.
        recipes: dict[str, tuple[str, Callable[[], Measure]]] = {
            "is_noun": ("tagger", lambda: partial(_has_tag, "NN")),
            "is_adjective": ("tagger", lambda: partial(_has_tag, "JJ")),
            "word_length": ("tagger", lambda: lambda text: [len(word) for word in text.words]),
            "readability": ("tagger", lambda: readability),
            "aoa": ("ages", self._age),
            "crudeness": ("crudeness", lambda: self._log_toxic),
            "benign": ("crudeness", lambda: self._benign),
            "funniness": ("funniness", self._funniness),
        }
        for corpus in ("science", "pos", "jokes"):
            for n in NGRAM_ORDERS:
                recipes[f"{corpus}_{n}gram"] = (corpus, partial(self._surprisal, corpus, n))
        parser = [self.lexicons["tagger"].digest, LEMMATISER]
        return {
            name: Signal(
                name, [name, self.lexicons[own].digest, *parser], partial(self._load, make)
            )
            for name, (own, make) in recipes.items()
        }

    def _load(self, make: Callable[[], Measure]) -> Compute:
        measure = make()
        return lambda texts: [np.atleast_1d(measure(self._parse(text))) for text in texts]

    @cached_property
    def _tagger(self) -> Any:
        return load_tagger(self.lexicons["tagger"].folder)

    @cached_property
    def _crudeness(self) -> Crudeness:
        return Crudeness.load(self.lexicons["crudeness"].folder)

    def _word_list(self, lexicon: str) -> dict[str, float]:
        return json.loads((self.lexicons[lexicon].folder / WORD_LIST).read_bytes())

    def _surprisal(self, corpus: str, order: int) -> Measure:
        score = load_scorer(arpa_file(self.lexicons[corpus].folder, order))
        return lambda text: score(text.tags if corpus == "pos" else text.lemmas)

    def _age(self) -> Measure:
        ages = self._word_list("ages")
        return lambda text: [ages.get(lemma, UNKNOWN_AGE) for lemma in text.lemmas]

    def _log_toxic(self, text: Parsed) -> float:
        return log_expit(self._crudeness.log_odds(" ".join(text.words)))

    def _benign(self, text: Parsed) -> np.ndarray:
        log_odds = np.array([self._crudeness.log_odds(word) for word in text.words])
        return np.maximum(expit(-log_odds), LEAST_BENIGN)

    def _funniness(self) -> Measure:
        predict = Funniness.load(self.lexicons["funniness"].folder)
        ratings = self._word_list("funniness")

        def of_nouns(text: Parsed) -> np.ndarray:
            pairs = zip(text.lemmas, predict(text.lemmas), strict=True)
            values = np.array([ratings.get(lemma, predicted) for lemma, predicted in pairs])
            nouns = _has_tag("NN", text)
            return np.where(nouns, values, np.nan) if any(nouns) else values

        return of_nouns


def _has_tag(prefix: str, text: Parsed) -> list[bool]:
    return [tag.startswith(prefix) for tag in text.tags]
