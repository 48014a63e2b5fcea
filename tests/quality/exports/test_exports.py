"""Each export, run in its real tool, fails exactly the cells that `regrain.check` fails."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace

import pyarrow
import pytest
import sqlglot
from support.validators import run_validator

import regrain
from regrain.quality import Rule, Rules

RULES = Rules(
    {
        "id": None,
        "zip code": Rule(formats=("[0-9]{5}",), may_be_empty=False, placeholders=("N/A",)),
        "either": "ab|cd",
        "it's": r"O'[A-Z][a-z]+|\"x\"",
        'say "when"': r"\d+\.\d\d|C:\\[a-z]+\\|\d+\$",
        "Größe €": "[а-яё]+|é😀?|[😀-😎]|a\u00a0\u200bb\U000e0001?",
        "{{ jinja }} {% x %} {# y": Rule(formats=(r"\{\{ x \}\}|[{%#]+",), accepted=("{{ 1 }}",)),
        "back\\slash; --": Rule(formats=(r"[+\-^\]/]\d", r"[^,]{2}"), rejected=("ab", "a'")),
        "decided": Rule(
            formats=(r"\d{5}",),
            placeholders=("N/A",),
            accepted=("it's", "a\r\nb", "1.5", "a\\"),
            rejected=("00000",),
        ),
        "required": Rule(may_be_empty=False, rejected=("12345",)),
        "lines": r"(?s)a.*\n|1.3",
        "words": "([a-z]+ ?)+",
        "long": r"\d{2,300}",
    }
)
VALUES = [
    *("12345", "x12345y", "12345y", "123456", "12345\n", "\n12345", " 12345", "١٢٣٤٥", "00000"),
    *("ab", "cd", "abx", "xcd", "AB", "ab\n", "a\n", "a\r\nb", "a\nb\n", "1\n3", "a'", "a,"),
    *("O'Brien", '"x"', "it's", "1.50", "1x50", "1.5", "105", "C:\\tmp\\", "a\\", "5$", "5$x"),
    *("ёж", "é", "é😀", "😃", "😀😀", "a\u00a0\u200bb", "a\u00a0\u200bb\U000e0001", "a b"),
    *("{{ x }}", "{{ 1 }}", "1", "{%", "-1", "]1", ",1", "N/A", "", None, " "),
    *("a" * 60 + "!", "7" * 300, "7" * 301),
]
ROWS = [dict.fromkeys(RULES.columns, value) | {"id": str(row)} for row, value in enumerate(VALUES)]
QUOTED_NAMES = ", ".join('"' + name.replace('"', '""') + '"' for name in RULES.columns)
CREATE_TABLE = "CREATE TABLE orders (" + QUOTED_NAMES.replace('", ', '" TEXT, ') + " TEXT)"
CELLS = [list(row.values()) for row in ROWS]


@pytest.fixture(scope="module")
def failing_cells():
    findings = regrain.check(
        {name: [row[name] for row in ROWS] for name in ROWS[0]}, RULES
    ).findings
    cells = set(findings.select("row", "column").iter_rows())
    for name in list(RULES.columns)[1:]:
        assert 1 < sum(column == name for _, column in cells) < len(ROWS) - 1
    return cells


@pytest.mark.parametrize("tool", ["great-expectations", "json-schema", "frictionless"])
def test_validators_fail_expected_cells(tool, failing_cells, tmp_path):
    assert run_validator(tool, RULES, ROWS, tmp_path) == failing_cells


@pytest.mark.parametrize(("tool", "options"), [("pandera", {}), ("dbt", {"dialect": "duckdb"})])
def test_validators_apply_allowed_failures(tool, options, failing_cells, tmp_path):
    """One column is exactly at its threshold, and another exceeds it by one failure."""
    columns = dict(RULES.columns)
    for name, excess in (("either", 0), ("words", 1)):
        fraction = (sum(column == name for _, column in failing_cells) - excess) / len(ROWS)
        columns[name] = replace(columns[name], allowed_failures=fraction)
    actual = run_validator(tool, Rules(columns), ROWS, tmp_path, **options)
    assert actual == {(row, column) for row, column in failing_cells if column != "either"}


def test_json_schema_patterns_in_javascript(failing_cells):
    if shutil.which("node") is None:
        pytest.skip("node is not installed")
    schema = json.loads(regrain.export(RULES, "json-schema"))["properties"]
    program = """const [regex, texts] = JSON.parse(require("fs").readFileSync(0, "utf8"));
        console.log(JSON.stringify(texts.map(text => !text || RegExp(regex, "u").test(text))));"""
    for name in ("either", "it's", 'say "when"', "Größe €", "lines"):
        stdin = json.dumps([schema[name]["anyOf"][0]["pattern"], VALUES]).encode()
        passes = json.loads(subprocess.check_output(["node", "-e", program], input=stdin))
        assert passes == [(row, name) not in failing_cells for row in range(len(ROWS))]


def export_sql(dialect, part, rules=RULES):
    return regrain.export(rules, "sql", table="orders", dialect=dialect, part=part)


def test_sql_query(database, failing_cells):
    dialect, connection, placeholder, _ = database
    connection.execute(CREATE_TABLE)
    for cells in CELLS:
        connection.execute(
            f"INSERT INTO orders VALUES ({', '.join([placeholder] * len(cells))})", cells
        )
    actual = connection.execute(export_sql(dialect, "query")).fetchall()
    assert {(int(row[1]), row[0]) for row in actual} == failing_cells
    assert connection.execute(export_sql(dialect, "query", {"id": None})).fetchall() == []
    with pytest.raises(Exception, match="gone"):
        connection.execute(export_sql(dialect, "query", {"gone": "x"}))


def test_sql_constraints(database, failing_cells):
    dialect, connection, placeholder, constraint_error = database
    connection.execute(CREATE_TABLE)
    connection.execute(export_sql(dialect, "constraint"))
    table = "orders" if dialect == "postgresql" else "orders_checked"
    valid_row = [None, "54321", *[None] * 7, "x", *[None] * 3]
    insert = f"INSERT INTO {table} VALUES ({', '.join([placeholder] * len(valid_row))})"
    rejected_cells = set()
    for row, value in enumerate(VALUES):
        for index, name in enumerate(RULES.columns):
            try:
                connection.execute(insert, [*valid_row[:index], value, *valid_row[index + 1 :]])
            except constraint_error:
                rejected_cells.add((row, name))
    assert rejected_cells == failing_cells


def test_full_script_in_sqlite_shell(failing_cells, tmp_path):
    if shutil.which("sqlite3") is None:
        pytest.skip("the sqlite3 shell is not installed")
    connection = sqlite3.connect(tmp_path / "rows.db")
    connection.execute(CREATE_TABLE)
    connection.executemany(f"INSERT INTO orders VALUES ({', '.join('?' * len(CELLS[0]))})", CELLS)
    connection.commit()
    connection.close()
    command = ["sqlite3", "-bail", "-json", tmp_path / "rows.db"]
    actual = json.loads(subprocess.check_output(command, input=export_sql("sqlite", None).encode()))
    assert {(int(row["id"]), row["failed_column"]) for row in actual} == failing_cells


@pytest.mark.parametrize("tool", ["great-expectations", "json-schema", "frictionless", "sql"])
def test_unsupported_rule_emits_warning(tool):
    rules = {"zip": Rule(formats=(r"\d{5}",), allowed_failures=0.02)}
    with pytest.warns(UserWarning, match="Column 'zip'.*allowed_failures"):
        assert "Column 'zip'" in regrain.export(rules, tool)


@pytest.mark.parametrize(
    ("to", "options", "message"),
    [
        ("soda", {}, "pandera, great-expectations"),
        ("sql", {"dialect": "oracle"}, "postgresql, duckdb, sqlite"),
        ("pandera", {"dialect": "duckdb"}, "for sql and dbt"),
        ("dbt", {"part": "query"}, "for sql"),
    ],
)
def test_invalid_option_lists_valid_choices(to, options, message):
    with pytest.raises(regrain.InputError, match=message):
        regrain.export(RULES, to, **options)


def test_sql_query_with_501_columns():
    names = [f"c{index}" for index in range(501)]
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE orders ({', '.join(names)})")
        connection.execute("INSERT INTO orders (c500) VALUES ('x')")
        query = export_sql("sqlite", "query", dict.fromkeys(names, Rule(rejected=("x",))))
        assert [row[0] for row in connection.execute(query)] == ["c500"]


def test_sql_ignores_collation_and_inet_suffix(database):
    dialect, connection, _, _ = database
    column_type = "inet" if dialect == "postgresql" else "TEXT COLLATE NOCASE"
    connection.execute(f"CREATE TABLE orders (v {column_type})")
    connection.execute("INSERT INTO orders VALUES ('::a'), ('::b')")
    rules = {"v": Rule(formats=("::a",), accepted=("::B",))}
    failures = connection.execute(export_sql(dialect, "query", rules)).fetchall()
    assert [str(row[1]) for row in failures] == ["::b"]


def test_postgresql_in_sql_ascii(postgres_url):
    import psycopg

    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute("CREATE DATABASE legacy ENCODING 'SQL_ASCII' TEMPLATE template0")
    url, rules = postgres_url.replace("/postgres?", "/legacy?"), {"v": ".{2}"}
    with psycopg.connect(url, autocommit=True, client_encoding="utf8") as connection:
        connection.execute("CREATE TABLE orders AS SELECT 'é' AS v")
        with pytest.raises(psycopg.Error, match="encoding UTF8, not SQL_ASCII"):
            connection.execute(export_sql("postgresql", "query", rules))
    assert regrain.check(url, rules, table="orders").findings["value"].to_list() == ["é"]


def test_column_name_is_not_an_encoding_declaration():
    rules = {"Encoding: notes": Rule(formats=(r"([ab]+ ?)+a[ab]{20}[ab ]*",))}
    with pytest.warns(UserWarning, match="Encoding: notes"):
        module = regrain.export(rules, "pandera")
    assert "schema" in compile(module.encode(), "schema.py", "exec").co_names


def test_sql_query_in_spark(spark, failing_cells):
    spark.createDataFrame(pyarrow.Table.from_pylist(ROWS)).createOrReplaceTempView("orders")
    actual = spark.sql(export_sql("spark", "query")).collect()
    assert {(int(row[1]), row[0]) for row in actual} == failing_cells
    query = export_sql("spark", "query", {"either": Rule(allowed_values=("${env:HOME}",))})
    spark.sql("SELECT '$' || '{env:HOME}' AS either").createOrReplaceTempView("orders")
    assert spark.sql(query).collect() == []


@pytest.mark.parametrize("dialect", ["snowflake", "bigquery"])
def test_warehouse_query_parses_with_each_name_intact(dialect):
    query = sqlglot.parse_one(export_sql(dialect, "query"), dialect)
    names = {column.name.upper() for column in query.find_all(sqlglot.exp.Column)}
    assert names == {name.upper() for name in list(RULES.columns)[1:]}


@pytest.mark.parametrize("dialect", ["bigquery", "spark"])
def test_dialect_without_constraints(dialect):
    assert export_sql(dialect, None) == export_sql(dialect, "query")
    with pytest.raises(regrain.InputError, match="--part query"):
        export_sql(dialect, "constraint")


@pytest.mark.parametrize(
    "tool", ["pandera", "great-expectations", "dbt", "json-schema", "frictionless", "sql"]
)
def test_saved_examples_are_not_exported(tool):
    rules = {"ssn": Rule(formats=(r"\d{3}-\d\d-\d{4}",), examples=("078-05-1120",))}
    assert "078-05-1120" not in regrain.export(rules, tool)
