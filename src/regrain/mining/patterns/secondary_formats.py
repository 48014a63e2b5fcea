"""Patterns for the valid values that a column's main patterns do not match."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from regrain.mining.patterns.pattern import Pattern
from regrain.mining.patterns.selection import select_patterns
from regrain.mining.patterns.templates import group_by_template
from regrain.regular import Expression, choice, literal, sequence, simplify
from regrain.valuetypes.masks import expand_classes

_MIN_FORMAT_VALUES = 6  # distinct values with one template; fewer are exceptions
_MAX_LISTED_VALUES = 60
_MIN_SERIES_LENGTH = 10
_MAX_MEAN_STEP = 3  # between the numbers of a series
_SERIAL_NUMBER = re.compile(r"(.*[^0-9])([0-9]{1,18})([^0-9]*)", re.DOTALL)


def infer_secondary_formats(counts: Mapping[str, int]) -> list[Pattern]:
    """Return the patterns of each recurring template in `counts`, or of all of a large `counts`."""
    if len(counts) > _MAX_LISTED_VALUES:
        return select_patterns(counts)
    groups = group_by_template(list(counts)).values() if counts else ()
    return [
        pattern
        for group in groups
        if len(group) >= _MIN_FORMAT_VALUES
        for pattern in select_patterns({value: counts[value] for value in group})
    ]


def find_series(values: Iterable[str]) -> list[list[str]]:
    """Return each group of `values` that differ only in a nearly consecutive number.

    `S10001` to `S10100` is a series. Typos are not, because they are scattered over a range.
    """
    groups: defaultdict[tuple[str, int, str], dict[int, str]] = defaultdict(dict)
    for match in filter(None, map(_SERIAL_NUMBER.fullmatch, values)):
        prefix, digits, suffix = match.groups()
        if any(map(str.isalpha, prefix)):
            groups[prefix, len(digits), suffix][int(digits)] = match[0]
    return [
        sorted(group.values())
        for _, group in sorted(groups.items())
        if len(group) >= _MIN_SERIES_LENGTH
        and max(group) - min(group) < _MAX_MEAN_STEP * len(group)
    ]


def build_exception_pattern(values: Collection[str], is_sensitive: bool) -> Pattern:
    """Return a pattern for `values` alone. If `is_sensitive`, it has only their masks."""
    if not is_sensitive:
        return Pattern(choice(*map(literal, sorted(values))))
    masks = dict.fromkeys(map(_build_mask_expression, sorted(values)))
    return Pattern(simplify(choice(*masks)))


def _build_mask_expression(value: str) -> Expression:
    return sequence(*map(expand_classes, value))
