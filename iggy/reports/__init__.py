"""Tables, plots and pages."""

from pathlib import Path


def files_folder(page: Path) -> Path:
    """Where a page's plots and tables go."""
    return page.with_name(f"{page.stem}_files")
