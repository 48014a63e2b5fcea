"""A database reads quoted text back unchanged."""

import sqlite3
from contextlib import closing

import pytest

from regrain.storage.sql_quoting import quote_identifier, quote_literal

TEXTS = ["it's", 'a"b', "`x`", "\\", "\\n", "a\nb\r\t", "é😀\u200b", "--", "/* */", "%s :a", " a "]


@pytest.mark.parametrize("database", ["sqlite", "duckdb"])
def test_literals_and_identifiers_round_trip(database):
    driver = sqlite3 if database == "sqlite" else pytest.importorskip("duckdb")
    with closing(driver.connect(":memory:")) as connection:
        for text in [*TEXTS, "", "a\0b"]:
            assert (literal := quote_literal(text, database)).isprintable()
            assert connection.execute(f"SELECT {literal}").fetchone() == (text,)
        for text in TEXTS:
            for backticks in {False, database == "sqlite"}:
                cursor = connection.execute(f"SELECT 1 AS {quote_identifier(text, backticks)}")
                assert cursor.description[0][0] == text
