"""`iggy rank`"""

from __future__ import annotations

import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import iggy
from iggy.cli.options import Column, Device, Model, check_output
from iggy.errors import IggyError

if TYPE_CHECKING:
    from iggy.data.records import Bibliography

log = logging.getLogger(__name__)


def rank(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Exports, or folders of them. Default: stdin.")
    ] = None,
    model: Model = "best",
    top: Annotated[int | None, typer.Option(min=1, help="Keep only the first so many.")] = None,
    column: Column = None,
    without: Annotated[
        str | None,
        typer.Option(help="Leave out flagged titles: editorial,short,language or all."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help=".csv, .jsonl, .parquet or .html")
    ] = None,
    words: Annotated[
        int, typer.Option(min=0, help="How many titles get shaded words in HTML.")
    ] = 20,
    device: Device = "auto",
) -> None:
    """Rank a bibliography's papers, funniest first."""
    from iggy.data.records import files_in, merge_duplicates, read_bibliography
    from iggy.formats.reading import STDIN
    from iggy.formats.writing import WRITERS, write_table

    if not files and sys.stdin.isatty():
        raise IggyError("Nothing to rank. Name an export, such as library.bib, or pipe one in.")
    paths, unwanted = files or [STDIN], _flags(without)
    inputs = [Path("/dev/stdin") if f == STDIN else f for path in paths for f in files_in(path)]
    check_output(output, [*WRITERS, ".html"], inputs)
    read = read_bibliography(paths, column)
    records = merge_duplicates(read.records)
    summary = _summary(read, len(records))
    log.info("%s", summary)
    if not records and not output:
        return

    from iggy.inference.ranking import rank_records
    from iggy.reports.ranking_table import ranking_lines, ranking_table

    scorer = iggy.load(model, device)
    ranked, passed_over = rank_records(scorer, records, top, unwanted)
    notices = scorer.notes()
    if passed_over:
        notices.append(f"Left out {passed_over:,} flagged title(s).")
    if output is None:
        print(*ranking_lines(ranked), sep="\n")
    elif output.suffix.lower() == ".html":
        from iggy.explanation.words import explain_words
        from iggy.reports.ranking_page import write_ranking_page

        explained = explain_words(scorer, [one.record.title for one in ranked[:words]], 2)
        subtitle = f"{summary} Ranked by Iggy's model \u201c{scorer.provenance['model']}\u201d."
        write_ranking_page(output, ranked, explained, subtitle, notices)
    else:
        write_table(output, *ranking_table(ranked))
    for notice in notices:
        log.info("%s", notice)
    if output:
        log.info("Wrote %d title(s) to %s", len(ranked), output)


def _flags(without: str | None) -> list[str]:
    from iggy.text.flags import FLAGS

    names = (without or "").replace(",", " ").lower().split()
    if unknown := [name for name in names if name not in (*FLAGS, "all")]:
        raise IggyError(f"Unknown flag '{unknown[0]}'. Choose from: {', '.join(FLAGS)}, all.")
    return list(FLAGS) if "all" in names else names


def _summary(read: Bibliography, distinct: int) -> str:
    total = len(read.records) + read.untitled + read.broken
    counts = {
        "duplicate(s) merged": len(read.records) - distinct,
        "without a title": read.untitled,
        "broken": read.broken,
        "file(s) skipped": read.skipped_files,
    }
    details = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    start = f"Read {total:,} record(s)" if total else "There are no records to rank"
    return f"{start}: {details}." if details else f"{start}."
