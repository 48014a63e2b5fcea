"""Types and constraints fail the same cells in each export as in `regrain.check`."""

import warnings
from datetime import UTC, date, datetime, time, timedelta

import pyarrow
import pytest
import sqlglot
from support.validators import run_validator

import regrain
from regrain.quality import Rule, Rules

pytestmark = pytest.mark.filterwarnings("ignore:(Column|Table)")

US_TIMESTAMP = {"type": "timestamp", "date_format": "%-m/%-d/%y %-I:%M %p"}
ZONED_TIMESTAMP = {"type": "timestamp", "date_format": "%Y-%m-%dT%H:%M:%S%.f%z"}
NAMED_DATE = {"type": "date", "date_format": "%-d %B %Y", "labels": ["ongoing"]}
# For each column, its rule and its cells.
CELL_COLUMNS = {
    "count": (Rule(value_type="number"), ["1", " -1,200.5 ", "1,20", "x", " ", " NULL", "1e5"]),
    "day": (
        Rule(value_type={"type": "date", "date_format": "%d/%m/%Y"}, may_be_empty=False),
        ["29/02/2024", "29/02/2023", "31/04/2024", "N/A", " ", "2024-01-01", "01/01/2024\n"],
    ),
    "code": (Rule(formats=("[0-9]{2}",), value_type="number"), ["12", "123", "ab", "n/a ", " 12"]),
    "size": (
        Rule(value_type="category", allowed_values=("S", "M"), accepted=("XL",)),
        ["S", "s", "XL", "L", "NULL", " ", "M "],
    ),
    "name": (Rule(may_be_empty=False), ["x", " NULL ", " ", "N/A", "NULLs"]),
    "email": (Rule(value_type="email"), ["zoë@example.org", "a@b", "a..b@example.org"]),
    "state": (Rule(value_type="state_code"), ["ny", "Texas", "XX"]),
    "lenient": (Rule(value_type="number", formats=("1",), severity="ignore"), ["x", "2"]),
}
COMPARED_COLUMNS = {
    "price": (
        Rule(
            value_type={"type": "number", "decimal_separator": ",", "signs": "("}, min=-5, max=1e3
        ),
        ["1.000", "1.000,01", "(5)", "(5,1)", "−6", "1e-2", "1e999", "x", ",5"],
    ),
    "fee": (
        Rule(value_type={"type": "amount", "prefix": "$"}, min=0),
        ["$1,200.50", "-$1", "$-1", "$ 5", "($5)", "0"],
    ),
    "plain": (Rule(max=10), ["10", "10.5", "ten", " 9 ", "0,001", "-1e3"]),
    "iso": (
        Rule(max=date(2024, 1, 31)),
        ["2024-01-31 23:59", "2024-02-01", "2024-02-01T00:30:00+01:00", "x", "2023-02-30"],
    ),
    "stamp": (
        Rule(value_type=US_TIMESTAMP, min=datetime(1999, 12, 5, 12, 30)),
        ["12/5/99 12:30 PM", "12/5/99 12:30 AM", "12/05/99 1:00 p.m.", "1/1/00 1:00 AM"],
    ),
    "zoned": (
        Rule(value_type=ZONED_TIMESTAMP, max=datetime(2024, 1, 1, tzinfo=UTC)),
        [f"2024-01-01T00:00:00{end}" for end in ("Z", ".5Z", ".25+0530", "-00:01", "UTC", "-01")],
    ),
    "clock": (
        Rule(value_type={"type": "time", "date_format": "%H:%M"}, min=time(9)),
        ["09:00", "08:59", "24:00"],
    ),
    "start": (
        Rule(value_type=NAMED_DATE),
        ["1 May 2024", "10 September 2024", "2 Sept 2024", "", "ongoing", "x", "1 May 2024"],
    ),
    "end": (
        Rule(value_type=NAMED_DATE, not_before="start"),
        ["1 May 2024", "9 SEP. 2024", "1 October 2024", *["1 May 2000"] * 3, "ongoing"],
    ),
}
GROUPED_COLUMNS = {
    "serial": (Rule(value_type="identifier", unique=True), ["a", "b", "a", "NULL", "NULL", "A"]),
    "zip": (Rule(), ["1", "1", "1", "2", "2", "", "", "3", "3"]),
    "city": (Rule(determined_by="zip"), ["x", "x", "y", "x", "y", "x", "y", "x", ""]),
    "order": (Rule(), ["1", "1", "1", "11", "2", "3", "4", "5", ""]),
    "line": (Rule(), ["1", "11", "1", "1", "1", "1", "1", "", "1"]),
}
COLUMNS = CELL_COLUMNS | COMPARED_COLUMNS | GROUPED_COLUMNS
RULES = Rules({name: rule for name, (rule, _) in COLUMNS.items()}, key=["order", "line"])
ROW_COUNT = 9
TABLE = {"id": list(map(str, range(ROW_COUNT)))} | {
    name: cells + [""] * (ROW_COUNT - len(cells)) for name, (_, cells) in COLUMNS.items()
}
CELLS = list(zip(*TABLE.values(), strict=True))
ROWS = [dict(zip(TABLE, cells, strict=True)) for cells in CELLS]


