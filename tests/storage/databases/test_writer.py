from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import polars as pl
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from support.tables import read_rows

from regrain.errors import InputError
from regrain.storage.databases.connection import DatabaseAddress
from regrain.storage.output_group import commit_together
from regrain.storage.table_writer import write_records

FRAME = pl.DataFrame({'a "b" %s': ["=1", "00501"], "n": [1, None]})
ROWS = [("=1", "1"), ("00501", None)]


@pytest.mark.parametrize("kind", ["sqlite", "duckdb", "postgresql"])
def test_write_is_transactional(kind, request, tmp_path):
    url = f"{kind}:///{tmp_path}/out.db"
    if kind == "postgresql":
        url = request.getfixturevalue("postgres_url")

    def iter_until_failure():
        yield FRAME
        raise InputError("a later document is bad")

    write_records(FRAME, url, table="written")
    with pytest.raises(InputError, match="exists already"):
        write_records(FRAME, url, table="written")
    with pytest.raises(InputError, match="lacks the columns 'm'"):
        write_records(FRAME.rename({"n": "m"}), url, table="written", if_exists="append")
    with pytest.raises(InputError, match="later document"):
        write_records(iter_until_failure(), url, table="written", if_exists="replace")
    write_records([FRAME, FRAME], url, table="written", if_exists="append")
    assert read_rows(url, table="written") == [tuple(FRAME.columns), *ROWS * 3]
    write_records(FRAME, url, table="written", if_exists="replace")
    assert read_rows(url, table="written")[1:] == ROWS


@pytest.mark.parametrize("alias", ["WRITTEN", "MAIN.written", "shop.written"])
def test_duckdb_detects_an_existing_table_under_any_alias(alias, tmp_path):
    write_records(FRAME, url := f"duckdb:///{tmp_path}/shop.duckdb", table="written")
    with pytest.raises(InputError, match="exists already"):
        write_records(FRAME, url, table=alias)
    write_records(FRAME, url, table=alias, if_exists="append")
    assert read_rows(url, table="written")[1:] == ROWS * 2


@pytest.fixture(params=["sqlite", "duckdb", "postgres", "mariadb"])
def url(request, tmp_path):
    """The URL of a database without a table `target`."""
    if request.param in ("sqlite", "duckdb"):
        return f"{request.param}:///{tmp_path}/shop.db"
    url = request.getfixturevalue(f"{request.param}_url")
    execute_sql(url, "DROP TABLE IF EXISTS child", "DROP TABLE IF EXISTS target")
    return url


def execute_sql(url, *statements):
    """Run `statements` with the database's driver, and return the rows of the last."""
    if url.startswith("duckdb"):
        with duckdb.connect(url.removeprefix("duckdb:///")) as connection:
            result = [connection.sql(statement) for statement in statements][-1]
            return [] if result is None else pl.DataFrame(result.to_arrow_table()).rows()
    with DatabaseAddress(url).create_engine(read_only=False).begin() as connection:
        result = [connection.exec_driver_sql(statement) for statement in statements][-1]
        return list(map(tuple, result)) if result.returns_rows else []


def write_target(url, if_exists, **columns):
    write_records(pl.DataFrame(columns), url, table="target", if_exists=if_exists)


def read_target(url):
    return execute_sql(url, "SELECT * FROM target ORDER BY 1")


def parse_stored_value(stored, expected):
    """Convert `stored`, which may be text, to the type of `expected`."""
    if isinstance(stored, timedelta):  # PyMySQL's TIME
        return (datetime.min + stored).time()
    if isinstance(expected, date | time) and isinstance(stored, str):
        return type(expected).fromisoformat(stored)
    return type(expected)(str(stored)) if type(expected) in (int, float, Decimal) else stored


ZONED = st.datetimes(datetime(1800, 1, 1), datetime(2090, 1, 1), timezones=st.just(UTC))
COLUMN_STRATEGIES = [
    (pl.String, st.text(st.characters(codec="utf-8", exclude_characters="\0"))),
    (pl.Int64, st.integers(-(2**63), 2**63 - 1)),
    (pl.UInt64, st.integers(0, 2**64 - 1)),
    (pl.Float64, st.floats(allow_nan=False)),
    (pl.Float32, st.floats(allow_nan=False, width=32)),
    (pl.Decimal(38, 2), st.decimals(-(10**19), 10**19, places=2)),
    (pl.Decimal(15, 6), st.decimals(-(10**8), 10**8, places=6)),
    (pl.Boolean, st.booleans()),
    (pl.Binary, st.binary()),
    (pl.Date, st.dates()),
    (pl.Time, st.times()),
    (pl.Datetime("us"), st.datetimes()),
    (pl.Datetime("us", "Asia/Kolkata"), ZONED),
]


