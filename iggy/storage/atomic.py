"""Writes that either finish or leave the old content in place."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def _hidden_sibling(path: Path, ending: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.{ending}")


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a draft to write, which becomes `path` if the block succeeds."""
    draft = _hidden_sibling(path, "part")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder to fill, which becomes `path` if the block succeeds."""
    draft, previous = _hidden_sibling(path, "part"), _hidden_sibling(path, "old")
    draft.mkdir()
    try:
        yield draft
        for file in draft.rglob("*.safetensors"):  # Its writer makes them private to their owner.
            if file.stat().st_nlink == 1:
                file.chmod(draft.stat().st_mode & 0o666)
        if path.exists():
            path.rename(previous)
        draft.rename(path)
        shutil.rmtree(previous, ignore_errors=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with atomic_file(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def link_or_copy(source: str | Path, target: str | Path) -> None:
    """Share the bytes where the file system allows it."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)
