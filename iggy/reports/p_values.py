"""A column of p-values for a table of runs."""

import numpy as np

from iggy.evaluation.significance import holm
from iggy.reports.grid import PValue


def corrected_p_values(by_row: dict[int, float], rows: int) -> list[PValue | None]:
    """Holm-corrected over the rows that were tested. The others get None."""
    corrected = dict(zip(by_row, holm(np.array(list(by_row.values()))), strict=True))
    return [PValue(corrected[at]) if at in corrected else None for at in range(rows)]
