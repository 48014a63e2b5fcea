"""Finds the columns whose values an export can compare, for min, max, max_age and not_before."""

from regrain.quality.exports.context import ExportContext
from regrain.quality.rules.model import Rule
from regrain.regular import Expression, parse
lazy from regrain.valuetypes.accepted_texts import build_number_expression
lazy from regrain.valuetypes.numbers import NumberType
lazy from regrain.valuetypes.temporal import DateType, TimestampType

MIN_FAILING_ROWS = 5
_PLAIN_NUMBER = r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([Ee][-+]?[0-9]{1,3})?"
_ISO_TIMES = ("%H:%M", "%H:%M:%S%.f", "%H:%M:%S%.f%z")
_ISO_FORMATS = ("%Y-%m-%d", *(f"%Y-%m-%d{mark}{time}" for mark in " T" for time in _ISO_TIMES))


def get_compared_type(context: ExportContext, column: str) -> NumberType | DateType | None:
    """Return the type that parses `column` for a comparison, or warn and return None."""
    rule = context.columns[column]
    value_type = rule.ordered_type
    if value_type is not rule.value_type and value_type.name == "timestamp":
        return TimestampType(date_formats=_ISO_FORMATS)
    if isinstance(value_type, NumberType) and not value_type.is_ambiguous:
        if has_other_units(rule):
            message = "a value is compared only if it has no unit, or a declared prefix or suffix."
            context.add_warning(column, message)
        return value_type
    if isinstance(value_type, DateType):
        token_lists = {tuple(sorted(layout.tokens)) for layout in value_type.layouts}
        if len(token_lists) == len(value_type.layouts):
            return value_type
    context.add_warning(column, "its notation is ambiguous, so its values are not compared.")
    return None


def has_other_units(rule: Rule) -> bool:
    """Return whether a cell that is valid under `rule` may have a unit that it does not declare."""
    return rule.ordered_type.name in ("amount", "quantity")


def build_compared_numbers(rule: Rule, number_type: NumberType) -> Expression:
    """Return the texts that have a value. Unless `rule` declares `number_type`, they are plain."""
    is_declared = number_type is rule.value_type
    return build_number_expression(number_type) if is_declared else parse(_PLAIN_NUMBER)


def get_min_failing_rows(limit: float) -> int:
    """Return how many rows it takes to exceed the fraction `limit`."""
    return MIN_FAILING_ROWS if limit else 1
