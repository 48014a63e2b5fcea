import sqlite3
import sys
import traceback
from contextlib import closing

import pytest
import sqlalchemy
from support.tables import apply_repairs, read_rows, select_all_cells, select_invalid_cells

from regrain.errors import InputError
from regrain.regular import parse
from regrain.storage.databases import backends
from regrain.storage.sources import open_table
from regrain.storage.table import NATIVE, CellFilter

SETUP = [
    "DROP TABLE IF EXISTS orders",
    "CREATE TABLE orders (code text, shop text, n integer, PRIMARY KEY (n, shop))",
    "INSERT INTO orders VALUES ('x', 'b', 10), ('A1', 'a', 9), ('B2', 'a', 10)",
]


def execute_statements(url, statements):
    kind, _, path = url.partition(":///")
    driver = {"sqlite": "sqlite3", "duckdb": "duckdb"}.get(kind, "psycopg")
    with closing(pytest.importorskip(driver).connect(path or url)) as connection:
        for statement in statements:
            connection.execute(statement)
        connection.commit()


@pytest.fixture(params=["sqlite", "duckdb", "postgresql"])
def url(request, tmp_path):
    url = f"{request.param}:///{tmp_path}/my shop.db"
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres_url")
    execute_statements(url, SETUP)
    return url


def test_rows_are_identified_by_primary_key_or_key_option(url):
    filters = [CellFilter("code", not_matching=parse("[A-Z][0-9]"))]
    for options, key in ({}, "10, b"), ({"key": "shop"}, "b"):
        cells = select_invalid_cells(open_table(url, table="ORDERS", **options), filters).collect()
        assert cells.select("row", "line", "key", "value").rows() == [(None, None, key, "x")]


def test_a_query(url):
    query = (
        "SELECT code, code, n + 1 AS m FROM orders WHERE code LIKE 'A%' OR shop = ':a' -- one\n;"
    )
    table = open_table(url, query=query)
    assert read_rows(table)[1:] == [("A1", "A1", "10")]
    assert "key" not in select_all_cells(table).columns
    assert "--key" in table.notes[-1]


def test_repair_is_written_to_a_file(url, tmp_path):
    apply_repairs(url, {("code", "x"): "X1"}, tmp_path / "out.csv", table="orders")
    assert (tmp_path / "out.csv").read_text() == "code,shop,n\nA1,a,9\nB2,a,10\nX1,b,10\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "--table or --query"),
        ({"table": "order"}, "no table 'order'. Did you mean 'orders'"),
        ({"table": "orders", "query": "SELECT 1"}, "not both"),
        ({"table": "orders", "key": "id"}, "no column 'id'"),
        ({"query": "SELECT cost FROM orders"}, "cost"),
        ({"query": "DELETE FROM orders RETURNING *"}, "rows that you may read"),
    ],
)
def test_invalid_arguments_leave_the_table_unchanged(url, options, message):
    with pytest.raises(InputError, match=message):
        open_table(url, **options)
    assert open_table(url, table="orders").count_rows() == 3


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
def test_a_missing_file_is_not_created(kind, tmp_path):
    with pytest.raises(InputError, match="there is no file"):
        open_table(f"{kind}:///{tmp_path}/none.db", table="t")
    assert not list(tmp_path.iterdir())


