"""Read the text collections, public or the user's own."""

import re
from collections.abc import Collection, Iterator, Sequence
from html import unescape
from pathlib import Path

from iggy.errors import IggyError
from iggy.formats.decoding import decode
from iggy.formats.delimited import parse_rows
from iggy.formats.labels import label_column
from iggy.formats.reading import read_bytes, read_table
from iggy.formats.table import TITLE_COLUMNS, Table, header_index

JOKE_LENGTHS = range(10, 201)

_JOKE_COLUMNS = ("joke", "text")
_COMMENT_COLUMNS = ("text", "comment_text", "comment")
_TOXIC_COLUMNS = ("label", "toxic")
_MARKUP = re.compile(r"</?[A-Za-z][\w:-]*(?:\s+[\w:-]+=[^<>]*)?/?>")
_FIX = "docs/data.md gives each resource's columns."


def read_science_titles(paths: Sequence[Path], dropped_fields: Collection[str]) -> Iterator[str]:
    for path in paths:
        table = read_table(path, TITLE_COLUMNS, plain_lines=True)
        titles = table.column(TITLE_COLUMNS, _FIX)
        for title, field in zip(titles, table.find(["field"]) or [""] * len(titles), strict=True):
            if field not in dropped_fields:
                yield _MARKUP.sub("", unescape(title))


def read_jokes(paths: Sequence[Path]) -> Iterator[str]:
    for path in paths:
        table = read_table(path, _JOKE_COLUMNS, plain_lines=True)
        jokes = table.column(_JOKE_COLUMNS, _FIX)
        funny = label_column(table, ["humor"], _FIX) if table.find(["humor"]) else None
        for row, joke in enumerate(jokes):
            if (funny is None or funny[row]) and len(joke.strip()) in JOKE_LENGTHS:
                yield joke


def read_comments(paths: Sequence[Path]) -> tuple[list[str], list[bool]]:
    """Comments, and whether each is toxic."""
    comments, toxic = [], []
    for path in paths:
        table = _headerless_comments(path) or read_table(path, _COMMENT_COLUMNS)
        comments += table.column(_COMMENT_COLUMNS, _FIX)
        toxic += label_column(table, _TOXIC_COLUMNS, _FIX)
    if min(toxic.count(True), toxic.count(False)) < 5:
        raise IggyError(f"{paths[0]} needs at least 5 toxic and 5 benign comments.")
    return comments, toxic


def _headerless_comments(path: Path) -> Table | None:
    """One of the public files is bare `text,label` rows."""
    try:
        rows = parse_rows(decode(read_bytes(path), str(path)), str(path))
    except IggyError:
        return None
    if not rows or len(rows[0][1]) != 2 or header_index(rows[:1], _COMMENT_COLUMNS) is not None:
        return None
    return Table(str(path), ["text", "label"], rows) if rows[0][1][1] in ("0", "1") else None
