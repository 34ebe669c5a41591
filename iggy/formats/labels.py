"""Yes-or-no columns."""

from collections.abc import Sequence

from iggy.errors import IggyError
from iggy.formats.table import Table

LABEL_COLUMNS = ("label", "funny", "humor", "humour")

_SPELLINGS = {
    **dict.fromkeys(["1", "1.0", "1,0", "1.00", "1,00", "true", "t", "yes", "y"], True),
    **dict.fromkeys(["0", "0.0", "0,0", "0.00", "0,00", "false", "f", "no", "n"], False),
}


def parse_label(cell: str, place: str) -> bool:
    try:
        return _SPELLINGS[cell.strip().casefold()]
    except KeyError:
        shown = f"the label {cell[:40]!r} is unreadable" if cell.strip() else "the label is missing"
        raise IggyError(f"{place}: {shown}. Write 1/0, true/false or yes/no.") from None


def label_column(table: Table, names: Sequence[str], fix: str) -> list[bool]:
    return [
        parse_label(cell, table.place(row)) for row, cell in enumerate(table.column(names, fix))
    ]
