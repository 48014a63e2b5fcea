"""Builds the patterns of a typed column: the type's syntax, narrowed to what the values show."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from regrain.mining.patterns.pattern import Pattern
from regrain.mining.patterns.run_patterns import infer_length_range, infer_year_regex
from regrain.mining.patterns.templates import group_by_template
from regrain.regular import (
    Characters,
    Choice,
    Expression,
    Repeat,
    Sequence,
    choice,
    parse,
    repeat,
    sequence,
    simplify,
)
from regrain.valuetypes.base import ValueType
from regrain.valuetypes.date_formats import DateLayout
from regrain.valuetypes.identifiers import CheckDigitType, UuidType
from regrain.valuetypes.internet_addresses import DomainType, EmailType, UrlType
from regrain.valuetypes.masks import compute_masks, expand_classes, join_values
from regrain.valuetypes.number_notation import parse_notation
from regrain.valuetypes.numbers import NumberType
from regrain.valuetypes.regions import StateCodeType
from regrain.valuetypes.temporal import DateType

_MIN_SUPPORT = 15  # distinct values that all lack a feature, before the pattern excludes it
_MAX_ROUNDED_SCALE = 3  # decimals; with so few, a measurement is often a whole number
_MAX_DATE_LENGTH = 120
_ABBREVIATIONS = frozendict(title="[A-Z][a-z]{2}", upper="[A-Z]{3}", lower="[a-z]{3}")
_SPECIFIERS = frozendict(
    zip(
        "%Y %y %m %-m %d %-d %o %H %-H %I %-I %M %S %.f %p %z %b %B %a %A".split(),  # noqa: SIM905
        "YYYY YY MM M DD D th hh h hh h mm ss .fff AM/PM ±zone Mon Month Day Weekday".split(),  # noqa: SIM905
        strict=True,
    )
)
_TEMPORAL_NOUNS = frozendict(date="a date", timestamp="a date and time", time="a time")


def build_type_patterns(value_type: ValueType, values: list[str], exact: bool) -> list[Pattern]:
    """Return the patterns of `value_type` without its labels, given its well-formed `values`.

    The result is empty if templates describe `values` better, as for codes and plain integers.
    Unless `exact`, an address has only the characters of `values`, and a long date is shortened.
    """
    match value_type:
        case DateType():
            return _build_date_patterns(value_type, values, exact)
        case NumberType():
            return _build_number_patterns(value_type, values)
        case CheckDigitType():
            return []
        case EmailType() | UrlType() if not exact and _have_one_template(values):
            return []
    expression = replace(value_type, labels=()).build_expression()
    if expression is None:
        return []
    if isinstance(value_type, StateCodeType):
        name = "the code of a US state" + " or Canadian province" * value_type.has_provinces
        return [Pattern(expression, name, is_standard_list=True)]
    is_address = isinstance(value_type, EmailType | DomainType | UuidType)
    if is_address and not exact and len(values) >= _MIN_SUPPORT:
        expression = _restrict_classes(expression, expand_classes({*"".join(values), *"-_"}))
    description = value_type.description
    article = "an" if re.match("[aeioAEIO]|NL", description) else "a"
    return [Pattern(expression, f"{article} {description}")]


def _have_one_template(values: list[str]) -> bool:
    return len(values) >= _MIN_SUPPORT and len(group_by_template(values)) == 1


def _restrict_classes(expression: Expression, alphabet: Characters) -> Expression:
    match expression:
        case Sequence(parts):
            return sequence(*(_restrict_classes(part, alphabet) for part in parts))
        case Choice(options):
            return choice(*(_restrict_classes(option, alphabet) for option in options))
        case Repeat(body, low, high):
            return repeat(_restrict_classes(body, alphabet), low, high)
    return expression & alphabet


def _build_number_patterns(number_type: NumberType, values: list[str]) -> list[Pattern]:
    if not (
        number_type.has_decimals
        or number_type.units
        or number_type.signs
        or number_type.group_separator
    ):
        return []
    point = number_type.decimal_separator
    integer_lengths, scales = set(), Counter[int]()
    for mask, count in Counter(compute_masks(values)).items():
        if notation := parse_notation(mask):
            integer, _, fraction = notation.digits.partition(point)
            integer_lengths.add(len(integer))
            scales[len(fraction)] += count
    requires_fraction = bool(scales) and not scales.pop(0, 0)
    low, high = infer_length_range(scales) if scales else (1, None)
    # Without trailing zeros in the sample, shorter fractions are expected.
    strips_zeros = len(values) >= 2 * _MIN_SUPPORT and not re.search(
        rf"[{point}][0-9]*0(?![0-9])", join_values(values)
    )
    if len(scales) == 1 and not strips_zeros and (requires_fraction or number_type.decimal_digits):
        low = high = min(scales)
    else:
        low = 1
        requires_fraction &= max(scales, default=0) > _MAX_ROUNDED_SCALE
    # Coordinates and percentages have a bounded range, and other numbers may grow.
    is_bounded = max(scales, default=0) > _MAX_ROUNDED_SCALE or number_type.name == "percentage"
    is_fixed = is_bounded and len(integer_lengths) == 1 and len(values) >= _MIN_SUPPORT
    regex = number_type.build_number_regex(
        f"{{{min(integer_lengths)}}}" if is_fixed else "+",
        f"{{{low},{high or ''}}}",
        requires_fraction,
    )
    decimals = str(low) if low == high else f"up to {high}" if high else ""
    decimals = f"{decimals} {'optional' * (not requires_fraction)} decimal{'s' * (high != 1)}"
    return [Pattern(parse(regex), _describe_number(number_type, " ".join(decimals.split())))]


def _describe_number(number_type: NumberType, decimals: str) -> str:
    name, point = "a number", number_type.decimal_separator
    for preposition, affixes in (("after", number_type.prefixes), ("before", number_type.suffixes)):
        if any(affixes):
            name += f" {preposition} " + " or ".join(f"“{affix}”" for affix in affixes if affix)
    if number_type.has_decimals and not number_type.is_ambiguous:
        name += f", with {decimals}" + f" after “{point}”" * (point != ".")
    if group := number_type.group_separator:
        name += f", with thousands separated by “{group}”"
    return name + ", signed" * bool(number_type.signs)


def _build_date_patterns(date_type: DateType, values: list[str], exact: bool) -> list[Pattern]:
    patterns = []
    for layout in date_type.layouts:
        overrides = _infer_directive_regexes(layout, values)
        regex = layout.build_regex(date_type.letter_case, overrides)
        if (
            not exact
            and layout.has_time
            and layout.language == "en"
            and len(regex) > _MAX_DATE_LENGTH
        ):
            overrides |= dict.fromkeys(("%a", "%b"), _ABBREVIATIONS[date_type.letter_case])
            regex = layout.build_regex(date_type.letter_case, overrides)
        noun = _TEMPORAL_NOUNS[date_type.name] if layout.has_time else _TEMPORAL_NOUNS["date"]
        specifiers = "".join(_SPECIFIERS.get(token, token) for token in layout.tokens)
        patterns.append(Pattern(parse(regex), f"{noun}, {specifiers}"))
    if date_type.is_ambiguous and len(patterns) == 2:  # one format, whose field order is unknown
        name = f"{patterns[0].name} or {patterns[1].name.partition(', ')[2]}"
        return [Pattern(simplify(choice(*(pattern.expression for pattern in patterns))), name)]
    return patterns


def _infer_directive_regexes(layout: DateLayout, values: Collection[str]) -> dict[str, str]:
    """Return the regexes of the year and of the fraction of a second that `values` suggest."""
    if "%Y" not in layout.tokens and "%.f" not in layout.tokens:
        return {}
    matches = list(filter(None, map(layout.parser.fullmatch, values)))
    regexes = {}
    if "%Y" in layout.tokens and (regex := infer_year_regex([match["year"] for match in matches])):
        regexes["%Y"] = regex
    fractions = {match["fraction"] for match in matches} if "%.f" in layout.tokens else set()
    # A fixed length shows in trailing zeros, which a shortest representation never has.
    if len(set(map(len, fractions))) == 1 and any(text.endswith("0") for text in fractions):
        regexes["%.f"] = rf"\.[0-9]{{{len(min(fractions)) - 1}}}"
    return regexes
