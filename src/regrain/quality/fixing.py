"""Repairs a table. A cell changes only if its finding has a suggestion, never a proposal."""

from functools import cached_property
from typing import Any, Unpack

from regrain.display.view_models import FixView
from regrain.progress import Progress, ignore_progress
from regrain.quality.findings import TableResult, select_public_fields, write_cells
from regrain.quality.profiling import Profile, profile
from regrain.quality.rules.model import Rules
from regrain.quality.rules.recipe import CorrectStep
from regrain.storage.atomic_write import validate_output_path
from regrain.storage.sources import ReadOptions, open_table
from regrain.storage.text_files import AnyPath
lazy from regrain.quality.cleaning.corrections import add_corrections

_CHANGE_FIELDS = {"column": "column", "value": "old", "suggestion": "new", "reason": "reason"}


class FixResult(TableResult):
    """A repaired table, its change log, and the unrepaired findings."""

    def __init__(self, table_profile: Profile) -> None:
        self.source = table_profile.source
        self._changes = table_profile.cells.filter_not_null("suggestion")
        self._repaired = table_profile.restrict_to_cells(self._changes)
        self._unrepaired = table_profile.restrict_to_cells(
            table_profile.cells.filter_not_null("left")
        )

    @cached_property
    def table(self) -> Any:
        """The repaired table in the source's type; a polars DataFrame for a file or database."""
        return self.source.apply_updates(self._changes)

    @cached_property
    def changes(self) -> Any:
        """row, column, old, new and reason, with key and file where they apply."""
        return select_public_fields(self._changes.frame, _CHANGE_FIELDS)

    @property
    def left(self) -> Any:
        """The findings without a suggestion, including those with a proposal."""
        return self._unrepaired.findings

    def write(self, path: AnyPath) -> None:
        """Write the repaired table atomically to `path`, which must not be the source."""
        self.source.apply_updates(self._changes, path)

    def write_changes(self, path: AnyPath) -> None:
        write_cells(self._changes, _CHANGE_FIELDS, path, self.source)

    def to_view(self, per_column: int = 100) -> FixView:
        return FixView(self._repaired.to_view(per_column), self._unrepaired.to_view(per_column))

    def to_report_view(self, per_column: int = 100) -> FixView:
        results = self._repaired, self._unrepaired
        return FixView(*(result.to_report_view(per_column) for result in results))


def fix(
    source: object,
    rules: Rules | AnyPath | None = None,
    *,
    output: AnyPath | None = None,
    progress: Progress = ignore_progress,
    **options: Unpack[ReadOptions],
) -> FixResult:
    """Repair the cells of `source` whose best repair is far more probable than any other.

    Repairs follow the formats and decisions in `rules`. `source` is opened read-only with
    `options`, and nothing is written unless `output` names a file. `progress` receives updates.
    """
    table = open_table(source, progress=progress, **options)
    rules = None if rules is None else Rules.from_source(rules)
    if output is not None:
        table.validate_output(output)
        validate_output_path(output, rules.paths if rules else ())
    table_profile = profile(table, rules=rules, progress=progress)
    if corrections := rules.recipe.get_approved(CorrectStep) if rules else []:
        cells = add_corrections(table, table_profile.cells, corrections)
        table_profile = table_profile.restrict_to_cells(cells)
    result = FixResult(table_profile)
    if output is not None:
        result.write(output)
    return result
