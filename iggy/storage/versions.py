"""Stored folders carry the number of their format."""

from pathlib import Path

from iggy.errors import IggyError


def refuse_newer_format(folder: Path, kind: str, found: int, newest_known: int) -> None:
    if found > newest_known:
        raise IggyError(
            f"{folder} has {kind} format {found}, and this Iggy reads up to {newest_known}. "
            "Upgrade Iggy."
        )
