"""Relearns a column's formats from its accepted and rejected values.

A rule fails its rejected values regardless of its formats, so a regex excludes them only if it
stays short. Otherwise they are exceptions to it.
"""

from dataclasses import replace
from itertools import chain

from regrain.mining import FitOptions, ValueCounts, count_values, fit_column
from regrain.quality.profiling import NoFormatNote
from regrain.quality.review.column_values import ColumnValues, is_value_in
from regrain.quality.rules.model import Rule
from regrain.regular import Matcher

_MAX_REGEX_GROWTH = 10  # characters that the regexes may gain to exclude the rejected values


def learn_formats(values: ColumnValues, rule: Rule) -> Rule:
    """Return `rule` with the formats learned from `values` and its accepted and rejected values."""
    null_values = {"", *rule.placeholders}
    accepted, rejected = (
        frozenset(rule.accepted) - null_values,
        frozenset(rule.rejected) - null_values,
    )
    value_counts = count_values(values.list_cells(excluded_values=null_values | rejected))
    formats = _fit_formats(value_counts, FitOptions(accepted))
    if formats and any(matches_rule(Rule(tuple(formats)), value) for value in rejected):
        narrowed = _fit_formats(value_counts, FitOptions(accepted, rejected))
        if 0 < sum(map(len, narrowed)) <= sum(map(len, formats)) + _MAX_REGEX_GROWTH:
            formats = narrowed
    rule = replace_formats(rule, tuple(formats))
    return replace(rule, examples=rule.examples or tuple(chain.from_iterable(formats.values())))


def replace_formats(rule: Rule, formats: tuple[str, ...]) -> Rule:
    """Return `rule` with `formats`, without outdated examples or an outdated generated note."""
    note = "" if formats and rule.note in NoFormatNote else rule.note
    rule = replace(rule, formats=formats, note=note)
    return replace(
        rule, examples=tuple(value for value in rule.examples if matches_rule(rule, value))
    )


def matches_rule(rule: Rule, value: str) -> bool:
    """Return whether `value` satisfies the type, formats and decisions of `rule`."""
    if value in rule.failing_values:
        return False
    if not value or value in rule.passing_values:
        return True
    if rule.value_type and rule.value_type.validate_value(value):
        return False
    return rule.expression is None or Matcher(rule.expression).matches(value)


def remove_contradicted_type(rule: Rule, values: ColumnValues) -> Rule:
    """Return `rule` without its type, if the formats accept `values` that break its syntax.

    The user's formats then take effect, unless a constraint needs the type.
    """
    if (
        rule.value_type is None
        or rule.value_type.is_open
        or (rule.min, rule.max, rule.max_age, rule.not_before) != (None,) * 4
    ):
        return rule
    texts = values.counts.filter(~is_value_in(rule.passing_values))["value"]
    violations = rule.value_type.find_violations(texts.to_list())
    format_rule = Rule(rule.formats)
    is_contradicted = any(
        violation.is_syntax_error and matches_rule(format_rule, value)
        for value, violation in violations.items()
    )
    return replace(rule, value_type=None) if is_contradicted else rule


def _fit_formats(value_counts: ValueCounts, options: FitOptions) -> dict[str, tuple[str, ...]]:
    """Return each learned regex with its examples."""
    return {v.regex: v.examples for v in fit_column(value_counts, options).variants}
