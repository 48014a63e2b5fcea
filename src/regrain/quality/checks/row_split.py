"""Splits a checked table into its valid and invalid rows, which together are the whole table."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from regrain.errors import InputError
from regrain.quality.checks.check_run import CheckRun
from regrain.storage.output_group import commit_together
from regrain.storage.table import split_labelled
from regrain.storage.table_writer import open_table_writer
from regrain.storage.text_files import AnyPath


class RowSplit:
    """The rows of `run`. A row is invalid if one of its cells is invalid or missing."""

    def __init__(self, run: CheckRun) -> None:
        table = run.table
        if run.is_sampled:
            raise InputError("A sample cannot be split into valid and invalid rows. Omit --sample.")
        if table.problems:
            raise InputError(
                f"{table.name} cannot be split into valid and invalid rows without losing some. "
                f"{table.problems[0]}"
            )
        self._rows = table.label_rows(run.cells.filter_not_null("is_failure"))
        self._inputs = (*table.paths, *run.rules.paths)
        self._label = "_reason"
        while any(column.name == self._label for column in table.columns):
            self._label = f"_{self._label}"

    def select_rows(self, *, is_invalid: bool) -> Any:
        return self._rows.select_rows(self._label, is_labelled=is_invalid)

    def write_rows(self, valid: AnyPath | None, invalid: AnyPath | None) -> None:
        """Write the rows to those of the files `valid` and `invalid` that are not None."""
        paths = {index: path for index, path in enumerate((valid, invalid)) if path is not None}
        if not paths or len({Path(path).resolve() for path in paths.values()}) < len(paths):
            raise InputError("`valid` and `invalid` must name one file, or two different ones.")
        options = {"escape_formulas": self._rows.escapes_formulas, "byte_order_mark": False}
        with commit_together(), ExitStack() as stack:
            writers = {
                index: stack.enter_context(open_table_writer(path, self._inputs, **options))  # type: ignore[arg-type]
                for index, path in paths.items()
            }
            for frame in self._rows.iter_frames(self._label, next(iter(paths.values()))):
                parts = split_labelled(frame)
                for index, write_frame in writers.items():
                    write_frame(parts[index])
