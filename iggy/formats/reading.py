"""Read a user's table or export, choosing the parser by the file's content."""

import gzip
import logging
import re
import sys
import zlib
from collections.abc import Sequence
from pathlib import Path

from iggy.errors import IggyError
from iggy.formats.bibtex import is_bibtex, parse_bibtex
from iggy.formats.decoding import decode
from iggy.formats.delimited import looks_delimited, parse_delimited
from iggy.formats.json_records import is_json, parse_json
from iggy.formats.table import Table
from iggy.formats.tagged import find_dialect, parse_tagged
from iggy.formats.xml_records import is_xml, parse_xml

log = logging.getLogger(__name__)

STDIN = Path("-")

_SNIFFED = 20_000
_MARKDOWN_FENCE = re.compile(r"^```\w*$", re.MULTILINE)  # Around what was pasted from a chat.
_LEADING_COMMENTS = re.compile(r"\A(?:\s*(?://|#).*\n)+")
_EXPORT_ENDINGS = {".bib", ".enw", ".json", ".jsonl", ".nbib", ".ris", ".xml"}


def read_table(path: Path, names: Sequence[str], plain_lines: bool = False) -> Table:
    """`names` are columns to know the header by. A broken record is an error.

    With `plain_lines`, a file of no known format is one column, `names[0]`, of a text a line,
    unless its name says that it is a table.
    """
    table = read_what_can_be_read(path, names, plain_lines)
    for place, reason in table.broken:
        raise IggyError(f"{table.source}, {table.unit} {place}: {reason}.")
    return table


def read_what_can_be_read(path: Path, names: Sequence[str], plain_lines: bool) -> Table:
    """The same, with the broken records listed in the table."""
    content, source = read_bytes(path), "stdin" if path == STDIN else str(path)
    if content.startswith(b"PK\x03\x04"):
        from iggy.formats.workbook import parse_workbook

        return parse_workbook(content, source, names)
    if content.startswith(b"PAR1") and b"\0" in content:
        from iggy.formats.parquet import parse_parquet

        return parse_parquet(content, source)
    if content.startswith((b"%PDF", b"{\\rtf", b"\xd0\xcf\x11\xe0")):
        raise IggyError(f"{source} is a PDF, RTF or old Office file. Save it as CSV or xlsx.")
    text = _MARKDOWN_FENCE.sub("", decode(content, source))
    start, endings = text[:_SNIFFED], {suffix.lower() for suffix in path.suffixes}
    if is_json(bare := _LEADING_COMMENTS.sub(lambda found: "\n" * found[0].count("\n"), text)):
        return parse_json(bare, source)
    if is_xml(start):
        return parse_xml(text, source)
    if not looks_delimited(start, names):
        if dialect := find_dialect(start):
            return parse_tagged(text, source, dialect)
        if is_bibtex(text) or (".bib" in endings and start.lstrip().startswith("%")):
            return parse_bibtex(text, source)
        if plain_lines and not ({".csv", ".tsv"} & endings and text.strip()):
            if _EXPORT_ENDINGS & endings and text.strip():
                log.warning(
                    "%s is not the format that its name says. Each line is a title.", source
                )
            lines = enumerate(text.removesuffix("\n").split("\n") if text else [], start=1)
            return Table(source, [names[0]], [(n, [line]) for n, line in lines], is_plain=True)
    return parse_delimited(text, source, names)


def read_bytes(path: Path) -> bytes:
    try:
        content = sys.stdin.buffer.read() if path == STDIN else path.read_bytes()
        return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
    except FileNotFoundError:
        raise IggyError(f"There is no file {path}. Check the path.") from None
    except IsADirectoryError:
        raise IggyError(f"{path} is a folder. Name a file in it.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise IggyError(f"Cannot read {path} ({error}).") from error
