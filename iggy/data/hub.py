"""Any data set that the `datasets` library can load."""

import datasets

from iggy.errors import IggyError, first_line
from iggy.formats.table import Table


def read_hub_table(path: str, subset: str | None, split: str, revision: str | None) -> Table:
    try:
        rows = datasets.load_dataset(path, name=subset, split=split, revision=revision)
    except Exception as error:  # Its errors share no base class.
        raise IggyError(
            f"Cannot load the data set {path} ({first_line(error)}). Check data.path, "
            "data.subset and data.split, or give a table with data=file."
        ) from error
    return Table.from_export(path, list(enumerate(rows.to_list(), start=1)), unit="row")
