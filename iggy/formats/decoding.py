"""Bytes to text, as people really save files."""

import codecs
import logging
import re
from contextlib import suppress

from iggy.errors import IggyError

log = logging.getLogger(__name__)

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_XML_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding=["'](?!(?i:utf))([\w.-]+)""")


def decode(content: bytes, source: str) -> str:
    """UTF-8, -16 or -32, or else Windows-1252. Lines come back ending in a line feed."""
    try:
        text = _decode(content, source)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise IggyError(
            f"{source}, line {line}: not readable as text. Save the file as UTF-8."
        ) from error
    if "\0" in text.rstrip("\0"):
        raise IggyError(f"{source} is not a text file. Save it as CSV or xlsx.")
    text = text.replace("\ufeff", "").rstrip("\0\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decode(content: bytes, source: str) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if content.startswith(mark):
            return content.decode(encoding)
    even, odd = content[0:2000:2].count(0), content[1:2000:2].count(0)
    if abs(even - odd) > len(content[:2000]) / 4:
        return content.decode("utf-16-be" if even > odd else "utf-16-le")
    try:
        return content.decode("utf-8")
    except UnicodeDecodeError:
        if declared := _XML_ENCODING.match(content):
            with suppress(LookupError):
                return content.decode(declared[1].decode())
        # Guessing among code pages misreads short files; naming the one assumed is safer.
        if not content.decode("utf-8", errors="ignore").isascii():
            raise
        text = content.decode("cp1252")
        log.warning("%s is not UTF-8, so it is read as Windows-1252.", source)
        return text
