"""A bibliography's records, with the fields that every export has under some name."""

import logging
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from iggy.errors import IggyError
from iggy.formats.delimited import from_text_cell
from iggy.formats.markup import readable
from iggy.formats.reading import read_what_can_be_read
from iggy.formats.table import TITLE_COLUMNS, Table, name_key
from iggy.text.normalise import is_empty, twin_key

log = logging.getLogger(__name__)

_COLUMNS = {
    "year": (
        "year", "publication year", "PY", "pub year", "date", "publication date", "published",
    ),
    "venue": (
        "venue", "journal", "journal title", "source title", "publication title", "journal/book",
        "container title", "SO", "book title", "journal name", "journal-ref", "publication",
    ),
    "doi": ("doi", "DI", "item doi"),
    "url": ("url", "link", "s2url", "pdf link", "article url", "id"),
    "kind": ("type", "document type", "DT", "publication type", "publication types"),
    "pmid": ("pmid", "pubmed id", "PM"),
    "arxiv": ("eprint", "id"),
}  # fmt: skip
_YEAR = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)")
_DOI = re.compile(r"10\.\d{4,9}/\S+")
_WEB_ADDRESS = re.compile(r"https?://[^\s\x00-\x1f]+", re.IGNORECASE)
_ARXIV_ID = re.compile(r"(?:\d\d(?:0[1-9]|1[0-2])\.\d{4,5}|[a-z-]+(?:\.[A-Z]{2})?/\d{7})(?:v\d+)?")


@dataclass(slots=True)
class Record:
    title: str
    source: str
    position: int  # Among its file's records, from 1.
    year: int | None
    venue: str
    doi: str
    url: str  # Empty, or an http(s) address.
    kind: str
    fields: dict[str, str]  # The rest, under the file's own names.
    duplicates: int = 0

    @property
    def link(self) -> str:
        return f"https://doi.org/{quote(self.doi)}" if self.doi else self.url


@dataclass
class Bibliography:
    records: list[Record]
    untitled: int = 0
    broken: int = 0
    skipped_files: int = 0


def files_in(path: Path) -> list[Path]:
    """A folder's files at any depth, without the hidden ones; or else the path itself."""
    if not path.is_dir():
        return [path]
    found = (file for file in sorted(path.rglob("*")) if file.is_file())
    return [f for f in found if not any(part[0] == "." for part in f.relative_to(path).parts)]


def read_bibliography(paths: Sequence[Path], column: str | None = None) -> Bibliography:
    """Whatever cannot be used is counted, and reported with its place.

    An unreadable file is an error if it was named, and is skipped if it was found in a folder.
    """
    read, names, usable = Bibliography([]), [column] if column else TITLE_COLUMNS, 0
    for path in paths:
        for file in files_in(path):
            try:
                _add(read, read_what_can_be_read(file, names, plain_lines=column is None), names)
                usable += 1
            except IggyError as error:
                if file == path:
                    raise
                log.warning("Skipped: %s", error)
                read.skipped_files += 1
    if not usable:
        raise IggyError(f"{paths[0]} holds no file that can be read.")
    return read


def merge_duplicates(records: Iterable[Record]) -> list[Record]:
    """The same DOI, or else the same title and year. Records with two DOIs are two papers.

    The first of each stays, and takes what it lacks from the others.
    """
    kept: list[Record] = []
    by_doi: dict[str, Record] = {}
    by_title: dict[tuple[str, int | None], Record] = {}
    for record in records:
        doi, title = record.doi.lower(), (twin_key(record.title), record.year)
        first = by_doi.get(doi) if doi else None
        if first is None and (namesake := by_title.get(title)) and not (doi and namesake.doi):
            first = namesake
        if first is None:
            kept.append(first := record)
        else:
            first.duplicates += 1
            for name in ("year", "venue", "doi", "url", "kind"):
                setattr(first, name, getattr(first, name) or getattr(record, name))
            first.fields = record.fields | first.fields
        by_doi.setdefault(doi, first)
        by_title.setdefault(title, first)
    return kept


def _add(read: Bibliography, table: Table, names: Sequence[str]) -> None:
    if table.broken and not table.rows:
        raise IggyError(f"{table.source}, {table.unit} {table.broken[0][0]}: {table.broken[0][1]}.")
    records, untitled = [], []
    for (number, _), record in zip(table.rows, _records(table, names), strict=True):
        if not is_empty(record.title):
            records.append(record)
        elif not table.is_plain:
            untitled.append(number)
    if untitled:
        shown = ", ".join(map(str, untitled[:20])) + ", ..." * (len(untitled) > 20)
        log.warning(
            "%s: %d record(s) have no title: %s %s.", table.source, len(untitled), table.unit, shown
        )
    for number, reason in table.broken:
        log.warning("%s, %s %d is left out: %s.", table.source, table.unit, number, reason)
    read.records += records
    read.untitled += len(untitled)
    read.broken += len(table.broken)


def _records(table: Table, names: Sequence[str]) -> Iterator[Record]:
    if not table.rows:
        return
    titles, title_name = table.column(names, "Name it with --column."), table.name_of(names)
    keys = [name_key(name) for name in table.header]
    sources = {
        field: [keys.index(key) for key in map(name_key, columns) if key in keys]
        for field, columns in _COLUMNS.items()
    }
    shown_anyway = ("year", "venue", "doi", "url", name_key(title_name or ""))
    own = {
        name if keys.index(key) == at and name else f"{name or 'column'} {at + 1}": at
        for at, (name, key) in enumerate(zip(table.header, keys, strict=True))
        if key not in shown_anyway or keys.index(key) != at
    }
    broken = [number for number, _ in table.broken]
    for row, ((number, cells), title) in enumerate(zip(table.rows, titles, strict=True)):
        cells = cells + [""] * (len(keys) - len(cells))
        values = {field: [cells[at].strip() for at in places] for field, places in sources.items()}
        year = _find(_YEAR, values["year"])
        yield Record(
            title=readable(from_text_cell(title)),
            source=table.source,
            position=row + 1 + bisect_left(broken, number),
            year=int(year) if year else None,
            venue=readable(from_text_cell(next(filter(None, values["venue"]), ""))),
            doi=_doi(values),
            url=_url(values, "categories" in keys or "eprint" in keys),
            kind=next(filter(None, values["kind"]), ""),
            fields={name: from_text_cell(cells[at]) for name, at in own.items() if cells[at]},
        )


def _find(pattern: re.Pattern[str], values: Iterable[str]) -> str:
    return next((found[0] for value in values if (found := pattern.search(value))), "")


def _doi(values: dict[str, list[str]]) -> str:
    written = [*values["doi"], *(url for url in values["url"] if "doi.org/" in url)]
    plain = (unquote(one) if "doi.org/" in one else one for one in written)
    return re.sub(r"[\\{}]", "", _find(_DOI, plain)).rstrip(".,;")


def _url(values: dict[str, list[str]], may_be_arxiv: bool) -> str:
    for url in values["url"]:
        if found := _WEB_ADDRESS.match(url):
            return found[0].replace("\\_", "_")
    for pmid in filter(str.isdecimal, values["pmid"]):
        return f"https://pubmed.ncbi.nlm.nih.gov/{pmid}/"
    for arxiv in filter(_ARXIV_ID.fullmatch, values["arxiv"] if may_be_arxiv else []):
        return f"https://arxiv.org/abs/{arxiv}"
    return ""
