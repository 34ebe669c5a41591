"""Parquet files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from iggy.errors import IggyError, first_line
from iggy.formats.json_records import flatten
from iggy.formats.table import Table
from iggy.storage.atomic import atomic_file


def parse_parquet(content: bytes, source: str) -> Table:
    try:
        records = pq.ParquetFile(pa.BufferReader(content)).read().to_pylist()
    except (pa.ArrowException, OSError) as error:
        raise IggyError(f"{source} is not readable Parquet ({first_line(error)}).") from error
    return Table.from_export(source, list(enumerate(map(flatten, records), start=1)), unit="row")


def write_parquet(path: Path, header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    columns = {name: [row[at] for row in rows] for at, name in enumerate(header)}
    with atomic_file(path) as draft:
        pq.write_table(pa.table(columns), draft)
