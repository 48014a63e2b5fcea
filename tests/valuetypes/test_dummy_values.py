"""Sentinel values and spreadsheet damage."""

from collections import Counter

import pytest

from regrain.valuetypes.null_values import find_sentinels
from regrain.valuetypes.registry import detect_value_type
from regrain.valuetypes.spreadsheet_damage import find_spreadsheet_damage

AGES = list(map(str, range(18, 90)))
DATES = [f"{year}-03-14" for year in range(1990, 2020)]


@pytest.mark.parametrize(
    ("values", "column_name", "dummy", "is_evident"),
    [
        (AGES, "age", "-999", True),
        (AGES, "age", "9999", True),
        (AGES, "age", "-1", False),
        (AGES, "age", "99", None),
        (AGES, "age", "0", None),
        (list(map(str, range(-2000, 2000, 7))), "balance", "-999", None),
        (list(map(str, range(5, 2000, 7))), "price", "999", None),
        ([f"40.{n}" for n in range(10, 60)], "latitude", "0", True),
        (DATES, "", "1900-01-01", True),
        (DATES, "", "0000-00-00", True),
        ([f"{year}-03-14" for year in range(1880, 1920)], "", "1900-01-01", None),
        ([f"212-736-10{n}" for n in AGES], "", "999-999-9999", True),
        ([f"100{n}" for n in AGES], "zip", "0", True),
        ([f"(40.{n}, -73.{n})" for n in AGES], "", "(0.0, 0.0)", True),
    ],
)
def test_sentinels(values, column_name, dummy, is_evident):
    counts = Counter(values) + Counter({dummy: 3})
    sentinels = find_sentinels(counts, detect_value_type(counts, column_name), column_name)
    actual = {value: sentinel.is_evident for value, sentinel in sentinels.items()}
    assert actual == ({} if is_evident is None else {dummy: is_evident})


@pytest.mark.parametrize(
    ("values", "damaged", "cause"),
    [
        ([f"1234567890{n}" for n in AGES], "1.23E+11", "exponent"),
        ([f"{n}-{n}" for n in AGES], "2-Mar", "into a date"),
        (DATES, "44197", "serial number"),
        (AGES, "#DIV/0!", "formula"),
        ([f"{n}.5" for n in AGES], "1.23E+11", None),
        ([f"{day}-Jan" for day in range(1, 20)], "2-Mar", None),
    ],
)
def test_spreadsheet_damage(values, damaged, cause):
    counts = Counter([*values, damaged])
    reasons = find_spreadsheet_damage(counts, detect_value_type(counts))
    assert {value: cause in reason for value, reason in reasons.items()} == (
        {damaged: True} if cause else {}
    )
