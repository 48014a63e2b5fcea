"""Finds values that a spreadsheet converted or replaced."""

import re
from collections.abc import Mapping

from regrain.valuetypes.base import ValueType
from regrain.valuetypes.calendar_names import ENGLISH_MONTHS
from regrain.valuetypes.masks import TERMINATOR, join_values

_MONTH = "(?:" + "|".join(name[:3].title() for name in ENGLISH_MONTHS) + ")"
_DAMAGE = re.compile(
    r"\0(?:(?P<exponent>[1-9](?:[.,][0-9]+)?E\+[0-9]{2,3})"
    rf"|(?P<date>[0-9]{{1,2}}-{_MONTH}(?:-[0-9]{{2}})?|{_MONTH}-[0-9]{{2}})"
    r"|(?P<error>#(?:REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!))|(?P<overflow>#{4,}))(?=\0)"
)
_SERIAL_NUMBER = re.compile(r"\0([1-6][0-9]{4}(?:\.[0-9]+)?)(?=\0)")
_REASONS = frozendict(
    exponent="a spreadsheet turned this identifier into an exponent, and its last digits are lost",
    date="a spreadsheet turned this value into a date",
    error="a spreadsheet formula failed here",
    overflow="a spreadsheet wrote this for a value that was wider than its column",
    serial="a spreadsheet wrote this date as its serial number",
)


def find_spreadsheet_damage(
    value_counts: Mapping[str, int], value_type: ValueType
) -> dict[str, str]:
    """Return the cause of each damaged value in `value_counts`, a column of `value_type`."""
    text = TERMINATOR + join_values(list(value_counts))
    causes = {match[0][1:]: match.lastgroup or "" for match in _DAMAGE.finditer(text)}
    ignored = set()
    if value_type.is_temporal:
        causes |= dict.fromkeys(_SERIAL_NUMBER.findall(text), "serial")
    if value_type.is_temporal or 2 * list(causes.values()).count("date") > len(value_counts):
        ignored.add("date")
    if value_type.is_numeric and "exponent" in causes.values():
        # A measurement may have an exponent. Among long integers only, it was an identifier.
        others = [value for value in value_counts if value and value not in causes]
        if 2 * sum(value.isdigit() and len(value) > 9 for value in others) <= len(others):
            ignored.add("exponent")
    return {value: _REASONS[cause] for value, cause in causes.items() if cause not in ignored}
