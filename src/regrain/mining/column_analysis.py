"""Separates a column's nulls and certain errors from the values that the detector must weigh."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Set
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regrain.mining.detection.artifacts import find_artifact_values, select_artifact_values
from regrain.mining.detection.misspellings import count_words
from regrain.mining.detection.posterior import Posterior
from regrain.mining.detection.value_features import ColumnValues
from regrain.mining.repair.reasons import Explanation, explain_artifact
from regrain.mining.value_counts import MAX_VALUE_LENGTH, ValueCounts
from regrain.regular import Matcher, choice, parse
from regrain.valuetypes.base import ValueType, Violation
from regrain.valuetypes.masks import collapse_runs, compute_masks
from regrain.valuetypes.null_values import find_placeholders, find_sentinels, is_blank
from regrain.valuetypes.numbers import NumberType
from regrain.valuetypes.numerals import find_lettered_numbers, find_padded_width, is_roman_numeral
from regrain.valuetypes.registry import detect_value_type
from regrain.valuetypes.spreadsheet_damage import find_spreadsheet_damage

MIN_FINDING_PROBABILITY = 0.5
_MAX_UNEXPLAINED_FRACTION, _MIN_UNEXPLAINED_LIMIT = 0.035, 4  # cells
_MIN_EVIDENT_PROBABILITY = 0.99
_MAX_VIOLATION_FRACTION = 0.05
_MIN_VARIETY_SIZE = 4  # distinct values
_MAX_CODE_WORDS = 30  # distinct words, such as prefixes and month names


@dataclass(frozen=True)
class FitOptions:
    """Prior knowledge about a column."""

    accepted: frozenset[str] = frozenset()  # values that the patterns must match
    rejected: frozenset[str] = frozenset()  # values that they must not match
    regexes: tuple[str, ...] | None = None  # fixed patterns; None learns them from the values
    pad_zeros: bool = False  # whether numbers that are too short have lost leading zeros
    min_cell_count: int = 0  # with fewer non-null cells, no pattern is learned
    column_name: str = ""
    value_type: ValueType | None = None  # a fixed type; None detects it
    hints: Mapping[str, tuple[str, int]] = frozendict()
    """By value, the value that a functional dependency predicts and the rows that have it."""


class ColumnAnalysis:
    """What one column shows by itself. It does not depend on the order of the cells."""

    def __init__(self, value_counts: ValueCounts, options: FitOptions) -> None:
        self.value_counts, self.options = value_counts, options
        counts, regexes = value_counts.counts, options.regexes
        null_values = find_placeholders(counts) - options.accepted - options.rejected
        non_null_count = value_counts.cell_count - sum(map(counts.__getitem__, null_values))
        self._is_too_short = non_null_count < options.min_cell_count
        if self._is_too_short:
            regexes = regexes or ()
        self.fixed_expressions = None if regexes is None else list(map(parse, regexes))
        self._matcher = Matcher(choice(*self.fixed_expressions)) if self.fixed_expressions else None
        self.null_values = self.filter_null_values(null_values)
        self.values = sorted(counts.keys() - self.null_values - {""})
        if self.values and max(map(len, self.values)) > MAX_VALUE_LENGTH:
            self.values = [value for value in self.values if len(value) <= MAX_VALUE_LENGTH]
        self.values.sort(key=counts.__getitem__, reverse=True)
        self.counts = {value: counts[value] for value in self.values}
        self.value_type = options.value_type or detect_value_type(self.counts, options.column_name)
        artifact_values, self.artifact_names = find_artifact_values(self.counts)
        self._violations = self.value_type.find_violations(self.values)
        self.padded_width = find_padded_width(self.values)
        self.certain_errors = self._explain_errors(self.counts, self._violations, artifact_values)
        self.known_errors = set(self.certain_errors)
        if self._matcher or options.rejected:
            self.known_errors.update(filter(self.violates_options, self.values))

    def filter_null_values(self, placeholders: Collection[str]) -> frozenset[str]:
        """Return the `placeholders` that no fixed pattern claims as values."""
        matcher = self._matcher
        return frozenset(
            v for v in placeholders if not matcher or is_blank(v) or not matcher.matches(v)
        )

    def explain_certain_errors(self, counts: Mapping[str, int]) -> dict[str, Explanation | None]:
        """Return the reason for each of the new values in `counts` that needs no weighing."""
        violations = self.value_type.find_violations(counts)
        artifact_values = select_artifact_values(counts, self.artifact_names)
        explanations = self._explain_errors({**self.counts, **counts}, violations, artifact_values)
        return {value: explanations[value] for value in explanations.keys() & counts.keys()}

    def _explain_errors(
        self,
        counts: Mapping[str, int],
        violations: Mapping[str, Violation],
        artifact_values: Iterable[str],
    ) -> dict[str, Explanation | None]:
        """Explain impossible values, artifacts, sentinels and the damage of spreadsheets.

        A malformed value maps to None, since its correction may explain it better than its type.
        """
        explanations: dict[str, Explanation | None] = {
            value: explanation
            for value in artifact_values
            if (explanation := explain_artifact(value, self.artifact_names))
        }
        # Many malformed values, above all of one layout, may be a valid variety.
        layouts = collapse_runs(compute_masks(list(violations)))
        layout_counts = Counter(layouts)
        are_few = len(self._violations) <= max(
            2, _MAX_VIOLATION_FRACTION * sum(self.counts.values())
        )
        for (value, violation), layout in zip(violations.items(), layouts, strict=True):
            if not violation.is_syntax_error:
                explanations[value] = Explanation(violation.reason, violation.offset)
            elif are_few and layout_counts[layout] < _MIN_VARIETY_SIZE:
                explanations.setdefault(value, None)
        if self.padded_width:
            explanations = dict.fromkeys(filter(self.has_lost_zeros, counts)) | explanations
        if isinstance(self.value_type, NumberType):
            for value, reason in self.value_type.explain_other_scales(counts).items():
                explanations.setdefault(value, Explanation(reason))
        for value, sentinel in find_sentinels(
            counts, self.value_type, self.options.column_name
        ).items():
            if sentinel.is_evident:
                explanations[value] = Explanation(sentinel.reason)
        for value, reason in find_spreadsheet_damage(counts, self.value_type).items():
            explanations[value] = Explanation(reason)
        return {v: e for v, e in explanations.items() if v not in self.options.accepted}

    def has_lost_zeros(self, value: str) -> bool:
        """Return whether `value` is a number that is shorter than the column's padded ones."""
        return len(value) < self.padded_width and value.isascii() and value.isdecimal()

    def violates_options(self, value: str) -> bool:
        """Return whether `value` is rejected, or fails the fixed patterns."""
        if value in self.options.accepted:
            return False
        return value in self.options.rejected or not (
            self._matcher is None or self._matcher.matches(value)
        )

    def is_probable_error(self, value: str, posterior: Posterior) -> bool:
        """Return whether `posterior` makes `value` a finding, unless its type vouches for it."""
        if posterior.probability < MIN_FINDING_PROBABILITY or value in self._lettered_numbers:
            return False
        if self.value_type.is_listed_name(value):
            return any(c.corrected.lower() == value.lower() for c in posterior.corrections[:1])
        if posterior.is_explained:
            changed = set(value.split()) ^ set(posterior.corrections[0].corrected.split())
            if len(changed) == 2 and all(map(is_roman_numeral, changed)):
                return False  # another grade or rank
        return not self._is_validated(value)

    def _is_validated(self, value: str) -> bool:
        """Return whether a library confirms `value`, such as a phone number in the usual syntax."""
        expression = (
            self.value_type.requires_python_validation and self.value_type.build_expression()
        )
        return bool(
            expression
            and Matcher(expression).matches(value)
            and not self.value_type.validate_value(value)
        )

    def find_errors(self, posteriors: Mapping[str, Posterior]) -> set[str]:
        """Return the known errors, and the values that `posteriors` make probable errors."""
        errors = set(self.known_errors)
        # Of two spellings that could each correct the other, one is valid.
        targets: set[str] = set()
        for value, posterior in sorted(posteriors.items(), key=lambda item: -item[1].probability):
            if value not in targets and self.is_probable_error(value, posterior):
                errors.add(value)
                targets.update(c.corrected for c in posterior.corrections if c.probability > 0.5)
        unexplained = [v for v in errors - self.known_errors if not posteriors[v].is_explained]
        limit = max(_MIN_UNEXPLAINED_LIMIT, _MAX_UNEXPLAINED_FRACTION * sum(self.counts.values()))
        if self._is_too_short:
            errors.difference_update(unexplained)
        elif sum(map(self.counts.__getitem__, unexplained)) > limit:
            # So many are rather a part of the column that the model does not describe.
            errors -= {
                v for v in unexplained if posteriors[v].probability < _MIN_EVIDENT_PROBABILITY
            }
        return errors - self.options.accepted

    def has_other_variety(self, errors: Set[str]) -> bool:
        """Return whether several values violate the detected type without being `errors`."""
        valid_count = len(self._violations.keys() - errors - self.options.accepted)
        return self.options.value_type is None and valid_count >= _MIN_VARIETY_SIZE

    @cached_property
    def _lettered_numbers(self) -> set[str]:
        return find_lettered_numbers(self.values)

    @property
    def has_words(self) -> bool:
        """Whether the values hold varied words, which may be misspelt."""
        return len(count_words(self.values)) > _MAX_CODE_WORDS

    @cached_property
    def column_values(self) -> ColumnValues:
        """The detector's input. The column must have values."""
        counts = np.fromiter(self.counts.values(), np.int64, len(self.values))
        cell_counts = counts.astype(float)
        if sampled_values := self.value_counts.sampled_values:
            is_sampled = np.fromiter(
                map(sampled_values.__contains__, self.values), bool, len(counts)
            )
            cell_counts[is_sampled] *= self.value_counts.sample_weight
        return ColumnValues(
            self.values, counts, cell_counts, self.value_type, frozenset(self._violations)
        )
