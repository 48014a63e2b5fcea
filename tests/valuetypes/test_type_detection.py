"""Detection, validation, expressions and settings of every type, through the registry."""

import random
import re
import subprocess
import sys
import tomllib
import uuid
from collections import Counter
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st
from stdnum import ean, iban, luhn

from regrain.errors import InputError
from regrain.regular import to_regex
from regrain.valuetypes.base import Quantity, Rejection
from regrain.valuetypes.mentions import find_mentions, is_typed_value
from regrain.valuetypes.null_values import find_sentinels
from regrain.valuetypes.numbers import NumberType
from regrain.valuetypes.registry import detect_value_type, load_value_type

RANDOM = random.Random(1)
NUMBERS = [RANDOM.randrange(10 ** RANDOM.randint(1, 7)) for _ in range(200)]
MOMENTS = [datetime(2019, 1, 1) + timedelta(seconds=RANDOM.randrange(10**8)) for _ in range(200)]
TYPO_CHARACTERS = "0123456789abcdefghijklmnopqrstuvwxyz-"
FRENCH_MONTHS = ["janv.", "févr.", "mars", "avr.", "mai", "juin", "juil.", "août", "sept.", "déc."]


def detect_type(values, column_name=""):
    return detect_value_type(Counter(values), column_name)


def format_numbers(template, divisor=None):
    return [template.format(n / divisor if divisor else n) for n in NUMBERS]


def format_moments(date_format):
    return [moment.strftime(date_format) for moment in MOMENTS]


def append_check_digit(module, template):
    return [text + module.calc_check_digit(text) for text in format_numbers(template)]


def build_iban(number):
    account = f"37040044{number:010}"
    return f"DE{iban.calc_check_digits('DE00' + account)}{account}"


