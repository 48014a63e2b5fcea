"""Options shared by several commands. This module imports only click."""

from collections.abc import Callable
from typing import Any

import click


def _combine_options(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


encoding_option = click.option(
    "--encoding", metavar="NAME", help="Such as cp1252.  [default: detected]"
)

# The parameter names are the keyword arguments of `open_table`.
read_options = _combine_options(
    click.option("--delimiter", metavar="CHAR", help="What separates cells.  [default: detected]"),
    click.option(
        "--header/--no-header",
        default=None,
        help="Whether the first row names the columns.  [default: detected]",
    ),
    click.option(
        "--header-row",
        type=click.IntRange(1),
        metavar="N",
        help="The row that names the columns, from 1.  [default: detected]",
    ),
    encoding_option,
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--table", metavar="NAME", help="The table of a database."),
    click.option("--query", metavar="SQL", help="A query to read instead of a table."),
    click.option("--key", metavar="COLUMN", help="The column that names a row in findings."),
)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")

result_options = _combine_options(
    click.option("--report", metavar="FILE", help="Write a page to read and share (.html)."),
    click.option(
        "--all",
        "show_all",
        is_flag=True,
        help="List every column, and up to 1,000 cells of a kind in each.",
    ),
    json_option,
)

findings_option = click.option(
    "--findings", metavar="FILE", help="Write every finding (.csv, .tsv, .xlsx, .jsonl, .parquet)."
)

# The arguments of `output_validation.resolve_database_target`.
database_output_options = _combine_options(
    click.option(
        "--output-table", metavar="NAME", help="The database table to write.  [default: --table]"
    ),
    click.option("--append", is_flag=True, help="Add rows to a database table that exists."),
    click.option("--replace", is_flag=True, help="Replace a database table that exists."),
)

page_options = _combine_options(
    click.option(
        "--port",
        type=click.IntRange(0, 65535),
        default=0,
        metavar="N",
        help="[default: a free one]",
    ),
    click.option("--browser/--no-browser", default=True, help="Whether to open the page."),
)

# The keyword arguments of `storage.documents.Documents`.
document_options = _combine_options(
    click.option(
        "--column",
        metavar="NAME",
        help="The column or JSON field with the text.  [default: text, or by far the longest]",
    ),
    click.option("--lines", is_flag=True, help="Each line of a text file is a document."),
    read_options,
)

# `expert`, and the keyword arguments of `storage.labels.read_labels`.
label_options = _combine_options(
    click.option("--expert", metavar="FILE", help="Keywords, word lists and constraints (.toml)."),
    click.option(
        "--slot",
        "slots",
        metavar="COLUMN",
        multiple=True,
        help="A column of the table that is a slot.  [default: those whose values the texts hold]",
    ),
    document_options,
)
