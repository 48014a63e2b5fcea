"""`regrain teach`: serves the page for labelling documents with active learning."""

from typing import Any

import click

from regrain.cli.options import document_options, page_options
from regrain.errors import InputError
lazy from regrain.cli.browser import serve_app
lazy from regrain.display.console import print_note, show_progress
lazy from regrain.display.text_formatting import format_count
lazy from regrain.extraction.teaching import Lesson
lazy from regrain.web.server import open_listener
lazy from regrain.web.teach import create_teach_app


@click.command("teach")
@click.argument("sources", metavar="DOCUMENTS...", nargs=-1, required=True)
@click.option(
    "--labels",
    metavar="FILE",
    default="labels.jsonl",
    show_default=True,
    help="The doccano JSON Lines to resume from and save to.",
)
@click.option(
    "--ledger",
    metavar="TABLE",
    help="Start from a table of slot values beside texts or file names.",
)
@click.option(
    "--ledger-column",
    metavar="NAME",
    help="The ledger's column of texts or file names.  [default: detected]",
)
@click.option(
    "--slot",
    "ledger_slots",
    metavar="COLUMN",
    multiple=True,
    help="A column of the ledger that is a slot.  [default: those whose values the texts hold]",
)
@page_options
@document_options
def command(
    sources: tuple[str, ...], labels: str, port: int, browser: bool, **options: Any
) -> None:
    """Label documents on a local page, while the extractor learns to do it for you.

    After each document it trains again, and fills in the one that it can learn most from.
    DOCUMENTS are as for `regrain extract`, and are never changed.
    """
    if not options["ledger"] and (options["ledger_column"] or options["ledger_slots"]):
        raise InputError("--ledger-column and --slot require --ledger.")
    with open_listener(port) as listener:
        with show_progress() as progress:
            lesson = Lesson(sources, labels, progress=progress, **options)
        for note in lesson.notes:
            print_note(note)
        message = (
            f"{format_count(len(lesson.finished), 'document')} finished, "
            f"{lesson.waiting:,} waiting. "
            f"Labels are saved in {labels}."
        )
        serve_app(create_teach_app(lesson), listener, message, browser)
