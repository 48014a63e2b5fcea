"""Recognises calendar years and reporting periods, which often serve as column names."""

import re

_YEAR = r"(?:19|20)[0-9]{2}"
_PERIOD = rf"(?:FY ?)?{_YEAR}(?:[-/ ]?[QHMW][0-9]{{1,2}}|[-/][0-9]{{2}}|-[0-9]{{2}}-[0-9]{{2}})?"


def is_year(text: str) -> bool:
    """Return whether `text` is a year from 1900 to 2099."""
    return re.fullmatch(_YEAR, text) is not None


def is_period(text: str) -> bool:
    """Return whether `text` is a period that starts with its year: FY2024, 2024-Q1 or 2024-03."""
    return re.fullmatch(_PERIOD, text) is not None
