"""Profiles a table: fits models to a sample, then finds the erroneous cells in one full scan."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from enum import StrEnum
from functools import cached_property
from typing import Unpack

import polars as pl

from regrain.display.view_models import TableView
from regrain.errors import InputError
from regrain.mining import Format, fit_columns
from regrain.progress import Progress, ignore_progress
from regrain.quality.cell_classification import CellClassifier, merge_failures
from regrain.quality.checks.measurement import ColumnMeasurement
from regrain.quality.checks.table_checker import TableChecker, partition_cells
from regrain.quality.findings import (
    FINDING_SCHEMA,
    FindingRow,
    Findings,
    describe_native_type,
)
from regrain.quality.fit_inputs import MIN_FORMAT_CELLS, build_fit_inputs
from regrain.quality.rules.learning import complete_rule, learn_cell_rule, learn_table_rule
from regrain.quality.rules.model import Rule, Rules
from regrain.storage.sources import ReadOptions, open_table
from regrain.storage.table import Cells, Table
from regrain.storage.text_files import AnyPath
lazy from regrain.quality.distributions import TypedValues
lazy from regrain.quality.rules.widening import describe_changes, widen_rules

MAX_SAMPLE_ROWS, MAX_SAMPLE_CELLS = 100_000, 2_000_000
"""A table that exceeds either limit is sampled, though never below 1,000 rows."""


class NoFormatNote(StrEnum):
    """The notes that `profile` generates for a column without a format."""

    NO_VALUES = "no format: no values"
    FREE_TEXT = "no format: free text"
    TOO_FEW_VALUES = "no format: too few values"
    UNSPECIFIED = "no format"


class Profile(Findings):
    """A table's formats, and the cells that violate them."""

    def __init__(
        self,
        source: Table,
        cells: Cells,
        classifiers: Mapping[str, CellClassifier],
        saved_rules: Rules,
        sample: pl.DataFrame,
    ) -> None:
        super().__init__(source, cells)
        self._classifiers, self._saved_rules, self._sample = classifiers, saved_rules, sample
        self.formats = frozendict({name: Format(c.model) for name, c in classifiers.items()})

    @cached_property
    def rules(self) -> Rules:
        """A rule for every column. Of this table's cells, exactly the invalid ones fail them."""
        batches = (
            batch.filter(kind="missing").select("column", "value").unique()
            for batch in self.cells.iter_batches()
        )
        null_values = dict(pl.concat(batches).unique().group_by("column").agg("value").iter_rows())
        sample, saved = self._sample, self._saved_rules
        if any(classifier.column.native for classifier in self._classifiers.values()):
            sample = self.source.sample_typed_rows(max(1, sample.height))
        columns = dict(saved.columns)
        for name, classifier in self._classifiers.items():
            column, model, nulls = classifier.column, classifier.model, null_values.get(name, [])
            rule = saved.columns.get(name) or learn_cell_rule(column, model)
            placeholders = tuple(sorted({*rule.placeholders, *nulls} - {""}))
            rule = replace(
                rule, placeholders=placeholders, may_be_empty=rule.may_be_empty or bool(nulls)
            )
            if name not in saved.columns:
                rule = replace(rule, note="" if rule.value_type else _get_note(classifier))
                rule = complete_rule(rule, model, ColumnMeasurement(column, rule, sample[name]))
            columns[name] = rule
        if saved.columns:
            return saved.with_columns(columns)
        return saved.with_columns(columns, **vars(learn_table_rule(self.source, columns)))

    def update_rules(self, path: AnyPath) -> list[str]:
        """Widen the rules file at `path` to this table, and return a line for each change.

        The user's constraints, decisions and comments are kept.
        """
        saved = Rules.load(path)
        absent = saved.columns.keys() - self._classifiers.keys()
        if len(absent) == len(saved.columns):
            raise InputError(
                f"{path} is for another table: {self.source.name} has none of its columns."
            )
        valid_values = {name: c.model.valid_counts for name, c in self._classifiers.items()}
        widened = widen_rules(saved, self.rules, valid_values)
        widened.save(path, inputs=self.source.paths)
        notes = (
            f"{name}: not in this table; delete its rule if it is gone" for name in sorted(absent)
        )
        return [*describe_changes(saved, widened), *notes]

    def restrict_to_cells(self, cells: Cells) -> Profile:
        """Return a profile with the same formats and only the findings in `cells`."""
        return Profile(self.source, cells, self._classifiers, self._saved_rules, self._sample)

    def get_typed_values(self, name: str) -> TypedValues | None:
        column, model = self._classifiers[name].column, self._classifiers[name].model
        return None if column.native else TypedValues(model.value_counts.counts, model.value_type)

    def to_view(self, per_column: int = 100) -> TableView:
        views = []
        for name, classifier in self._classifiers.items():
            dependency, model = classifier.dependency, classifier.model
            native = classifier.column.native
            views.append(
                self.build_column_view(
                    name,
                    per_column,
                    model.variants,
                    _get_note(classifier),
                    dependency.description if dependency else None,
                    "" if native or not model.analyzed_cell_count else model.value_type.description,
                    model.remarks,
                )
            )
        return self.build_table_view(views)


