"""`regrain clean`: writes a typed table, and the recipe that gives later loads the same schema."""

from dataclasses import asdict
from typing import Any

import click

from regrain.cli.options import database_output_options, json_option, read_options
from regrain.errors import InputError
lazy from regrain import Rules, clean_table
lazy from regrain.cli.output_validation import open_source, resolve_database_target
lazy from regrain.cli.printing import describe_outputs, format_command, print_json
lazy from regrain.display.cleaning_summary import format_clean_summary
lazy from regrain.display.console import show_progress
lazy from regrain.display.text_formatting import escape_text
lazy from regrain.storage.file_formats import validate_output_format
lazy from regrain.storage.output_group import commit_together


@click.command("clean")
@click.argument("source")
@click.option(
    "--output",
    "-o",
    metavar="FILE|URL",
    help="Write the table: .parquet, .csv, .tsv, .xlsx, .jsonl, a database, or - for CSV.",
)
@click.option("--rules", metavar="FILE", help="Replay the recipe in this file.")
@click.option("--save-rules", metavar="FILE", help="Write the recipe with the rules (.toml).")
@click.option("--force", is_flag=True, help="Replace the rules file if it exists.")
@click.option(
    "--example",
    "examples",
    nargs=3,
    multiple=True,
    metavar="COLUMN OLD NEW",
    help="Rewrite a column's values as this one. Repeat it for other formats.",
)
@click.option(
    "--changes", metavar="FILE", help="Write every change (.csv, .tsv, .xlsx, .jsonl, .parquet)."
)
@click.option("--dry-run", is_flag=True, help="Show the summary, and write no table.")
@click.option("--all", "show_all", is_flag=True, help="List every proposal.")
@database_output_options
@json_option
@read_options
def command(
    source: str,
    output: str | None,
    rules: str | None,
    save_rules: str | None,
    force: bool,
    examples: tuple[tuple[str, str, str], ...],
    changes: str | None,
    dry_run: bool,
    show_all: bool,
    output_table: str | None,
    append: bool,
    replace: bool,
    as_json: bool,
    **read_args: Any,
) -> None:
    """Write a table with real types, one format, nulls and merged spellings.

    A cell that its column's type cannot hold moves to the column _unparsed. SOURCE is as for
    `regrain profile`, and is never changed.
    """
    if output is None and not dry_run:
        raise click.UsageError("Either --output FILE or --dry-run is required.")
    if output == "-" and as_json:
        raise InputError("--json cannot be combined with --output -.")
    target = resolve_database_target(output, output_table, append, replace, [source], read_args)
    output_file = None if target or output == "-" else output
    if output_file is not None:
        validate_output_format(output_file)
    loaded_rules = None if rules is None else Rules.load(rules)
    updates_rules = rules is not None and save_rules == rules
    outputs = {"--output": output_file, "--changes": changes}
    outputs["--save-rules"] = None if updates_rules else save_rules
    pairs: dict[str, list[tuple[str, str]]] = {}
    for column, old, new in examples:
        pairs.setdefault(column, []).append((old, new))
    with show_progress() as progress, commit_together():
        table = open_source(source, read_args, progress, outputs, rules, force)
        result = clean_table(table, loaded_rules, examples=pairs, progress=progress)
        result.write(None if dry_run else output, changes, **target)
        if save_rules:
            result.rules.save(save_rules, overwrite=force or updates_rules)
        view = result.to_view()
    destination = (
        None if dry_run else f"{target['table']} in the database" if target else output_file
    )
    if as_json:
        print_json({**asdict(view), "output": destination})
        return
    steps = describe_outputs(table=destination, changes=changes, rules=save_rules)
    if recipe_file := save_rules or rules:
        if view.proposals:
            steps.append(("To apply a proposal:", f"set approved = true in {recipe_file}"))
        if save_rules:
            arguments = "--rules", save_rules, "--output", output_file or "clean.parquet"
            steps.append(
                ("Replay the recipe:", format_command("clean", source, read_args, *arguments))
            )
    else:
        purpose = "To approve proposals:" if view.proposals else "To keep the recipe:"
        steps.append((purpose, "add --save-rules rules.toml"))
    lines = [format_clean_summary(view, show_all), *[""] * bool(steps)]
    lines += (f"{label:23}{escape_text(text)}" for label, text in steps)
    click.echo("\n".join(lines), err=output == "-" and not dry_run)
