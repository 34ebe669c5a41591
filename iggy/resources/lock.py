"""The lock file: which public files make up each resource."""

import tomllib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class PinnedFile:
    address: str  # OWNER/REPO/COMMIT/PATH
    size: int
    sha256: str


def pinned_files(resource: str) -> list[PinnedFile]:
    lock = tomllib.loads(Path(__file__).with_name("lock.toml").read_text(encoding="utf-8"))
    return [
        PinnedFile(f"{part['repo']}/{part['commit']}/{file['path']}", file["bytes"], file["sha256"])
        for part in lock[resource]
        for file in part["files"]
    ]
