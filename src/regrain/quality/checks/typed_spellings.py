"""Decides whether a format can spell a typed value: 12.5 as `12.50`, a date as `31/01/2025`.

A spelling never loses information, so nothing is rounded and no time of day is dropped. Templates
that the format cannot match are pruned first, and the others are applied to whole columns.
"""

import re
import string
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import product

import polars as pl

from regrain.regular import (
    Characters,
    Choice,
    Expression,
    Matcher,
    Repeat,
    characters,
    choice,
    repeat,
    sequence,
    to_regex,
)
from regrain.storage.table import Native

type _ShapeTest = Callable[[str], bool]

_TEXT = pl.col("text")
_DIGITS, _LETTERS = characters(string.digits), characters(string.ascii_letters)
_MAX_PADDED_DECIMALS = 18
_MAX_DIGIT_GROUPS = 7
_GROUP_SEPARATORS = ("", ",", ".", " ", "'", "\u00a0", "\u202f")
_CURRENCY_AFFIXES = (
    ("", ""),
    *((symbol + space, "") for symbol in "$€£¥₹" for space in ("", " ")),
    *(("", space + symbol) for symbol in "$€£¥₹" for space in ("", " ", "\u00a0")),
)
_BOOLEAN_WORDS = (("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n"), ("1", "0"))
_DATE_TEMPLATES = (
    *(
        separator.join(fields)
        for year, (month, day) in product(("%Y", "%y"), (("%m", "%d"), ("%-m", "%-d")))
        for fields in ((year, month, day), (day, month, year), (month, day, year))
        for separator in ("-", "/", ".", " ", "")
        if separator or month == "%m"
    ),
    *(
        template
        for year, month, day in product(("%Y", "%y"), ("%b", "%B"), ("%d", "%-d"))
        for template in (
            *(separator.join((day, month, year)) for separator in ("-", "/", " ", "")),
            f"{month} {day}, {year}",
            f"{month} {day} {year}",
        )
    ),
)
# Each template has the number of nanoseconds that it resolves.
_TIME_TEMPLATES = {
    f"{hour}:%M{seconds}{suffix}": resolution
    for hour, suffix in (("%H", ""), ("%-H", ""), ("%I", " %p"), ("%-I", " %p"))
    for seconds, resolution in {
        "": 60 * 10**9,
        ":%S": 10**9,
        ":%S.%3f": 10**6,
        ":%S.%6f": 10**3,
        ":%S.%9f": 1,
    }.items()
}
_DIRECTIVE_SHAPES = {
    **dict.fromkeys(("%y", "%m", "%d", "%H", "%I", "%M", "%S"), ("11",)),
    **dict.fromkeys(("%-m", "%-d", "%-H", "%-I"), ("1", "11")),
    **{f"%{width}f": ("1" * width,) for width in (3, 6, 9)},
    "%Y": ("1111",),
    "%p": ("aa",),
    "%b": ("aaa",),
    "%B": tuple("a" * length for length in range(3, 10)),
}
_NANOSECONDS_PER_DAY = 86_400 * 10**9


def find_spellable(texts: pl.Series, native: Native, expression: Expression) -> pl.Series:
    """Return a mask of the `texts` that `expression` matches in at least one spelling.

    `texts` are the canonical texts of typed values of the kind `native`.
    """
    regex = to_regex(expression, "re2", anchored=True)
    is_spellable = texts.str.contains(regex)
    if native == "other":
        return is_spellable
    pending = texts.alias("text").to_frame().with_row_index().filter(~is_spellable)
    pending = pending.with_columns(**_FIELDS[native])
    for spelling in _list_spellings(native, expression):
        if pending.is_empty():
            break
        query = pending.lazy().select(spelling.str.contains(regex).fill_null(False))
        is_match = query.collect(engine="in-memory").to_series()
        is_spellable.scatter(pending["index"].filter(is_match), True)
        pending = pending.filter(~is_match)
    return is_spellable


@lru_cache(maxsize=256)
def _list_spellings(native: Native, expression: Expression) -> list[pl.Expr]:
    if native == "boolean":
        return [
            _TEXT.replace({"true": convert_case(true), "false": convert_case(false)})
            for true, false in _BOOLEAN_WORDS
            for convert_case in (str.lower, str.upper, str.title)
        ]
    if native == "number":
        return list(_iter_number_spellings(Matcher(_generalize(expression, None)).matches))
    return list(_iter_date_spellings(Matcher(_generalize(expression, 1)).matches))


