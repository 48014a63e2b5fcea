"""Invariants of `clean_table` on generated columns."""

import json
import re
import sys
import unicodedata
from datetime import date, datetime
from decimal import Decimal

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from regrain import clean_table
from regrain.quality.cleaning.column_cleaner import UNNORMALIZED_CHARACTER

ROW_COUNT = 25
# The bounds exclude long runs of nines, which are sentinels.
DECIMALS = st.decimals(-4 * 10**15, 4 * 10**15, places=9).map("{:f}".format)
CODES = st.integers(0, 9999).map("{:05}".format)
DATES = st.dates(date(1990, 1, 1), date(2030, 1, 1))
VALUE_STRATEGIES = [
    DECIMALS,
    CODES,
    st.integers(-(10**20), 10**20).map(str),
    DATES.map(str),
    DATES.map(lambda day: day.strftime("%d.%m.%Y")),
    st.integers(0, 10**7).map(lambda cents: f"${cents / 100:,.2f}"),
    st.sampled_from(["Bern", "bern", "Zürich", "Zurich", "St. Gallen", "St  Gallen"]),
    st.integers(0, 99).map("(503) 555-01{:02}".format),
]
NOISE = st.sampled_from([None, "", " ", "N/A", "-999", "007", "e\u0301", " 5 ", '"']) | st.text(
    max_size=4
)
QUICK = settings(max_examples=15, deadline=None, derandomize=True, database=None)


@st.composite
def generate_table(draw):
    columns = {}
    for name in "ab":
        cells = draw(
            st.lists(
                draw(st.sampled_from(VALUE_STRATEGIES)), min_size=ROW_COUNT, max_size=ROW_COUNT
            )
        )
        for row, text in draw(
            st.dictionaries(st.integers(0, ROW_COUNT - 1), NOISE, max_size=3)
        ).items():
            cells[row] = text
        columns[name] = cells
    return pl.DataFrame(columns)


def spells_value(cell, value):
    text = (cell or "").strip()
    if isinstance(value, date):
        return any(
            datetime.strptime(text, f).date() == value
            for f in ["%d.%m.%Y" if "." in text else "%Y-%m-%d"]
        )
    if isinstance(value, int | Decimal):
        return not re.fullmatch("0[0-9]+", text) and Decimal(re.sub("[$,]", "", text)) == value
    return text == (value or "").strip()


@QUICK
@given(generate_table())
def test_cleaning_twice_changes_nothing_more(table):
    first = clean_table(table)
    for rules in (None, first.rules):
        second = clean_table(first.table, rules)
        assert_frame_equal(second.table, first.table)
        assert second.changes.is_empty()


@QUICK
@given(generate_table())
def test_every_cell_is_recoverable(table):
    result = clean_table(table)
    logged = {(row, column): old for row, column, old, _, _ in result.changes.iter_rows()}
    for name in table.columns:
        for row, (cell, value) in enumerate(zip(table[name], result.table[name], strict=True)):
            assert logged[row, name] == cell if (row, name) in logged else spells_value(cell, value)
    for row, encoded in enumerate(result.table["_unparsed"]):
        for name, text in json.loads(encoded or "{}").items():
            assert (text, result.table[name][row]) == (table[name][row], None)


@QUICK
@given(st.lists(st.tuples(CODES, DECIMALS), min_size=1, max_size=ROW_COUNT))
def test_leading_zeros_and_exact_decimals_survive(rows):
    table = clean_table(pl.DataFrame(rows, ["a", "b"], orient="row")).table
    assert table.select("a", "b").rows() == [(code, Decimal(number)) for code, number in rows]


def test_spark_sends_every_character_that_nfc_changes_to_the_driver():
    characters = [chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code < 0xE000]
    changed = pl.Series([c for c in characters if not unicodedata.is_normalized("NFC", c)])
    assert changed.str.contains(UNNORMALIZED_CHARACTER).all()
