"""A text's words with their lemmas and tags."""

from dataclasses import dataclass

from iggy.text.tagging import Tagger
from iggy.text.words import lemma, split_words


@dataclass(frozen=True)
class Parsed:
    words: list[str]
    lemmas: list[str]
    tags: list[str]


def parse(text: str, tagger: Tagger) -> Parsed:
    words = split_words(text)
    return Parsed(words, [lemma(word) for word in words], tagger(words))
