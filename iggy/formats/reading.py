"""Read a user's table, choosing the parser by the file's content."""

import gzip
import re
import zlib
from collections.abc import Sequence
from pathlib import Path

from iggy.errors import IggyError
from iggy.formats.decoding import decode
from iggy.formats.delimited import find_delimiter, parse_delimited
from iggy.formats.json_records import parse_json
from iggy.formats.table import Table

_JSON_START = re.compile(r'\s*(\[\s*[{\]]|\{\s*")')


def read_table(path: Path, names: Sequence[str], plain_lines: bool = False) -> Table:
    """`names` are columns to know the header by.

    With `plain_lines`, a file with no such header is one column, `names[0]`, of a text a line,
    unless its name says that it is a table.
    """
    content, source = read_bytes(path), str(path)
    if content.startswith(b"PK\x03\x04"):
        from iggy.formats.workbook import parse_workbook

        return parse_workbook(content, source, names)
    if content.startswith(b"PAR1") and b"\0" in content:
        from iggy.formats.parquet import parse_parquet

        return parse_parquet(content, source)
    text = decode(content, source)
    if _JSON_START.match(text):
        return parse_json(text, source)
    is_named_table = {".csv", ".tsv"} & {suffix.lower() for suffix in path.suffixes}
    if plain_lines and not is_named_table and not _starts_with_header(text, names):
        lines = enumerate(text.removesuffix("\n").split("\n"), start=1)
        return Table(source, [names[0]], [(number, [line]) for number, line in lines])
    return parse_delimited(text, source, names)


def read_bytes(path: Path) -> bytes:
    try:
        content = path.read_bytes()
        return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
    except FileNotFoundError:
        raise IggyError(f"There is no file {path}. Check the path.") from None
    except IsADirectoryError:
        raise IggyError(f"{path} is a folder. Name a file in it.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise IggyError(f"Cannot read {path} ({error}).") from error


def _starts_with_header(text: str, names: Sequence[str]) -> bool:
    # Only the first line: further down, "Text, image and memory" is a title.
    return find_delimiter(text.lstrip().partition("\n")[0], names) is not None
