"""Fit, once each, the n-gram models and word lists that the lexical signals read.

Every recipe starts with a number: raise it when the code that builds those files changes.
"""

from __future__ import annotations

import logging
import random
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from iggy.features.corpus import Corpus
from iggy.features.crudeness import Crudeness
from iggy.features.funniness import Funniness
from iggy.features.ngrams.arpa import write_arpa
from iggy.features.ngrams.kneser_ney import count_ngrams, estimate
from iggy.features.table import NGRAM_ORDERS
from iggy.progress import progress_bar
from iggy.resources.corpora import read_comments
from iggy.resources.resource import Resource
from iggy.resources.word_lists import read_ages, read_humour_ratings
from iggy.storage.artifacts import Artifact, cached_artifact
from iggy.storage.atomic import write_json
from iggy.text.tagging import load_batch_tagger, unpack_perceptron
from iggy.text.words import LEMMATISER, lemmas, split_words

if TYPE_CHECKING:
    from iggy.encoders.encoder import Encoder

log = logging.getLogger(__name__)

WORD_LIST = "words.json"


def fit_tagger(resource: Resource) -> Artifact:
    def build(folder: Path) -> None:
        if resource.origin != "sample":
            unpack_perceptron(resource.paths, folder)

    return cached_artifact("tagger", [1, resource.sha256], build)


def fit_ages(resource: Resource) -> Artifact:
    def build(folder: Path) -> None:
        write_json(folder / WORD_LIST, read_ages(resource.paths))

    return cached_artifact("ages", [1, resource.sha256], build)


def fit_crudeness(resource: Resource) -> Artifact:
    def build(folder: Path) -> None:
        log.info("Fitting the crudeness classifier")
        Crudeness.fit(*read_comments(resource.paths)).save(folder)

    return cached_artifact("crudeness", [1, resource.sha256], build)


def fit_funniness(resource: Resource, encoder: Encoder, keep_ratings: bool) -> Artifact:
    def build(folder: Path) -> None:
        log.info("Fitting word funniness")
        ratings = read_humour_ratings(resource.paths)
        Funniness.fit(ratings, encoder).save(folder)
        write_json(folder / WORD_LIST, ratings if keep_ratings else {})

    return cached_artifact("funniness", [1, resource.sha256, encoder.revision, keep_ratings], build)


def fit_lemma_ngrams(corpus: Corpus) -> Artifact:
    def build(folder: Path) -> None:
        _write_models(folder, f"N-grams of {corpus.name}", corpus.texts, lemmas)

    return cached_artifact("lemma-ngrams", [1, corpus.recipe, LEMMATISER], build)


def fit_tag_ngrams(corpus: Corpus, tagger: Artifact, sample_size: int) -> Artifact:
    def build(folder: Path) -> None:
        sample = random.Random(0).sample(corpus.texts, min(sample_size, len(corpus.texts)))
        tags = load_batch_tagger(tagger.folder)([split_words(text) for text in sample])
        _write_models(
            folder, "N-grams of tags", sample, dict(zip(sample, tags, strict=True)).__getitem__
        )

    return cached_artifact("tag-ngrams", [1, corpus.recipe, tagger.digest, sample_size], build)


def arpa_file(folder: Path, order: int) -> Path:
    return folder / f"{order}gram.arpa"


def _write_models(
    folder: Path, label: str, texts: Sequence[str], tokens: Callable[[str], list[str]]
) -> None:
    def sentences() -> Iterator[list[str]]:
        with progress_bar(label, len(texts), "text") as bar:
            for text in texts:
                yield tokens(text)
                bar.update()

    log.info("%s: counting in %d texts", label, len(texts))
    counts = count_ngrams(sentences(), max(NGRAM_ORDERS))
    for order in NGRAM_ORDERS:
        write_arpa(estimate(counts, order), arpa_file(folder, order))
