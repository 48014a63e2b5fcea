import json
from pathlib import Path

from support.commands import examples_directory, run_command, run_expecting_error, write_lines  # noqa: F401


def write_rules(*lines):
    return write_lines("rules.toml", "[columns.zip]", r"format = '\d{5}'", *lines)


def test_the_export_is_printed_or_written():
    printed = run_command("export", write_rules(), "--to", "json-schema").stdout
    assert list(json.loads(printed)["properties"]) == ["zip"]
    assert (
        run_command("export", write_rules(), "--to", "json-schema", "--output", "row.json").stdout
        == ""
    )
    assert Path("row.json").read_text() == printed


def test_unsupported_rule_is_reported_on_stderr():
    result = run_command("export", write_rules("allowed_failures = 0.1"), "--to", "frictionless")
    assert "Column 'zip'" in result.stderr
    assert json.loads(result.stdout)["fields"][0]["name"] == "zip"


def test_invalid_arguments_are_rejected():
    assert "also an input" in run_expecting_error(
        "export", write_rules(), "--to", "sql", "--output", "./rules.toml"
    )
    assert "no such file" in run_expecting_error("export", "other.toml", "--to", "sql")
    assert "line 3" in run_expecting_error(
        "export", write_rules("may_be_emtpy = true"), "--to", "sql"
    )
