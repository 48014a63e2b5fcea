import gzip
import random
import re
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import pytest
from support.commands import (
    examples_directory,  # noqa: F401
    make_codes,
    run_command,
    run_expecting_error,
    run_in_terminal,
    run_json,
    write_lines,
)

import regrain


def mine_regex(*arguments, **options):
    (line,) = run_command("mine", *arguments, **options).stdout.splitlines()
    return re.compile(line)


def test_piped_output_is_only_the_regex():
    regex = mine_regex("amounts.txt")
    assert regex.fullmatch("$55.10")
    assert not regex.fullmatch("$7l9.31")


def test_regex_is_independent_of_input_format_and_order():
    lines = Path("amounts.txt").read_text().splitlines()
    Path("amounts.txt.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    assert (
        mine_regex(stdin="\r\n".join(reversed(lines)))
        == mine_regex("amounts.txt.gz")
        == mine_regex("amounts.txt")
    )


def test_startup_imports_no_heavy_libraries():
    command = [sys.executable, "-X", "importtime", "-c", "from regrain.cli import main; main()"]
    process = subprocess.run(
        [*command, "mine", "amounts.txt"], capture_output=True, text=True, check=True
    )
    imported = set(re.findall(r"\| +([\w.]+)", process.stderr))
    assert "regrain.storage.text_files" in imported
    assert not imported & {"polars", "rich", "jinja2", "numba", "scipy", "flask"}


def test_date_regex_is_concise():
    days = [str(date(2019, 1, 1) + timedelta(11 * n)) for n in range(200)]
    regex = mine_regex(write_lines("days.txt", *days))
    assert len(regex.pattern) < 60
    assert regex.fullmatch("2023-06-30")


def test_optional_parts_nest():
    regex = mine_regex(write_lines("parts.txt", *["ab", "ab-1", "ab-1-x"] * 40))
    assert all(map(regex.fullmatch, ["ab", "ab-1", "ab-1-x"]))
    assert not regex.fullmatch("ab-x")


def test_free_text_prints_no_regex():
    result = run_command("mine", "orders.csv", "--column", "note")
    assert result.stdout == ""
    assert "no format" in result.stderr


def test_lines_are_not_split_on_commas():
    values = [f"{n % 9 + 1},{n * 37 % 900 + 100}.50" for n in range(80)]
    assert mine_regex(write_lines("sums.txt", *values)).fullmatch("1,200.50")


def test_json_has_the_outliers_and_their_repairs():
    result = run_json("mine", "amounts.txt")
    assert result["regex"] == mine_regex("amounts.txt").pattern
    assert {"value": "$48,20", "repair": "$48.20"} in result["outliers"]


def test_column_option_selects_a_table_column():
    assert mine_regex("orders.csv", "--column", "postcode").fullmatch("02134")
    assert "--column" in run_expecting_error("mine", "orders.csv")
    assert "Did you mean 'postcode'" in run_expecting_error(
        "mine", "orders.csv", "--column", "post code"
    )


def test_detected_read_options_are_reported():
    result = run_command("mine", write_lines("codes.csv", "code", *make_codes()))
    assert "'code' is read as the header" in result.stderr
    assert re.fullmatch(result.stdout.strip(), "AB 12")


def test_trailing_blank_lines_are_ignored():
    assert run_json("mine", write_lines("a.txt", *make_codes(), "", " ")) == run_json(
        "mine", write_lines("b.txt", *make_codes())
    )


def test_the_trace_comes_before_the_regex():
    write_lines("words.txt", "abb", "abab")
    *steps, last = run_command(
        "mine", "words.txt", "--method", "merge", "--trace"
    ).stdout.splitlines()
    assert steps
    assert last == mine_regex("words.txt", "--method", "merge").pattern
    assert re.fullmatch(last, "abbbabab")


def test_rejected_values_do_not_match():
    write_lines("codes.txt", *make_codes())
    assert mine_regex("codes.txt").fullmatch("AA 11")
    assert not mine_regex("codes.txt", "--reject", write_lines("no.txt", "AA 11")).fullmatch(
        "AA 11"
    )


def test_dialect_option_matches_the_library():
    days = [f"{n % 28 + 1:02}/{n % 12 + 1:02}" for n in range(90)]
    printed = run_command("mine", write_lines("days.txt", *days), "--dialect", "javascript").stdout
    assert printed == regrain.mine(days).regex_for("javascript") + "\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"", "empty"),
        (b"\n \n", "empty"),
        (random.Random(1).randbytes(999), "binary"),
    ],
)
def test_invalid_file_error_reports_its_name(content, cause):
    if content is not None:
        Path("bad.txt").write_bytes(content)
    message = run_expecting_error("mine", "bad.txt")
    assert "bad.txt" in message
    assert cause in message


def test_terminal_output_has_the_summary_and_outlier_line_numbers():
    text = run_in_terminal("mine", "amounts.txt")
    assert re.search(r"row 42 +\$48,20 → \$48\.20", text)
    assert text.split()[-1] == mine_regex("amounts.txt").pattern


def test_dropped_rows_are_reported():
    rows = "".join(f"{number},K{number},{number}.5\n" for number in range(100, 130))
    Path("short.csv").write_text(f"id,code,depth\n{rows}\n130,K130\n")
    assert "Row 33 has fewer cells" in run_command("mine", "short.csv", "--column", "code").stderr
