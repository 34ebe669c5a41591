"""CSV and its relatives."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from iggy.errors import IggyError
from iggy.formats.table import Row, Table, header_index
from iggy.storage.atomic import write_text

_DELIMITERS = ",\t;|"
_EXCEL_HINT = re.compile(r'\A"?sep=(.)"?\n')
_FORMULA = re.compile(r"'*[=+\-@\t\r]")

csv.field_size_limit(2**24)


def find_delimiter(text: str, names: Sequence[str]) -> str | None:
    """The delimiter that yields the widest header holding one of `names`, if any does."""
    if hint := _EXCEL_HINT.match(text):
        return hint[1]
    widths = {}
    for delimiter in _DELIMITERS:
        lines = [line for line in text[:100_000].split("\n") if line.strip()][:20]
        rows = [(0, next(csv.reader([line], delimiter=delimiter))) for line in lines]
        if (start := header_index(rows, names)) is not None:
            widths[delimiter] = len(rows[start][1])
    return max(widths, key=widths.__getitem__, default=None)


def parse_delimited(text: str, source: str, names: Sequence[str]) -> Table:
    first_line = text.lstrip().partition("\n")[0]
    delimiter = find_delimiter(text, names) or max(_DELIMITERS, key=first_line.count)
    rows = parse_rows(_EXCEL_HINT.sub("\n", text), source, delimiter)
    return Table.from_rows(source, rows, names)


def parse_rows(text: str, source: str, delimiter: str = ",") -> list[Row]:
    """The rows that are not blank. A stray quote is an error: it would swallow other rows."""
    try:
        return _parse(text, source, delimiter, quoted=True)
    except IggyError:
        if delimiter != "\t":
            raise
        # Many tab-separated exports do not quote at all.
        return _parse(text, source, delimiter, quoted=False)


def _parse(text: str, source: str, delimiter: str, quoted: bool) -> list[Row]:
    reader = csv.reader(
        io.StringIO(re.sub(r'(?<=") +$', "", text, flags=re.MULTILINE)),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    rows, line = [], 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise IggyError(
            f"{source}, line {line}: broken quoting ({error}). Put double quotes around the "
            "whole text, and write each one inside it twice."
        ) from error
    return rows


def as_text_cell(text: str) -> str:
    """Keep a spreadsheet from running a text as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def from_text_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def format_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer).writerows(
        [as_text_cell(cell) if isinstance(cell, str) else cell for cell in row]
        for row in (header, *rows)
    )
    return buffer.getvalue()


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_text(path, format_csv(header, rows))