# description: the column, a valid text with its value, and a malformed text
COLUMNS = {
    "whole number": (format_numbers("{:,}"), "-1,234,567,890", -1234567890, "12,34"),
    "number": (format_numbers("{:.2f}", 100), "7", Decimal(7), "1.2.3"),
    "number, decimal comma": (
        [text.translate(str.maketrans(",.", ".,")) for text in format_numbers("{:,.2f}", 100)],
        "2.321,05", Decimal("2321.05"), "2,321.05",
    ),
    "amount, in ¥": (format_numbers("¥{:,.2f}", 100), "(¥9.50)", (-9.5, "¥"), "¥1,23.00"),
    "amount, in EUR": (format_numbers("{} EUR"), "5 USD", Quantity(5, "USD"), "5 EUX"),
    "percentage": (format_numbers("{:.1f}%", 10**5), "100%", Quantity(100, "%"), "x5%"),
    "quantity, in oz": (
        format_numbers("{} oz.") + format_numbers("{} ounce"), "3 OZ", Quantity(3, "oz"), "3 ox",
    ),
    "date, day first": (format_moments("%d/%m/%Y"), "29/02/2024", date(2024, 2, 29), "29/02/2023"),
    "date, month first": (
        format_moments("%B %-d, %Y"), "May 1, 1999", date(1999, 5, 1), "Mey 1, 1999",
    ),
    "date, year first": (format_moments("%Y%m%d"), "20301231", date(2030, 12, 31), "20300431"),
    "date and time, year first": (
        format_moments("%Y-%m-%dT%H:%M:%S"),
        "2030-01-02T23:59:01.5", datetime(2030, 1, 2, 23, 59, 1, 500000), "2030-01-02T25:00:00",
    ),
    "time of day": (format_moments("%-I:%M %p"), "12:05 AM", time(0, 5), "13:05 PM"),
    "boolean": (["Yes", "No"] * 100, "TRUE", True, "Yse"),
    "US phone number": (
        [f"(212) 736-{n % 10000:04}" for n in NUMBERS],
        "415.555.0100 x12", "+14155550100 ext. 12", "(212) 736-123",
    ),
    "phone number": (
        format_numbers("+33 6 1{:07}"), "+44 20 7946 0958", "+442079460958", "+33 6 123456",
    ),
    "e-mail address": (format_numbers("u{}@example.org"), "A.b+c@X.de", "A.b+c@x.de", "a@@x.org"),
    "URL": (format_numbers("https://example.org/{}"), "http://a.de", "http://a.de", "http:/a.de"),
    "domain name": (format_numbers("s{}.example.com"), "A.museum", "a.museum", "a..com"),
    "IP address": ([f"192.168.{n % 256}.7" for n in NUMBERS], "::0:1", "::1", "192.168.256.1"),
    "UUID": (
        [str(uuid.UUID(int=RANDOM.getrandbits(128))) for _ in NUMBERS],
        str(uuid.NAMESPACE_DNS), str(uuid.NAMESPACE_DNS), str(uuid.NAMESPACE_DNS)[:-1],
    ),
    "US ZIP code": ([f"{n % 10**5:05}-1234" for n in NUMBERS], "00501", "00501", "501"),
    "GB postcode": ([f"SW{n % 20} {n % 9}AB" for n in NUMBERS], "m11ae", "M1 1AE", "SW1 AAB"),
    "IBAN": (
        list(map(build_iban, NUMBERS)),
        "GB82 WEST 1234 5698 7654 32", "GB82WEST12345698765432", "GB83WEST12345698765432",
    ),
    "ISBN": (append_check_digit(ean, "97801{:07}"), "0-306-40615-2", "0306406152", "0306406153"),
    "EAN barcode": (append_check_digit(ean, "40063{:07}"), "73513537", "73513537", "73513538"),
    "payment card number": (
        append_check_digit(luhn, "41111111{:07}"), "4111 1111 1111 1111", "4" + "1" * 15, "4" * 16,
    ),
    "VAT number": (
        ["SE" + text + "01" for text in append_check_digit(luhn, "55{:07}")],
        "DE136695976", "DE136695976", "DE136695977",
    ),
    "US state code": (re.findall("..", "TXNYCAWAORFLOHMEVTUTNV") * 20, "Idaho", "ID", "TZ"),
    "country code": (re.findall("..", "USGBFRJPBRCHSEZANZKEMX") * 20, "pt", "PT", "QX"),
    "currency code": (["USD", "EUR", "GBP"] * 50, "NOK", "NOK", "EUX"),
    "list, separated by “;”, of e-mail address": (
        ["; ".join([f"u{n}@x.org"] * (1 + n % 3)) for n in NUMBERS],
        "a@x.org;b@x.org", ("a@x.org", "b@x.org"), "a@x.org; b",
    ),
}  # fmt: skip


@pytest.mark.parametrize("description", COLUMNS)
def test_type_is_detected_despite_errors_and_placeholders(description):
    values, valid, expected, malformed = COLUMNS[description]
    value_type = detect_type([*values, malformed, "N/A", "", "see note"])
    assert value_type.description == description
    assert value_type.parse_value(f" {valid} ") == expected
    assert value_type.parse_value(malformed) is None
    assert value_type.find_violations([*values, valid, malformed]).keys() == {malformed}
    assert value_type.build_expression() == detect_type(values).build_expression()
    regex = re.compile(to_regex(value_type.build_expression()))
    assert all(map(regex.fullmatch, values))
    if regex.fullmatch(malformed) and not value_type.requires_python_validation:
        assert re.fullmatch(to_regex(value_type.build_suspect_expression()), malformed)
    assert load_value_type(tomllib.loads(tomlkit.dumps(value_type.to_settings()))) == value_type


@pytest.mark.parametrize("description", COLUMNS)
def test_type_survives_typos_in_a_tenth_of_repeated_values(description):
    generator, values = random.Random(2), COLUMNS[description][0][:20] * 50
    expected = detect_type(values).name
    for row in generator.sample(range(len(values)), 100):
        text = values[row]
        index = generator.randrange(len(text))
        values[row] = text[:index] + generator.choice(["", *TYPO_CHARACTERS]) + text[index + 1 :]
    assert detect_type(values).name == expected


