"""Where the cache lives."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from iggy.errors import IggyError


def cache_folder(*parts: str) -> Path:
    """A folder in the cache, made if it is missing."""
    root = Path(os.environ.get("IGGY_CACHE") or user_cache_path("iggy")).expanduser().absolute()
    folder = root.joinpath(*parts)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise IggyError(
            f"Cannot use {root} as the cache ({error.strerror}). "
            "Set IGGY_CACHE to a folder you can write to."
        ) from error
    return folder