@pytest.fixture(scope="module")
def failing_cells():
    cells = set(regrain.check(TABLE, RULES).findings.select("row", "column").iter_rows())
    assert {name for _, name in cells} == COLUMNS.keys() - {"lenient", "zip"}
    return cells


def select_columns(cells, columns):
    return {cell for cell in cells if cell[1] in columns}


def export_query(rules, dialect):
    return regrain.export(rules, "sql", table="orders", dialect=dialect, part="query")


def load_table(database, definitions, rows):
    _, connection, placeholder, _ = database
    connection.execute(f"CREATE TABLE orders ({', '.join(definitions)})")
    for row in rows:
        connection.execute(
            f"INSERT INTO orders VALUES ({', '.join([placeholder] * len(row))})", row
        )


def test_sql_query(database, failing_cells):
    load_table(database, [f'"{name}" TEXT' for name in TABLE], CELLS)
    actual = database[1].execute(export_query(RULES, database[0])).fetchall()
    assert sorted((int(row[1]), row[0]) for row in actual) == sorted(failing_cells)


def test_sql_constraint_compares_columns(database):
    dialect, connection, _, constraint_error = database
    rules = {"a": Rule(value_type="number", min=0), "b": Rule(value_type="number", not_before="a")}
    load_table(database, ["a TEXT", "b TEXT"], [])
    connection.execute(
        regrain.export(rules, "sql", table="orders", dialect=dialect, part="constraint")
    )
    insert = f"INSERT INTO orders{'_checked' * (dialect != 'postgresql')} VALUES "
    connection.execute(insert + "('9', '10'), (NULL, '1')")
    for row in ("('10', '9')", "('-1', '1')", "('x', '1')"):
        with pytest.raises(constraint_error):
            connection.execute(insert + row)


def test_sql_query_in_spark(spark, failing_cells):
    spark.createDataFrame(pyarrow.table(TABLE)).createOrReplaceTempView("orders")
    actual = spark.sql(export_query(RULES, "spark")).collect()
    assert {(int(row[1]), row[0]) for row in actual} == failing_cells


@pytest.mark.parametrize("dialect", ["snowflake", "bigquery"])
def test_warehouse_script_parses(dialect):
    statements = sqlglot.parse(regrain.export(RULES, "sql", dialect=dialect), dialect)
    expected = ["union"] if dialect == "bigquery" else ["union", "create"]
    assert [statement.key for statement in statements] == expected
    assert sqlglot.parse_one(export_query(LOAD_RULES, dialect), dialect).key == "union"


@pytest.mark.parametrize(("tool", "options"), [("pandera", {}), ("dbt", {"dialect": "duckdb"})])
def test_validators_with_constraints(tool, options, failing_cells, tmp_path):
    assert run_validator(tool, RULES, ROWS, tmp_path, **options) == failing_cells


@pytest.mark.parametrize("tool", ["great-expectations", "json-schema", "frictionless"])
def test_validators_with_types(tool, failing_cells, tmp_path):
    rules = {"id": Rule(unique=True, may_be_empty=False)}
    rules |= {name: RULES.columns[name] for name in CELL_COLUMNS}
    rows = [{name: row[name] for name in rules} for row in ROWS]
    assert run_validator(tool, rules, rows, tmp_path) == select_columns(failing_cells, rules)


