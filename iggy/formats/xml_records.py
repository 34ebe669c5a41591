"""PubMed XML, RSS and Atom. Entities that a file declares are never expanded or fetched."""

import html.entities
import io
import re
from collections.abc import Callable
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from iggy.errors import IggyError
from iggy.formats.table import Table

_START = re.compile(
    r"\s*<(?:\?xml|!DOCTYPE|!--|html|(?:\w+:)?(?:rss|feed|RDF|xml|Pubmed\w+|MedlineCitationSet)\b)",
    re.IGNORECASE,
)

Record = dict[str, str]


def is_xml(start: str) -> bool:
    return bool(_START.match(start))


def parse_xml(text: str, source: str) -> Table:
    """A file that breaks off gives its whole records, and one broken record for the rest."""
    records: list[Record] = []
    broken, readers = [], None
    # Feeds use HTML's names for characters without declaring them.
    text = re.sub(r"&(\w+;)", _numeric_reference, text.lstrip())
    try:
        for event, element in iterparse(io.StringIO(text), ("start", "end")):
            element.tag = element.tag if event == "end" else _short_name(element.tag)
            readers = readers or _readers(element.tag, source)
            if event == "end" and element.tag in readers:
                records.append(readers[element.tag](element))
                element.clear()
    except DefusedXmlException as error:
        raise IggyError(
            f"{source} declares XML entities, which are never expanded. Export it again without."
        ) from error
    except ParseError as error:
        if not records:
            raise IggyError(f"{source} is broken XML ({error}). Export it again.") from error
        broken.append((len(records) + 1, f"broken XML ({error}), so nothing after it was read"))
    return Table.from_export(source, list(enumerate(records, start=1)), broken, unit="record")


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
