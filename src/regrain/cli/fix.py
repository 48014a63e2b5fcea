"""`regrain fix`: writes a repaired copy of a table and a change log."""

from typing import Any

import click

from regrain.cli.options import read_options, result_options
lazy from regrain import Rules, fix
lazy from regrain.cli.output_validation import open_source
lazy from regrain.cli.printing import (
    describe_outputs,
    format_command,
    get_findings_limit,
    print_json,
)
lazy from regrain.display.console import show_progress
lazy from regrain.display.json_output import build_table_record
lazy from regrain.display.table_summary import print_summary
lazy from regrain.quality.output_names import get_fixed_file_name


@click.command("fix")
@click.argument("source")
@click.option("--output", "-o", metavar="FILE", help="Where to write the repaired table.")
@click.option("--rules", metavar="FILE", help="Repair towards these formats and decisions.")
@click.option(
    "--changes", metavar="FILE", help="Write every change (.csv, .tsv, .xlsx, .jsonl, .parquet)."
)
@click.option("--dry-run", is_flag=True, help="Show the changes, and write no table.")
@result_options
@read_options
def command(
    source: str,
    output: str | None,
    rules: str | None,
    changes: str | None,
    dry_run: bool,
    report: str | None,
    show_all: bool,
    as_json: bool,
    **read_args: Any,
) -> None:
    """Write a copy of a table with its wrong cells repaired.

    A cell changes only when one repair is far likelier than any other. The rest are listed and
    stay as they are. SOURCE is as for `regrain profile`, and is never changed.
    """
    if output is None and not dry_run:
        raise click.UsageError("Either --output FILE or --dry-run is required.")
    loaded_rules = None if rules is None else Rules.load(rules)
    outputs = {"--output": output, "--changes": changes, "--report": report}
    table_path = None if dry_run else output
    with show_progress() as progress:
        table = open_source(source, read_args, progress, outputs, rules)
        result = fix(table, loaded_rules, output=table_path, progress=progress)
        if changes:
            result.write_changes(changes)
        if report:
            result.write_report(report)
        view = result.to_view(get_findings_limit(show_all))
    if as_json:
        record = {**build_table_record(view.remaining), "output": table_path}
        print_json(record, changes=result.changes, left=result.left)
        return
    steps = describe_outputs(table=table_path, changes=changes, report=report)
    rules_arguments = ["--rules", rules] if rules else []
    if dry_run and view.repaired.finding_count:
        arguments = [*rules_arguments, "--output", output or get_fixed_file_name(table)]
        fix_command = format_command("fix", source, read_args, *arguments)
        steps.append(("Nothing has changed. To repair:", fix_command))
    if view.remaining.has_proposals:
        review_command = format_command("review", source, read_args, *rules_arguments)
        steps.append(("Decide on the proposals:", review_command))
    print_summary(view, steps, show_all)
