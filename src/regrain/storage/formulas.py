"""Keeps text from being evaluated as a formula when a spreadsheet opens a CSV file.

Escaping is a leading apostrophe. Signed numbers, amounts and phone numbers call no function, so
they stay intact. The regexes mean the same in `re` and in polars.
"""

import re

lazy import polars as pl

_TRIGGER = r"[=+\-@＝＋－＠]"
_FORMULA = rf"^\s*{_TRIGGER}|^[\t\r]"
_SPACE = "[ \u00a0\u202f]"
_CURRENCY = "[$¢£¤¥\u20a0-\u20c0฿]"
_PREFIX = rf"(?:[A-Z]{{0,2}}{_CURRENCY}{_SPACE}?|[A-Z]{{3}}{_SPACE})"
_DIGITS = rf"[(.,]?[0-9](?:[0-9.,'’()/\-]|{_SPACE})*(?:[eE][+\-]?[0-9]+)?"
_SUFFIX = rf"(?:{_CURRENCY}|[%‰]|°[CF]?|[A-Za-złčв]{{1,3}}\.?|(?:x|ext\.?) ?[0-9]+)"
_LITERAL = rf"^ *(?:[+\-]{_SPACE}?{_PREFIX}?{_DIGITS}{_SUFFIX}?|[+\-]+|-inf)$"


def escape_formulas(texts: pl.Series) -> pl.Series:
    """Return the String series `texts` with an apostrophe before each formula."""
    is_formula = texts.str.contains(_FORMULA)
    if not is_formula.any():
        return texts
    is_formula &= ~texts.str.contains(_LITERAL)
    return ("'" + texts).zip_with(is_formula.fill_null(False), texts)


def escape_repair(old_text: str, new_text: str) -> str:
    """Return the CSV cell `new_text`, escaped if it is a formula and `old_text` was inert."""
    if not re.match(_FORMULA, new_text) or re.fullmatch(_LITERAL, new_text):
        return new_text
    return new_text if re.match(_TRIGGER, old_text) else f"'{new_text}"