def test_sqlite_cells_of_mixed_types(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        connection.executescript(
            "CREATE TABLE t (zip integer, price real);"
            "INSERT INTO t VALUES (501, 1.5), ('1O001', 2), (NULL, 'ask')"
        )
    assert read_rows(f"sqlite:///{tmp_path}/a.db", table="t")[1:] == [
        ("501", NATIVE),
        ("1O001", NATIVE),
        (None, "ask"),
    ]
    with pytest.raises(InputError, match=r"Give sqlite:///.*a\.db with --table"):
        open_table(tmp_path / "a.db")


def test_a_missing_driver_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.setitem(sys.modules, "pymysql", None)
    with pytest.raises(InputError, match=r"pip install 'regrain\[postgresql\]'"):
        open_table(f"postgres:///shop?host={tmp_path}", table="t")
    with pytest.raises(InputError, match="needs a driver"):
        open_table(f"mysql+pymysql:///shop?unix_socket={tmp_path}/none", table="t")


def test_password_is_redacted(postgres_url, tmp_path):
    execute_statements(postgres_url, SETUP)
    secret = sqlalchemy.make_url(postgres_url).password
    table = open_table(postgres_url, table="orders")
    assert secret not in table.name + " ".join(table.notes)
    for url in [
        postgres_url,
        postgres_url.replace(secret, f"{secret}x"),
        postgres_url.replace(secret, f"x@{secret}"),
        postgres_url.replace("://", ":/"),
        postgres_url.replace("postgresql", "postgress"),
        postgres_url.replace(f":{secret}", "") + f"&password={secret}&colour=red",
        postgres_url.replace(f":{secret}", "") + f"&password=x&{secret}=y",
        f"postgresql://regrain:{secret}@/shop?host={tmp_path}",
    ]:
        with pytest.raises(InputError) as raised:
            open_table(url, table="none")
        assert secret not in "".join(traceback.format_exception(raised.value))


def test_postgresql_connection_is_read_only(postgres_url):
    execute_statements(postgres_url, ["CREATE SEQUENCE tickets"])
    with pytest.raises(InputError, match="read-only"):
        read_rows(postgres_url, query="SELECT nextval('tickets')")


def test_postgresql_types(postgres_url):
    query = (
        "SELECT 'ab'::char(4), '00000000-0000-0000-0000-00000000000a'::uuid, 'NaN'::float8, "
        "12345678901234567890::numeric(30), 'infinity'::date, '[1]'::json, ARRAY[1], 1::money"
    )
    cells = ("ab", "00000000-0000-0000-0000-00000000000a", None, "12345678901234567890")
    assert read_rows(postgres_url, query=query)[1] == (*cells, *[NATIVE] * 4)


def test_filters_are_pushed_down_to_postgresql(postgres_url, monkeypatch):
    fetch, heights = backends.PostgreSql.iter_frames, []

    def record_heights(*arguments):
        for frame in fetch(*arguments):
            heights.append(frame.height)
            yield frame

    monkeypatch.setattr(backends.PostgreSql, "iter_frames", record_heights)
    table = open_table(postgres_url, query="SELECT generate_series(1, 10000) AS n")
    assert (
        select_invalid_cells(table, [CellFilter("n", not_matching=parse("[0-9]{1,4}"))])
        .collect()
        .height
        == 1
    )
    assert (table.count_rows(), table.sample_rows(20).height, heights) == (10_000, 20, [1, 20])


def test_a_lost_connection_leaves_no_output(postgres_url, tmp_path):
    terminate_sql = "CASE WHEN n = 200000 THEN pg_terminate_backend(pg_backend_pid()) END"
    query = f"SELECT n, {terminate_sql} AS gone FROM generate_series(1, 300000) n"
    with pytest.raises(InputError, match="Check the connection"):
        apply_repairs(postgres_url, {}, tmp_path / "out.csv", query=query)
    assert not list(tmp_path.iterdir())


def test_more_regexes_than_the_postgresql_cache_size(postgres_url):
    query = "SELECT " + ", ".join(f"'x{n % 39}' AS v{n}" for n in range(40))
    filters = [CellFilter(f"v{n}", not_matching=parse(f"x{n}")) for n in range(40)]
    cells = select_invalid_cells(open_table(postgres_url, query=query), filters).collect()
    assert cells.select("column", "value").rows() == [("v39", "x0")]


def test_postgresql_cells_match_its_text_output(postgres_url):
    query = "SELECT inet '10.0.0.1', inet '10.1.0.0/16', CAST(1200 AS numeric(5, -2))"
    assert apply_repairs(postgres_url, {}, query=query).rows() == [
        ("10.0.0.1", "10.1.0.0/16", "1200")
    ]
