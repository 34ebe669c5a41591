"""JSON of any size: a line at a time, or an item at a time from its list of records."""

import json
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from iggy.errors import IggyError
from iggy.formats.json_records import (
    WRAPPERS,
    is_json_lines,
    parse_json,
    parse_json_lines,
    table_of_items,
)
from iggy.formats.pieces import after_last, cut_pieces, too_long
from iggy.formats.table import Table
from iggy.limits import MAX_RECORD, TOO_DEEP

_ITEMS_AT_ONCE = 5000
_LIST_STARTS = [
    re.compile(pattern)
    for pattern in (r"\A\s*\[", rf'"(?:{"|".join(WRAPPERS)})"\s*:\s*\[', r":\s*\[(?=\s*\{)")
]
_SPACE = re.compile(r"\s*")


def stream_json(blocks: Iterable[str], source: str) -> Iterator[Table]:
    blocks = filter(None, blocks)
    text = next(blocks)
    if not (more := next(blocks, "")):
        yield parse_json(text, source)
    elif _is_lines(text):
        for piece in cut_pieces(chain([text, more], blocks), source, after_last("\n")):
            yield parse_json_lines(piece.text, source).renumbered(piece.lines_before)
    else:
        items, done = _wrapped_items(text + more, blocks, source), 0
        while part := list(islice(items, _ITEMS_AT_ONCE)):
            yield table_of_items(part, source).renumbered(done)
            done += len(part)
        yield table_of_items([], source)


def _wrapped_items(text: str, blocks: Iterator[str], source: str) -> Iterator[Any]:
    """The list is guessed from the file's start, and the guess is checked at its end."""
    if start := next(filter(None, (pattern.search(text) for pattern in _LIST_STARTS)), None):
        opening, rest = text[: start.end()], chain([text[start.end() :]], blocks)
        del text, start
        closing = yield from _items(rest, source)
        while len(closing) <= MAX_RECORD and (more := next(blocks, "")):
            closing += more
        with suppress(IggyError):
            if parse_json(opening + '{"title": "!"}' + closing, source).find(["title"]) == ["!"]:
                return
    raise IggyError(f"{source} is large, and not one list of records. Save it as JSON Lines.")


def _is_lines(start: str) -> bool:
    """Each line may be a whole page of results, too long for many to be in view."""
    return is_json_lines(start) or bool(re.match(r"\s*[{\[].*[}\]][ \t]*\n\s*[{\[]", start))


def _items(blocks: Iterator[str], source: str) -> Generator[Any, None, str]:
    """Of a list whose opening bracket has been read. Returns the text from its closing one."""
    decoder, text, at, count = json.JSONDecoder(), "", 0, 0
    while True:
        try:
            start = _after_space(text, at)
            if text[start] == "]":
                return text[start:]
            item, end = decoder.raw_decode(text, start)
            end = _after_space(text, end)
            if text[end] not in ",]":
                raise json.JSONDecodeError("a comma is missing", text, end)
        except RecursionError as error:
            raise IggyError(f"{source}, record {count + 1}: {TOO_DEEP}.") from error
        except (ValueError, IndexError) as error:
            # The block may only have ended within the item. One that is broken never ends.
            is_cut = getattr(error, "pos", len(text)) > len(text) - 20 or "Unterm" in str(error)
            more = next(filter(None, blocks), "") if is_cut else ""
            if not more:
                reason = getattr(error, "msg", "it breaks off")
                raise IggyError(f"{source}, record {count + 1}: broken JSON ({reason}).") from error
            if len(text) - at > MAX_RECORD:
                raise too_long(source, f"record {count + 1}") from None
            text, at = text[at:] + more, 0
        else:
            yield item
            at, count = end + (text[end] == ","), count + 1


def _after_space(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    return space.end() if space else at
