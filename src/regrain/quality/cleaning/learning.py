"""Learns a recipe from a table, and makes the edits to a recipe that depend on the data."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count

import polars as pl

from regrain.progress import Progress, ignore_progress
from regrain.quality.cleaning.column_cleaner import ColumnCleaner, trim_texts
from regrain.quality.cleaning.plan import is_cleaned
from regrain.quality.cleaning.source_batches import is_text_type, iter_source_batches
from regrain.quality.cleaning.type_steps import (
    MAX_UNPARSED_FRACTION,
    build_stored_type_step,
    build_type_steps,
)
from regrain.quality.cleaning.value_steps import (
    PLACEHOLDER_REASON,
    approve_lost_zeros,
    build_merge_steps,
    build_null_steps,
    build_repair_steps,
)
from regrain.quality.rules.recipe import (
    UNPARSED_COLUMN,
    ConvertStep,
    ConvertUnitsStep,
    CorrectStep,
    DropDuplicatesStep,
    PadStep,
    Recipe,
    ReplaceStep,
    RewriteStep,
    SelectStep,
    SetNullStep,
    SplitStep,
    Step,
    TrimStep,
)
from regrain.quality.rules.rule import NULL_LITERALS, Rule
from regrain.storage.batched_table import BatchedTable
from regrain.storage.table import NATIVE, Column, Table
from regrain.valuetypes.base import ValueType
from regrain.valuetypes.numbers import NumberType
from regrain.valuetypes.registry import detect_value_type
lazy from regrain.quality.cleaning.spark_replay import get_spark_types
lazy from regrain.quality.cleaning.unsampled_values import UnsampledValues
lazy from regrain.quality.fit_inputs import remove_duplicate_rows
lazy from regrain.quality.profiling import Profile
lazy from regrain.rewriting import learn_rewrite

_SAMPLE_CELLS, _MIN_SAMPLE_ROWS = 300_000, 1000
_NULL_STEP = SetNullStep(values=NULL_LITERALS, reason=PLACEHOLDER_REASON)
_TYPE_STEPS = (ConvertStep, ConvertUnitsStep, SplitStep)
_UNCLUSTERED_TYPES = (
    "boolean",
    "phone",
    "email",
    "url",
    "domain",
    "uuid",
    "postcode",
    "ip_address",
)


class RecipeLearner:
    """Derives steps from a sample of `table`. `progress` receives updates."""

    def __init__(self, table: Table, progress: Progress = ignore_progress) -> None:
        self._table, self._progress = table, progress
        self._columns = {c.name: c for c in table.columns if c.name != UNPARSED_COLUMN}
        self._sample_size = max(_MIN_SAMPLE_ROWS, _SAMPLE_CELLS // max(1, len(table.columns)))

    def list_repairable_columns(self) -> list[str]:
        """Return the columns to search for wrong cells.

        In a sampled table, a column is omitted if every row has a plain number or a null.
        """
        if not self._is_sampled:
            return list(self._columns)
        types = {
            name: self._detect_type(column, _to_dict(self._raw_counts[name]))
            for name, column in self._columns.items()
            if _has_plain_numbers(self._raw_counts[name])
        }
        unsampled = self._count_unsampled({n: t for n, t in types.items() if t.is_numeric})
        plain_names = {name for name, counts in unsampled.items() if _has_plain_numbers(counts)}
        return [name for name in self._columns if name not in plain_names]

    def learn_recipe(self, table_profile: Profile, rules: dict[str, Rule]) -> Recipe:
        """Return the recipe for the table, whose findings are in `table_profile`.

        The types and decisions in `rules`, by column, are followed.
        """
        findings = table_profile.cells.list_distinct().partition_by("column", as_dict=True)
        initial_types = {
            name: rules.get(name, Rule()).value_type
            or self._detect_type(column, _to_dict(self._count_values(name, [_NULL_STEP])))
            for name, column in self._columns.items()
        }
        unsampled = self._count_unsampled(initial_types)
        steps: dict[str, list[Step]] = {}
        types: dict[str, tuple[ValueType, pl.DataFrame]] = {}
        for index, (name, column) in enumerate(self._columns.items()):
            self._progress("Learning the recipe", index, len(self._columns))
            rule = rules.get(name, Rule())
            steps[name] = self._learn_value_steps(
                column, rule, initial_types[name], findings.get((name,)), unsampled.get(name)
            )
            counts = self._count_values(name, [_NULL_STEP, *steps[name]])
            types[name] = rule.value_type or self._detect_type(column, _to_dict(counts)), counts
        unsampled = self._count_unsampled({n: t for n, (t, _) in types.items() if t.is_numeric})
        for name, (value_type, counts) in types.items():
            if name in unsampled:
                others = _apply_steps(name, unsampled[name], [_NULL_STEP, *steps[name]])
                counts = pl.concat([counts, others.with_columns(count=pl.lit(0, pl.Int64))])
            steps[name] += self._learn_type_steps(name, value_type, counts, steps[name])
        codes = tuple(name for name, (t, _) in types.items() if t.name == "identifier")
        table_steps: list[Step] = [
            SelectStep(columns=tuple(self._columns)),
            TrimStep(keep_inner_spaces=codes),
            _NULL_STEP,
        ]
        if duplicate_count := self._sample.height - remove_duplicate_rows(self._sample).height:
            reason = f"{duplicate_count:,} of {self._sample.height:,} rows equal an earlier row"
            table_steps.append(DropDuplicatesStep(approved=False, reason=reason))
        return Recipe((*table_steps, *(step for group in steps.values() for step in group)))

    def add_rewrite(
        self, recipe: Recipe, column: str, examples: Iterable[tuple[str, str]]
    ) -> Recipe:
        """Return `recipe` with the rewrite of `column` that `examples` (old and new text) imply.

        Earlier examples of the column still hold, unless `examples` gives their value a new text.
        """
        self._table.get_column_index(column)
        pairs = [(trim_texts(pl.Series([old])).item(), new) for old, new in examples]
        for step in recipe.get_approved(RewriteStep):
            if step.column == column:
                pairs += (pair for pair in step.examples.items() if pair[0] not in dict(pairs))
        own_steps = (
            s
            for s in recipe.steps
            if s.column == column and not isinstance(s, (RewriteStep, *_TYPE_STEPS))
        )
        steps = list(_exclude_values(own_steps, dict(pairs)))
        shared_steps = [step for step in recipe.steps if step.column is None]
        values = self._count_values(column, [*shared_steps, *steps])["value"]
        program = learn_rewrite(pairs, values)
        steps.append(
            RewriteStep(
                column=column,
                examples=frozendict(pairs),
                program=program,
                reason="rewritten by example",
            )
        )
        counts = self._count_values(column, [*shared_steps, *steps])
        value_type = detect_value_type(_to_dict(counts), column)
        # A conversion must not undo the spelling that the examples ask for.
        if value_type.is_open or all(_is_canonical(new, value_type) for _, new in pairs if new):
            steps += build_type_steps(
                column, value_type, counts, self._name_unit_column(column, value_type)
            )
        return Recipe((*(step for step in recipe.steps if step.column != column), *steps))

    def set_type(self, recipe: Recipe, column: str, value_type: ValueType) -> Recipe:
        """Return `recipe` with `column` converted to `value_type`, however many cells fail it."""
        self._table.get_column_index(column)
        steps = [s for s in recipe.steps if s.column != column or not isinstance(s, _TYPE_STEPS)]
        counts = self._count_values(column, steps)
        unit_column = self._name_unit_column(column, value_type)
        return Recipe((*steps, *build_type_steps(column, value_type, counts, unit_column, 1)))

    @cached_property
    def _sample(self) -> pl.DataFrame:
        sample = self._table.sample_typed_rows(self._sample_size)
        return pl.DataFrame(
            {
                column.name: cells.alias("").str.strip_prefix(NATIVE) if column.native else cells
                for column, cells in zip(self._table.columns, sample, strict=True)
            }
        )

    @cached_property
    def _stored_types(self) -> dict[str, pl.DataType]:
        """The data type of each column that the source does not store as text."""
        if not any(column.is_typed for column in self._table.columns):
            return {}
        if not isinstance(self._table, BatchedTable):
            return {n: t for n, t in get_spark_types(self._table).items() if not is_text_type(t)}
        batch = next(iter_source_batches(self._table))
        return {name: values.dtype for name, values in batch.typed_values.items()}

    @cached_property
    def _raw_counts(self) -> dict[str, pl.DataFrame]:
        return {
            series.name: series.alias("value")
            .drop_nulls()
            .value_counts()
            .cast({"count": pl.Int64})
            .sort("value")
            for series in self._sample
        }

    def _count_values(self, name: str, steps: Sequence[Step]) -> pl.DataFrame:
        return _apply_steps(name, self._raw_counts[name], steps)

    def _detect_type(self, column: Column, counts: dict[str, int]) -> ValueType:
        value_type = detect_value_type(counts, column.name)
        is_plain_number = type(value_type) is NumberType and not value_type.is_ambiguous
        if column.native == "number" and not is_plain_number:
            return NumberType(has_decimals=True, signs="-")
        return value_type

    def _learn_value_steps(
        self,
        column: Column,
        rule: Rule,
        value_type: ValueType,
        findings: pl.DataFrame | None,
        unsampled_counts: pl.DataFrame | None,
    ) -> list[Step]:
        name = column.name
        if column.native in ("boolean", "other"):
            return []
        counts = _to_dict(self._count_values(name, [_NULL_STEP]))
        if unsampled_counts is not None:
            counts |= _to_dict(_apply_steps(name, unsampled_counts, [_NULL_STEP]))
        placeholders = list(rule.placeholders)
        if findings is not None:
            placeholders += findings.filter(kind="missing")["value"].to_list()
        known = set(map(str.strip, placeholders)) - set(NULL_LITERALS)
        steps = list(build_null_steps(name, counts, value_type, known))
        if findings is not None:
            findings = approve_lost_zeros(findings, counts, value_type, column.is_integer)
            decided = [
                *rule.repairs,
                *(value for step in steps for value in getattr(step, "values", ())),
            ]
            steps += build_repair_steps(
                name, findings.filter(~pl.col("value").is_in(decided)), counts, value_type
            )
        is_typed = value_type.is_numeric or value_type.is_temporal or column.is_typed
        if not is_typed and value_type.name not in _UNCLUSTERED_TYPES:
            counts = _to_dict(self._count_values(name, [_NULL_STEP, *steps]))
            merges = list(build_merge_steps(name, counts, value_type))
            merged = {value for step in merges for value in getattr(step, "values", ())}
            proposals = _exclude_values((step for step in steps if not step.approved), merged)
            steps = [*(step for step in steps if step.approved), *merges, *proposals]
        steps = list(_exclude_values(steps, {*rule.accepted, *rule.kept}))
        # What an earlier run left alone is not changed by the next.
        return (
            [replace(step, approved=False) for step in steps] if is_cleaned(self._table) else steps
        )

    def _learn_type_steps(
        self, name: str, value_type: ValueType, counts: pl.DataFrame, value_steps: list[Step]
    ) -> list[Step]:
        is_padded = any(isinstance(step, PadStep) and step.approved for step in value_steps)
        if name in self._stored_types and not is_padded:
            step = build_stored_type_step(name, self._stored_types[name])
            if step is None:  # a value step would turn the column into text
                value_steps.clear()
            return [step] if step else []
        max_fraction = 0 if is_cleaned(self._table) else MAX_UNPARSED_FRACTION
        return build_type_steps(
            name, value_type, counts, self._name_unit_column(name, value_type), max_fraction
        )

    def _name_unit_column(self, name: str, value_type: ValueType) -> str:
        stem = f"{name}_{'currency' if value_type.name == 'amount' else 'unit'}"
        names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        return next(name for name in names if name not in self._columns)

    @property
    def _is_sampled(self) -> bool:
        return self._sample.height >= self._sample_size

    @cached_property
    def _unsampled_values(self) -> UnsampledValues:
        return UnsampledValues(self._table, self._raw_counts)

    def _count_unsampled(self, types: dict[str, ValueType]) -> dict[str, pl.DataFrame]:
        return self._unsampled_values.count_values(types) if self._is_sampled else {}


def _has_plain_numbers(counts: pl.DataFrame) -> bool:
    return not counts["value"].cast(pl.Float64, strict=False).has_nulls()


def _apply_steps(name: str, counts: pl.DataFrame, steps: Sequence[Step]) -> pl.DataFrame:
    """Return `counts` after trimming and the approved value steps. Both are sorted by value."""
    selected = [
        s
        for s in steps
        if s.approved and s.column in (None, name) and not isinstance(s, CorrectStep)
    ]
    cleaner = ColumnCleaner(name, [TrimStep(), *selected])
    if not cleaner.find_candidates(counts["value"]).any():
        return counts
    values = cleaner.clean_values(counts["value"])["new"]
    return counts.with_columns(value=values).drop_nulls().group_by("value").sum().sort("value")


def _to_dict(counts: pl.DataFrame) -> dict[str, int]:
    return dict(zip(counts["value"].to_list(), counts["count"].to_list(), strict=True))


def _exclude_values(steps: Iterable[Step], excluded: Collection[str]) -> Iterator[Step]:
    """Yield `steps` without the values in `excluded`. A step with no other value is dropped."""
    for step in steps:
        if not isinstance(step, ReplaceStep | SetNullStep):
            yield step
        elif values := tuple(value for value in step.values if value not in excluded):
            yield replace(step, values=values)


def _is_canonical(text: str, value_type: ValueType) -> bool:
    value = value_type.parse_value(text)
    return value is not None and value_type.format_value(value) in (text, text.replace(" ", "T"))
