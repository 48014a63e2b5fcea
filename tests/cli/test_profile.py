import csv
import gzip
import random
import re
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from click.testing import CliRunner
from support.commands import (
    examples_directory,  # noqa: F401
    make_codes,
    run_command,
    run_expecting_error,
    run_in_terminal,
    run_json,
    write_lines,
)

from regrain import Rules
from regrain.cli import main


def get_findings(*arguments, **options):
    findings = run_json("profile", *arguments, **options)["findings"]
    return [(record["row"], record["value"], record["kind"]) for record in findings]


def test_the_summary_of_the_example():
    text = run_command("profile", "orders.csv").stdout
    assert text.startswith("orders.csv  300 rows, 10 columns")
    assert re.search(r"row 14 +\$7l9\.31 → \$719\.31 .*\n {13}\^", text)
    assert text.index("\namount  amount, in $ ─") < text.index("\n  note  ")
    assert "\x1b" not in text


def test_suggested_commands_run():
    write_lines("my codes.csv", *make_codes(), "A8 12")
    commands = re.findall(
        r"  regrain (?!review)(.*)", run_command("profile", "my codes.csv", "--no-header").stdout
    )
    assert len(commands) >= 2
    for command in commands:
        assert "121 rows" in run_command(*shlex.split(command)).stdout


def test_formats_have_fractions_and_free_text_has_no_format():
    result = run_json("profile", "orders.csv")
    columns = {column["name"]: column for column in result["columns"]}
    iso, slashed = columns["ordered"]["formats"]
    assert (iso["share"], slashed["share"]) == pytest.approx((0.7, 0.3), abs=0.06)
    assert re.fullmatch(slashed["regex"], slashed["examples"][0])
    assert columns["note"]["formats"] == []
    assert columns["note"]["counts"]["invalid"] == 0
    assert len(result["findings"]) == sum(result["counts"].values())


def test_every_output_at_once():
    run_command(
        "profile", "orders.csv", "--save-rules=r.toml", "--report=r.html", "--findings=f.jsonl"
    )
    assert Rules.load("r.toml").columns["amount"].value_type.name == "amount"
    assert "<h2>amount</h2>" in Path("r.html").read_text(encoding="utf-8")
    assert pl.read_ndjson("f.jsonl").to_dicts() == run_json("profile", "orders.csv")["findings"]


def test_cells_are_not_normalized():
    countries = ["NA", "DE", "FR", "GB", "US"]
    write_lines(
        "t.csv",
        "zip,version,country",
        *(f"00{501 + n},1.{n % 9 + 1}0,{countries[n % 5]}" for n in range(150)),
    )
    result = run_json("profile", "t.csv")
    assert result["findings"] == []
    for column, value in zip(result["columns"], ["00501", "1.10", "NA"], strict=True):
        assert re.fullmatch(column["formats"][0]["regex"], value)


@pytest.mark.parametrize(
    ("value", "escaped", "name"),
    [
        ("AB\xa012", "AB‹NBSP›12", "no-break space"),
        ("AB \u200b12", "AB ‹ZWSP›12", "zero.width space"),
    ],
)
def test_non_printable_character_is_escaped_and_described(value, escaped, name):
    text = run_command("profile", write_lines("t.csv", "code", *make_codes(), value)).stdout
    assert escaped in text
    assert re.search(name, " ".join(text.replace("^", "").split()), re.IGNORECASE)


def test_missing_and_invalid_cells_are_distinct_and_keep_row_numbers():
    write_lines("t.csv", "code", *make_codes(60), "", "N/A", "-", "A812x", *make_codes(60))
    kinds = [(row, kind) for row, _, kind in get_findings("t.csv")]
    assert kinds == [(60, "missing"), (61, "missing"), (62, "missing"), (63, "invalid")]
    assert re.search(r"row 65 +A812x", run_command("profile", "t.csv").stdout)


@pytest.mark.parametrize(
    "cells", [["1,200.50", "3,450.00"] * 20, ["Smith, Ann", "Oakes, Bo"] * 20, ["x", "a;b", "y"]]
)
def test_single_column_file_is_not_split(cells):
    result = run_json("profile", write_lines("t.csv", "name", *cells))
    assert (result["rows"], len(result["columns"])) == (len(cells), 1)


@pytest.mark.parametrize("row", ["AB 12", "AB 12,1,2"])
def test_ragged_row_error_reports_its_line(row):
    rows = [f"{code},1" for code in make_codes(40)]
    write_lines("t.csv", "code,count", *rows, row, *rows)
    assert re.search(r"\b[Ll]ine 42\b", CliRunner().invoke(main, ["profile", "t.csv"]).output)


