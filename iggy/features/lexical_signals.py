"""The signals that need no transformer pass, all worked out together for many texts."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache, partial
from itertools import chain
from typing import Any

import joblib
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
from iggy.text.parsing import Parsed
from iggy.text.tagging import load_batch_tagger
from iggy.text.words import LEMMATISER, is_punctuation, lemma, split_words

UNKNOWN_AGE = 16.0
LEAST_BENIGN = 0.01

_NGRAMS = {f"{c}_{n}gram": (c, n) for c in ("science", "pos", "jokes") for n in NGRAM_ORDERS}
OF_TEXTS = ("readability", "crudeness")
OF_WORDS = ("word_length", "aoa", "benign", "funniness", "is_noun", "is_adjective", *_NGRAMS)

_TEXTS_AT_ONCE = 2500
_TEXTS_PER_PROCESS = 10_000  # Fewer do not repay loading the lexicons in another.


def readability(text: Parsed) -> float:
    """The automated readability index (Smith and Senter 1967), with a title as one sentence."""
    words = [word for word in text.words if not is_punctuation(word)]
    if not words:
        return 0.0
    characters = sum(map(str.isalnum, "".join(words)))
    return 4.71 * characters / len(words) + 0.5 * len(words) - 21.43


class LexicalSignals:
    """`lexicons` holds the fitted files by name. They are read only when a value is missing."""

    def __init__(self, lexicons: Mapping[str, Artifact]) -> None:
        self.lexicons = lexicons
        self.producer = [LEMMATISER, {name: one.digest for name, one in lexicons.items()}]

    def __call__(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        """Each signal as (texts, words), filled up with NaN. A large input uses all the cores."""
        processes = max(1, min(joblib.cpu_count(), len(texts) // _TEXTS_PER_PROCESS))
        joint = Signal(
            "Lexical signals",
            [OF_TEXTS, OF_WORDS, *self.producer],
            lambda: partial(self._packed, processes),
            _TEXTS_AT_ONCE * processes,
        )
        return _unpacked(joint(texts))

    def signals(self) -> dict[str, Signal]:
        """Each on its own, as a row a text."""

        def rows_of(name: str) -> Compute:
            def rows(texts: Sequence[str]) -> list[np.ndarray]:
                values = self(texts)
                present = ~np.isnan(values[name if name in OF_TEXTS else "word_length"])
                return [row[kept] for row, kept in zip(values[name], present, strict=True)]

            return rows

        names = (*OF_TEXTS, *OF_WORDS)
        return {n: Signal(n, [n, *self.producer], partial(rows_of, n)) for n in names}

    @cached_property
    def _measurer(self) -> "_Measurer":
        return _Measurer(self.lexicons)

    def _packed(self, processes: int, texts: Sequence[str]) -> list[np.ndarray]:
        if processes == 1:
            return self._measurer(texts)
        size, lexicons = -(-len(texts) // processes), tuple(self.lexicons.items())
        parts = (texts[start : start + size] for start in range(0, len(texts), size))
        jobs = (joblib.delayed(_measure_there)(lexicons, part) for part in parts)
        return list(chain.from_iterable(joblib.Parallel(processes)(jobs)))


class _Measurer:
    """A text's packed row is its `OF_TEXTS`, and then each word's `OF_WORDS`."""

    def __init__(self, lexicons: Mapping[str, Artifact]) -> None:
        folders = {name: lexicon.folder for name, lexicon in lexicons.items()}
        self.tagger = load_batch_tagger(folders["tagger"])
        self.crudeness = Crudeness.load(folders["crudeness"])
        self.funniness = Funniness.load(folders["funniness"])
        self.ages = json.loads((folders["ages"] / WORD_LIST).read_bytes())
        self.ratings = json.loads((folders["funniness"] / WORD_LIST).read_bytes())
        self.ngrams = [(c, load_scorer(arpa_file(folders[c], n))) for c, n in _NGRAMS.values()]
        self.of_word = lru_cache(maxsize=500_000)(self._of_word)

    def __call__(self, texts: Sequence[str]) -> list[np.ndarray]:
        split = [split_words(text) for text in texts]
        parsed = [
            Parsed(words, list(map(lemma, words)), tags)
            for words, tags in zip(split, self.tagger(split), strict=True)
        ]
        lengths = [len(words) for words in split]
        owners = np.repeat(np.arange(len(texts)), lengths)
        alone = np.array(list(map(self.of_word, chain.from_iterable(split)))).reshape(-1, 4)
        tags = np.array([tag[:2] for text in parsed for tag in text.tags], str)
        nouns = tags == "NN"
        has_noun = np.bincount(owners, nouns, len(texts)) > 0
        alone[has_noun[owners] & ~nouns, OF_WORDS.index("funniness")] = np.nan
        surprisals = [
            np.concatenate(
                [score(text.tags if corpus == "pos" else text.lemmas) for text in parsed]
            )
            for corpus, score in self.ngrams
        ]
        of_words = np.column_stack([alone, nouns, tags == "JJ", *surprisals]).astype(np.float32)
        toxic = log_expit([self.crudeness.log_odds(" ".join(words)) for words in split])
        of_texts = np.column_stack([list(map(readability, parsed)), toxic]).astype(np.float32)
        rows = np.split(of_words.ravel(), np.cumsum(lengths)[:-1] * len(OF_WORDS))
        return [np.concatenate(parts) for parts in zip(of_texts, rows, strict=True)]

    def _of_word(self, word: str) -> tuple[float, ...]:
        """The signals that do not depend on the words around."""
        root, benign = lemma(word), max(expit(-self.crudeness.log_odds(word)), LEAST_BENIGN)
        funniness = self.ratings[root] if root in self.ratings else self.funniness([root])[0]
        return len(word), self.ages.get(root, UNKNOWN_AGE), float(benign), float(funniness)


_measurer_there = lru_cache(maxsize=1)(lambda lexicons: _Measurer(dict(lexicons)))


def _measure_there(lexicons: tuple[tuple[str, Artifact], ...], texts: Sequence[str]) -> Any:
    return _measurer_there(lexicons)(texts)


def _unpacked(rows: list[np.ndarray]) -> dict[str, np.ndarray]:
    of_texts = np.array([row[: len(OF_TEXTS)] for row in rows], float)
    of_words = np.concatenate([row[len(OF_TEXTS) :] for row in rows]).reshape(-1, len(OF_WORDS))
    lengths = np.array([len(row) - len(OF_TEXTS) for row in rows]) // len(OF_WORDS)
    stacked = np.full((len(OF_WORDS), len(rows), max(1, lengths.max())), np.nan)
    stacked[:, np.arange(stacked.shape[2]) < lengths[:, None]] = of_words.T
    return dict(zip((*OF_TEXTS, *OF_WORDS), (*of_texts.T[:, :, None], *stacked), strict=True))
