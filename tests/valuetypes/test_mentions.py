from datetime import date, datetime, time
from decimal import Decimal

import pytest

from regrain.valuetypes.mentions import find_mentions, parse_amount, parse_number, parse_temporal


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("06-Oct-2143 18:25", datetime(2143, 10, 6, 18, 25)),
        ("Monday 3rd May 1999", date(1999, 5, 3)),
        ("3. März 2020", date(2020, 3, 3)),
        ("5 de enero de 2021", date(2021, 1, 5)),
        ("2021年3月4日", date(2021, 3, 4)),
        ("9/13/2002 6:25:57 PM", datetime(2002, 9, 13, 18, 25, 57)),
        ("6:25PM", time(18, 25)),
        ("20200229", date(2020, 2, 29)),
        ("30 Feb 2021", None),
        ("03/04/2021", None),
        ("12.50", None),
    ],
)
def test_parse_temporal(text, expected):
    assert parse_temporal(text) == expected


def test_options_decide_ambiguous_values():
    assert parse_temporal("03/04/21", "day_first") == date(2021, 4, 3)
    assert parse_number("1,234") is None
    assert parse_number("1,234", ",") == Decimal("1.234")
    assert parse_amount("$1,234") == (1234, "$")
    assert parse_amount("$3.459") == (Decimal("3.459"), "$")
    assert parse_amount("€1.234", ".") == (Decimal("1.234"), "€")


def test_mentions_are_whole_values():
    text = (
        "Paid 1,007.50 on 13 May 2021, then 2.321,00 EUR and -$10.00 (due 03/04/2021). "
        "Ref A-17B, 10:45, v1.2.3, 5%, TAX 4.20, RM9.90, 12,34,567.00"
    )
    assert [(text[m.start : m.end], m.value) for m in find_mentions(text)] == [
        ("1,007.50", (Decimal("1007.5"), "")),
        ("13 May 2021", date(2021, 5, 13)),
        ("2.321,00 EUR", (2321, "EUR")),
        ("-$10.00", (-10, "$")),
        ("03/04/2021", None),
        ("4.20", (Decimal("4.2"), "")),
        ("RM9.90", (Decimal("9.9"), "RM")),
        ("12,34,567.00", (1234567, "")),
    ]
