"""`iggy score`"""

import json
import logging
import sys
from typing import Annotated

import typer

import iggy
from iggy.cli.options import Device, Model
from iggy.errors import IggyError
from iggy.formats.decoding import decode

log = logging.getLogger(__name__)


def score(
    texts: Annotated[list[str] | None, typer.Argument(help="Or one a line on stdin.")] = None,
    model: Model = "best",
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object a line.")] = False,
    device: Device = "auto",
) -> None:
    """Print each text's probability of being funny, or its score under a preference model."""
    from iggy.reports.grid import printable
    from iggy.text.normalise import is_empty

    if not texts and sys.stdin.isatty():
        raise IggyError("Nothing to score. Give texts as arguments, or one a line on stdin.")
    classifier = iggy.load(model, device)
    given = texts or _lines(decode(sys.stdin.buffer.read(), "stdin"))
    kept = [text for text in given if not is_empty(text)]
    if len(kept) < len(given):
        log.warning("Skipped %d empty text(s).", len(given) - len(kept))
    scores = classifier.score(kept)
    percentiles = classifier.percentiles(scores)
    for at, text in enumerate(kept):
        line = {"text": text, "score": float(scores[at])}
        shown = f"{scores[at]:.4f}"
        if percentiles is not None:
            line["percentile"] = float(percentiles[at])
            shown += f"\tpercentile {percentiles[at]:.2f}"
        print(json.dumps(line) if as_json else f"{shown}\t{printable(text)}", flush=True)
    for note in classifier.notes():
        log.info("%s", note)


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []
