import re
import sqlite3

import pytest


@pytest.fixture(params=["postgresql", "duckdb", "sqlite"])
def database(request):
    """Yield the dialect, a connection, its placeholder and its CHECK error."""
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres_url")
        import psycopg

        connection = psycopg.connect(url, autocommit=True)
        connection.execute("SET search_path = pg_temp")
        placeholder, constraint_error = "%s", psycopg.errors.CheckViolation
    elif request.param == "duckdb":
        duckdb = pytest.importorskip("duckdb")
        connection, placeholder, constraint_error = (
            duckdb.connect(),
            "?",
            duckdb.ConstraintException,
        )
    else:
        connection, placeholder, constraint_error = (
            sqlite3.connect(":memory:"),
            "?",
            sqlite3.IntegrityError,
        )
        connection.create_function("regexp", 2, lambda regex, text: bool(re.search(regex, text)))
    yield request.param, connection, placeholder, constraint_error
    connection.close()
