"""Progress bars with time left, on stderr."""

import sys

from tqdm import tqdm


def progress_bar(description: str, total: int | None, unit: str, done: int = 0) -> tqdm:
    """A bar that stays hidden for quick work, and writes seldom when stderr is a log."""
    interactive = sys.stderr.isatty()
    return tqdm(
        desc=description,
        total=total,
        initial=done,
        unit=unit,
        unit_scale=unit == "B",
        delay=1 if interactive else 5,
        mininterval=0.2 if interactive else 20,
        smoothing=0,
        leave=not interactive,
        dynamic_ncols=True,
    )
