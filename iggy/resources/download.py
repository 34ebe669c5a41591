"""Fetch pinned files into the cache, one request at a time, and verify them."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import requests
from filelock import FileLock
from requests.adapters import HTTPAdapter, Retry

from iggy.errors import IggyError
from iggy.progress import progress_bar
from iggy.resources.lock import PinnedFile
from iggy.storage.atomic import atomic_file, remove_drafts
from iggy.storage.location import cache_folder

PUBLIC_HOST = "https://raw.githubusercontent.com"

# The public host rate-limits. These waits add up to half a minute at most.
RETRY = Retry(
    total=5,
    connect=2,
    read=2,
    backoff_factor=1,
    status_forcelist=(429, 500, 502, 503, 504),
    respect_retry_after_header=False,
    raise_on_status=False,
)
_TIMEOUT_SECONDS = 12
_TRANSFER_ATTEMPTS = 3
_QUICKSTART = "try experiment=quickstart, which needs no data"
_WAYS_OUT = {
    "metaphor_crowd": "try data=metaphor_simulated",
    "wordnet": "leave polysemy out of item_features.linguistic",
    **dict.fromkeys(["humour_pairs", "metaphor_novelty"], "use your own answers with data=pairs"),
}


def fetch(resource: str, files: Sequence[PinnedFile]) -> list[Path]:
    """The files' paths in the cache, downloading those that are missing or damaged."""
    folder = cache_folder("downloads")
    missing = [file for file in files if not _is_whole(folder / file.address, file)]
    origin = os.environ.get("IGGY_MIRROR") or PUBLIC_HOST
    total = sum(file.size for file in missing)
    with requests.Session() as session, progress_bar(f"Fetching {resource}", total, "B") as bar:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=RETRY))
        for file in missing:
            try:
                _fetch_file(session, origin, file, folder / file.address)
            except IggyError as error:
                raise IggyError(
                    f"Cannot get {resource} from {origin.rstrip('/')}/{file.address}: {error}. "
                    "Set IGGY_MIRROR to a folder or URL with a true copy, give your own file with "
                    f"resources.{resource}=PATH, or {_WAYS_OUT.get(resource, _QUICKSTART)}."
                ) from error
            bar.update(file.size)
    return [folder / file.address for file in files]


def _fetch_file(session: requests.Session, origin: str, file: PinnedFile, path: Path) -> None:
    with FileLock(cache_folder("locks") / f"{file.checksum[:2]}.lock"):
        if not _is_whole(path, file):  # Another process may have fetched it meanwhile.
            remove_drafts(path)
            with atomic_file(path) as draft:
                _transfer(session, origin, file, draft)


def _is_whole(path: Path, file: PinnedFile) -> bool:
    return path.is_file() and file.checksum_of(path) == file.checksum


def _transfer(session: requests.Session, origin: str, file: PinnedFile, target: Path) -> None:
    for _ in range(_TRANSFER_ATTEMPTS):
        if origin.startswith(("http://", "https://")):
            _download(session, f"{origin.rstrip('/')}/{file.address}", target)
        else:
            _copy(origin, file.address, target)
        if _is_whole(target, file):
            return
    found = file.checksum_of(target)
    raise IggyError(f"its {file.method} checksum is {found[:12]}, not {file.checksum[:12]}")


def _download(session: requests.Session, url: str, target: Path) -> None:
    try:
        response = session.get(url, timeout=_TIMEOUT_SECONDS, stream=True)
    except requests.RequestException as error:
        raise IggyError("the server cannot be reached") from error
    with response:
        if not response.ok:
            raise IggyError(f"the server answered {response.status_code}")
        try:
            content = response.content
        except requests.RequestException:
            content = b""  # A cut transfer fails the checksum, and is tried again.
    target.write_bytes(content)


def _copy(origin: str, address: str, target: Path) -> None:
    folder = url2pathname(urlsplit(origin).path) if origin.startswith("file:") else origin
    source = Path(folder).expanduser() / address
    if not source.is_file():
        raise IggyError("there is no such file")
    shutil.copyfile(source, target)
