"""Excel workbooks."""

import io
import zipfile
from collections.abc import Sequence

import openpyxl

from iggy.errors import IggyError, first_line
from iggy.formats.table import Table, cell_text, header_index
from iggy.limits import MAX_WORKBOOK


def parse_workbook(content: bytes, source: str, names: Sequence[str]) -> Table:
    """The one sheet whose header holds one of `names`."""
    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
        if unpacked > MAX_WORKBOOK:
            raise IggyError(
                f"{source} unpacks to over the limit of {MAX_WORKBOOK:,} bytes. Save it as CSV."
            )
        book = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
    except (zipfile.BadZipFile, KeyError, ValueError, OSError, SyntaxError) as error:
        raise IggyError(f"{source} is not a readable xlsx file ({first_line(error)}).") from error
    sheets = {}
    for sheet in book.worksheets:
        rows = ([cell_text(value) for value in row] for row in sheet.iter_rows(values_only=True))
        sheets[sheet.title] = [row for row in enumerate(rows, start=1) if "".join(row[1]).strip()]
    fitting = [title for title, rows in sheets.items() if header_index(rows, names) is not None]
    if len(fitting) > 1:
        raise IggyError(f"{source} has several such sheets ({', '.join(fitting)}). Keep one.")
    return Table.from_rows(source, sheets[next(iter(fitting or sheets))], names)
