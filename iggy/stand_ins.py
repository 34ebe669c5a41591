"""How every output names what stood in for the real data or encoders."""

from collections.abc import Iterable


def stand_in_lines(stand_ins: Iterable[str]) -> list[str]:
    return [f"Stand-in: {note}" for note in dict.fromkeys(stand_ins)]
