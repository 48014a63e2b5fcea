"""`regrain train`: trains an extractor on labelled documents."""

import json
import shlex
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from regrain.cli.options import json_option, label_options
from regrain.errors import InputError
lazy from regrain.display.console import print_note, show_progress
lazy from regrain.display.extraction_summary import print_views
lazy from regrain.display.text_formatting import escape_text
lazy from regrain.extraction import Extractor, train
lazy from regrain.extraction.serialization import is_model_file
lazy from regrain.storage.atomic_write import validate_output_path
lazy from regrain.storage.labels import list_label_files, read_labels

_TYPE_NAMES = frozendict(str="text", int="integer", float="number", date="date")


@click.command("train")
@click.argument("labelled", nargs=-1, required=True)
@click.option("--output", "-o", metavar="MODEL", required=True, help="The model file to write.")
@click.option("--grammars", is_flag=True, help="Also print every induced grammar in full.")
@json_option
@label_options
def command(
    labelled: tuple[str, ...],
    output: str,
    grammars: bool,
    as_json: bool,
    expert: str | None,
    **read_args: Any,
) -> None:
    """Learn to fill slots from about ten labelled documents.

    LABELLED is doccano JSON Lines, Label Studio JSON, text with <slot>inline tags</slot>, a ledger
    (a table of slot values beside texts or file names), or a directory of these. Exits with 1 if
    some of a ledger's files could not be read.
    """
    inputs = [*list_label_files(labelled), *filter(None, [expert])]
    validate_output_path(output, inputs)
    if output == "-" or (Path(output).is_file() and not is_model_file(output)):
        raise InputError(f"--output {output} is not a model file. Choose a new path.")
    errors: list[InputError] = []
    records = read_labels(labelled, warn=print_note, on_error=errors.append, **read_args)
    for error in errors:
        print_note(f"Skipped: {error}")
    with show_progress() as progress:
        extractor = train(records, expert=expert, progress=progress)
    extractor.save(output, inputs)

    view = extractor.to_view()
    rules = {slot: grammar.to_grammar(slot) for slot, grammar in extractor.grammars.items()}
    if as_json:
        details = {
            "grammars": rules,
            "types": {slot: dtype.__name__ for slot, dtype in extractor.column_types.items()},
            "line_item_slots": list(extractor.line_item_types),
            "skipped_cells": sum(len(record.get("skipped", ())) for record in records),
        }
        click.echo(json.dumps(asdict(view) | details))
    else:
        _print_summary(extractor, [view.structure, *rules.values()] if grammars else [], output)
    if errors:
        sys.exit(1)


def _print_summary(extractor: Extractor, grammars: list[str], output: str) -> None:
    print_views([extractor.to_view()])
    for grammar in grammars:
        click.echo("\n" + "\n".join(map(escape_text, grammar.splitlines())))
    click.echo()
    item_types = extractor.line_item_types
    row_types = {slot: t for slot, t in extractor.column_types.items() if slot not in item_types}
    for title, types in ("Columns", row_types), ("Line items", item_types):
        if types:
            names = (f"{slot} ({_TYPE_NAMES[dtype.__name__]})" for slot, dtype in types.items())
            click.echo(escape_text(f"{title}: {', '.join(names)}"))
    if estimate := extractor.estimate_accuracy():
        value, lower, upper = estimate.overall
        click.echo(f"Expect about {value:.0%} of cells to be right ({lower:.0%} to {upper:.0%}).")
    click.echo(f"\nWrote {escape_text(output)}. To use it:")
    click.secho(escape_text(f"  regrain extract {shlex.quote(output)} DOCUMENTS"), fg="cyan")
