"""Validates the output paths of a command before it processes any data."""

import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from itertools import combinations
from pathlib import Path
from typing import Any

import click

from regrain.errors import InputError
from regrain.progress import Progress
from regrain.storage.atomic_write import get_descriptor, validate_output_path
from regrain.storage.file_formats import get_extension, is_gzipped, validate_output_format
from regrain.storage.sources import open_table
from regrain.storage.table import Table
from regrain.storage.text_files import AnyPath, is_url

_EXTENSIONS = {"--report": (".html", ".htm"), "--save-rules": (".toml",)}


def open_source(
    source: str,
    read_options: Mapping[str, Any],
    progress: Progress,
    outputs: Mapping[str, str | None],
    rules: str | None = None,
    force: bool = False,
) -> Table:
    """Validate `outputs`, which maps option names to paths, and open the table `source`.

    `read_options` and `progress` are passed to `open_table`. No output may overwrite `source` or
    the `rules` file. `force` allows --save-rules to overwrite an existing file. If an output
    is /dev/stdout, the rest of the command prints to standard error.
    """
    paths = {option: path for option, path in outputs.items() if path is not None}
    _validate_names(paths, source)
    _validate_paths(paths, [source, rules] if rules else [source], force)
    table = open_table(source, progress=progress, **read_options)
    _validate_paths(paths, table.paths, force)  # the files of a glob or URL are now known
    if "--output" in paths:
        table.validate_output(paths["--output"])
    if 1 in map(get_descriptor, paths.values()):
        click.get_current_context().with_resource(redirect_stdout(sys.stderr))
    return table


def resolve_database_target(
    output: str | None,
    table: str | None,
    append: bool,
    replace: bool,
    sources: Sequence[str],
    read_args: dict[str, Any],
) -> dict[str, Any]:
    """Return the database keyword arguments of `open_table_writer`, claiming an unused --table."""
    if output is None or not is_url(output):
        if table or append or replace:
            raise InputError(
                "--output-table, --append and --replace are for a database. "
                "Set --output to a URL, such as sqlite:///data.db."
            )
        return {}
    if append and replace:
        raise InputError("--append and --replace are mutually exclusive.")
    databases = list(filter(is_url, sources))
    if not databases:
        table, read_args["table"] = table or read_args["table"], None
    if not table:
        raise InputError("A database --output requires --output-table NAME.")
    is_read = re.search(
        rf"(?i)(?<!\w){re.escape(table.rpartition('.')[2])}(?!\w)",
        f"{read_args['table'] or ''} {read_args['query'] or ''}",
    )
    # A server can have several URLs, so only the scheme prefixes are compared.
    if is_read and any(source[:5] == output[:5] for source in databases) and (append or replace):
        raise InputError(f"Table {table!r} is also read as input. Choose another --output-table.")
    return {"table": table, "if_exists": "append" if append else "replace" if replace else "fail"}


def _validate_names(outputs: Mapping[str, str], source: str) -> None:
    for option, path in outputs.items():
        if path in ("", "-") or is_url(path):
            raise InputError(f"{option} needs a file name. --json prints to standard output.")
        if option in _EXTENSIONS:
            if get_extension(path) not in _EXTENSIONS[option] or is_gzipped(path):
                raise InputError(f"{option} {path}: the name must end in {_EXTENSIONS[option][0]}.")
        elif option != "--output" or get_extension(path) not in (get_extension(source), ".txt", ""):
            validate_output_format(path)
    for (option, path), (other_option, other) in combinations(outputs.items(), 2):
        if _is_same_file(Path(path), Path(other)):
            raise InputError(f"{option} and {other_option} both name {path}. Use distinct paths.")


def _validate_paths(outputs: Mapping[str, str], inputs: Iterable[AnyPath], force: bool) -> None:
    inputs = list(inputs)
    for option, path in outputs.items():
        validate_output_path(path, inputs, overwrite=force or option != "--save-rules")


def _is_same_file(path: Path, other: Path) -> bool:
    try:
        return path.samefile(other)
    except OSError:  # not created yet, possibly on a case-insensitive file system
        return os.path.realpath(path).casefold() == os.path.realpath(other).casefold()
