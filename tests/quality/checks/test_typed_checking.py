"""`check` judges typed cells by value, with the same result from every source."""

import time
from datetime import UTC, date, datetime
from datetime import time as time_of_day
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pytest
from support.tables import SOURCES, TEXT_FILES, as_polars, create_source

import regrain
from regrain.quality import Rule

MONEY, ZIP = r"[0-9]+\.[0-9]{2}", "[0-9]{5}"


def list_failures(source, rules, **options):
    findings = as_polars(regrain.check(source, rules, **options).findings)
    return sorted(findings.select("column", "value").rows())


@pytest.mark.parametrize(
    ("value", "regex", "expected"),
    [
        (12.5, MONEY, True),
        (12.0, MONEY, True),
        (12.505, MONEY, False),
        (-12.5, MONEY, False),
        (2134.5, ZIP, False),
        (501, ZIP, False),
        (1e-7, r"0\.[0-9]{8}", True),
        (-1234.5, r"-?\$[0-9]{1,3}(,[0-9]{3})*\.[0-9]{2}", True),
        (1234567.5, r"[0-9]{1,3}(\.[0-9]{3})*,[0-9]{2} €", True),
        (Decimal("12345.00000000000000000001"), ZIP, False),
        (float("inf"), MONEY, False),
        (True, ZIP, False),
        (True, "Y|N", True),
        (b"12345", ZIP, False),
        ([1], ZIP, False),
        (date(2025, 1, 31), ZIP, False),
        (date(2025, 1, 31), r"\d\d/\d\d/\d{4}", True),
        (date(2025, 1, 31), r"\d\d-[A-Z]{3}-\d\d", True),
        (date(2025, 1, 31), r"19\d\d-\d\d-\d\d", False),
        (datetime(2025, 1, 31), r"\d{4}-\d\d-\d\d", True),
        (datetime(2025, 1, 31, 9, 30), r"\d{4}-\d\d-\d\d", False),
        (datetime(2025, 1, 31, 9, 30), r"\d+/\d+/\d{4} \d:\d\d [AP]M", True),
        (datetime(2025, 1, 31, 9, 30, tzinfo=UTC), r"[\d-]{10}T[\d:]{8}\.\d{3}Z", True),
        (time_of_day(9, 30), r"\d\d:\d\d", True),
        (time_of_day(9, 30, 1), r"\d\d:\d\d", False),
    ],
)
def test_format_must_spell_the_value(value, regex, expected):
    for source in {"v": [value, None]}, pl.DataFrame({"v": [value, None]}):
        assert regrain.check(source, {"v": regex}).passed == expected


@pytest.mark.parametrize("kind", sorted(set(SOURCES) - set(TEXT_FILES)))
def test_sources_agree(kind, request):
    frame = pl.DataFrame(
        {
            "price": [12.5, 0.00012, 3e10, None],
            "^a$": [2134.5, 12345.0, None, 7.25],
            "day": [date(2025, 1, 31), date(1999, 2, 1), None, None],
            "name": ["Ann", "  ", "NULL", "NA"],
        }
    )
    rules = {"price": Rule((MONEY,), rejected=("12.50",))}
    rules |= {"^a$": Rule((ZIP,), accepted=("7.250",)), "day": r"20\d\d-\d\d-\d\d"}
    source, options = create_source(kind, frame, request)
    assert list_failures(source, rules | {"name": Rule(may_be_empty=False)}, **options) == [
        ("^a$", "2134.5"),
        ("day", "1999-02-01"),
        ("name", "  "),
        ("name", "NULL"),
        ("price", "0.00012"),
        ("price", "12.5"),
    ]


@pytest.mark.parametrize("kind", sorted(set(SOURCES) - set(TEXT_FILES)))
def test_whole_numbers_pass_a_format_with_decimals(kind, request):
    source, options = create_source(kind, pl.DataFrame({"v": [1.0, 2.0, -3.0]}), request)
    assert list_failures(source, {"v": MONEY}, **options) == [("v", "-3")]


