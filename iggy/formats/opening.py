"""A file or stdin as blocks of bytes, unpacked if it is gzipped."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from iggy.errors import IggyError

STDIN = Path("-")
BLOCK_SIZE = 2**22


def byte_blocks(path: Path) -> Iterator[bytes]:
    try:
        with ExitStack() as opened:
            file: Any = sys.stdin.buffer if path == STDIN else opened.enter_context(path.open("rb"))
            start = file.read(2)
            file = io.BufferedReader(_Rewound(start, file))
            if start == b"\x1f\x8b":
                file = gzip.GzipFile(fileobj=file)
            while block := file.read(BLOCK_SIZE):
                yield block
    except FileNotFoundError:
        raise no_such_file(path) from None
    except IsADirectoryError:
        raise IggyError(f"{path} is a folder. Name a file in it.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise IggyError(f"Cannot read {path} ({error}).") from error


def no_such_file(path: Path) -> IggyError:
    return IggyError(f"There is no file {path}. Check the path.")


class _Rewound(io.RawIOBase):
    """Gives back the bytes that were looked at, as a pipe cannot seek."""

    def __init__(self, start: bytes, rest: Any) -> None:
        self.start, self.rest = io.BytesIO(start), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self.start.readinto(buffer) or self.rest.readinto(buffer)
