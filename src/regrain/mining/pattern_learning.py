"""Learns the patterns that describe the valid values of a column."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import compress, islice

from regrain.mining.column_analysis import ColumnAnalysis
from regrain.mining.detection.posterior import FormatFilter
from regrain.mining.patterns.constraints import add_accepted, exclude_rejected, widen_patterns
from regrain.mining.patterns.pattern import Pattern
from regrain.mining.patterns.secondary_formats import (
    build_exception_pattern,
    find_series,
    infer_secondary_formats,
)
from regrain.mining.patterns.selection import select_patterns
from regrain.mining.patterns.small_samples import find_mask_outliers
from regrain.mining.patterns.type_patterns import build_type_patterns
from regrain.mining.value_counts import MAX_VALUE_LENGTH
from regrain.regular import Expression, Matcher, choice, to_regex
from regrain.valuetypes.base import ValueType
from regrain.valuetypes.masks import compute_masks
from regrain.valuetypes.null_values import find_placeholders
from regrain.valuetypes.registry import detect_value_type

_MAX_WIDENING_VALUES = 3000  # the most frequent unsampled mismatches, which may widen the patterns
_ACCEPTED_PSEUDO_COUNT = 2  # keeps an accepted value from being an outlier
_MAX_DESCRIBED_PROBABILITY = 0.3  # of being an error, by the format network
_MIN_DOMINANT_FRACTION = 0.99  # of the distinct values, that share one mask
_MIN_DECISIVE_VALUES = 60  # distinct; with fewer, one typo can change the notation of a type

type _Counts = Mapping[str, int]


def find_format_outliers(analysis: ColumnAnalysis) -> set[str]:
    """Return the values that a format should omit, by the cheap features alone."""
    if not analysis.values or analysis.fixed_expressions is not None:
        return set(analysis.known_errors)
    if _is_decided_by_syntax(analysis):
        return set(analysis.known_errors)
    probabilities = FormatFilter(analysis.column_values).compute_probabilities()
    pairs = zip(analysis.values, probabilities, strict=True)
    outliers = {value for value, probability in pairs if probability > _MAX_DESCRIBED_PROBABILITY}
    masks = compute_masks(analysis.values)
    substituted = _find_substituted_masks(analysis.value_type, masks, masks)
    outliers.update(compress(analysis.values, map(substituted.__contains__, masks)))
    outliers |= find_mask_outliers({v: n for v, n in analysis.counts.items() if v not in outliers})
    outliers = {value for value in outliers if not _is_rare_but_valid(analysis.value_type, value)}
    return (analysis.known_errors | outliers) - analysis.options.accepted


def _find_substituted_masks(
    value_type: ValueType, sample_masks: list[str], masks: list[str]
) -> set[str]:
    """Return the `masks` that have one symbol for a character of the dominant sample mask.

    A systematic typo of this kind recurs, so its frequency alone would make it a format.
    """
    if not value_type.is_open:
        return set()
    ((dominant, count),) = Counter(sample_masks).most_common(1)
    if count < _MIN_DOMINANT_FRACTION * len(sample_masks):
        return set()

    def is_substitution(mask: str) -> bool:
        changes = [(old, new) for old, new in zip(dominant, mask, strict=True) if old != new]
        return len(changes) == 1 and changes[0][0].isalnum() and not changes[0][1].isalnum()

    return {mask for mask in set(masks) if len(mask) == len(dominant) and is_substitution(mask)}


def _is_decided_by_syntax(analysis: ColumnAnalysis) -> bool:
    """Return whether no well-formed typo can widen the patterns, so none needs to be found."""
    value_type = analysis.value_type
    if len(analysis.values) < _MIN_DECISIVE_VALUES:
        return False
    if not (value_type.is_open or value_type.is_numeric or value_type.requires_python_validation):
        return True
    masks = set(compute_masks(analysis.values))
    return len(masks) == 1 and not any(map(str.isalpha, min(masks)))


def _is_rare_but_valid(value_type: ValueType, value: str) -> bool:
    """Return whether `value` is a label or a negative number, which have unusual masks."""
    return value in value_type.labels or (
        value_type.is_numeric and (value_type.to_number(value) or 0) < 0
    )


def learn_patterns(analysis: ColumnAnalysis, errors: Collection[str], exact: bool) -> list[Pattern]:
    """Return the fixed patterns of `analysis`, or those of its values other than `errors`.

    If `exact`, `errors` is complete, so the patterns match every other value. Otherwise they omit
    the values that violate the column's type, and isolated exceptions.
    """
    if analysis.fixed_expressions is not None:
        return [_name_pattern(expression, analysis) for expression in analysis.fixed_expressions]
    if not analysis.values:
        return []
    accepted = analysis.options.accepted
    valid = {value: count for value, count in analysis.counts.items() if value not in errors}
    others = {value: count for value, count in valid.items() if value not in accepted}
    patterns = _infer_patterns(analysis, others or valid, exact)
    if patterns and (unsampled := _find_unsampled_mismatches(analysis, patterns)):
        if added := _select_valid(analysis, unsampled, valid):
            valid, others = valid | added, others | added
            patterns = _infer_patterns(analysis, others, exact)
        errors = [*errors, *unsampled]
    if patterns:
        suspects = set(errors) - analysis.known_errors
        for series in find_series(suspects):
            if _find_mismatches(patterns, series):
                formats = select_patterns(dict.fromkeys(series, 1))
                patterns += [replace(pattern, is_series=True) for pattern in formats]
    if added := {v: max(valid.get(v, 0), _ACCEPTED_PSEUDO_COUNT) for v in sorted(accepted)}:
        relearned = _infer_patterns(analysis, valid | added, exact)
        patterns = widen_patterns(patterns, relearned, list(others), added)
    return exclude_rejected(
        add_accepted(patterns, accepted), list(valid), analysis.options.rejected
    )


def _infer_patterns(analysis: ColumnAnalysis, counts: _Counts, exact: bool) -> list[Pattern]:
    """Return the main patterns of the valid `counts`, then those of labels and of other formats."""
    if not counts:
        return []
    value_type = _refit_type(analysis, counts)
    labels = [label for label in value_type.labels if label in counts]
    is_analyzed = value_type is analysis.value_type and counts.keys() <= analysis.counts.keys()
    violations = (
        analysis.column_values.violations if is_analyzed else value_type.find_violations(counts)
    )
    excluded = {*violations, *labels}
    typed = {value: count for value, count in counts.items() if value not in excluded}
    if not typed:
        return select_patterns(counts)
    patterns = build_type_patterns(value_type, list(typed), exact) or select_patterns(typed)
    if patterns and labels:
        patterns.append(build_exception_pattern(labels, is_sensitive=False))
    if not patterns or (not exact and (value_type.is_open or value_type.is_temporal)):
        return patterns
    mismatches = _find_mismatches(patterns, counts if exact else typed)
    if formats := infer_secondary_formats({value: counts[value] for value in mismatches}):
        patterns += formats
        mismatches = _find_mismatches(formats, mismatches)
    if exact and mismatches:
        patterns.append(build_exception_pattern(mismatches, value_type.is_sensitive))
    return patterns


def _refit_type(analysis: ColumnAnalysis, counts: _Counts) -> ValueType:
    """Return the type of `counts`, whose notation the errors of `analysis` no longer affect."""
    if analysis.options.value_type or counts.keys() == analysis.counts.keys():
        return analysis.value_type
    refitted = detect_value_type(counts, analysis.options.column_name)
    is_new = not refitted.is_open and refitted != analysis.value_type
    return refitted if is_new else analysis.value_type


def _find_mismatches(patterns: list[Pattern], values: Iterable[str]) -> list[str]:
    texts = list(values)
    matches = Matcher(choice(*(p.expression for p in patterns))).match_texts(texts)
    return [text for text, is_match in zip(texts, matches, strict=True) if not is_match]


def _name_pattern(expression: Expression, analysis: ColumnAnalysis) -> Pattern:
    """Return the well-known pattern that `expression` is, or else a pattern without a name."""
    counts = {v: analysis.counts[v] for v in filter(Matcher(expression).matches, analysis.values)}
    learned, regex = _infer_patterns(analysis, counts, exact=True), to_regex(expression)
    return next((p for p in learned if to_regex(p.expression) == regex), Pattern(expression))


def _find_unsampled_mismatches(analysis: ColumnAnalysis, patterns: list[Pattern]) -> dict[str, int]:
    """Return the counts of the most frequent unsampled, non-null values that match no pattern."""
    counts = analysis.value_counts.find_remainder_mismatches(
        choice(*(p.expression for p in patterns))
    )
    excluded = find_placeholders(counts) | analysis.options.rejected
    values = (v for v in counts if v not in excluded and len(v) <= MAX_VALUE_LENGTH)
    return {value: counts[value] for value in islice(values, _MAX_WIDENING_VALUES)}


def _select_valid(analysis: ColumnAnalysis, counts: _Counts, valid: _Counts) -> dict[str, int]:
    """Return the part of the unsampled `counts` that is probably valid, given the `valid` sample.

    A mask that the sample has only among its errors is no evidence of validity.
    """
    sample_masks, masks = compute_masks(analysis.values), compute_masks(list(counts))
    valid_masks = compress(sample_masks, map(valid.__contains__, analysis.values))
    error_masks = set(sample_masks).difference(valid_masks)
    error_masks |= _find_substituted_masks(analysis.value_type, sample_masks, masks)
    counts = {
        v: counts[v] for v, mask in zip(counts, masks, strict=True) if mask not in error_masks
    }
    if not counts:
        return {}
    probabilities = FormatFilter(analysis.column_values).compute_probabilities(counts)
    selected = {
        value: count
        for (value, count), probability in zip(counts.items(), probabilities, strict=True)
        if probability <= _MAX_DESCRIBED_PROBABILITY
        or _is_rare_but_valid(analysis.value_type, value)
    }
    certain_errors = analysis.explain_certain_errors(selected) if selected else {}
    return {value: count for value, count in selected.items() if value not in certain_errors}
