"""An item can be one word in its sentence, written so: She [[devoured]] the book."""

import re

from iggy.text.words import Span

_MARKED = re.compile(r"\[\[([^\[\]]+)\]\]")


def mark(word: str) -> str:
    return f"[[{word}]]"


def unmark(text: str) -> tuple[str, Span]:
    """The plain sentence, and where the word is in it. With no mark, that is all of it."""
    if not (found := _MARKED.search(text)):
        return text, (0, len(text))
    start, word = found.start(), found[1]
    return text[:start] + word + text[found.end() :], (start, start + len(word))


def marked_word(text: str) -> str:
    sentence, (start, end) = unmark(text)
    return sentence[start:end]
