"""Where the cache lives."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from iggy.errors import IggyError


def cache_root() -> Path:
    return Path(os.environ.get("IGGY_CACHE") or user_cache_path("iggy")).expanduser().absolute()


def cache_folder(*parts: str) -> Path:
    """A folder in the cache, made if it is missing."""
    folder = cache_root().joinpath(*parts)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise unusable_cache(error) from error
    return folder


def unusable_cache(error: OSError) -> IggyError:
    return IggyError(
        f"Cannot use {cache_root()} as the cache ({error.strerror}). "
        "Set IGGY_CACHE to a folder you can write to."
    )
