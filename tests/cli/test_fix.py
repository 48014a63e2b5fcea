import csv
from pathlib import Path

import polars as pl
import pytest
from support.commands import (  # noqa: F401
    examples_directory,
    make_codes,
    run_command,
    run_expecting_error,
    run_json,
    write_lines,
)

from regrain import Rules


def read_cells(name):
    with Path(name).open(encoding="utf-8", newline="") as file:
        return {(n, k): v for n, row in enumerate(csv.DictReader(file)) for k, v in row.items()}


def test_only_the_logged_cells_change():
    text = run_command(
        "fix", "orders.csv", "--output=f.csv", "--changes=c.jsonl", "--report=r.html"
    ).stdout
    old, new = read_cells("orders.csv"), read_cells("f.csv")
    differences = {
        (*location, old[location], new[location])
        for location in old
        if old[location] != new[location]
    }
    assert differences == set(
        pl.read_ndjson("c.jsonl").select("row", "column", "old", "new").rows()
    )
    assert (12, "amount", "$7l9.31", "$719.31") in differences
    assert "$7l9.31 → $719.31" in text
    assert "see invoice" in text
    assert "Repairs" in Path("r.html").read_text(encoding="utf-8")


def test_a_dry_run_shows_the_changes_and_writes_no_table():
    text = run_command("fix", "orders.csv", "--output=f.csv", "--dry-run").stdout
    assert "$7l9.31 → $719.31" in text
    assert "regrain fix orders.csv --output f.csv" in text
    assert not Path("f.csv").exists()


def test_repairs_follow_the_rules():
    Rules({"zip": "[0-9]{5}"}).save("r.toml")
    result = run_json(
        "fix",
        write_lines("t.csv", "zip", "60614", "6O615", "none at all"),
        "--rules=r.toml",
        "--dry-run",
    )
    assert [(record["old"], record["new"]) for record in result["changes"]] == [("6O615", "60615")]
    assert [record["value"] for record in result["left"]] == ["none at all"]


def test_clean_table_is_copied_byte_for_byte():
    content = "\r\n".join(
        ["Stock", "", "code;name", *(f'"{code}";Zoë' for code in make_codes())]
    ).encode("cp1252")
    Path("t.csv").write_bytes(content)
    assert "0 repairs" in run_command("fix", "t.csv", "--output=f.csv").stdout
    assert Path("f.csv").read_bytes() == content


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "--output"),
        ("--output ./orders.csv", "also an input"),
        ("--output f.csv --changes orders.csv", "also an input"),
        ("--output f.csv --changes ./F.csv", "both name"),
        ("--output r.toml --rules r.toml", "r.toml"),
        ("--output f.pdf --changes c.csv", "f.pdf"),
        ("--output f.pdf --dry-run", "f.pdf"),
        ("--output f.csv --changes c.pdf", "c.pdf"),
        ("--output -", "file name"),
    ],
)
def test_invalid_output_is_rejected_before_writing(options, cause):
    Rules({"postcode": "[0-9]{5}"}).save("r.toml")
    assert cause in run_expecting_error("fix", "orders.csv", *options.split())