@pytest.mark.parametrize("description", COLUMNS)
def test_series_conversion_agrees_with_parse_value(description):
    values, valid, _, malformed = COLUMNS[description]
    value_type, texts = detect_type(values), [*values, valid, malformed, ""]
    converted = value_type.convert_series(pl.Series("column", [*texts, None]))
    expected = [value_type.parse_value(text) for text in texts]
    expected = [value.number if isinstance(value, Quantity) else value for value in expected]
    if converted.dtype == pl.String:
        expected = [value and value_type.format_value(value) for value in expected]
    assert (converted.name, converted.to_list()) == ("column", [*expected, None])


@pytest.mark.parametrize(
    ("values", "column_name", "expected"),
    [
        (format_numbers("{:07}"), "", "identifier"),
        (format_numbers("{}"), "order_id", "identifier"),
        (format_numbers("{}"), "amountpaid", "number"),
        (format_numbers("{}"), "number_of_rooms", "number"),
        (format_numbers("{}") + [f"{n}B" for n in range(20)], "", "identifier"),
        ([f"{year}-{year % 100 + 1:02}" for year in range(2001, 2012)], "", "identifier"),
        ([f"{n % 50}:{n % 60:02}" for n in NUMBERS], "", "identifier"),
        ([f"{n % 9 + 1}.{n % 7 + 1}.{n % 20 + 10}" for n in NUMBERS], "version", "identifier"),
        (["Yes", "No"] * 50 + ["Maybe"], "", "category"),
        (["Cristian", "Michal", "Jonatan"], "agentfirstname", "person_name"),
        (["Ann Lee", "John Diaz", "Bo Chen", "Mary Okafor"], "", "person_name"),
        (["Charles", "Anne Arundel", "Kent"] * 9, "county", "category"),
        (["a|b", "b", "c|a|b", "b|c", "a", "c"], "", "list"),
        (["France", "Kenya", "Peru"], "", "country_name"),
        (format_numbers("{} Main Street, Troy, NY"), "", "text"),
    ],
)
def test_lookalike_columns(values, column_name, expected):
    assert detect_type(values, column_name).name == expected


def test_rejection_has_a_reason():
    assert NumberType.detect_type({"007": 1, "012": 1}) == Rejection(
        "values have leading zeros, so they are codes"
    )


def test_recurring_label_is_valid_and_a_single_note_is_not():
    counts = {str(age): 500 for age in range(18, 65)} | {"65 or over": 100, "ask Bo": 1}
    assert detect_value_type(counts).find_violations(counts).keys() == {"ask Bo"}


def test_impossible_date_has_a_reason_and_an_offset():
    violation = detect_type(format_moments("%Y-%m-%d")).validate_value("2021-02-30")
    assert violation == ("February has no day 30", 8, False)


def test_ambiguous_field_order_is_not_guessed():
    value_type = detect_type(["01/02/2020", "03/04/2020", "05/05/2020"])
    assert value_type.is_ambiguous
    assert value_type.parse_value("01/02/2020") is None
    assert value_type.validate_value("01/02/2020") is None
    assert value_type.parse_value("05/05/2020") == date(2020, 5, 5)


def test_mixed_field_orders_have_two_formats():
    value_type = detect_type(
        format_moments("%d/%m/%Y %H:%M") + format_moments("%m/%d/%Y %H:%M")[:60]
    )
    assert value_type.date_formats == ("%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M")
    assert len(value_type.list_interpretations("01/02/2020 10:00")) == 2
    converted = value_type.convert_series(pl.Series(["01/02/2020 10:00", "01/13/2020 10:00"]))
    assert converted.to_list() == [None, datetime(2020, 1, 13, 10)]


def test_ambiguous_decimal_separator_is_not_guessed():
    value_type = detect_type(["1.234", "12.500", "250.000"])
    assert value_type.is_ambiguous
    assert value_type.convert_series(pl.Series(["1.234", "12"])).to_list() == [None, 12]


def test_typos_do_not_turn_the_group_separator_into_a_decimal_comma():
    values = [f"${n},500" for n in range(30, 90)] + ["$41,50", "$5,5000", "$62,50"]
    assert detect_type(values).parse_value("$30,500") == (30500, "$")


def test_month_names_beyond_english():
    values = [f"{day} {month} 2021" for day in (3, 17) for month in FRENCH_MONTHS]
    value_type = detect_type(values)
    assert value_type.parse_value("9 octobre 2022") == date(2022, 10, 9)
    assert all(re.fullmatch(to_regex(value_type.build_expression()), text) for text in values)


