"""`regrain profile`: finds the formats and the erroneous cells of a table."""

from typing import Any

import click

from regrain.cli.options import findings_option, read_options, result_options
lazy from regrain import Rules, profile
lazy from regrain.cli.output_validation import open_source
lazy from regrain.cli.printing import describe_outputs, format_command, print_json, write_outputs
lazy from regrain.display.console import show_progress
lazy from regrain.display.json_output import build_table_record
lazy from regrain.display.table_summary import print_summary
lazy from regrain.display.text_formatting import escape_text


@click.command("profile")
@click.argument("source")
@click.option("--save-rules", metavar="FILE", help="Write rules for the next load (.toml).")
@click.option(
    "--update-rules", metavar="FILE", help="Widen existing rules to this table, keeping your edits."
)
@click.option("--force", is_flag=True, help="Replace the rules file if it exists.")
@findings_option
@result_options
@read_options
def command(
    source: str,
    save_rules: str | None,
    update_rules: str | None,
    force: bool,
    findings: str | None,
    report: str | None,
    show_all: bool,
    as_json: bool,
    **read_args: Any,
) -> None:
    """Find each column's format, and the cells that break it.

    SOURCE is a file (CSV, TSV, xlsx, Parquet, JSON Lines, or any of the text ones gzipped), a
    quoted glob, - for standard input, or a database URL with --table or --query.
    """
    if save_rules and update_rules:
        raise click.UsageError("Use either --save-rules or --update-rules.")
    if update_rules:
        Rules.load(update_rules)  # reports a bad file before the table is read
    outputs = {"--save-rules": save_rules, "--findings": findings, "--report": report}
    with show_progress() as progress:
        table = open_source(source, read_args, progress, outputs, update_rules, force)
        result = profile(table, progress=progress)
        if save_rules:
            result.rules.save(save_rules, overwrite=force)
        view = write_outputs(result, findings, report, show_all)
        changes = result.update_rules(update_rules) if update_rules else []
    if as_json:
        record = build_table_record(view) | ({"rule_changes": changes} if update_rules else {})
        print_json(record, findings=result.findings)
        return
    if update_rules:
        click.echo(f"Updated {update_rules}:" if changes else f"{update_rules} needs no change.")
        for change in changes:
            click.echo(f"  {escape_text(change)}")
        return

    def build_command(name: str, *arguments: str) -> str:
        return format_command(name, source, read_args, *arguments)

    steps = describe_outputs(rules=save_rules, findings=findings, report=report)
    if not show_all:
        steps.append(("List everything:", build_command("profile", "--all")))
    if view.finding_count and not report:
        steps.append(("See them on a page:", build_command("profile", "--report", "report.html")))
    if any(cell.suggestion is not None for column in view.columns for cell in column.findings):
        steps.append(("Try the repairs:", build_command("fix", "--dry-run")))
    if view.has_proposals:
        steps.append(("Decide on the proposals:", build_command("review")))
    if save_rules:
        steps.append(("Check new data:", build_command("check", "--rules", save_rules)))
    else:
        steps.append(("Keep the formats:", build_command("profile", "--save-rules", "rules.toml")))
    print_summary(view, steps, show_all)
