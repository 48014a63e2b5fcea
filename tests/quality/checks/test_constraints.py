import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import duckdb
import polars as pl
import psycopg
import pytest

import regrain
from regrain.errors import InputError
from regrain.quality import Rule, Rules

VALID_IBAN, INVALID_IBAN = "GB82WEST12345698765432", "GB83WEST12345698765432"
COLUMNS = "id INTEGER, zip TEXT, town TEXT, price FLOAT8, ordered DATE, shipped DATE, iban TEXT"
NAMES = [column.split()[0] for column in COLUMNS.split(", ")]
ROWS = [
    (1, "0150", "Oslo", 1.5, date(2025, 1, 1), date(2025, 1, 2), VALID_IBAN),
    (2, "0150", "Oslo", -0.5, date(2025, 1, 1), date(2025, 1, 1), None),
    (3, "0150", "Bodø", 2.25, date(2025, 1, 9), date(2025, 1, 8), None),
    (4, "5003", "Paris", None, date(2025, 1, 1), None, INVALID_IBAN),
    (5, "8006", "Bodø", 9.5, None, date(2025, 2, 1), None),
    (5, "8006", "Bodø", 9.0, date(2025, 1, 1), date(2025, 1, 3), None),
    (7, None, "Oslo", 3.5, date(2025, 1, 1), date(2025, 1, 31), None),
]
RULES = Rules(
    {
        "id": None,
        "zip": None,
        "town": Rule(allowed_values=["Oslo", "Bodø"], determined_by="zip"),
        "price": Rule(min=0, max=9),
        "ordered": Rule(max_empty=0),
        "shipped": Rule(not_before="ordered", max=date(2025, 1, 31)),
        "iban": Rule(value_type="iban", unique=True),
    },
    key="id",
    max_duplicates=0,
)
EXPECTED = {
    ("2", "price", "is below the minimum, 0"),
    ("3", "town", "2 of 3 rows with zip “0150” have “Oslo”"),
    ("3", "shipped", "is before ordered “2025-01-09”"),
    ("4", "town", "is not an allowed value"),
    ("4", "iban", "the check digit of this IBAN does not match"),
    ("5", "id", "the key (id) is the same in 2 rows"),
    ("5", "price", "is above the maximum, 9"),
    ("5", "shipped", "is after the maximum, 2025-01-31"),
}


def create_table(connection, placeholder, rows):
    connection.execute("DROP TABLE IF EXISTS constrained")
    connection.execute(f"CREATE TABLE constrained ({COLUMNS})")
    for row in rows:
        connection.execute(f"INSERT INTO constrained VALUES ({','.join([placeholder] * 7)})", row)
    connection.commit()


@pytest.fixture(params=["csv", "polars", "pandas", "sqlite", "duckdb", "postgresql", "spark"])
def check_rows(request, tmp_path):
    def check_in_engine(rows, rules=RULES, **options):
        frame, engine = pl.DataFrame(rows, NAMES, orient="row"), request.param
        source = frame.to_pandas() if engine == "pandas" else frame
        if engine == "csv":
            frame.write_csv(source := tmp_path / "table.csv")
        elif engine == "spark":
            source = request.getfixturevalue("spark").createDataFrame(frame.to_arrow())
        elif engine == "postgresql":
            source, options["table"] = request.getfixturevalue("postgres_url"), "constrained"
            with psycopg.connect(source) as connection:
                create_table(connection, "%s", rows)
        elif engine in ("sqlite", "duckdb"):
            source, options["table"] = f"{engine}:///{tmp_path / 'shop.db'}", "constrained"
            texts = [[str(x) if isinstance(x, date) else x for x in row] for row in rows]
            module = sqlite3 if engine == "sqlite" else duckdb
            with closing(module.connect(tmp_path / "shop.db")) as connection:
                create_table(connection, "?", texts)
        return regrain.check(source, rules, **options)

    return check_in_engine


def test_every_engine_fails_the_same_cells_and_rows(check_rows, tmp_path):
    result = check_rows(ROWS)
    assert set(result.cells.collect().select("key", "column", "reason").rows()) == EXPECTED
    assert result.problems == ("ordered: 14% of the cells are empty; max_empty allows 0%.",)
    result.write_rows(valid=tmp_path / "valid.parquet", invalid=tmp_path / "invalid.parquet")
    valid, invalid = (
        pl.read_parquet(tmp_path / f"{name}.parquet") for name in ("valid", "invalid")
    )
    assert sorted(valid["id"].cast(int)) == [1, 7]
    assert sorted(invalid["id"].cast(int)) == [2, 3, 4, 5, 5]
    assert "price: is below the minimum, 0" in invalid["_reason"]
    assert list(result.valid_rows.columns) == NAMES


