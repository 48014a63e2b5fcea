from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support.commands import (  # noqa: F401
    examples_directory,
    run_command,
    run_expecting_error,
    run_json,
)

from regrain import clean_table


def test_a_proposal_is_approved_by_editing_the_rules():
    text = run_command("clean", "customers.csv", "-o", "a.parquet", "--save-rules=r.toml").stdout
    assert "“Saint Louis” → “St. Louis”" in text
    Path("r.toml").write_text(
        Path("r.toml").read_text().replace("\napproved = false", "\napproved = true")
    )
    run_command("clean", "customers.csv", "-o", "b.parquet", "--rules=r.toml", "--changes=c.csv")
    first, second = pl.read_parquet("a.parquet"), pl.read_parquet("b.parquet")
    assert first.schema == second.schema
    assert set(first["city"]) - set(second["city"]) == {"Saint Louis"}
    assert pl.read_csv("c.csv").filter(old="Saint Louis")["row"].item() == 8


@pytest.mark.parametrize(
    "output", ["t.csv", "t.xlsx", "t.jsonl", "t.parquet", "sqlite:///t.db", "duckdb:///t.duckdb"]
)
def test_every_output_is_a_source_of_the_same_table(output):
    table = "t" if "://" in output else None
    arguments = ["--output-table=t"] if table else []
    run_command("clean", "customers.csv", "-o", output, "--save-rules=r.toml", *arguments)
    again = clean_table(output, "r.toml", table=table)
    assert_frame_equal(again.table, clean_table("customers.csv").table)
    assert again.changes.is_empty()
    assert clean_table(output, table=table).changes.is_empty()


def test_an_example_is_added_to_the_rules_that_are_replayed():
    run_command("clean", "customers.csv", "--dry-run", "--save-rules=r.toml")
    arguments = "--rules=r.toml", "--save-rules=r.toml", "--example", "customer", "C-1001", "C1001"
    result = run_command("clean", "customers.csv", "-o", "-", *arguments)
    assert result.stdout.splitlines()[2].startswith("C1002,Boston")
    assert "60 rewritten" in result.stderr
    assert clean_table("customers.csv", "r.toml").table["customer"][2] == "C1003"


def test_a_dry_run_writes_no_table():
    record = run_json("clean", "customers.csv", "--dry-run", "-o", "t.csv")
    assert (record["row_count"], record["output"], Path("t.csv").exists()) == (60, None, False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "customers.csv"], "customers.csv"),
        (["-o", "t.csv", "--changes", "t.csv"], "Use distinct paths"),
        (["-o", "t.csv", "--example", "town", "a", "b"], "no column 'town'"),
        (["-o", "sqlite:///t.db"], "--output-table"),
        ([], "--dry-run"),
    ],
)
def test_a_bad_call_writes_nothing(arguments, message):
    assert message in run_expecting_error("clean", "customers.csv", *arguments)
