"""The valid texts of a date layout as one expression, with month lengths and leap years."""

from collections.abc import Collection, Iterable
from itertools import groupby

from regrain.regular import Expression, characters, choice, literal, optional, parse, sequence
from regrain.valuetypes.date_formats import DateLayout

_MULTIPLE_OF_4 = "(0[48]|[2468][048]|[13579][26])"
_YEARS = frozendict({"%Y": "[1-9][0-9]{3}|0([1-9][0-9]{2}|0([1-9][0-9]|0[1-9]))", "%y": "[0-9]{2}"})
_LEAP_YEARS = frozendict(
    {"%Y": f"[0-9]{{2}}{_MULTIPLE_OF_4}|{_MULTIPLE_OF_4}00", "%y": f"00|{_MULTIPLE_OF_4}"}
)
_FIXED_REGEXES = frozendict(
    {
        "%o": "st|nd|rd|th",
        "%M": "[0-5][0-9]",
        "%S": "[0-5][0-9]",
        "%.f": r"(\.[0-9]{1,9})?",
        "%p": r"[APap]\.?[Mm]\.?",
        "%z": "Z|UTC|GMT|[-+][01][0-9](:?[0-5][0-9])?",
    }
)
_DATE_TOKENS = ("%Y", "%y", "%m", "%-m", "%d", "%-d", "%b", "%B")
_MONTH_LENGTHS = (
    (range(1, 13), range(1, 29), _YEARS),
    ((1, *range(3, 13)), (29, 30), _YEARS),
    ((1, 3, 5, 7, 8, 10, 12), (31,), _YEARS),
    ((2,), (29,), _LEAP_YEARS),
)


def build_word_expression(words: Iterable[str]) -> Expression:
    """Return an expression for `words` in any letter case, with common prefixes factored out."""
    options = []
    for first, group in groupby(sorted({word.lower() for word in words}), lambda word: word[:1]):
        if not first:
            options.append(literal(""))
            continue
        cases = characters(case for case in (first, first.upper()) if len(case) == 1)
        options.append(sequence(cases, build_word_expression(word[1:] for word in group)))
    return choice(*options)


def build_calendar_expression(layout: DateLayout) -> Expression:
    """Return the expression of exactly the texts that `layout` parses to a value."""
    has_day = "day" in layout.fields
    end = max((i + 1 for i, t in enumerate(layout.tokens) if t in _DATE_TOKENS), default=0)
    dates = (
        sequence(*(build_token_expression(layout, t, *limits) for t in layout.tokens[:end]))
        for limits in _MONTH_LENGTHS[: None if has_day else 1]
    )
    rest = (build_token_expression(layout, token) for token in layout.tokens[end:])
    return sequence(choice(*dates), *rest)


def build_token_expression(
    layout: DateLayout,
    token: str,
    months: Collection[int] = range(1, 13),
    days: Collection[int] = range(1, 32),
    years: frozendict[str, str] = _YEARS,
) -> Expression:
    """Return the texts of `token` in `layout`, limited to `months`, `days` and `years`."""
    if token in ("%a", "%A", "%b", "%B"):
        names = [name for name, number in layout.month_numbers.items() if number in months]
        words = build_word_expression(names if token in ("%b", "%B") else layout.list_names(token))
        return sequence(words, optional(literal(".")))
    if regex := (_FIXED_REGEXES | years).get(token):
        return parse(regex)
    if token[0] != "%":
        return literal(token)
    hours = range(13 if "meridiem" in layout.fields else 24)
    numbers = {"m": months, "d": days}.get(token[-1], hours)
    options = []
    for tens, group in groupby(numbers, lambda number: number // 10):
        first = literal(str(tens))
        units = characters(str(number % 10) for number in group)
        options.append(sequence(optional(first) if "-" in token and not tens else first, units))
    return choice(*options)
