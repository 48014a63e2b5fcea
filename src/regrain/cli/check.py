"""`regrain check`: validates a table against saved rules."""

import sys
from typing import Any

import click

from regrain.cli.options import findings_option, read_options, result_options
lazy from regrain import Rules, check
lazy from regrain.cli.output_validation import open_source
lazy from regrain.cli.printing import describe_outputs, format_command, print_json, write_outputs
lazy from regrain.display.console import show_progress
lazy from regrain.display.json_output import build_table_record
lazy from regrain.display.table_summary import print_summary
lazy from regrain.storage.atomic_write import validate_output_path
lazy from regrain.storage.output_group import commit_together


@click.command("check")
@click.argument("source")
@click.option("--rules", metavar="FILE", required=True, help="From `profile --save-rules`.")
@click.option(
    "--sample",
    metavar="N",
    type=click.IntRange(min=1),
    help="Check N random rows, and estimate each column's share of failures.",
)
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option(
    "--baseline", metavar="FINDINGS", help="An earlier --findings file, whose cells do not fail."
)
@click.option("--valid-rows", metavar="FILE", help="Write the rows without a failing cell.")
@click.option("--invalid-rows", metavar="FILE", help="Write the other rows, with their reasons.")
@findings_option
@result_options
@read_options
def command(
    source: str,
    rules: str,
    sample: int | None,
    strict: bool,
    baseline: str | None,
    valid_rows: str | None,
    invalid_rows: str | None,
    findings: str | None,
    report: str | None,
    show_all: bool,
    as_json: bool,
    **read_args: Any,
) -> None:
    """Check a table against saved rules.

    SOURCE is as for `regrain profile`. The exit status is 0 if the table passes, 1 if it fails,
    and 2 if it could not be checked.
    """
    loaded_rules = Rules.load(rules)
    if sample and (valid_rows or invalid_rows):
        raise click.UsageError("--valid-rows and --invalid-rows need all rows. Omit --sample.")
    outputs = {
        "--findings": findings,
        "--report": report,
        "--valid-rows": valid_rows,
        "--invalid-rows": invalid_rows,
    }
    with show_progress() as progress:
        table = open_source(source, read_args, progress, outputs, rules)
        for path in filter(None, outputs.values()) if baseline else ():
            validate_output_path(path, [str(baseline)])
        result = check(
            table, loaded_rules, sample=sample, baseline=baseline, strict=strict, progress=progress
        )
        with commit_together():
            if valid_rows or invalid_rows:
                result.write_rows(valid=valid_rows, invalid=invalid_rows)
            view = write_outputs(result, findings, report, show_all)
    if as_json:
        record = {**build_table_record(view), "new_columns": list(result.new_columns)}
        if sample:
            record["estimates"] = {
                column: dict(zip(("share", "low", "high"), estimate, strict=True))
                for column, estimate in result.estimates.items()
            }
        print_json(record, findings=result.findings)
    else:
        rows = {"valid rows": valid_rows, "invalid rows": invalid_rows}
        steps = describe_outputs(findings=findings, report=report, **rows)
        if view.warnings:
            update = format_command("profile", source, read_args, "--update-rules", rules)
            steps.append(("If the change is intended:", update))
        if view.finding_count and not result.passed:
            arguments = source, read_args, "--rules", rules
            steps.append(("Try the repairs:", format_command("fix", *arguments, "--dry-run")))
            steps.append(("Adjust the rules:", format_command("review", *arguments)))
        print_summary(view, steps, show_all)
    sys.exit(0 if result.passed else 1)
