"""Which steps are learned, and which of them are applied without approval."""

from datetime import date, timedelta
from decimal import Decimal

import polars as pl
import pytest

from regrain import clean_table
from regrain.quality.cleaning import learning


@pytest.mark.parametrize("is_sampled", [False, True])
@pytest.mark.parametrize("row", [1001, 1002, 1003])
def test_row_outside_sample_is_cleaned_like_any_other(monkeypatch, is_sampled, row):
    if is_sampled:
        monkeypatch.setattr(learning, "_SAMPLE_CELLS", 1)
    numbers = [str(index * 7 % 90 + 10) for index in range(6000)]
    days = [str(date(2024, 1, 1) + timedelta(index % 300)) for index in range(6000)]
    columns = {"typo": numbers, "sentinel": numbers, "absent": numbers, "exact": numbers}
    frame = pl.DataFrame(columns | {"day": days})
    for name, text in zip(
        frame.columns, ["1O", "-999", "unknown", "1.25", "9999-12-31"], strict=True
    ):
        frame[row, name] = text
    assert clean_table(frame).table.row(row) == (10, None, None, Decimal("1.25"), None, None)


def test_versions_are_not_converted_to_decimals():
    versions = [f"{major}.{minor}" for major in range(1, 5) for minor in range(13)]
    result = clean_table({"release": versions})
    assert result.table["release"] == versions


def test_decimals_with_optional_trailing_zeros_are_converted():
    texts = ["1.1", "1.10", "2.05", "3.75", "4.5", "6.20", "7.95", "8.3", "9.15"]
    assert clean_table({"length": texts}).table["length"] == list(map(Decimal, texts))


def test_bare_fraction_among_percentages_is_not_guessed():
    table = clean_table({"rate": [*(f"{n}%" for n in range(60)), "0.5%", "0.25"]}).table
    assert table["rate"][-2:] == [Decimal("0.5"), None]
    assert table["_unparsed"][-1] == '{"rate":"0.25"}'


def test_country_name_becomes_its_code():
    table = clean_table({"country": [*["US", "DE", "FR", "GB"] * 20, "Germany"]}).table
    assert table["country"][-1] == "DE"


def test_summary_shows_difference_in_long_value():
    result = clean_table({"note": ["The parcel was left with a neighbour,  who signed", "Paid"]})
    assert "“…eighbour,  who signed” → “…eighbour, who signed”" in repr(result)
