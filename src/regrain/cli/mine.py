"""`regrain mine`: learns the format of a list of values.

Shell scripts call it in loops, so with line input and piped output it imports only click.
"""

import sys
from dataclasses import replace
from typing import Any
lazy import json

import click

from regrain.cli.options import json_option, read_options
from regrain.errors import InputError
from regrain.regular import DIALECTS
from regrain.storage.file_formats import is_json, is_table
from regrain.storage.text_files import get_display_name, is_url, read_lines
lazy from regrain.display.console import print_note, show_progress
lazy from regrain.display.json_output import build_column_record
lazy from regrain.display.table_summary import print_summary
lazy from regrain.display.text_formatting import escape_text
lazy from regrain.display.view_models import ColumnView
lazy from regrain.mining import Format, mine
lazy from regrain.storage.sources import open_table
lazy from regrain.storage.table import Table, format_names


@click.command("mine")
@click.argument("file", required=False)
@click.option("--column", metavar="NAME", help="The column to take, when FILE is a table.")
@click.option(
    "--method",
    type=click.Choice(["auto", "merge"]),
    help="merge is state merging alone.  [default: auto, or merge with --trace]",
)
@click.option("--trace", is_flag=True, help="First print the steps of the merging.")
@click.option(
    "--dialect",
    type=click.Choice(list(DIALECTS), case_sensitive=False),
    default="python",
    show_default=True,
    help="The engine that will run the regex.",
)
@click.option("--reject", metavar="FILE", help="Values that must not match, one a line.")
@json_option
@read_options
def command(
    file: str | None,
    column: str | None,
    method: str | None,
    trace: bool,
    dialect: str,
    reject: str | None,
    as_json: bool,
    **read_args: Any,
) -> None:
    """Learn a regex from values, some of which may be wrong.

    FILE, or standard input, has one value a line and no header, unless it is a table. Piped to
    another program, this prints the regex alone, or nothing if the values share no format.
    """
    if file is None and sys.stdin.isatty():
        raise click.UsageError("FILE is required unless values are piped to standard input.")
    file = "-" if file is None else file
    if file == reject == "-":
        raise click.UsageError("FILE and --reject cannot both be standard input.")
    rejected = [] if reject is None else read_lines(reject, read_args["encoding"])
    if has_columns := _has_columns(file, column, read_args):
        name, values = _read_column(file, column, read_args)
    else:
        name, values = get_display_name(file), read_lines(file, read_args["encoding"])
        while values and not values[-1].strip():  # trailing blank lines are not missing values
            values.pop()
    if not any(value.strip() for value in values):
        raise InputError(f"{name} is empty. Give it values to learn from, one a line.")

    result = mine(values, method=method or ("merge" if trace else "auto"), reject=rejected)
    regex = result.regex_for(dialect)
    if as_json:
        _print_json(result, regex, trace)
    elif sys.stdout.isatty() or trace:
        _print_format(result, name, [] if has_columns else values, regex, trace)
    elif regex is None:
        print_note(f"{name}: no format. The values have too little in common.")
    else:
        sys.stdout.buffer.write(f"{regex}\n".encode(errors="backslashreplace"))


def _has_columns(file: str, column: str | None, read_args: dict[str, Any]) -> bool:
    has_table_option = any(value for name, value in read_args.items() if name != "encoding")
    return bool(column) or has_table_option or is_table(file) or is_json(file)


def _read_column(file: str, column: str | None, read_args: dict[str, Any]) -> tuple[str, list[str]]:
    with show_progress() as progress:
        table = open_table(file, progress=progress, **read_args)
        try:
            column = _get_only_column(table) if column is None else column
            return f"{table.name}, column {column}", list(table.count_values(column).elements())
        finally:  # the detected read options may explain a missing column
            for note in () if is_url(file) else (*table.notes, *table.problems):
                print_note(note)


def _get_only_column(table: Table) -> str:
    names = [column.name for column in table.columns]
    if len(names) > 1:
        raise InputError(
            f"{table.name} has the columns {format_names(names)}. Choose one with --column, "
            "or see them all with `regrain profile`."
        )
    return names[0]


def _print_format(
    result: Format, name: str, lines: list[str], regex: str | None, trace: bool
) -> None:
    for line in result.trace if trace else ():
        click.echo(escape_text(line))
    if sys.stdout.isatty():
        steps = [("Regex:", regex)] if regex else []
        print_summary(_locate_findings(result.to_view(), name, lines), steps)
    elif regex is not None:
        click.echo(regex)


def _locate_findings(view: ColumnView, name: str, lines: list[str]) -> ColumnView:
    """Return `view`, named `name`, with each finding located at its line numbers in `lines`."""
    line_numbers: dict[str, list[str]] = {finding.value: [] for finding in view.findings}
    for line_number, line in enumerate(lines, 1):
        if line in line_numbers:
            line_numbers[line].append(str(line_number))
    findings = (
        replace(finding, location=found[0], other_locations=found[1:], cell_count=len(found))
        if (found := line_numbers[finding.value])
        else finding
        for finding in view.findings
    )
    return replace(view, name=name, findings=tuple(findings))


def _print_json(result: Format, regex: str | None, trace: bool) -> None:
    record = {
        "regex": regex,
        "description": result.description,
        "formats": build_column_record(result.to_view())["formats"],
        "outliers": [{"value": value, "repair": result.repair(value)} for value in result.outliers],
    }
    click.echo(json.dumps({**record, "trace": list(result.trace)} if trace else record))