def test_spreadsheet_export_gives_the_same_findings_and_reports_its_dialect():
    rows = [(code, "Zoë") for code in [*make_codes(), "A812x"]]
    write_lines("clean.csv", "code,name", *map(",".join, rows))
    lines = ["Stock list", "", "code;name", *map(";".join, rows)]
    Path("saved.csv").write_bytes("\r\n".join(lines).encode("cp1252"))
    assert (
        get_findings("saved.csv")
        == get_findings("clean.csv")
        == get_findings("-", stdin=Path("clean.csv").read_bytes())
    )
    assert "semicolon" in run_command("profile", "saved.csv").stdout


def test_read_options_override_detection():
    Path("t.txt").write_bytes("Жук:1\nЁж:2\n".encode("koi8-r"))
    result = run_json("profile", "t.txt", "--delimiter=:", "--header", "--encoding=koi8-r")
    assert [column["name"] for column in result["columns"]] == ["Жук", "1"]


def test_a_sheet_a_table_and_a_query():
    rows = list(enumerate([*make_codes(), "A812x"], 5001))
    workbook = openpyxl.Workbook()
    sheet = workbook.create_sheet("Stock")
    for row in [("id", "code"), *rows]:
        sheet.append(row)
    workbook.save("t.xlsx")
    with closing(sqlite3.connect("t.db")) as database, database:
        database.execute("create table stock (id integer primary key, code text)")
        database.executemany("insert into stock values (?, ?)", rows)
    for arguments in (
        ["t.xlsx", "--sheet=Stock", "--key=id"],
        ["sqlite:///t.db", "--table=stock"],
        ["sqlite:///t.db", "--query=select * from stock", "--key=id"],
    ):
        assert re.search(r"5121 +A812x", run_command("profile", *arguments).stdout)
    assert "input" in run_expecting_error("fix", "sqlite:///t.db", "--table=stock", "--output=t.db")


def test_hostile_cells_are_escaped_in_findings():
    hostile = ["\x1b[2J[bold]x", "=1+1", "z" * 2_000_000]
    text = run_command(
        "profile", write_lines("t.csv", "code", *make_codes(300), *hostile), "--findings=f.csv"
    ).stdout
    assert "‹ESC›[2J[bold]x" in text
    assert "row 304" in text
    assert len(text) < 3000
    cells = [
        cell
        for row in csv.reader(Path("f.csv").read_text("utf-8").splitlines()[:3])
        for cell in row
    ]
    assert any("=1+1" in cell for cell in cells)
    assert not any(cell.startswith("=") for cell in cells)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("absent.csv", None),
        ("empty.csv", b""),
        ("binary.csv", random.Random(1).randbytes(2000)),
        ("cut.csv", b'a,b\n1,2\n3,"never clo'),
        ("cut.csv.gz", gzip.compress(b"a,b\n1,2\n" * 500)[:-12]),
        ("cut.jsonl", b'{"a": 1}\n{"a": '),
        ("cut.parquet", b"PAR1\0\0"),
        ("cut.xlsx", b"PK\3\4\0\0"),
    ],
)
def test_invalid_file_error_reports_its_name(name, content):
    if content is not None:
        Path(name).write_bytes(content)
    assert name in run_expecting_error("profile", name, "--report=r.html")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--findings orders.csv", "also an input"),
        ("--findings directory/../orders.csv", "also an input"),
        ("--findings link.csv", "also an input"),
        ("--report hard.html", "also an input"),
        ("--findings f.pdf", ".parquet"),
        ("--report r.pdf", ".html"),
        ("--report absent/r.html", "absent"),
        ("--save-rules old.toml", "--force"),
        ("--key number", "no column 'number'"),
    ],
)
def test_invalid_option_is_rejected_before_writing(options, cause):
    Path("directory").mkdir()
    Path("link.csv").symlink_to("orders.csv")
    Path("hard.html").hardlink_to("orders.csv")
    write_lines("old.toml", "# mine")
    good = "--findings=f.csv" if "--save-rules" in options else "--save-rules=new.toml"
    assert cause in run_expecting_error("profile", "orders.csv", good, *options.split())


def test_outputs_are_validated_before_the_source_is_read():
    assert "f.pdf" in run_expecting_error("profile", "absent.csv", "--findings=f.pdf")


def test_a_file_of_a_glob_is_an_input():
    assert "also an input" in run_expecting_error("profile", "ord*.csv", "--findings=orders.csv")


def test_force_replaces_the_rules():
    Rules({"gone": "x"}).save("r.toml")
    run_command(
        "profile", write_lines("t.csv", "code", *make_codes()), "--save-rules=r.toml", "--force"
    )
    assert list(Rules.load("r.toml").columns) == ["code"]


def test_progress_shows_in_a_terminal_only():
    assert re.search("Learning|Detecting", run_in_terminal("profile", "orders.csv"))
    assert run_command("profile", "orders.csv").stderr == ""


def test_url_in_an_extra_argument_is_redacted():
    assert (
        "s3cret"
        not in run_command("profile", "orders.csv", "sqlite://ann:s3cret@/x", status=2).output
    )
