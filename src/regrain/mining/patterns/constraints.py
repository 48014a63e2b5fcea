"""Adjusts patterns so that they match every accepted value and no rejected value."""

from collections.abc import Callable, Collection
from functools import partial

from regrain.mining.patterns.fallback_patterns import infer_character_set
from regrain.mining.patterns.pattern import Pattern, measure_regex
from regrain.mining.patterns.templates import Template, build_templates, group_by_template
from regrain.regular import Expression, Matcher, characters, choice, exclude_words, literal, repeat
from regrain.valuetypes.masks import expand_classes

_MAX_TIGHT_PATTERNS = 6

type _ClassBuilder = Callable[[set[str]], Expression]


def widen_patterns(
    patterns: list[Pattern], relearned: list[Pattern], values: list[str], accepted: Collection[str]
) -> list[Pattern]:
    """Extend the `patterns` of `values` by what `relearned` adds for the `accepted` values."""
    added = [pattern for pattern in relearned if _find_matches([pattern], accepted)]
    if not _find_matches(added, values):
        return [*patterns, *added] if patterns else patterns
    is_longer = measure_regex(relearned) > measure_regex(patterns)  # a shorter one lost structure
    return relearned if len(relearned) == len(patterns) and is_longer else patterns


def add_accepted(patterns: list[Pattern], accepted: Collection[str]) -> list[Pattern]:
    """Append to `patterns` the literals of the `accepted` values that they do not match."""
    literals = [literal(v) for v in sorted(accepted) if not _find_matches(patterns, [v])]
    return [*patterns, Pattern(choice(*literals))] if patterns and literals else patterns


def exclude_rejected(
    patterns: list[Pattern], values: list[str], rejected: Collection[str]
) -> list[Pattern]:
    """Narrow `patterns` to the lengths, then the characters, of `values`, to exclude `rejected`.

    If neither excludes them, subtract the rejected values themselves.
    """
    if not (rejected and values):
        return patterns
    patterns = patterns or [infer_character_set(values)]
    if not _find_matches(patterns, rejected):
        return patterns
    templates = build_templates(group_by_template(values))
    for build_class in (expand_classes, _build_observed_ranges):
        tight = [t.build_expression(partial(_build_tight_run, t, build_class)) for t in templates]
        candidates = list(map(Pattern, tight))
        if len(tight) <= _MAX_TIGHT_PATTERNS and not _find_matches(candidates, rejected):
            return candidates
    return [
        Pattern(
            exclude_words(pattern.expression, hits), f"{pattern.description}, but no rejected value"
        )
        if (hits := _find_matches([pattern], rejected))
        else pattern
        for pattern in patterns
    ]


def _find_matches(patterns: list[Pattern], values: Collection[str]) -> list[str]:
    matcher = Matcher(choice(*(pattern.expression for pattern in patterns)))
    return sorted(filter(matcher.matches, values))


def _build_observed_ranges(observed: set[str]) -> Expression:
    """Return, for each character class, the range from its lowest to its highest observed code."""
    codes, ranges = list(map(ord, observed)), expand_classes(observed).ranges
    groups = filter(None, ([code for code in codes if low <= code <= high] for low, high in ranges))
    return characters(chr(code) for group in groups for code in range(min(group), max(group) + 1))


def _build_tight_run(template: Template, build_class: _ClassBuilder, index: int) -> Expression:
    lengths = template.get_lengths(index)
    return repeat(build_class(set("".join(template.fields[index]))), min(lengths), max(lengths))
