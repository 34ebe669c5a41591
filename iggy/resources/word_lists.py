"""Read the lists that give words a number."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from iggy.errors import IggyError
from iggy.formats.reading import read_table
from iggy.text.normalise import normalise

_FIX = "docs/data.md gives each resource's columns."


def read_ages(paths: Sequence[Path]) -> dict[str, float]:
    """Each word's age of acquisition: the earliest over its senses."""
    ages: dict[str, float] = {}
    for word, age in _read(paths, ("age", "aoa", "AoArating"), fallback="LWV"):
        if age <= 0:
            raise IggyError(f"{paths[0]}: the age of {word!r} is {age:g}. It must be above 0.")
        ages[word] = min(age, ages.get(word, age))
    return ages


def read_humour_ratings(paths: Sequence[Path]) -> dict[str, float]:
    return dict(_read(paths, ("mean", "funniness", "rating")))


def _read(
    paths: Sequence[Path], names: Sequence[str], fallback: str | None = None
) -> Iterator[tuple[str, float]]:
    for path in paths:
        table = read_table(path, ["word"])
        words, values = table.column(["word"], _FIX), table.numbers(names, _FIX)
        if fallback and table.find([fallback]):
            others = table.numbers([fallback], _FIX)
            values = [b if a is None else a for a, b in zip(values, others, strict=True)]
        rated = [
            (normalise(word, "clean"), value)
            for word, value in zip(words, values, strict=True)
            if value is not None and math.isfinite(value)
        ]
        if not rated:
            raise IggyError(f"{path} gives no word a number. {_FIX}")
        yield from rated
