"""Evaluates a draft regex on a column's distinct values, in linear time and with a timeout."""

import time
from dataclasses import dataclass

import polars as pl

from regrain.errors import InputError
from regrain.quality.review.column_values import ColumnValues, is_value_in
from regrain.quality.rules.rule import Rule
from regrain.regular import Expression, Matcher, describe, to_regex

_TIMEOUT_SECONDS_PER_MILLION_VALUES = 3.0
_INITIAL_BATCH_SIZE, _FAST_BATCH_SECONDS = 64, 0.1
_MAX_TRIAL_VALUES, _MAX_TRIAL_LENGTH, _MAX_TRIAL_CHARACTERS = 20_000, 200, 300_000
_TRIAL_TIMEOUT_SECONDS = 0.75  # thread CPU time, so system load has no effect


@dataclass(frozen=True)
class ValueSample:
    """The size of a subset of a column, and its `first` values with their counts."""

    cell_count: int
    distinct_count: int
    first: tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class Preview:
    """The values that would start (`entering`) and stop (`leaving`) passing under `draft`."""

    draft: Rule
    entering: ValueSample
    leaving: ValueSample
    pass_rate: float
    """The fraction of all cells that pass and are not missing."""

    @property
    def description(self) -> str:
        expression = self.draft.expression
        return "no format: any text passes" if expression is None else describe(expression)


class RegexPreviewer:
    """Evaluates regexes on the `values` of one column."""

    def __init__(self, values: ColumnValues) -> None:
        self._counts, self._row_count = values.counts.select("value", "count"), values.row_count
        self._cached_mask: tuple[Rule, pl.Series] | None = None
        self._value_masks: dict[frozenset[str], pl.Series] = {}

    def preview(self, rule: Rule, draft: Rule, limit: int) -> Preview:
        before, after = self._get_cached_pass_mask(rule), self._compute_pass_mask(draft)
        is_missing = self._get_value_mask(frozenset(draft.placeholders))
        passing_count = int(self._counts["count"].filter(after & ~is_missing).sum())
        entering = self._sample_values(after & ~before, limit)
        leaving = self._sample_values(before & ~after, limit)
        return Preview(draft, entering, leaving, passing_count / max(self._row_count, 1))

    def validate_matching_cost(self, expression: Expression) -> None:
        """Reject an `expression` with so many DFA states that repair search would take minutes.

        Repair search uses `Matcher`, which is slow only while it builds new states.
        """
        values = self._counts["value"].head(_MAX_TRIAL_VALUES).str.head(_MAX_TRIAL_LENGTH)
        matcher, deadline = Matcher(expression), time.thread_time() + _TRIAL_TIMEOUT_SECONDS
        for value in values.filter(values.str.len_chars().cum_sum() <= _MAX_TRIAL_CHARACTERS):
            matcher.matches(value)
            if time.thread_time() > deadline:
                raise _build_cost_error(f"{_TRIAL_TIMEOUT_SECONDS:g} s timeout")

    def _sample_values(self, mask: pl.Series, limit: int) -> ValueSample:
        rows = mask.arg_true()
        cell_count = int(self._counts["count"].filter(mask).sum())
        return ValueSample(cell_count, len(rows), tuple(self._counts[rows.head(limit)].rows()))

    def _get_value_mask(self, values: frozenset[str]) -> pl.Series:
        if values not in self._value_masks:
            self._value_masks[values] = self._counts.select(is_value_in(values)).to_series()
        return self._value_masks[values]

    def _get_cached_pass_mask(self, rule: Rule) -> pl.Series:
        if self._cached_mask is None or self._cached_mask[0] != rule:
            self._cached_mask = rule, self._compute_pass_mask(rule)
        return self._cached_mask[1]

    def _compute_pass_mask(self, rule: Rule) -> pl.Series:
        """Evaluate `rule` in batches that grow while fast, so the deadline is checked in time."""
        is_allowed = ~self._get_value_mask(rule.failing_values)
        if rule.expression is None:
            return is_allowed
        predicate = pl.col("value").str.contains(to_regex(rule.expression, "re2", anchored=True))
        value_count = self._counts.height
        timeout = _TIMEOUT_SECONDS_PER_MILLION_VALUES * max(value_count / 1e6, 1)
        deadline = time.monotonic() + timeout
        masks, offset, batch_size = [pl.Series("value", [], pl.Boolean)], 0, _INITIAL_BATCH_SIZE
        while offset < value_count:
            start_time = time.monotonic()
            if start_time > deadline:
                raise _build_cost_error(f"{timeout:g} s timeout")
            try:
                masks.append(self._counts.slice(offset, batch_size).select(predicate).to_series())
            except pl.exceptions.ComputeError:  # Rust's regex crate limits the compiled size
                raise _build_cost_error("size limit") from None
            offset += batch_size
            batch_size *= 8 if time.monotonic() - start_time < _FAST_BATCH_SECONDS else 1
        return is_allowed & (pl.concat(masks).rechunk() | self._get_value_mask(rule.passing_values))


def _build_cost_error(limit: str) -> InputError:
    return InputError(f"The regex exceeded the {limit}. Reduce its repetition counts or use +.")