LOAD_RULES = Rules(
    {"day": Rule(max_age="2 days"), "note": Rule(value_type="text", max_empty=0.5)},
    max_duplicates=0.5,
)


def build_load(age_in_days, notes):
    day = str(datetime.now(UTC).date() - timedelta(age_in_days))
    return [("2020-01-01", "first"), *((day, note) for note in notes)]


LOADS = [
    (build_load(2, "abcdef"), set()),
    (build_load(4, "abcdef"), {"day"}),
    (build_load(0, ["", " ", "NULL", "N/A", "n/a"]), {"note"}),
    (build_load(0, ["", " ", "NULL"]), set()),
    (build_load(0, "aaaaaa"), {"*"}),
    ([("x", "a")], {"day"}),
]


def test_sql_limits_of_a_load(database):
    for rows, expected in LOADS:
        load_table(database, ["day TEXT", "note TEXT"], rows)
        actual = database[1].execute(export_query(LOAD_RULES, database[0])).fetchall()
        assert {row[0] for row in actual} == expected
        database[1].execute("DROP TABLE orders")
        table = dict(zip(LOAD_RULES.columns, map(list, zip(*rows, strict=True)), strict=True))
        assert regrain.check(table, LOAD_RULES).passed == (not expected)


TYPED_RULES = {
    "a": r"[0-9]+\.[0-9]{2}",
    "b": r"[0-9]+(\.[0-9])?",
    "c": Rule(value_type={"type": "amount", "decimal_separator": ","}, max=100),
}
TYPED_ROWS = [(value,) * 3 for value in (12.5, 100, 0, 100.125)]
TYPED_FAILURES = {("a", 100.125), ("b", 100.125), ("c", 100.125)}


@pytest.mark.parametrize("column_type", ["DECIMAL(10, 4)", "REAL"])
def test_sql_reads_typed_numbers_by_value(database, column_type):
    load_table(database, [f"{name} {column_type}" for name in TYPED_RULES], TYPED_ROWS)
    actual = database[1].execute(export_query(TYPED_RULES, database[0])).fetchall()
    assert {(row[0], float(row[1])) for row in actual} == TYPED_FAILURES
    table = dict.fromkeys(TYPED_RULES, [float(row[0]) for row in TYPED_ROWS])  # noqa: RUF024
    assert regrain.check(table, TYPED_RULES).findings["row"].to_list() == [3, 3, 3]


def test_spark_reads_typed_cells_and_limits_of_a_load(spark):
    day_rule = Rule(value_type=NAMED_DATE, min=date(2020, 1, 1), max_age="2 days", max_empty=0)
    rules = Rules(TYPED_RULES | {"day": day_rule}, max_duplicates=0)
    values = "VALUES (12.5, DATE '2020-01-01'), (100.125, DATE '2019-12-31') AS t(a, day)"
    spark.sql(f"SELECT a, a AS b, a AS c, day FROM {values}").createOrReplaceTempView("orders")
    actual = {(row[0], float(row[1])) for row in spark.sql(export_query(rules, "spark")).collect()}
    assert actual == TYPED_FAILURES | {("day", 100.125), ("day", 12.5)}


@pytest.mark.parametrize(
    ("tool", "rule", "message"),
    [
        ("json-schema", Rule(min=0, unique=True), "JSON Schema cannot express min, unique"),
        ("frictionless", Rule(max_age="1 day"), "Frictionless cannot express max_age"),
        ("great-expectations", Rule(unique=True), "unique with empty"),
        ("sql", Rule(unique=True), "a CHECK constraint cannot express unique"),
        ("pandera", Rule(value_type="iban"), "does not verify check digits"),
        ("dbt", Rule(value_type="phone"), "numbering plan"),
        ("dbt", Rule(unique=True, severity="warning"), 'unique has severity "warning"'),
    ],
)
def test_unsupported_setting_is_named(tool, rule, message):
    with warnings.catch_warnings(record=True, action="always") as caught:
        text = regrain.export({"v": rule}, tool)
    assert [message in str(item.message) for item in caught] == [True]
    assert message in text
