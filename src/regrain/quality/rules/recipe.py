"""The cleaning recipe: an immutable list of steps, each of which is approved or only proposed.

A cell passes through its corrections, `trim`, the value steps in their order, and `convert`.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import ClassVar

from regrain.errors import InputError
lazy from regrain.rewriting import Rewrite
lazy from regrain.valuetypes.base import ValueType

UNPARSED_COLUMN = "_unparsed"
MAX_SCALE = 30  # of the 38 digits of a decimal


@dataclass(frozen=True, kw_only=True)
class Step:
    """One entry of `[[steps]]`. A step that is not `approved` is a proposal, and has no effect."""

    action: ClassVar[str]

    column: str | None = None  # None for a step of the whole table
    approved: bool = True
    reason: str = ""

    def describe(self) -> str:
        """Return what the step does, as an imperative phrase."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class TableStep(Step):
    """A step that has no `column`."""

    def __post_init__(self) -> None:
        if self.column is not None:
            raise InputError(f'action = "{self.action}" applies to the whole table. Remove column.')


@dataclass(frozen=True, kw_only=True)
class SelectStep(TableStep):
    """Fixes the source columns and their order. The cells of any other go to `_unparsed`."""

    action = "select"

    columns: tuple[str, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(set(self.columns)) < len(self.columns):
            raise InputError("columns lists a name twice. Remove one.")

    def describe(self) -> str:
        return f"keep {len(self.columns)} columns in a fixed order"


@dataclass(frozen=True, kw_only=True)
class TrimStep(TableStep):
    """Strips white space, collapses runs of spaces between words, and normalises to NFC."""

    action = "trim"

    keep_inner_spaces: tuple[str, ...] = ()  # the columns in which runs of spaces stay

    def describe(self) -> str:
        return "remove surplus spaces, and use one Unicode form"


@dataclass(frozen=True, kw_only=True)
class DropDuplicatesStep(TableStep):
    """Keeps the first of the rows whose source cells are all equal."""

    action = "drop_duplicates"

    def describe(self) -> str:
        return "drop duplicate rows"


@dataclass(frozen=True, kw_only=True)
class SetNullStep(Step):
    """Makes `values` null in `column`, or in every column if it is None."""

    action = "set_null"

    values: tuple[str, ...]

    def describe(self) -> str:
        return f"{_quote_values(self.values)} → null"


@dataclass(frozen=True, kw_only=True)
class ColumnStep(Step):
    """A step that requires a `column`."""

    column: str = field()  # `field` removes the inherited default


@dataclass(frozen=True, kw_only=True)
class ReplaceStep(ColumnStep):
    """Repairs the cells that hold one of `values`."""

    action = "replace"

    values: tuple[str, ...]
    new: str

    def describe(self) -> str:
        return f"{_quote_values(self.values)} → {_quote_values([self.new])}"


@dataclass(frozen=True, kw_only=True)
class MergeStep(ReplaceStep):
    """Replaces the variant spellings `values` of a cluster with its canonical value `new`."""

    action = "merge"


@dataclass(frozen=True, kw_only=True)
class PadStep(ColumnStep):
    """Restores the leading zeros of codes of `min_length` to `width` digits."""

    action = "pad"

    width: int
    min_length: int = 1

    def __post_init__(self) -> None:
        if not 1 <= self.min_length < self.width <= 100:
            raise InputError("width must be at most 100, and min_length from 1 to width - 1.")

    def describe(self) -> str:
        return f"pad with zeros to {self.width} digits"


@dataclass(frozen=True, kw_only=True)
class RewriteStep(ColumnStep):
    """Applies `program`, which was learned from `examples`. Values of another format stay."""

    action = "rewrite"

    examples: Mapping[str, str] = frozendict()
    program: Rewrite

    def describe(self) -> str:
        return self.program.description


@dataclass(frozen=True, kw_only=True)
class ConvertUnitsStep(ColumnStep):
    """Multiplies each quantity by the entry of its unit in `factors`, which gives it `unit`."""

    action = "convert_units"

    unit: str
    factors: Mapping[str, str]

    def __post_init__(self) -> None:
        for unit, factor in self.factors.items():
            if not re.fullmatch(r"[0-9]{1,18}(\.[0-9]{1,18})?", factor) or not Decimal(factor):
                raise InputError(f'The factor of {unit!r} must be a decimal such as "0.001".')

    def describe(self) -> str:
        return f"convert {', '.join(self.factors)} to {self.unit}"


@dataclass(frozen=True, kw_only=True)
class ConvertStep(ColumnStep):
    """Parses the column as `type`, which fixes its data type in the output."""

    action = "convert"

    type: ValueType
    scale: int | None = None  # the decimal places of a number; None makes it a 64-bit integer
    is_float: bool = False  # a number is a 64-bit float
    unit_column: str = ""  # the new column of each number's unit or currency

    def __post_init__(self) -> None:
        has_number_settings = self.scale is not None or self.is_float or self.unit_column
        if has_number_settings and not self.type.is_numeric:
            raise InputError("scale, is_float and unit_column require a numeric type.")
        if not 0 <= (self.scale or 0) <= MAX_SCALE:
            raise InputError(f"scale must be from 0 to {MAX_SCALE}, got {self.scale}.")
        if self.approved and getattr(self.type, "is_ambiguous", False):
            setting = "decimal_separator" if self.type.is_numeric else "date_format"
            raise InputError(f"type is ambiguous. Give it one {setting}.")
        if len(getattr(self.type, "units", ())) > 1 and not self.unit_column:
            raise InputError("type has several units. Set unit_column to a new column name.")

    def describe(self) -> str:
        return f"read as {self.type.description}"


@dataclass(frozen=True, kw_only=True)
class SplitStep(ColumnStep):
    """Makes each cell a list of its trimmed, non-empty items."""

    action = "split"

    delimiter: str

    def __post_init__(self) -> None:
        if not self.delimiter:
            raise InputError("delimiter must not be empty.")

    def describe(self) -> str:
        return f"split at “{self.delimiter}” into a list"


@dataclass(frozen=True, kw_only=True)
class CorrectStep(ColumnStep):
    """Sets one cell to `new`, if it still holds `old`. `key` or `fingerprint` selects the row."""

    action = "correct"

    key: Mapping[str, str] = frozendict()  # the row's text in each key column
    fingerprint: str = ""  # a result of `corrections.compute_fingerprint`
    old: str
    new: str

    def __post_init__(self) -> None:
        if bool(self.key) == bool(self.fingerprint):
            raise InputError("A correction requires either key or fingerprint.")

    def describe(self) -> str:
        row = ", ".join(f"{name} = {text}" for name, text in self.key.items())
        change = f"{_quote_values([self.old])} → {_quote_values([self.new])}"
        return f"{change} in {f'the row with {row}' if row else 'one row'}"


STEP_TYPES: Mapping[str, type[Step]] = frozendict(
    (step_type.action, step_type)
    for step_type in (
        *(SelectStep, TrimStep, DropDuplicatesStep, CorrectStep, SetNullStep, ReplaceStep),
        *(MergeStep, PadStep, RewriteStep, ConvertUnitsStep, ConvertStep, SplitStep),
    )
)


@dataclass(frozen=True)
class Recipe:
    """The steps of a rules file. Every edit returns a new recipe, so undo keeps the old one."""

    steps: tuple[Step, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "steps", tuple(self.steps))
        slots = Counter(filter(None, map(_get_exclusive_slot, self.steps)))
        for (action, column), count in slots.items():
            if count > 1:
                scope = "The table" if column is None else f"Column {column!r}"
                raise InputError(
                    f'{scope} has {count} approved steps with action = "{action}". Keep one.'
                )

    def __bool__(self) -> bool:
        return bool(self.steps)

    def get_approved[S: Step](self, step_type: type[S]) -> list[S]:
        """Return the approved steps that are instances of `step_type`, in their order."""
        return [step for step in self.steps if isinstance(step, step_type) and step.approved]

    def add_step(self, step: Step) -> Recipe:
        """Append `step`. An approved step that it contradicts becomes a proposal."""
        slot = _get_exclusive_slot(step)
        others = (
            replace(other, approved=False) if slot and _get_exclusive_slot(other) == slot else other
            for other in self.steps
        )
        return Recipe((*others, step))

    def remove_step(self, index: int) -> Recipe:
        """Delete the step at `index` of `steps`."""
        return Recipe(self.steps[:index] + self.steps[index + 1 :])

    def set_approval(self, index: int, approved: bool = True) -> Recipe:
        """Approve the step at `index` of `steps`, or make it a proposal."""
        *others, step = (
            self.remove_step(index).add_step(replace(self.steps[index], approved=approved)).steps
        )
        return Recipe((*others[:index], step, *others[index:]))


def _get_exclusive_slot(step: Step) -> tuple[str, str | None] | None:
    """Return the action and column of an approved `step` of which there may be only one."""
    is_exclusive = isinstance(step, TableStep | ConvertStep | ConvertUnitsStep | SplitStep)
    return (step.action, step.column) if is_exclusive and step.approved else None


def _quote_values(values: Iterable[str], limit: int = 3) -> str:
    texts = [f"“{value}”" for value in values]
    return ", ".join(texts[:limit]) + f" and {len(texts) - limit} more" * (len(texts) > limit)