def test_offsets_are_converted_to_utc():
    value_type = detect_type(format_moments("%Y-%m-%dT%H:%M:%S+02:00"))
    texts = ["2021-01-01T01:00:00+02:00", "2021-01-01T01:00:00Z", "2021-01-01T01:00:00-0530"]
    expected = list(map(datetime.fromisoformat, texts))
    assert value_type.convert_series(pl.Series(texts)).to_list() == expected


def test_conversion_never_rounds_or_overflows():
    texts = pl.Series(["1.50", "1.505", "2.000", "9" * 19, "9" * 40, "1e2"])
    assert NumberType().convert_series(texts).to_list() == [None, None, 2, None, None, 100]
    decimals = NumberType(has_decimals=True).convert_series(texts, scale=2)
    assert decimals.to_list() == [Decimal("1.5"), None, 2, 10**19 - 1, None, 100]


def test_letters_in_a_us_phone_number_are_keypad_digits():
    value_type = load_value_type({"type": "phone", "country": "US"})
    assert value_type.parse_value("800-555-TOOL") == "+18005558665"


def test_units_keep_their_case():
    texts = ["5 mW", "7 MW", "2.5 watts", "9 m2"]
    assert detect_type(texts).extract_units(pl.Series(texts)).to_list() == ["mW", "MW", "W", "m²"]


@pytest.mark.parametrize(
    ("values", "column_name", "expected"),
    [
        (["open", "closed"] * 9, "status", False),
        (["hunter", "qwerty"] * 9, "password", True),
        (["Bo Chen", "Ngozi Okafor", "Ida Berg"] * 9, "technician", True),
        (format_moments("%Y-%m-%d"), "date_of_birth", True),
        (format_moments("%Y-%m-%d"), "shipped", False),
    ],
)
def test_sensitivity(values, column_name, expected):
    assert detect_type(values, column_name).is_sensitive is expected


@pytest.mark.parametrize(
    ("type_settings", "message"),
    [
        ({"type": "dat"}, "type is 'dat'"),
        ({"type": "date"}, "needs a date_format"),
        ({"type": "date", "date_format": "%Y-%Q"}, "unknown directive %Q"),
        ({"type": "date", "date_format": 3}, "date_format is 3"),
        ({"type": "date", "date_format": "%H:%M"}, 'Set type = "time"'),
        ({"type": "date", "date_format": "%b %Y", "language": "zz"}, "language 'zz'"),
        ({"type": "number", "decimal_separator": ";"}, "decimal_separator must"),
        ({"type": "number", "country": "US"}, "country is not a setting"),
        ({"type": "phone", "country": "ZQ"}, "country 'ZQ'"),
    ],
)
def test_bad_setting_is_named(type_settings, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_value_type(type_settings)


FRAGMENTS = [
    "0",
    "1",
    "12",
    "31",
    "2020",
    "999",
    "May",
    "PM",
    "kg",
    "E",
    "٣",
    "²",
    *"-/.,: $%()+@|TZ\0",
]
TEXTS = st.lists(st.sampled_from(FRAGMENTS), max_size=9).map("".join)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(TEXTS, min_size=1, max_size=4), TEXTS)
def test_any_column_gets_a_consistent_type(values, other):
    value_type = detect_type(values)
    texts = [*values, other]
    expected = {text for text in texts if value_type.validate_value(text)}
    assert value_type.find_violations(texts).keys() == expected
    assert load_value_type(value_type.to_settings()) == value_type
    assert (value_type.build_expression() is None) == value_type.is_open
    assert find_sentinels(Counter(values), value_type).keys() <= set(values)
    assert all(is_typed_value(other[m.start : m.end]) for m in find_mentions(other))


def test_plain_columns_load_no_library():
    code = (
        "import sys; from regrain.valuetypes.registry import detect_value_type as detect;"
        "[detect({text: 1}).build_expression() for text in ('12.5', '2020-01-31', 'red', '$3')];"
        "print(sys.modules.keys() & {'polars', 'babel', 'stdnum', 'phonenumbers'})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
