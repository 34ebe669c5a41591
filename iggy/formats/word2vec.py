"""word2vec files, as text or binary, gzipped or not."""

import gzip
import zlib
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path

import numpy as np

from iggy.errors import IggyError, first_line


def read_word2vec(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Words and their vectors, in the file's order. They can be too many to hold at once."""
    with path.open("rb") as probe:
        zipped = probe.read(2) == b"\x1f\x8b"
    try:
        with gzip.open(path) if zipped else path.open("rb") as file:
            count, width = map(int, file.readline(100).removeprefix(b"\xef\xbb\xbf").split())
            start = file.tell()
            read = (
                _text_entry if _is_text(file.readline(40 * width + 1000), width) else _binary_entry
            )
            file.seek(start)
            for _ in range(count):
                word, vector = read(file, width)
                if vector.shape != (width,) or not np.isfinite(vector).all():
                    raise ValueError(f"the vector of {word!r} is broken")
                yield word.decode(errors="replace").strip(), vector
    except (ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise IggyError(
            f"{path} is not a whole word2vec file ({first_line(error)}). Its first line should "
            "give the numbers of words and of dimensions."
        ) from error


def _is_text(line: bytes, width: int) -> bool:
    try:
        return len([float(value) for value in line.split()[1:]]) == width
    except ValueError:
        return False


def _text_entry(file: BufferedIOBase, width: int) -> tuple[bytes, np.ndarray]:
    word, *values = file.readline().split()
    return word, np.array([float(value) for value in values], np.float32)


def _binary_entry(file: BufferedIOBase, width: int) -> tuple[bytes, np.ndarray]:
    word = b"".join(iter(lambda: file.read(1) or b" ", b" "))
    return word, np.frombuffer(file.read(4 * width), "<f4")
