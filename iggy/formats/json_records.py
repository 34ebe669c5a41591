"""JSON and JSON Lines."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from iggy.errors import IggyError
from iggy.formats.table import Table
from iggy.storage.atomic import write_text


def parse_json(text: str, source: str) -> Table:
    """A list of objects, an object that holds one such list, or an object on each line."""
    try:
        content = json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise IggyError(f"{source}, line {error.lineno}: broken JSON ({error.msg}).") from error
        lines = enumerate(text.split("\n"), start=1)
        content = [_parse_line(line, f"{source}, line {n}") for n, line in lines if line.strip()]
    if isinstance(content, dict):
        lists = [value for value in content.values() if value and _is_records(value)]
        content = lists[0] if len(lists) == 1 and "title" not in content else [content]
    if not _is_records(content):
        raise IggyError(f"{source} should hold one JSON object per row.")
    return Table.from_records(source, content)


def write_json_lines(path: Path, header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    lines = (json.dumps(dict(zip(header, row, strict=True)), ensure_ascii=False) for row in rows)
    write_text(path, "".join(f"{line}\n" for line in lines))


def _parse_line(line: str, place: str) -> Any:
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        raise IggyError(f"{place}: broken JSON ({error.msg}).") from error


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)