@settings(
    max_examples=12,
    deadline=None,
    derandomize=True,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(st.lists(st.tuples(*(st.none() | s for _, s in COLUMN_STRATEGIES)), min_size=1, max_size=4))
def test_every_column_type_round_trips(url, rows):
    rows = [(index, *row) for index, row in enumerate(rows)]
    dtypes = [pl.Int64, *(dtype for dtype, _ in COLUMN_STRATEGIES)]
    schema = {f"c{index}": dtype for index, dtype in enumerate(dtypes)}
    frame = pl.DataFrame(rows, schema, orient="row")
    write_records(frame.iter_slices(2), url, table="target", if_exists="replace")
    write_records(frame, url, table="target", if_exists="append")
    stored_rows = execute_sql(url, f"SELECT {', '.join(schema)} FROM target ORDER BY 1")
    for stored, expected in zip(stored_rows, sorted(rows * 2), strict=True):
        pairs = zip(stored, expected, strict=True)
        assert tuple(parse_stored_value(*pair) for pair in pairs) == expected


def test_replace_widens_columns_and_keeps_the_key(url):
    execute_sql(
        url,
        "CREATE TABLE target (id INTEGER PRIMARY KEY, body TEXT, amount INTEGER, unused TEXT)",
        "INSERT INTO target VALUES (1, 'old', 1, 'old')",
    )
    columns = {"body": ["😀" * 74_000], "amount": [19.99], "added": ["x"]}
    write_target(url, "replace", id=["1"], **columns)
    expected = [(1, "😀" * 74_000, 19.99, "x")]
    assert read_target(url) == expected
    with pytest.raises(InputError, match="Nothing was written"):
        write_target(url, "replace", id=[2, 2], other=["a", "b"])
    assert read_target(url) == expected


def test_replace_accepts_unrelated_columns(url):
    execute_sql(url, "CREATE TABLE target (code VARCHAR(5) PRIMARY KEY)")
    write_target(url, "replace", amount=[1])
    assert read_target(url) == [(1,)]


def test_append_converts_exactly_or_changes_nothing(url):
    execute_sql(url, "CREATE TABLE target (n INTEGER, price DECIMAL(10, 2))")
    write_target(url, "append", n=["1", "2.0"], price=["19.5", None])
    for columns in ({"n": ["3", "00501"]}, {"price": ["1.00000000000000000001"]}):
        with pytest.raises(InputError, match=r"would store .* Change its type"):
            write_target(url, "append", **columns)
    assert read_target(url) == [(1, 19.5), (2, None)]


def test_replace_keeps_a_retyped_or_generated_key(tmp_path):
    url = f"sqlite:///{tmp_path}/shop.db"
    execute_sql(url, "CREATE TABLE target (id INTEGER PRIMARY KEY, body TEXT)")
    write_target(url, "replace", body=["a"])
    assert read_target(url) == [(1, "a")]
    with pytest.raises(InputError, match="UNIQUE"):
        write_target(url, "replace", id=["00501", "00501"])


def test_column_name_is_not_a_regex(url):
    for if_exists in ("fail", "append"):
        write_target(url, if_exists, **{"^a$": [date(2024, 2, 29)], "(b) %s :c": [1.5]})
    assert [(str(day), number) for day, number in read_target(url)] == [("2024-02-29", 1.5)] * 2


def test_nanoseconds_are_stored_as_text(url):
    write_target(url, "fail", moment=pl.Series([1], dtype=pl.Datetime("ns")))
    assert read_target(url) == [("1970-01-01 00:00:00.000000001",)]


def test_table_is_committed_with_the_files_of_its_group(url, tmp_path):
    write_target(url, "fail", n=[1])
    with pytest.raises(InputError, match="does not exist"), commit_together():
        write_target(url, "replace", m=[2])
        write_records(FRAME, tmp_path / "missing" / "out.csv")
    assert read_target(url) == [(1,)]


@pytest.mark.parametrize("url", ["postgres", "mariadb"], indirect=True)
def test_replace_never_cascades_to_another_table(url):
    execute_sql(
        url,
        "CREATE TABLE target (id INTEGER PRIMARY KEY)",
        "CREATE TABLE child (n INT, FOREIGN KEY (n) REFERENCES target (id) ON DELETE CASCADE)",
    )
    with pytest.raises(InputError, match="'child' references it with ON DELETE CASCADE"):
        write_target(url, "replace", id=[1])


@pytest.mark.parametrize("url", ["postgres"], indirect=True)
def test_replace_keeps_grants(url):
    execute_sql(url, "CREATE TABLE target (n INTEGER)", "GRANT SELECT ON target TO PUBLIC")
    write_target(url, "replace", n=["text"], added=[1])
    assert execute_sql(url, "SELECT has_table_privilege('public', 'target', 'SELECT')") == [(True,)]


@pytest.mark.parametrize("url", ["mariadb"], indirect=True)
@pytest.mark.parametrize("if_exists", ["append", "replace"])
def test_failed_write_keeps_a_nontransactional_table(url, if_exists):
    execute_sql(url, "CREATE TABLE target (n INTEGER PRIMARY KEY) ENGINE = MyISAM")
    write_target(url, if_exists, n=[1])
    with pytest.raises(InputError, match="Duplicate entry"):
        write_target(url, if_exists, n=[2, 3, 3])
    assert read_target(url) == [(1,)]
    assert execute_sql(url, "SHOW TABLES LIKE 'regrain%%'") == []


@pytest.mark.parametrize("url", ["duckdb"], indirect=True)
def test_duckdb_schema_may_be_named_like_its_file(url):
    execute_sql(url, "CREATE SCHEMA shop")
    write_records(FRAME, url, table="shop.orders")
    assert execute_sql(url, "SELECT count(*) FROM shop.shop.orders") == [(2,)]