@pytest.mark.parametrize("engine", ["postgresql", "duckdb", "spark", "polars"])
def test_engines_give_the_same_text(engine, request, tmp_path):
    expected = {
        "a": "1.5",
        "b": "2024-01-31 08:00:00.25+00:00",
        "c": "2024-01-31",
        "d": "true",
        "e": "\\x3132",
    }
    query = (
        "SELECT CAST(1.50 AS DECIMAL(10, 2)) a, TIMESTAMPTZ '2024-01-31 10:00:00.25+02:00' b, "
        "TIMESTAMP '2024-01-31 00:00:00' c, true d, CAST('12' AS BYTEA) e"
    )
    options = {"query": query}
    if engine == "postgresql":
        source = request.getfixturevalue("postgres_url")
    elif engine == "spark":
        query = query.replace("TIMESTAMP ", "TIMESTAMP_NTZ ").replace("TIMESTAMPTZ", "TIMESTAMP")
        source, options = request.getfixturevalue("spark").sql(query.replace("BYTEA", "BINARY")), {}
    else:
        with pytest.importorskip("duckdb").connect(tmp_path / "a.duckdb") as connection:
            frame = connection.sql(query).pl()
        source = f"duckdb:///{tmp_path}/a.duckdb"
        source, options = (frame, {}) if engine == "polars" else (source, options)
    assert dict(list_failures(source, dict.fromkeys(expected, ZIP), **options)) == expected


def test_sample_checks_typed_cells():
    result = regrain.check({"zip": [0.5] * 100}, {"zip": ZIP}, sample=10)
    assert result.estimates["zip"].share == 1


def test_result_is_independent_of_the_number_of_distinct_values():
    rules = {f"c{n}": Rule((MONEY,), repairs={"z": "1.00"}) for n in range(100)}
    table = {name: ["1.00"] * 3000 for name in rules}
    table |= {"c0": [n + 0.5 for n in range(3000)], "c1": [*map(str, range(2998)), "null", "z"]}
    findings = regrain.check(table, rules).findings
    assert findings["column"].to_list() == ["c1"] * 3000
    assert findings.select("kind", "suggestion").rows()[-2:] == [
        ("missing", None),
        ("invalid", "1.00"),
    ]


def test_postgresql_with_900_float_columns(postgres_url):
    query = "SELECT " + ", ".join(f"{n}.5::float8 AS c{n}" for n in range(900))
    assert list_failures(postgres_url, {"c0": MONEY, "c899": ZIP}, query=query) == [
        ("c899", "899.5")
    ]


def test_spark_matches_long_cells(spark):
    source = spark.sql("SELECT REPEAT('ab cd ', 4000) || e v FROM VALUES (''), ('x') t(e)")
    assert list_failures(source, {"v": "(ab |cd )+"}) == [("v", "ab cd " * 4000 + "x")]


def test_spark_output_keeps_instants_and_nested_values(spark, tmp_path, monkeypatch):
    source = spark.sql(
        "SELECT TIMESTAMP '2024-07-01 12:00:00Z' t, PARSE_JSON('{\"a\":1}') v, MAP('k', 2) m"
    )
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "America/New_York")
            time.tzset()
            regrain.fix(source, output=tmp_path / "out.parquet")
    finally:
        time.tzset()
    expected = (datetime(2024, 7, 1, 12, tzinfo=UTC), '{"a":1}', '{"k":2}')
    assert pl.read_parquet(tmp_path / "out.parquet").rows() == [expected]


@pytest.mark.parametrize(
    ("value", "arrow_type", "expected"),
    [
        (0.1, pa.float32(), "0.1"),
        (2**64 - 1, pa.uint64(), "18446744073709551615"),
        (Decimal("1.50"), pa.decimal256(50, 2), "1.5"),
        (Decimal("1E2"), pa.decimal128(5, -2), "100"),
        (60, pa.timestamp("s", "+05:30"), "1970-01-01 00:01:00+00:00"),
        (1, pa.timestamp("ns", "UTC"), "1970-01-01 00:00:00.000000001+00:00"),
        (datetime(9999, 12, 31), pa.timestamp("s"), "9999-12-31"),
        (61, pa.time32("s"), "00:01:01"),
        ("{}", pa.json_(), "{}"),
        ([1], pa.list_view(pa.int8()), "[1]"),
        (b"a" * 16, pa.uuid(), "61616161-6161-6161-6161-616161616161"),
    ],
    ids=str,
)
def test_arrow_values_are_read_exactly(value, arrow_type, expected):
    assert list_failures(pa.table({"v": pa.array([value], arrow_type)}), {"v": "x"}) == [
        ("v", expected)
    ]


def test_duckdb_schema_named_like_its_file(tmp_path):
    with pytest.importorskip("duckdb").connect(tmp_path / "shop.duckdb") as connection:
        connection.execute("CREATE SCHEMA shop.shop; CREATE TABLE shop.shop.t AS SELECT 'x' v")
    url = f"duckdb:///{tmp_path}/shop.duckdb"
    assert list_failures(url, {"v": ZIP}, table="shop.t") == [("v", "x")]
