"""A table of text cells, whichever file it came from."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from iggy.errors import IggyError

TITLE_COLUMNS = ("title", "article title", "document title", "paper title", "text", "sentence")

Row = tuple[int, list[str]]  # Its line or row number in the file, and its cells.

_HEADER_SEARCH_ROWS = 20
_THOUSANDS_OR_DECIMALS = re.compile(r"-?[1-9]\d{0,2},\d{3}")


def name_key(name: str) -> str:
    """Column names match in any letter case and spacing."""
    return "".join(filter(str.isalnum, name.casefold())) or name.strip()


def cell_text(value: Any) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    # JSON can hold half a surrogate pair, which no file could take afterwards.
    return str(value).encode("utf-8", "replace").decode("utf-8")


def header_index(rows: Sequence[Row], names: Iterable[str]) -> int | None:
    """The first row that holds one of the names. Exports may put a caption above it."""
    keys = {name_key(name) for name in names}
    top = [cells for _, cells in rows[:_HEADER_SEARCH_ROWS]]
    found = [i for i, cells in enumerate(top) if keys & {name_key(cell) for cell in cells}]
    wide = [i for i in found if sum(bool(cell.strip()) for cell in top[i]) > 1]
    return next(iter(wide or found), None)


@dataclass(frozen=True)
class Table:
    source: str
    header: list[str]
    rows: list[Row]

    @classmethod
    def from_rows(cls, source: str, rows: Sequence[Row], names: Iterable[str]) -> Table:
        """Find the header among rows that are not blank, by the `names` it should hold."""
        if not rows:
            raise IggyError(f"{source} is empty.")
        start = header_index(rows, names) or 0
        header = [cell.strip() for cell in rows[start][1]]
        for line, cells in rows[start + 1 :]:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise IggyError(
                    f"{source}, line {line}: {len(cells)} fields under a header of "
                    f"{len(header)}. Put double quotes around a text that holds the separator."
                )
        # Files joined end to end repeat their header.
        body = [row for row in rows[start + 1 :] if len(header) < 2 or row[1] != rows[start][1]]
        return cls(source, header, body)

    @classmethod
    def from_records(cls, source: str, records: Sequence[dict[str, Any]]) -> Table:
        header = list(dict.fromkeys(name for record in records for name in record))
        rows = [[cell_text(record.get(name)) for name in header] for record in records]
        return cls(source, header, list(enumerate(rows, start=1)))

    def place(self, row: int) -> str:
        return f"{self.source}, line {self.rows[row][0]}"

    def name_of(self, names: Iterable[str]) -> str | None:
        """The first of these columns that the table has, as it spells it."""
        for name in names:
            matches = [own for own in self.header if name_key(own) == name_key(name)]
            if len(matches) > 1:
                raise IggyError(f"{self.source} has two columns named '{name}'. Rename one.")
            if matches:
                return matches[0]
        return None

    def find(self, names: Iterable[str]) -> list[str] | None:
        """The cells of that column."""
        if (name := self.name_of(names)) is None:
            return None
        at = self.header.index(name)
        return [cells[at] if at < len(cells) else "" for _, cells in self.rows]

    def column(self, names: Sequence[str], fix: str) -> list[str]:
        cells = self.find(names)
        if cells is None:
            found = ", ".join(repr(name[:40]) for name in self.header[:20]) or "none"
            raise IggyError(
                f"{self.source} has no '{names[0]}' column (its columns: {found}). {fix}"
            )
        return cells

    def numbers(self, names: Sequence[str], fix: str) -> list[float | None]:
        """A column of numbers, with a decimal point or comma. Empty cells are None."""
        values: list[float | None] = []
        for row, cell in enumerate(self.column(names, fix)):
            text = cell.strip().replace(",", ".")
            if text.casefold() in ("", "na", "n/a", "#n/a", "nan", "null", "none", "-"):
                values.append(None)
                continue
            if _THOUSANDS_OR_DECIMALS.fullmatch(cell.strip()):
                raise IggyError(
                    f"{self.place(row)}: {cell!r} could be thousands or decimals. "
                    "Write it with no thousands mark, and a decimal point."
                )
            try:
                values.append(float(text))
            except ValueError:
                raise IggyError(
                    f"{self.place(row)}: '{names[0]}' should be a number, not {cell[:40]!r}."
                ) from None
        return values