def test_every_engine_counts_duplicates_and_matches_a_baseline_by_key(check_rows, tmp_path):
    check_rows(ROWS[:3]).write_findings(tmp_path / "known.csv")
    rows = [*ROWS[:3], (6, *ROWS[1][1:]), ROWS[6], ROWS[6]]
    result = check_rows(rows, baseline=tmp_path / "known.csv")
    kinds = result.cells.collect().filter(column="price").select("key", "kind").rows()
    assert sorted(kinds) == [("2", "suspect"), ("6", "invalid")]
    assert result.failed_columns == ("id", "price")
    assert result.problems[0].startswith("1 of 6 rows")


def test_sample_applies_constraints_to_typed_cells():
    result = regrain.check({"price": [1.5, -2.5] * 50}, {"price": Rule(min=0)}, sample=100)
    assert result.estimates["price"].share == 0.5


def test_composite_key_fails_repeats_and_empty_parts():
    table = {"order": ["A", "A", "A", "B"], "line": ["1", "2", "2", ""]}
    result = regrain.check(table, Rules(dict.fromkeys(table), key=["order", "line"]))
    assert result.findings.select("row", "kind").rows() == [
        (1, "invalid"),
        (2, "invalid"),
        (3, "missing"),
    ]


def test_bound_uses_the_type_and_fails_what_it_cannot_read():
    rule = Rule(value_type={"type": "number", "decimal_separator": ","}, max=2000, accepted=["-"])
    result = regrain.check({"a": ["1.999,50", "2.000,01", "-", "N/A", ""]}, {"a": rule})
    assert result.findings["row"].to_list() == [1]
    assert (
        "cannot be compared"
        in regrain.check({"a": ["x"]}, {"a": Rule(min=0)}).findings["reason"][0]
    )


def test_max_age_finds_the_newest_date_in_any_row():
    rules, today = {"day": Rule(max_age="1 day")}, datetime.now(UTC).date()
    days = [str(today - timedelta(days=3))] * 20_000
    assert "the newest date is" in regrain.check({"day": days}, rules).problems[0]
    days[12_345] = str(today - timedelta(days=1))
    assert regrain.check({"day": days}, rules).passed


def test_severity_demotes_or_silences_one_check():
    rule = Rule(min=0, max=9, unique=True, severity={"min": "warning", "unique": "ignore"})
    result = regrain.check({"a": ["-1", "5", "5"]}, {"a": rule})
    assert (result.passed, result.findings["kind"].to_list()) == (True, ["suspect"])
    assert result.warnings.select("column", "kind").rows() == [("a", "min")]
    assert result.valid_rows.height == 3
    assert not regrain.check({"a": ["10"]}, {"a": rule})


def test_padded_null_fails_a_required_column():
    result = regrain.check({"a": [" NULL ", "N/A\u00a0", "NULLS"]}, {"a": Rule(may_be_empty=False)})
    assert result.findings.select("row", "kind").rows() == [(0, "missing"), (1, "missing")]


def test_reason_does_not_depend_on_the_number_of_failures():
    table = {"a": [f"x{index}" for index in range(200_100)] + ["zÃ©", "nan"]}
    findings = regrain.check(table, {"a": "[0-9]+"}).findings
    expected = regrain.check({"a": table["a"][-3:]}, {"a": "[0-9]+"}).findings
    assert findings.tail(3).drop("row").equals(expected.drop("row"))
    assert findings["reason"].n_unique() == 3


def test_baseline_without_key_matches_values_and_can_be_chained(tmp_path):
    rules, path = {"a": "[0-9]+"}, tmp_path / "known.csv"
    regrain.check({"a": ["1", "=x()", "y"]}, rules).write_findings(path)
    result = regrain.check({"a": ["y", "=x()", "y"]}, rules, baseline=path, strict=True)
    assert result.passed
    assert regrain.check({"a": ["y"]}, rules, baseline=result.findings).passed
    assert not regrain.check({"a": ["z"]}, rules, baseline=path)


def test_baseline_of_another_table_is_refused():
    findings = regrain.check({"b": ["x"]}, {"b": "[0-9]"}).findings
    with pytest.raises(InputError, match="from another table: it has findings in 'b'"):
        regrain.check({"a": ["x"]}, {"a": "[0-9]"}, baseline=findings)
    with pytest.raises(InputError, match="not a findings file: it lacks 'column'"):
        regrain.check({"a": ["x"]}, {"a": "[0-9]"}, baseline={"a": ["x"]})


def test_split_rows_are_exactly_the_input_and_appear_together(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text('code,_reason\n007,=A1\nx,"a,b"\n008, c \n')
    result = regrain.check("in.csv", {"code": "[0-9]+"})
    with pytest.raises(InputError):
        result.write_rows(valid="valid.csv", invalid="absent/invalid.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]
    result.write_rows(valid="valid.csv", invalid="invalid.csv")
    assert Path("valid.csv").read_text() == "code,_reason\n007,=A1\n008, c \n"
    assert Path("invalid.csv").read_text().startswith('code,_reason,__reason\nx,"a,b",code: ')
