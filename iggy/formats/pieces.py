"""Cut a stream of text between records, so that a file of any size is parsed a piece at a time."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from iggy.errors import IggyError
from iggy.limits import MAX_RECORD, RECORD_TOO_LONG

Boundary = Callable[[str], int]  # Where the last record of a text starts.


@dataclass(frozen=True)
class Piece:
    text: str
    lines_before: int
    is_last: bool


def cut_pieces(blocks: Iterable[str], source: str, boundary: Boundary) -> Iterator[Piece]:
    """A file of one block is one piece."""
    text, lines = "", 0
    for block in filter(None, blocks):
        if at := boundary(text):
            yield Piece(text[:at], lines, is_last=False)
            text, lines = text[at:], lines + text.count("\n", 0, at)
        if len(text) > MAX_RECORD:
            raise too_long(source, f"line {lines + 1}")
        text += block
    yield Piece(text, lines, is_last=True)


def after_last(character: str) -> Boundary:
    return lambda text: text.rfind(character) + 1


def before_last(start: re.Pattern[str]) -> Boundary:
    return lambda text: sum(found.start() for found in deque(start.finditer(text), maxlen=1))


def too_long(source: str, place: str) -> IggyError:
    return IggyError(f"{source}, {place}: {RECORD_TOO_LONG}. Check that this is the right file.")
