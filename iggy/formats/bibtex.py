"""BibTeX and BibLaTeX."""

import logging
import re
from collections.abc import Iterable, Iterator

from iggy.formats.markup import from_latex
from iggy.formats.pieces import before_last, cut_pieces
from iggy.formats.table import Table

_ENTRY = re.compile(r"^[ \t]*@[A-Za-z]+\s*[{(]", re.MULTILINE)
_JOINED_PART = re.compile(r'\{((?:[^{}]|\{[^{}]*\})*)\}|"([^"]*)"|([^\s#]+)')
_LONGEST_STRING = 10_000  # Names that each join the last twice would grow without end.
_PROSE = ("title", "author", "editor", "journal", "journaltitle", "booktitle", "publisher")


def is_bibtex(start: str) -> bool:
    entry = _ENTRY.search(start)
    return entry is not None and (not start[: entry.start()].strip() or "=" in start[entry.end() :])


def parse_bibtex(text: str, source: str) -> Table:
    """Entries that share a key, or repeat a field, are read like any other."""
    return _parse(text, source, {})


def stream_bibtex(blocks: Iterable[str], source: str) -> Iterator[Table]:
    strings: dict[str, str] = {}
    for piece in cut_pieces(blocks, source, before_last(_ENTRY)):
        yield _parse(piece.text, source, strings).renumbered(piece.lines_before)


def _parse(text: str, source: str, strings: dict[str, str]) -> Table:
    """`strings` holds the @string names so far, and gains this text's."""
    import bibtexparser
    from bibtexparser.model import Entry, ParsingFailedBlock

    logging.getLogger("bibtexparser").setLevel(logging.CRITICAL)  # We report them, with the file.
    library = bibtexparser.parse_string(text, parse_stack=[])
    for string in library.strings:
        strings[string.key.lower()] = _value(string.value, strings)[:_LONGEST_STRING]
    records, broken = [], []
    for block in library.blocks:
        line, entry = (block.start_line or 0) + 1, block
        while isinstance(entry, ParsingFailedBlock) and entry.ignore_error_block is not None:
            entry = entry.ignore_error_block
        if isinstance(entry, ParsingFailedBlock):
            broken.append((line, "a broken BibTeX entry; check its braces and commas"))
        elif isinstance(entry, Entry):
            record = {"key": entry.key, "entry_type": entry.entry_type}
            for field in entry.fields:
                name, value = field.key.lower(), _value(str(field.value), strings)
                record.setdefault(name, from_latex(value) if name in _PROSE else value)
            records.append((line, record))
    return Table.from_export(source, records, broken)


def _value(written: str, strings: dict[str, str]) -> str:
    """Without its quotes or braces, and with @string names and # joins worked out."""
    written = written.strip()
    if written[:1] + written[-1:] in ("{}", '""') and not re.search(r'["}]\s*#\s*[\w"{]', written):
        return " ".join(written[1:-1].split())
    parts = _JOINED_PART.findall(written)
    return "".join(
        braced or quoted or strings.get(name.lower(), name) for braced, quoted, name in parts
    )
