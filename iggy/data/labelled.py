"""Titles with a label each: funny or serious."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from iggy.errors import IggyError
from iggy.formats.delimited import from_text_cell
from iggy.formats.labels import LABEL_COLUMNS, parse_label
from iggy.formats.table import TITLE_COLUMNS, Table
from iggy.storage.digest import digest
from iggy.text.normalise import is_empty

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Columns:
    """Column names. Where one is None, the usual names are tried."""

    text: str | None = None
    label: str | None = None
    text_fix: str = "Name it with --column."
    label_fix: str = "Name it with --label-column."

    @property
    def text_names(self) -> Sequence[str]:
        return [self.text] if self.text else TITLE_COLUMNS

    @property
    def label_names(self) -> Sequence[str]:
        return [self.label] if self.label else LABEL_COLUMNS

    @property
    def names(self) -> list[str]:
        return [*self.text_names, *self.label_names]


def titles_of(table: Table, columns: Columns) -> dict[int, str]:
    """The titles by row. Empty ones are left out and reported."""
    cells = table.column(columns.text_names, columns.text_fix)
    titles = {row: from_text_cell(cell).strip() for row, cell in enumerate(cells)}
    if empty := [row for row, title in titles.items() if is_empty(title)]:
        shown = ", ".join(str(table.rows[row][0]) for row in empty[:5]) + ", ..." * (len(empty) > 5)
        log.warning(
            "%s: skipped %d empty title(s), on %s %s.", table.source, len(empty), table.unit, shown
        )
    if len(empty) == len(titles):
        raise IggyError(f"{table.source} has no titles.")
    skipped = set(empty)
    return {row: title for row, title in titles.items() if row not in skipped}


@dataclass(frozen=True)
class LabelledTitles:
    titles: list[str]
    labels: np.ndarray
    fields: list[str] | None = None
    winners: np.ndarray | None = None
    empty_titles: int = 0

    @classmethod
    def from_table(cls, table: Table, columns: Columns) -> LabelledTitles:
        table.column(columns.text_names, columns.text_fix)
        labels = table.column(columns.label_names, columns.label_fix)
        titles = titles_of(table, columns)
        fields, winners = table.find(["field"]), table.find(["ig_winner"])

        def flags(cells: list[str]) -> np.ndarray:
            return np.array([parse_label(cells[row], table.place(row)) for row in titles])

        return cls(
            titles=list(titles.values()),
            labels=flags(labels).astype(np.int64),
            fields=[from_text_cell(fields[row]).strip() for row in titles] if fields else None,
            winners=flags([cell.strip() or "0" for cell in winners]) if winners else None,
            empty_titles=len(table.rows) - len(titles),
        )

    def __len__(self) -> int:
        return len(self.titles)

    def subset(self, rows: np.ndarray) -> LabelledTitles:
        return LabelledTitles(
            titles=[self.titles[row] for row in rows],
            labels=self.labels[rows],
            fields=[self.fields[row] for row in rows] if self.fields else None,
        )

    @property
    def sha256(self) -> str:
        """Equal for two data sets exactly when their titles and labels are, row by row."""
        return digest([self.titles, self.labels.tolist()])

    def require_both_classes(self) -> None:
        if len(set(self.labels)) < 2:
            raise IggyError(
                f"All {len(self)} rows are labelled {self.labels[0]}: that is one class only. "
                "Both funny (1) and serious (0) titles are needed."
            )
