"""PubMed XML, RSS and Atom. Entities that a file declares are never expanded or fetched."""

import html.entities
import io
import re
from collections.abc import Callable, Iterable, Iterator
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from iggy.errors import IggyError
from iggy.formats.pieces import after_last, cut_pieces, too_long
from iggy.formats.table import Table
from iggy.limits import MAX_NESTING, MAX_RECORD, TOO_DEEP

_START = re.compile(
    r"\s*<(?:\?xml|!DOCTYPE|!--|html|(?:\w+:)?(?:rss|feed|RDF|xml|Pubmed\w+|MedlineCitationSet)\b)",
    re.IGNORECASE,
)
_RECORDS_AT_ONCE = 5000

Record = dict[str, str]


def is_xml(start: str) -> bool:
    return bool(_START.match(start))


def parse_xml(text: str, source: str) -> Table:
    return Table.joined(stream_xml([text], source))


def stream_xml(blocks: Iterable[str], source: str) -> Iterator[Table]:
    """A file that breaks off gives its whole records, and one broken record for the rest."""
    records: list[tuple[int, Record]] = []
    count, broken = 0, []
    try:
        for count, record in enumerate(_records(_Feed(blocks, source), source), start=1):
            records.append((count, record))
            if len(records) == _RECORDS_AT_ONCE:
                yield Table.from_export(source, records, unit="record")
                records = []
    except DefusedXmlException as error:
        raise IggyError(
            f"{source} declares XML entities, which are never expanded. Export it again without."
        ) from error
    except ParseError as error:
        if not count:
            raise IggyError(f"{source} is broken XML ({error}). Export it again.") from error
        broken.append((count + 1, f"broken XML ({error}), so nothing after it was read"))
    yield Table.from_export(source, records, broken, unit="record")


class _Feed:
    """The text as a file for the parser, which may not read far without ending a record."""

    def __init__(self, blocks: Iterable[str], source: str) -> None:
        self.pieces = cut_pieces(blocks, source, after_last(">"))
        self.source, self.text, self.since_record = source, io.StringIO(), 0

    def read(self, size: int) -> str:
        while not (text := self.text.read(size)) and (piece := next(self.pieces, None)):
            self.line = piece.lines_before + 1
            written = piece.text if self.text.tell() else piece.text.lstrip()
            # Feeds use HTML's names for characters without declaring them.
            self.text = io.StringIO(re.sub(r"&(\w+;)", _numeric_reference, written))
        self.since_record += len(text)
        if self.since_record > MAX_RECORD:
            raise too_long(self.source, f"near line {self.line}")
        return text


def _records(feed: _Feed, source: str) -> Iterator[Record]:
    parents: list[Element] = []
    readers: dict[str, Callable[[Element], Record]] = {}
    for event, element in iterparse(feed, ("start", "end")):
        if event == "start":
            element.tag = _short_name(element.tag)
            readers = readers or _readers(element.tag, source)
            parents.append(element)
            if len(parents) > MAX_NESTING:
                raise IggyError(f"{source} is {TOO_DEEP}.")
        elif parents.pop().tag in readers:
            yield readers[element.tag](element)
            feed.since_record = 0
            if parents:
                parents[-1].remove(element)


def _numeric_reference(match: re.Match[str]) -> str:
    characters = html.entities.html5.get(match[1], "")
    return "".join(f"&#{ord(character)};" for character in characters) or match[0]


def _short_name(tag: str) -> str:
    namespace, _, name = tag.rpartition("}")
    return f"media_{name}" if "/mrss" in namespace else name  # Its title is a picture's.


def _readers(root: str, source: str) -> dict[str, Callable[[Element], Record]]:
    if root in ("rss", "RDF", "feed"):
        return {"item": _feed_item, "entry": _feed_item}
    if root.startswith("Pubmed"):
        return {"PubmedArticle": _pubmed_article, "PubmedBookArticle": _pubmed_article}
    raise IggyError(f"{source} is <{root[:40]}> XML. Export PubMed XML, RSS, Atom, RIS or BibTeX.")


def _all(element: Element, *paths: str) -> list[str]:
    found = (
        " ".join("".join(e.itertext()).split()) for path in paths for e in element.findall(path)
    )
    return [text for text in found if text]


def _first(element: Element, *paths: str) -> str:
    return next(iter(_all(element, *paths)), "")


def _pubmed_article(article: Element) -> Record:
    authors = (_all(a, "LastName", "Initials", "CollectiveName") for a in article.iter("Author"))
    titles = ("*/Article/ArticleTitle", "*/ArticleTitle", ".//VernacularTitle", ".//BookTitle")
    return {
        "title": _first(article, *titles),
        "authors": "; ".join(" ".join(parts) for parts in authors),
        "year": _first(article, ".//PubDate/Year", ".//PubDate/MedlineDate"),
        "venue": _first(article, ".//Journal/Title", ".//BookTitle"),
        # Not `.//ArticleId`: the references have those too.
        "doi": _first(
            article, "*/ArticleIdList/ArticleId[@IdType='doi']", ".//ELocationID[@EIdType='doi']"
        ),
        "pmid": _first(article, "*/PMID"),
        "type": "; ".join(_all(article, ".//PublicationType")),
        "language": _first(article, ".//Language"),
        "abstract": " ".join(_all(article, ".//Abstract/AbstractText")),
    }


def _feed_item(item: Element) -> Record:
    links = [e.get("href", "") for e in item.findall("link") if e.get("rel") in (None, "alternate")]
    identifiers = [text for text in _all(item, "identifier") if re.search(r"\b10\.\d{4,9}/", text)]
    return {
        "title": _first(item, "title"),
        "authors": "; ".join(_all(item, "author/name") or _all(item, "creator", "author")),
        "date": _first(item, "published", "date", "pubDate", "updated"),
        "venue": _first(item, "publicationName", "journal_ref", "source/title", "source"),
        "doi": _first(item, "doi") or next(iter(identifiers), ""),
        "url": _first(item, "link") or next(filter(None, links), "") or _first(item, "id", "guid"),
        "abstract": _first(item, "summary", "description"),
    }
