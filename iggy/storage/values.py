"""A cache of one array per text, keyed on the text and on whatever produced the array."""

import random
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from iggy.progress import progress_bar
from iggy.storage.database import open_database, rows_among
from iggy.storage.digest import digest
from iggy.storage.location import cache_folder

Compute = Callable[[Sequence[str]], Sequence[np.ndarray]]

_storing = ContextVar("storing", default=True)


@contextmanager
def nothing_stored() -> Iterator[None]:
    """For a search, where each text is seen once and its vectors would fill the disk."""
    token = _storing.set(False)
    try:
        yield
    finally:
        _storing.reset(token)


def cached_values(
    texts: Sequence[str], producer: Any, compute: Compute, label: str, chunk_size: int
) -> list[np.ndarray]:
    """A float32 vector for each text. `compute` sees only the texts that no process has done.

    `producer` is JSON that names, by content, everything besides the text that the values
    depend on. Each chunk is stored as soon as it is done.
    """
    if _storing.get():
        path = cache_folder("values") / f"{digest(producer)[:24]}.sqlite"
        with open_database(path, "vectors (text TEXT PRIMARY KEY, v BLOB)") as database:
            known = _fill(database, path, set(texts), compute, label, chunk_size)
    else:
        known = {
            text: np.asarray(value, "<f4")
            for chunk in _chunks(set(texts), chunk_size)
            for text, value in zip(chunk, compute(chunk), strict=True)
        }
    return [known[text] for text in texts]


def _fill(
    database: sqlite3.Connection,
    path: Path,
    texts: set[str],
    compute: Compute,
    label: str,
    chunk_size: int,
) -> dict[str, np.ndarray]:
    chunks = _chunks(texts, chunk_size)
    known = _read(database, list(chain.from_iterable(chunks)))
    with progress_bar(label, len(texts), "text", done=len(known)) as bar:
        for chunk in chunks:
            if all(text in known for text in chunk):
                continue
            # Jobs on the same texts cut the same chunks, so one waits rather than repeats work.
            lock = cache_folder("values", "locks") / f"{digest([path.name, chunk])[:3]}.lock"
            before = len(known)
            with FileLock(lock):
                known |= _read(database, chunk)
                if missing := [text for text in chunk if text not in known]:
                    _write(database, missing, compute(missing))
                    known |= _read(database, missing)
            bar.update(len(known) - before)
    return known


def _chunks(texts: set[str], size: int) -> list[list[str]]:
    """Like lengths together, to batch well; in mixed order, so that the time left is right."""
    ordered = sorted(texts, key=lambda text: (len(text), text))
    chunks = [ordered[start : start + size] for start in range(0, len(ordered), size)]
    random.Random(0).shuffle(chunks)
    return chunks


def _read(database: sqlite3.Connection, texts: list[str]) -> dict[str, np.ndarray]:
    rows = rows_among(database, "SELECT text, v FROM vectors WHERE text", texts)
    return {text: np.frombuffer(stored, dtype="<f4") for text, stored in rows}


def _write(database: sqlite3.Connection, texts: list[str], values: Sequence[np.ndarray]) -> None:
    stored = [np.asarray(value, dtype="<f4").tobytes() for value in values]
    with database:
        database.executemany(
            "INSERT OR IGNORE INTO vectors VALUES (?, ?)", zip(texts, stored, strict=True)
        )
