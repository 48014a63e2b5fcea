"""Binds a recipe to the columns of one table."""

from collections import defaultdict

from regrain.errors import InputError
from regrain.quality.cleaning.column_cleaner import ColumnCleaner
from regrain.quality.rules.recipe import (
    UNPARSED_COLUMN,
    CorrectStep,
    DropDuplicatesStep,
    Recipe,
    RewriteStep,
    SelectStep,
    SetNullStep,
    SplitStep,
    Step,
    TrimStep,
)
from regrain.storage.table import Table


def is_cleaned(table: Table) -> bool:
    """Return whether `table` is an output of `clean`."""
    return any(column.name == UNPARSED_COLUMN for column in table.columns)


class CleaningPlan:
    """The approved steps of `recipe`, by column of `table`. Raises for a missing column."""

    def __init__(self, table: Table, recipe: Recipe) -> None:
        self.is_cleaned = is_cleaned(table)
        self.corrections = recipe.get_approved(CorrectStep)
        self.drops_duplicates = (
            bool(recipe.get_approved(DropDuplicatesStep)) and not self.is_cleaned
        )
        source_names = [column.name for column in table.columns if column.name != UNPARSED_COLUMN]
        selection = recipe.get_approved(SelectStep)
        steps: dict[str, list[Step]] = defaultdict(list)
        names = selection[0].columns if selection else source_names
        for step in recipe.get_approved(Step):
            if isinstance(step, RewriteStep) and self.is_cleaned:
                continue  # a program such as swapping two words is not idempotent
            if step.column is not None:
                steps[step.column].append(step)
            elif isinstance(step, TrimStep | SetNullStep):
                for name in names:
                    steps[name].append(step)
        for name in (*steps, *(name for step in self.corrections for name in step.key)):
            table.get_column_index(name)
        self.cleaners: dict[str, ColumnCleaner] = {}
        for name in names:
            column = table.columns[table.get_column_index(name)]
            is_list = self.is_cleaned and column.native == "other"
            if is_list and any(isinstance(step, SplitStep) for step in steps[name]):
                steps[name] = []
            is_canonical = self.is_cleaned or column.native is not None
            self.cleaners[name] = ColumnCleaner(name, steps[name], is_canonical)
        unit_columns = [c.unit_column for c in self.cleaners.values() if c.unit_column]
        for name in unit_columns:
            if name in (*names, UNPARSED_COLUMN) or unit_columns.count(name) > 1:
                raise InputError(f"unit_column {name!r} is already a column. Use another name.")
        self.stored_unit_columns = (
            set(unit_columns) & set(source_names) if self.is_cleaned else set()
        )
        self.extra_columns = [
            name
            for name in source_names
            if name not in self.cleaners and name not in self.stored_unit_columns
        ]
        """The columns that the recipe does not select. Their cells go to `_unparsed`."""
