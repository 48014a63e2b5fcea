"""Selects a column's patterns: the most specific candidate that unseen values probably match.

The probability that an unseen value fails a candidate is estimated by its fraction of singletons
(Good-Turing), so no cross-validation is needed and row order has no effect.
"""

import math
import re
from collections import Counter
from collections.abc import Mapping

from regrain.mining.patterns import fallback_patterns, run_patterns, templates
from regrain.mining.patterns.pattern import Pattern, measure_regex
from regrain.mining.patterns.templates import DIGITS, LETTERS, MIXED, RUNS, Template
from regrain.regular import Expression, choice, literal, repeat
from regrain.valuetypes.booleans import get_opposite_word
from regrain.valuetypes.calendar_names import are_calendar_names, find_name_list

_DIGIT = re.compile("[0-9]")
_NUMBER_OR_DATE = re.compile("[0-9]{3}|[0-9][-/:.][0-9]|^[0-9]+$")
_MAX_TEMPLATES = 10
_MAX_SHORT_LIST_SIZE, _MAX_RARE_WORDS = 10, 0.005  # per cell; more rare words suggest unseen ones
_MIN_SHORT_CODES = 8
_MIN_MULTIPLICITY = 3.4  # cells per distinct value of an enumeration
_SORTED_PREFIX_P_VALUE = 0.01
# The maximum fraction of cells that are singletons.
_MAX_SINGLE_WORDS, _MAX_SINGLE_CODES, _MAX_SINGLE_TEMPLATES = 0.05, 0.02, 0.02
_READABLE_LENGTH, _MAX_LENGTH, _MAX_ENUMERATION_LENGTH = 120, 250, 1000


def select_patterns(counts: Mapping[str, int]) -> list[Pattern]:
    """Return the patterns of the untyped values in `counts`, or an empty list for free text."""
    values, total = list(counts), sum(counts.values())
    if name_list := find_name_list(counts):
        return [Pattern(name_list.names, f"the name of a {name_list.unit}")]
    if _is_enumeration(counts):
        opposite = get_opposite_word(values[0]) if len(values) == 1 else None
        return [Pattern(choice(*map(literal, sorted({*values, opposite or values[0]}))))]
    if fallback_patterns.is_free_text(values):
        return []
    multiplicity = total / len(values)
    # A few recurring words that are no closed set show too little of the others' punctuation.
    is_open_list = multiplicity >= _MIN_MULTIPLICITY and max(map(len, values)) > 3
    if pattern := fallback_patterns.infer_names(values, is_open_list):
        return [pattern]
    groups = templates.group_by_template(values)
    singleton_count = sum(len(group) == 1 and counts[group[0]] == 1 for group in groups.values())
    is_closed = len(groups) <= _MAX_TEMPLATES and singleton_count <= _MAX_SINGLE_TEMPLATES * total
    candidates = templates.build_templates(groups) if is_closed or len(groups) == 1 else []
    patterns = [_infer_pattern(template, multiplicity) for template in candidates]
    length = measure_regex(patterns) if patterns else math.inf
    is_repeated = _has_repeated_group(list(groups)) and not _are_nested(candidates)
    if is_repeated or length > _READABLE_LENGTH:
        merged = fallback_patterns.merge_templates(groups)
        if merged and measure_regex([merged]) <= _READABLE_LENGTH:
            return [merged]
    return patterns if length <= _MAX_LENGTH else [fallback_patterns.infer_character_set(values)]


def _is_enumeration(counts: Mapping[str, int]) -> bool:
    """Return whether the values are a closed set of words. Numbers and dates never are."""
    total, singleton_count = sum(counts.values()), list(counts.values()).count(1)
    has_long_tail = singleton_count > 2 and len(counts) > 20
    rare_count = sum(count <= 2 for count in counts.values())
    if (
        (singleton_count > _MAX_SINGLE_CODES * total and _are_short_codes(counts))
        or total < max(10, (1 + has_long_tail) * _MIN_MULTIPLICITY * len(counts))
        or singleton_count > _MAX_SINGLE_WORDS * total
        or (len(counts) > _MAX_SHORT_LIST_SIZE and rare_count > _MAX_RARE_WORDS * total)
        or sum(map(len, counts)) + len(counts) > _MAX_ENUMERATION_LENGTH
    ):
        return False
    are_words = sum(count for v, count in counts.items() if _DIGIT.search(v)) <= 0.3 * total or (
        not singleton_count and len(counts) >= 5 and not any(map(_NUMBER_OR_DATE.search, counts))
    )
    return are_words and not are_calendar_names(counts) and not _is_sorted_prefix(counts)


def _are_short_codes(counts: Mapping[str, int]) -> bool:
    """Return whether `counts` has many codes of up to three capitals, like a longer code list."""
    return sum(len(value) <= 3 and value.isupper() for value in counts) >= _MIN_SHORT_CODES


def _is_sorted_prefix(words: Mapping[str, int]) -> bool:
    """Return whether the initials of `words` suggest the first rows of a sorted file."""
    last_initial = max(word[0] for word in words).upper()[0]
    if len(words) < 2 or not "A" <= last_initial <= "Z" or max(map(len, words)) <= 3:
        return False
    return ((ord(last_initial) - ord("A") + 1) / 24) ** len(words) < _SORTED_PREFIX_P_VALUE


def _has_repeated_group(keys: list[str]) -> bool:
    """Return whether one separator has three or more distinct counts, as in domain names."""
    separators = set("".join(keys)) - set(RUNS)
    return any(len({tokens.count(char) for tokens in keys}) >= 3 for char in separators)


def _are_nested(candidates: list[Template]) -> bool:
    """Return whether `candidates` are one template with optional parts of different classes."""
    if len(candidates) != 1 or not candidates[0].optional_starts:
        return False
    return {DIGITS, LETTERS} <= set(candidates[0].tokens[min(candidates[0].optional_starts) :])


def _infer_pattern(template: Template, multiplicity: float) -> Pattern:
    tokens, fields = template.tokens, template.fields
    if tokens == DIGITS and _is_counter(fields[0], multiplicity):
        return Pattern(repeat(run_patterns.DIGIT, 1, None))
    if tokens == DIGITS and max(template.get_lengths(0)) <= 2 and min(fields[0])[0] != "0":
        numbers = sorted(map(int, fields[0]))  # values near 10 or 99 may cross that boundary
        return Pattern(repeat(run_patterns.DIGIT, 1 + (numbers[0] > 15), 2 + (numbers[-1] >= 95)))

    def infer_run(index: int) -> Expression:
        if tokens[index] == MIXED:
            return run_patterns.infer_alphanumeric(fields[index])
        if tokens[index] == LETTERS:
            return run_patterns.infer_letters(fields[index], multiplicity)
        if tokens[: index + 1].endswith("9.9") and tokens.count(".") <= tokens.count(",") + 1:
            return run_patterns.infer_decimals(fields[index], multiplicity)
        return run_patterns.infer_digits(fields[index], multiplicity)

    return Pattern(template.build_expression(infer_run))


def _is_counter(numbers: list[str], multiplicity: float) -> bool:
    """Return whether `numbers` are serial numbers or counts, whose length is unbounded."""
    lengths = Counter(map(len, numbers))
    varies = len(lengths) > 2 or max(lengths.values()) < 0.8 * len(numbers)
    is_unpadded = all(number == "0" or number[0] != "0" for number in numbers)
    return varies and max(lengths) < 6 and is_unpadded and (multiplicity < 2 or len(numbers) > 60)