def profile(
    source: object,
    *,
    rules: Rules | AnyPath | None = None,
    columns: Collection[str] | None = None,
    progress: Progress = ignore_progress,
    **options: Unpack[ReadOptions],
) -> Profile:
    """Find the formats of each column of `source`, and its invalid, suspect and missing cells.

    Columns listed in `rules` keep their types, formats, constraints and decisions. With `columns`,
    only those are classified, and the others serve as evidence. `options` are passed to the reader.
    """
    table = open_table(source, progress=progress, **options)
    saved = Rules({}) if rules is None else Rules.from_source(rules)
    saved_rules = saved.columns
    for name in saved_rules:
        table.get_column_index(name)  # raises for an unknown column
    selected = list(table.columns)
    if columns is not None:
        selected = [table.columns[table.get_column_index(name)] for name in columns]
    sample_size = max(1000, min(MAX_SAMPLE_ROWS, MAX_SAMPLE_CELLS // max(1, len(table.columns))))
    sample = table.sample_rows(sample_size)
    inputs, dependencies = build_fit_inputs(sample, table.columns, selected, saved_rules)
    models = dict(zip(selected, fit_columns(inputs, progress), strict=True))
    is_sampled = sample.height == sample_size < table.count_rows()
    classifiers = {}
    for column, model in models.items():
        rule, dependency = saved_rules.get(column.name, Rule()), dependencies.get(column.name)
        classifiers[column.name] = CellClassifier(column, model, rule, dependency, is_sampled)
    learned_rules = {
        column.name: learn_cell_rule(column, model)
        for column, model in models.items()
        if column.name not in saved_rules
    }
    all_rules = saved.with_columns({**saved_rules, **learned_rules})
    cells = _classify_table(table, classifiers, all_rules, progress)
    return Profile(table, cells, classifiers, saved, sample)


def _classify_table(
    table: Table, classifiers: Mapping[str, CellClassifier], rules: Rules, progress: Progress
) -> Cells:
    checker = TableChecker(table, rules, reads_typed_cells=False)
    selection = table.select_cells(
        [checker.build_filter(name, [c.build_cell_filter()]) for name, c in classifiers.items()]
    )
    cells = partition_cells(selection.count_distinct())
    rows: list[FindingRow] = []
    for index, (name, groups) in enumerate(cells.items()):
        progress("Classifying cells", index, len(cells))
        rows += classifiers[name].classify_cells(
            groups.select("value", "determinant", "count").rows()
        )
    fields = list(zip(*rows, strict=True)) or [()] * len(FINDING_SCHEMA)  # faster than by rows
    findings = pl.DataFrame(dict(zip(FINDING_SCHEMA, fields, strict=True)), FINDING_SCHEMA)
    findings = merge_failures(findings, checker.find_failures(cells))
    is_unrepaired = pl.when(pl.col("suggestion").is_null()).then(True)
    return selection.join_findings(findings.with_columns(left=is_unrepaired), {})


def _get_note(classifier: CellClassifier) -> str:
    """Return why the column has no format, or an empty string."""
    model = classifier.model
    if classifier.column.native:
        return f"{describe_native_type(classifier.column)}, which have no spelling"
    if model.patterns:
        return ""
    if not model.analyzed_cell_count:
        return NoFormatNote.NO_VALUES.value
    if not model.has_fixed_patterns:
        return NoFormatNote.FREE_TEXT.value
    if model.analyzed_cell_count < MIN_FORMAT_CELLS:
        return NoFormatNote.TOO_FEW_VALUES.value
    return classifier.rule.note or NoFormatNote.UNSPECIFIED.value
