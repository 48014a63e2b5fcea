"""The expression of a type accepts what `validate_value` accepts, and no more if it is exact."""

from itertools import product
from random import Random

import pytest

from regrain.regular import Matcher
from regrain.valuetypes.accepted_texts import build_accepted_texts
from regrain.valuetypes.registry import VALUE_TYPES, load_value_type

CASES = [
    ({"type": "number", "labels": ["65 or over"]}, ["-1,234.5", "+.5e-3", "65 OR over"]),
    ({"type": "number", "decimal_separator": ",", "signs": "(t"}, ["(1.234,5)", "12-", "−3"]),
    ({"type": "number", "group_separator": ",", "has_lakhs": True}, ["12,34,567.8"]),
    ({"type": "number", "decimal_separator": "ambiguous"}, ["1,234", "1 234.5"]),
    ({"type": "percentage"}, ["-12.5 %", "%5"]),
    ({"type": "amount", "prefix": "$"}, ["-$1,200.50", "$(5)", "12 EUR", "R$ 5", "5 kr."]),
    ({"type": "quantity", "suffix": " kg"}, ["12 kg", "3.5m2", "7 fl. oz"]),
    ({"type": "date", "date_format": "%a, %-d%o %b %y"}, ["Mon, 3rd Sept. 24", "tue, 29th MAY 01"]),
    ({"type": "date", "date_format": "%B %Y", "language": "fr"}, ["Février 2024"]),
    ({"type": "timestamp", "date_format": "%Y-%m-%dT%H:%M:%S%.f%z"}, ["2024-02-29T23:59:59.5+01"]),
    ({"type": "time", "date_format": "%-I:%M %p"}, ["12:30 p.m.", "0:05 AM"]),
    ({"type": "boolean"}, ["Yes", "FALSE", "1", "Да"]),
    ({"type": "email"}, ["o'neil+x@mail.example.org", "zoë@bücher.de"]),
    ({"type": "domain"}, ["a-b.example.xn--p1ai"]),
    ({"type": "url"}, ["https://u@example.org:80/a?b c", "www.example.org", "ftp://[::1]"]),
    ({"type": "ip_address"}, ["10.0.0.255", "::ffff:1.2.3.4", "1:2:3:4:5:6:7::", "fe80::1%eth0"]),
    ({"type": "uuid"}, ["123e4567-e89b-12d3-A456-426614174000"]),
    ({"type": "postcode", "country": "US"}, ["12345-6789", "k1a 0b1"]),
    ({"type": "postcode", "digit_count": 4}, ["1234", "SW1A 1AA"]),
    ({"type": "phone", "country": "US"}, ["(212) 555-0123, Ext. 12", "800-555-TOOL"]),
    ({"type": "iban"}, ["gb82 WEST 1234 5698 7654 32"]),
    ({"type": "card"}, ["4111-1111-1111-1111"]),
    ({"type": "isbn"}, ["0-8044-2957-x"]),
    ({"type": "ean"}, ["4006381333931"]),
    ({"type": "vat"}, ["DE136695976"]),
    ({"type": "isin"}, ["US0378331005"]),
    ({"type": "state_code"}, ["ny", "QC", "New york"]),
    ({"type": "country_code"}, ["fr", "USA"]),
    ({"type": "currency_code"}, ["eur"]),
    ({"type": "list", "delimiter": ";", "item_type": {"type": "number"}}, ["1; 2;;3", ";4;"]),
]


def iter_mutations(text, random):
    for _ in range(400):
        start = random.randrange(len(text) + 1)
        insertion = random.choice(["", *"0123999.,-+() \t\u00a0:/@aZe%", *text])
        yield text[:start] + insertion + text[start + random.randrange(2) :]


def test_each_closed_type_has_a_case():
    closed = {name for name, cls in VALUE_TYPES.items() if cls.is_open is not True}
    assert {settings["type"] for settings, _ in CASES} == closed


@pytest.mark.parametrize(("settings", "texts"), CASES, ids=[case[0]["type"] for case in CASES])
def test_expression_agrees_with_validation(settings, texts):
    value_type, random = load_value_type(settings), Random(0)
    expression, unverified = build_accepted_texts(value_type)
    matches = Matcher(expression).matches
    assert not any(map(value_type.validate_value, texts))
    assert not matches("no such value!")
    for text in (mutation for seed in texts for mutation in iter_mutations(seed, random)):
        if value_type.validate_value(text) is None:
            assert matches(text), text
        elif not unverified:
            assert not matches(text), text


@pytest.mark.parametrize(
    ("date_format", "years"),
    [("%d/%m/%Y", ["0000", "0004", "1900", "2000", "2023", "2024"]), ("%-d/%-m/%y", ["00", "01"])],
)
def test_expression_has_the_calendar(date_format, years):
    value_type = load_value_type({"type": "date", "date_format": date_format})
    matches = Matcher(build_accepted_texts(value_type).expression).matches
    for day, month, year in product(range(33), range(14), years):
        text = f"{day:02}/{month:02}/{year}"
        assert matches(text) == (value_type.validate_value(text) is None), text
