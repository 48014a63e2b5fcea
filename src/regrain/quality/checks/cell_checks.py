"""The checks that one cell decides: emptiness, listed values, formats and the type."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import polars as pl

from regrain.mining import explain_corruptions, explain_mismatches
from regrain.quality.checks.typed_checking import (
    REJECTED_REASON,
    REQUIRED_REASON,
    classify_typed_cells,
    list_typed_cells,
)
from regrain.quality.findings import describe_native_type
from regrain.quality.rules.required_values import build_padded_null_expression
from regrain.quality.rules.rule import Rule
from regrain.regular import ANY, NOTHING, Matcher, choice, literal, repeat, sequence
from regrain.storage.table import NATIVE, CellFilter, Column
from regrain.valuetypes.null_values import find_placeholders
lazy from regrain.valuetypes.base import ValueType

_ANY_TEXT = repeat(ANY, 0, None)
_FAILURE_SCHEMA = {**dict.fromkeys(("value", "check", "kind", "reason"), pl.String), "at": pl.Int64}


class _Failures(NamedTuple):
    """Values that fail `check`, stored by field, which avoids one object per value."""

    check: str
    kind: str
    values: list[str]
    reasons: list[str | None] | str
    offsets: list[int | None] | None = None

    def to_frame(self) -> pl.DataFrame:
        fields = self.values, self.check, self.kind, self.reasons, self.offsets
        lists = [item if isinstance(item, list) else [item] * len(self.values) for item in fields]
        return pl.DataFrame(dict(zip(_FAILURE_SCHEMA, lists, strict=True)), _FAILURE_SCHEMA)


@dataclass(frozen=True)
class CellChecker:
    """Applies `rule`, after `expand_required_rule`, to the cells of `column`."""

    column: Column
    rule: Rule

    @cached_property
    def closed_type(self) -> ValueType | None:
        """The rule's type, if a cell can violate it."""
        value_type = self.rule.value_type
        return None if value_type is None or value_type.is_open else value_type

    @cached_property
    def requires_typed_text(self) -> bool:
        """Whether the values of typed cells decide a check."""
        rule = self.rule
        has_lists = bool(rule.formats or rule.rejected or rule.allowed_values)
        has_placeholders = bool(rule.placeholders) and not rule.allows_empty
        return self.column.is_typed and (has_lists or has_placeholders or self._has_other_type)

    @cached_property
    def _has_other_type(self) -> bool:
        """Whether the stored type does not imply the rule's, as for a postcode that is a float."""
        if (value_type := self.closed_type) is None:
            return False
        is_boolean = value_type.name == "boolean"
        implied = {"number": value_type.is_numeric, "date": value_type.is_temporal}
        return not {**implied, "boolean": is_boolean}.get(self.column.native or "number")

    @cached_property
    def _exempt_cells(self) -> frozenset[str]:
        """The cells that are accepted or empty, and so are subject to no further check."""
        values = self.rule.passing_values | self.rule.null_values
        return frozenset({"", *values, *list_typed_cells(self.column, values)})

    def remove_exempt_cells(self, frame: pl.DataFrame, name: str) -> pl.DataFrame:
        """Return the rows of `frame` whose column `name` is neither empty nor accepted."""
        is_exempt = pl.col(name).is_in(list(self._exempt_cells))
        if self.rule.value_type:
            is_exempt |= pl.col(name).str.strip_chars().is_in(["", *self.rule.null_values])
        return frame.filter(~is_exempt)

    def iter_filters(self) -> Iterator[CellFilter]:
        """Yield filters for the cells that may fail, except for a type that no regex covers."""
        column, rule, value_type = self.column, self.rule, self.closed_type
        base = CellFilter(column.name)
        expression, failing_values = rule.expression, rule.failing_values
        if column.native:  # without a format, text among typed cells may fail
            typed_cell = sequence(literal(NATIVE), expression or _ANY_TEXT)
            expression = choice(expression or NOTHING, typed_cell)
            failing_values |= list_typed_cells(column, failing_values)
        yield CellFilter(
            column.name,
            expression,
            failing_values,
            include_empty=not rule.allows_empty,
            matching=build_padded_null_expression(rule),
        )
        if rule.allowed_values:
            yield replace(base, not_in_values=frozenset(self._allowed_cells))
        if value_type and column.native:
            implied = NOTHING if self._has_other_type else sequence(literal(NATIVE), _ANY_TEXT)
            yield replace(base, not_matching=implied)
        elif value_type and not value_type.requires_python_validation:
            suspects = value_type.build_suspect_expression()
            yield replace(base, not_matching=value_type.build_expression(), matching=suspects)

    @cached_property
    def _allowed_cells(self) -> set[str]:
        return {*self.rule.allowed_values, *list_typed_cells(self.column, self.rule.allowed_values)}

    def find_failures(self, values: pl.Series) -> list[pl.DataFrame]:
        """Return frames of the failures among the distinct `values`, the most specific first.

        Their columns are value, check, kind, reason and at. A value may fail several checks.
        """
        listed = list(self._iter_listed_failures(values))
        candidates = self.remove_exempt_cells(values.to_frame("value"), "value")["value"]
        frames, texts = [], candidates
        if self.requires_typed_text:
            typed_failures, texts = classify_typed_cells(self.column, self.rule, values)
            frames.append(typed_failures)
            texts = texts.filter(texts.is_in(candidates.implode()))
        if self.column.native:
            texts = texts.filter(~texts.str.starts_with(NATIVE))
        mismatches = [
            *self._iter_type_failures(candidates),
            *self._iter_mismatches(texts.to_list()),
        ]
        specific = [item for failures in mismatches for item in _iter_specific_failures(failures)]
        others = self._iter_disallowed_values(candidates)
        all_failures = *listed, *specific, *mismatches, *others
        return [*frames, *(failures.to_frame() for failures in all_failures if failures.values)]

    def _iter_listed_failures(self, values: pl.Series) -> Iterator[_Failures]:
        rule = self.rule
        if not rule.allows_empty:
            yield _Failures("may_be_empty", "missing", [""], "is empty, where a value is required")
        yield _Failures("rejected", "invalid", list(rule.rejected), REJECTED_REASON)
        missing = rule.failing_values - set(rule.rejected)
        if not rule.allows_empty:
            null_values = [*missing, *([""] if rule.value_type else [])]
            padded = values.filter(values.str.strip_chars().is_in(null_values))
            missing |= set(padded) - rule.passing_values
        yield _Failures("may_be_empty", "missing", list(missing), REQUIRED_REASON)

    def _iter_mismatches(self, texts: list[str]) -> Iterator[_Failures]:
        if self.rule.expression is not None:
            reasons, offsets = explain_mismatches(texts, Matcher(self.rule.expression))
            if None in reasons:
                indices = [index for index, reason in enumerate(reasons) if reason]
                texts, offsets = [texts[i] for i in indices], [offsets[i] for i in indices]
            yield _Failures("format", "invalid", texts, list(filter(None, reasons)), offsets)
        elif self.column.native and self.closed_type is None:
            reason = f"text among {describe_native_type(self.column)}"
            yield _Failures("type", "invalid", texts, reason)

    def _iter_type_failures(self, values: pl.Series) -> Iterator[_Failures]:
        if self.closed_type is None:
            return
        if self.column.native and not self._has_other_type:
            values = values.filter(~values.str.starts_with(NATIVE))
        cells = dict(zip(values.str.strip_prefix(NATIVE).to_list(), values.to_list(), strict=True))
        violations = self.closed_type.find_violations(cells)
        yield _Failures(
            "type",
            "invalid",
            [cells[text] for text in violations],
            [violation.reason for violation in violations.values()],
            [violation.offset for violation in violations.values()],
        )

    def _iter_disallowed_values(self, values: pl.Series) -> Iterator[_Failures]:
        if self.rule.allowed_values:
            disallowed = values.filter(~values.is_in(list(self._allowed_cells))).to_list()
            yield _Failures("allowed_values", "invalid", disallowed, "is not an allowed value")


def _iter_specific_failures(failures: _Failures) -> Iterator[_Failures]:
    """Yield those of `failures` that have a more specific cause than a mismatch."""
    unlisted = find_placeholders(dict.fromkeys(failures.values, 1))
    for values, reason in (
        (filter(str.isspace, unlisted), "is only white space, which"),
        (unlisted, "stands for a missing value, and"),
    ):
        reason += " is not a placeholder in the rules"
        yield _Failures(failures.check, "missing", list(values), reason)
    corruptions = explain_corruptions(failures.values)
    reasons: list[str | None] = [reason for reason, _ in corruptions.values()]
    offsets = [offset for _, offset in corruptions.values()]
    yield _Failures(failures.check, "invalid", list(corruptions), reasons, offsets)
