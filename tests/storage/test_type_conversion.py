"""A repaired table in another format, or joined from several files, keeps values and types."""

import datetime
from decimal import Decimal

import openpyxl
import polars as pl
import pytest
from support.tables import apply_repairs, create_source, save_workbook

from regrain.errors import InputError

REPAIR = {("zip", "1O001"): "10001"}
DAY = datetime.date(2024, 1, 31)


@pytest.mark.parametrize("kind", ["sqlite", "duckdb", "postgresql", "xlsx"])
def test_numbers_stay_numbers(kind, request, tmp_path):
    frame = pl.DataFrame({"zip": ["1O001", "00501"], "n": [7, None], "x": [2.0, 0.1]})
    source, options = create_source(kind, frame, request)
    apply_repairs(source, REPAIR, tmp_path / "out.parquet", **options)
    assert pl.read_parquet(tmp_path / "out.parquet").rows() == [
        ("10001", 7, 2.0),
        ("00501", None, 0.1),
    ]


@pytest.mark.parametrize("kind", ["duckdb", "postgresql"])
def test_database_types_are_preserved(kind, request, tmp_path):
    url, _ = create_source(kind, pl.DataFrame({"a": ["b"]}), request)
    query = """SELECT '1O001' AS zip, CAST(10 AS DECIMAL(8, 2)) AS price, FALSE AS paid,
        DATE '2024-01-31' AS due, TIMESTAMPTZ '2024-01-31 10:00:00.5+02' AS seen"""
    seen = datetime.datetime(2024, 1, 31, 8, 0, 0, 500_000, datetime.UTC)
    assert apply_repairs(url, REPAIR, query=query).rows() == [
        ("10001", Decimal(10), False, DAY, seen)
    ]
    apply_repairs(url, REPAIR, tmp_path / "out.csv", query=query)
    assert "10001,10.00,false,2024-01-31," in (tmp_path / "out.csv").read_text()
    with pytest.raises(InputError, match=r"holds 'infinity'.*Write a \.csv"):
        apply_repairs(url, REPAIR, query=query.replace("'2024-01-31'", "'infinity'"))


def test_restored_leading_zeros_are_preserved(tmp_path):
    path = save_workbook(tmp_path / "a.xlsx", [["zip", "n"], [501, 1], [10001, 2]])
    assert apply_repairs(path, {("zip", "501"): "00501"}).rows() == [("00501", 1), ("10001", 2)]


def test_parquet_files_of_different_types(tmp_path):
    def concatenate_files(first, second):
        pl.DataFrame({"zip": ["1O001"], "cell": [first]}).write_parquet(tmp_path / "a1.parquet")
        pl.DataFrame({"zip": ["10002"], "cell": [second]}).write_parquet(tmp_path / "a2.parquet")
        apply_repairs(tmp_path / "a?.parquet", REPAIR, tmp_path / "out.parquet")
        return pl.read_parquet(tmp_path / "out.parquet")["cell"].to_list()

    noon = datetime.datetime(2024, 1, 31, 12)
    assert concatenate_files(1, 1.5) == [1, 1.5]
    assert concatenate_files(1, "007") == ["1", "007"]
    assert concatenate_files(None, DAY) == [None, DAY]
    assert concatenate_files(DAY, noon) == [noon.replace(hour=0), noon]
    with pytest.raises(InputError, match=r"a1\.parquet: column 'cell' would change"):
        concatenate_files(2**53 + 1, 1.5)


def test_json_values_are_copied_verbatim(tmp_path):
    first = '{"zip":"1O001","n":1.10,"more":{"a":1},"paid":true}'
    second = '{"paid": null, "more": [1.0], "n": "2", "zip": "1O001"}\n'
    (tmp_path / "a1.jsonl").write_text(first)
    (tmp_path / "a2.jsonl").write_text(second)
    apply_repairs(tmp_path / "a?.jsonl", REPAIR, tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text() == f"{first}\n{second}".replace("1O", "10")
    assert apply_repairs(tmp_path / "a1.jsonl", REPAIR).rows() == [
        ("10001", "1.10", '{"a":1}', "true")
    ]


def test_values_that_xlsx_cannot_store_become_text(tmp_path):
    long, old = Decimal("12345678901234567.89"), datetime.date(1850, 1, 1)
    frame = pl.DataFrame({"zip": ["1O001"], "long": [long], "old": [old]})
    apply_repairs(frame, REPAIR, tmp_path / "out.xlsx")
    _, row = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    assert row == ("10001", str(long), str(old))
    with pytest.raises(InputError, match="compressed already"):
        apply_repairs(frame, REPAIR, tmp_path / "out.xlsx.gz")


def test_names_that_polars_reads_as_patterns(tmp_path):
    frame = pl.DataFrame({"zip": ["1O001"], "*": [1.5], "^a.*$": ["b"]})
    apply_repairs(frame, REPAIR, tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").rows() == [("10001", 1.5, "b")]
