"""Formats with a tag at the start of each line: RIS, MEDLINE, Web of Science and EndNote.

rispy would serve, but it silently loses a record that lacks its end tag, and keeps no line numbers.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from iggy.formats.pieces import before_last, cut_pieces
from iggy.formats.table import Table


@dataclass(frozen=True)
class Dialect:
    signature: re.Pattern[str]  # Found near the start of such a file, and of no other.
    line: re.Pattern[str]  # A tag and its value.
    start: str
    names: dict[str, str]  # Our names for its tags, the preferred tag first.
    end: str = "ER"


def _names(**tags: str) -> dict[str, str]:
    return {tag: name for name, listed in tags.items() for tag in listed.split()}


_DIALECTS = (
    Dialect(
        re.compile(r"^[ \t]*TY +- .*\n\s*[A-Z][A-Z0-9] +-", re.MULTILINE),
        re.compile(r"\s*([A-Z][A-Z0-9])\s{1,3}[-\u2013](?:\s+|$)(.*)"),
        "TY",
        _names(
            title="TI T1 CT BT", authors="AU A1", year="PY Y1 DA", venue="T2 JF JO JA J2",
            doi="DO", url="UR", abstract="AB N2", type="M3 TY",
        ),
    ),
    Dialect(
        re.compile(r"^PMID- *\d", re.MULTILINE),
        re.compile(r"(?=.{4}-)([A-Z]{2,4}) *- ?(.*)"),
        "PMID",
        _names(
            title="TI BTI TT", authors="AU", year="DP", venue="JT TA", pmid="PMID",
            abstract="AB", type="PT", language="LA",
        ),
    ),
    Dialect(
        re.compile(r"\A\s*FN .*\nVR \d|^PT [A-Z] *\n[A-Z][A-Z0-9] ", re.MULTILINE),
        re.compile(r"([A-Z][A-Z0-9])(?: +|$)(.*)"),
        "PT",
        _names(
            title="TI", authors="AU", year="PY", venue="SO", doi="DI", abstract="AB", type="DT",
            language="LA",
        ),
    ),
    Dialect(
        re.compile(r"^%0 .*\n%\S ", re.MULTILINE),
        re.compile(r"(%\S) +(.*)"),
        "%0",
        _names(
            title="%T", authors="%A", year="%D", venue="%J %B", doi="%R", url="%U", abstract="%X",
            type="%0",
        ),
    ),
)  # fmt: skip
_FILE_TAGS = ("FN", "VR", "EF")
_LISTS_BY_LINE = ("AU", "AF", "CR")


def find_dialect(start: str) -> Dialect | None:
    return next((dialect for dialect in _DIALECTS if dialect.signature.search(start)), None)


def stream_tagged(blocks: Iterable[str], source: str, dialect: Dialect) -> Iterator[Table]:
    start = re.compile(rf"^(?=[ \t]*{dialect.start}\b)(?={dialect.line.pattern}\n)", re.MULTILINE)
    for piece in cut_pieces(blocks, source, before_last(start)):
        yield parse_tagged(piece.text, source, dialect).renumbered(piece.lines_before)


def parse_tagged(text: str, source: str, dialect: Dialect) -> Table:
    records: list[tuple[int, dict[str, list[str]]]] = []
    tags: dict[str, list[str]] | None = None
    tag = ""
    for number, line in enumerate(text.split("\n"), start=1):
        if not (tagged := dialect.line.fullmatch(line.rstrip())):
            if tags and line.strip():
                tags[tag][-1] += ("; " if tag in _LISTS_BY_LINE else " ") + line.strip()
        elif tagged[1] == dialect.end or (tagged[1] in _FILE_TAGS and dialect.start == "PT"):
            tags = None
        else:
            tag = tagged[1]
            if tags is None or tag == dialect.start:
                tags = {}
                records.append((number, tags))
            tags.setdefault(tag, []).append(tagged[2].strip())
    return Table.from_export(source, [(line, _named(tags, dialect)) for line, tags in records])


def _named(tags: dict[str, list[str]], dialect: Dialect) -> dict[str, str]:
    record: dict[str, str] = {}
    for tag, name in dialect.names.items():
        if name not in record and (values := list(filter(None, tags.get(tag, [])))):
            record[name] = values[0] if name in ("title", "url") else "; ".join(values)
            del tags[tag]
    for identifier in (*tags.get("LID", []), *tags.get("AID", [])):
        if identifier.endswith(" [doi]"):
            record.setdefault("doi", identifier.removesuffix(" [doi]"))
    return record | {tag: "; ".join(values) for tag, values in tags.items()}
