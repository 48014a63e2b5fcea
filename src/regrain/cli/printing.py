"""Output of the table commands: files, next steps and JSON."""

import json
import shlex
import sys
from collections.abc import Mapping
from typing import Any

lazy import polars as pl

from regrain.display.table_summary import NextStep
from regrain.display.view_models import TableView
from regrain.storage.text_files import is_url
lazy from regrain.quality.findings import Findings

_BATCH_SIZE = 50_000


def write_outputs(
    result: Findings, findings: str | None, report: str | None, show_all: bool
) -> TableView:
    """Write `result` to the paths `findings` and `report`, if set, and return its view."""
    if findings:
        result.write_findings(findings)
    if report:
        result.write_report(report)
    return result.to_view(per_column=get_findings_limit(show_all))


def get_findings_limit(show_all: bool) -> int:
    """Return the number of distinct findings to fetch per column and kind."""
    return 1000 if show_all else 100


def print_json(record: Mapping[str, object], **frames: pl.DataFrame) -> None:
    """Print `record` as one JSON object, streaming each of `frames` as a list of records."""
    write = sys.stdout.write
    write(json.dumps(record).removesuffix("}"))
    for name, frame in frames.items():
        write(f", {json.dumps(name)}: [")
        for index, rows in enumerate(frame.iter_slices(_BATCH_SIZE)):
            write(", " * bool(index) + json.dumps(rows.to_dicts(), default=str)[1:-1])
        write("]")
    write("}\n")


def describe_outputs(**paths: str | None) -> list[NextStep]:
    """Return one step for each of `paths` that is set."""
    return [(f"Wrote the {name}:", path) for name, path in paths.items() if path]


def format_command(name: str, source: str, read_options: Mapping[str, Any], *extra: str) -> str:
    """Return the command `name` with `read_options` and `extra`, redacting a URL `source`."""
    arguments = ["URL" if is_url(source) else source]
    for option, value in read_options.items():
        if isinstance(value, bool):
            arguments.append(f"--{option}" if value else f"--no-{option}")
        elif value is not None:
            arguments += [f"--{option.replace('_', '-')}", str(value)]
    return f"regrain {name} {shlex.join([*arguments, *extra])}"
