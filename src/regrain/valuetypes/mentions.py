"""Parses single values without a fitted column, and finds dates and amounts in free text."""

import re
from decimal import Decimal
from functools import cache
from typing import Literal, NamedTuple

from regrain.valuetypes.base import InvalidValueError, Quantity
from regrain.valuetypes.calendar_names import LANGUAGES
from regrain.valuetypes.date_formats import Temporal, compile_layout
from regrain.valuetypes.date_inference import infer_format, swap_day_and_month
from regrain.valuetypes.masks import compute_mask
from regrain.valuetypes.number_notation import CURRENCY_SIGNS, list_separators, parse_notation
from regrain.valuetypes.numbers import AmountType, is_currency

type FieldOrder = Literal["day_first", "month_first"]

_WORD = r"[^\W\d_]{3,12}\.?"
_DAY, _YEAR = "[0-9]{1,2}(?:st|nd|rd|th)?", "(?:[0-9]{4}|[0-9]{2})"
_DATE_CANDIDATE = re.compile(
    r"(?<![^\W_])(?<![0-9][-/.,:])(?=(?P<text>"
    rf"[0-9]{{4}}([-/.])[0-9]{{1,2}}\2[0-9]{{1,2}}|[0-9]{{1,2}}([-/.])[0-9]{{1,2}}\3{_YEAR}"
    rf"|{_DAY}\.?[-/ ]?(?:de |of )?{_WORD},?[-/ ]?(?:de )?{_YEAR}"
    rf"|{_WORD}[- ]{_DAY}(?:, ?|[- ]){_YEAR}"
    r")(?![0-9]|[-/.,:][0-9]|(?!T[0-9])[^\W_]))"
)
_CURRENCY = rf"(?:(?:US|[ACR]|AU|CA|NZ|HK)?[{CURRENCY_SIGNS}]|[A-Z]{{3}}|RM|Rs\.?|kr|zł|Kč)"
_AMOUNT_CANDIDATE = re.compile(
    rf"(?<![\w.,])(?<![0-9][-/:])(?P<sign>[-−(]?)(?P<prefix>{_CURRENCY}[ \u00a0]?)?(?P<number>-?"
    r"(?:[0-9]{1,3}(?: [0-9]{3})+,[0-9]{2}(?![0-9])|[0-9]+(?:[.,'’\u00a0\u202f][0-9]+)*+))"
    rf"(?:(?P<suffix>[ \u00a0]?{_CURRENCY})(?!\w| [0-9])|(?![\w%]|[-/:][0-9]))"
)


class Mention(NamedTuple):
    """A date or an amount at `text[start:end]`."""

    start: int
    end: int
    kind: Literal["date", "amount"]
    value: Temporal | Quantity | None  # None if the field order or decimal separator is ambiguous


def list_temporal_values(text: str, field_order: FieldOrder | None = None) -> list[Temporal]:
    """Return each date, time or timestamp that `text` can denote under `field_order`."""
    text = text.strip()
    date_format = infer_format(text, compute_mask(text))
    if date_format is None:
        return []
    formats = {"month_first": date_format, "day_first": swap_day_and_month(date_format)}
    for language in LANGUAGES if re.search("%[bB]", date_format) else LANGUAGES[:1]:
        values = []
        for candidate in [formats[field_order]] if field_order else formats.values():
            try:
                values.append(compile_layout(candidate, language).parse_text(text))
            except InvalidValueError:
                continue
        if any(value is not None for value in values):
            return [value for value in dict.fromkeys(values) if value is not None]
    return []


def parse_temporal(text: str, field_order: FieldOrder | None = None) -> Temporal | None:
    """Return the date, time or timestamp of `text`, or None if it is invalid or ambiguous.

    `field_order` decides numeric dates such as 03/04/2021.
    """
    values = list_temporal_values(text, field_order)
    return values[0] if len(values) == 1 else None


@cache
def _build_amount_type(point: str, group: str) -> AmountType:
    return AmountType(
        decimal_separator=point, group_separator=group, signs="-(t", has_lakhs=group == ","
    )


def list_amount_values(text: str, decimal_separator: str | None = None) -> list[Quantity]:
    """Return each amount that `text` can denote: two for `1,234` without `decimal_separator`."""
    digits = re.search(r"[.,]?[0-9](?:.*[0-9])?", text.replace("Rs.", "Rs"))
    notation = digits and parse_notation(compute_mask(digits[0]))
    values = [
        _build_amount_type(point, group).parse_value(text.replace("Rs.", "Rs"))
        for point, group in (list_separators(notation.digits) if notation else ())
        if decimal_separator in (None, point)
    ]
    amounts = [Quantity(Decimal(value.number), value.unit) for value in values if value]
    # Dollars and pounds are written with a decimal point, which `list_separators` puts first.
    return (
        amounts[:1] if amounts and amounts[0].unit in ("$", "£") else list(dict.fromkeys(amounts))
    )


def parse_amount(text: str, decimal_separator: str | None = None) -> Quantity | None:
    """Return the Decimal and the currency (or "") of `text`, or None if invalid or ambiguous.

    `decimal_separator` decides texts such as `1,234`.
    """
    values = list_amount_values(text, decimal_separator)
    return values[0] if len(values) == 1 else None


def parse_number(text: str, decimal_separator: str | None = None) -> Decimal | None:
    """Return the number of `text`, as `parse_amount` does, if it has no currency."""
    amount = parse_amount(text, decimal_separator)
    return Decimal(amount.number) if amount and not amount.unit else None


def is_typed_value(text: str) -> bool:
    """Return whether `text` is a number, amount, percentage, date or time in any notation."""
    return bool(list_amount_values(text.strip().removesuffix("%")) or list_temporal_values(text))


def find_mentions(
    text: str, field_order: FieldOrder | None = None, decimal_separator: str | None = None
) -> list[Mention]:
    """Return the dates and amounts in `text`, in order and without overlap.

    Every free-standing number is an amount, with the unit "" if it has no currency.
    `field_order` and `decimal_separator` decide ambiguous values.
    """
    mentions: list[Mention] = []
    position = 0
    for match in _DATE_CANDIDATE.finditer(text):
        if match.start() >= position and (values := list_temporal_values(match["text"])):
            mentions += _find_amounts(text, position, match.start(), decimal_separator)
            value = values[0] if len(values) == 1 else parse_temporal(match["text"], field_order)
            mentions.append(Mention(*match.span("text"), "date", value))
            position = match.end("text")
    return mentions + _find_amounts(text, position, len(text), decimal_separator)


def _find_amounts(text: str, first: int, last: int, decimal_separator: str | None) -> list[Mention]:
    mentions = []
    for match in _AMOUNT_CANDIDATE.finditer(text, first, last):
        start, end = match.span("number")
        has_prefix = is_currency((match["prefix"] or "").strip())
        if has_prefix:
            start = match.start("prefix")
        elif is_currency((match["suffix"] or "").strip()):
            end = match.end("suffix")
        if match["sign"] and start == match.end("sign"):
            if match["sign"] != "(":
                start -= 1
            elif text[end : end + 1] == ")" and re.search("[.,]", match["number"]):
                start, end = start - 1, end + 1
        if values := list_amount_values(text[start:end]):
            value = (
                values[0] if len(values) == 1 else parse_amount(text[start:end], decimal_separator)
            )
            mentions.append(Mention(start, end, "amount", value))
    return mentions
