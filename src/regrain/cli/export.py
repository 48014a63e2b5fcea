"""`regrain export`: converts saved rules for another validator."""

import click

lazy from regrain.display.console import print_note
lazy from regrain.quality.exports import export_with_warnings
lazy from regrain.storage.atomic_write import write_text

_TARGETS = ("pandera", "great-expectations", "dbt", "json-schema", "frictionless", "sql")
_DIALECTS = ("postgresql", "duckdb", "sqlite", "snowflake", "bigquery", "spark")


@click.command("export")
@click.argument("rules")
@click.option("--to", type=click.Choice(_TARGETS, case_sensitive=False), required=True)
@click.option(
    "--table", metavar="NAME", default="data", show_default=True, help="The table or dbt model."
)
@click.option(
    "--dialect",
    type=click.Choice(_DIALECTS, case_sensitive=False),
    help="The database, for sql and dbt.  [default: postgresql]",
)
@click.option(
    "--part",
    type=click.Choice(("query", "constraint")),
    help="For sql: only the query for failing cells, or only the constraints.  [default: both]",
)
@click.option("--output", metavar="FILE", help="Write there, not to standard output.")
def command(
    rules: str, to: str, table: str, dialect: str | None, part: str | None, output: str | None
) -> None:
    """Write saved rules for another validator.

    RULES is a file from `regrain profile --save-rules`. The export fails the same cells as
    `regrain check`. A rule that the target cannot express is named on standard error.
    """
    text, caveats = export_with_warnings(rules, to, table, dialect, part)
    if output in (None, "-"):
        click.echo(text.encode(), nl=False)  # UTF-8, regardless of the terminal encoding
    else:
        write_text(str(output), text, inputs=[rules])
    for caveat in caveats:
        print_note(f"Warning: {caveat}")