def _generalize(expression: Expression, max_count: int | None) -> Expression:
    """Return a superset of `expression` in which any digit or letter stands for all of them.

    With `max_count` 1 lengths are kept, and with None a run of those has any length.
    """
    if isinstance(expression, Characters):
        widened = [members for members in (_DIGITS, _LETTERS) if expression.overlaps(members)]
        if not widened:
            return expression
        return repeat(choice(expression, *widened), max_count or 0, max_count)
    if isinstance(expression, Repeat):
        body = _generalize(expression.body, max_count)
        return repeat(body, expression.min_count, expression.max_count)
    if isinstance(expression, Choice):
        return choice(*(_generalize(option, max_count) for option in expression.options))
    return sequence(*(_generalize(part, max_count) for part in expression.parts))


def _iter_number_spellings(may_match: _ShapeTest) -> Iterator[pl.Expr]:
    is_negative, fraction = _TEXT.str.starts_with("-"), pl.col("fraction")
    for (currency, unit), separator, mark in product(
        _CURRENCY_AFFIXES, _GROUP_SEPARATORS, ("", ".", ",")
    ):
        if separator and separator == mark:
            continue
        integer = pl.col("integer")
        if separator:
            grouped = integer.str.reverse().str.replace_all(r"[0-9]{3}\B", "${0}" + separator)
            integer = grouped.str.reverse()
        group_counts = range(1, _MAX_DIGIT_GROUPS) if separator else [0]
        shapes = [f"1{(separator + '1') * count}{mark}1" for count in group_counts]
        for (prefix, suffix), has_sign in {
            (currency, unit): ~is_negative,
            ("+" + currency, unit): ~is_negative,
            ("-" + currency, unit): is_negative,
            (currency + "-", unit): is_negative,
            ("(" + currency, unit + ")"): is_negative,
        }.items():
            if not any(may_match(prefix + shape + suffix) for shape in shapes):
                continue
            for width in range(1, _MAX_PADDED_DECIMALS + 1) if mark else [0]:
                text = prefix + integer + mark + fraction.str.pad_end(width, "0") + suffix
                yield pl.when(has_sign if mark else has_sign & (fraction == "")).then(text)


def _iter_date_spellings(may_match: _ShapeTest) -> Iterator[pl.Expr]:
    templates = dict.fromkeys(_DATE_TEMPLATES, _NANOSECONDS_PER_DAY) | {
        f"{date}{separator}{time}{zone}": resolution
        for date, (time, resolution) in product(_DATE_TEMPLATES, _TIME_TEMPLATES.items())
        for separator in ((" ", "T") if date == "%Y-%m-%d" else (" ",))
        for zone in (("", "Z", "+00:00", "+0000", "+00") if date == "%Y-%m-%d" else ("",))
    }
    nanoseconds = pl.col("nanoseconds")
    for field, resolutions in ("datetime", templates), ("time", _TIME_TEMPLATES):
        for template, resolution in resolutions.items():
            parts = re.findall("%[-369]?.|.", template)
            shapes = product(*(_DIRECTIVE_SHAPES.get(part, (part,)) for part in parts))
            if any(map(may_match, map("".join, shapes))):
                text = pl.when(nanoseconds % resolution == 0).then(
                    pl.col(field).dt.to_string(template)
                )
                yield from (
                    (text, text.str.to_uppercase()) if re.search("%[bB]", template) else (text,)
                )


_FIELDS: dict[str, dict[str, pl.Expr]] = {
    "boolean": {},
    "number": {
        "integer": _TEXT.str.extract(r"^-?([0-9]+)(?:\.[0-9]+)?$"),
        "fraction": _TEXT.str.extract(r"\.([0-9]+)$").fill_null(""),
    },
    "date": {
        "datetime": _TEXT.str.strip_suffix("+00:00")
        .str.replace(r"^[0-9-]+$", "${0} 00:00:00")
        .str.to_datetime("%F %T%.f", time_unit="us", strict=False),
        "time": _TEXT.str.to_time("%T%.f", strict=False),
        "nanoseconds": _TEXT.str.extract(r"(\d\d:\d\d:[\d.]+)")
        .fill_null("00:00:00")
        .str.to_time("%T%.f", strict=False)
        .cast(pl.Int64),
    },
}
