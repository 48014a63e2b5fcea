from pathlib import Path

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


@pytest.fixture(autouse=True)
def rules(examples_directory):  # noqa: F811
    Rules({"code": "[A-Z]{2} [0-9]{2}"}).save("r.toml")


def test_saved_rules_pass_valid_rows_and_fail_invalid_rows():
    run_command(
        "profile", write_lines("today.csv", "code", *make_codes()), "--save-rules=mined.toml"
    )
    assert (
        "Passed"
        in run_command("check", write_lines("t.csv", "code", "QR 47"), "--rules=mined.toml").stdout
    )
    text = run_command(
        "check", write_lines("t.csv", "code", "QR 47", "QR 4x"), "--rules=mined.toml", status=1
    ).stdout
    assert "row 3  QR 4x" in text
    assert "Failed, with 1 warning. 1 finding in 1 column" in text


def test_failed_check_writes_its_outputs():
    write_lines("t.csv", "code,extra", "AB 12,1", "xAB 12y,2")
    result = run_json(
        "check", "t.csv", "--rules=r.toml", "--report=r.html", "--findings=f.csv", status=1
    )
    assert (result["passed"], result["new_columns"]) == (False, ["extra"])
    assert [(record["row"], record["value"]) for record in result["findings"]] == [(1, "xAB 12y")]
    assert "Failed" in Path("r.html").read_text(encoding="utf-8")
    assert "xAB 12y" in Path("f.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize(("lines", "cause"), [(["other", "1"], "code"), (["code"], "no rows")])
def test_missing_column_or_empty_table_fails(lines, cause):
    arguments = "check", write_lines("t.csv", *lines), "--rules=r.toml", "--header"
    (problem,) = run_json(*arguments, status=1)["problems"]
    assert cause in problem
    assert problem[:30] in run_command(*arguments, status=1).stdout


def test_sample_option_estimates_the_failure_rate():
    write_lines("t.csv", "code", *["AB 12", "AB 12", "AB 12", "wrong"] * 500)
    estimate = run_json("check", "t.csv", "--rules=r.toml", "--sample=400", status=1)["estimates"][
        "code"
    ]
    assert 0.15 < estimate["low"] < 0.25 < estimate["high"] < 0.35


def test_invalid_or_missing_rules_are_rejected():
    assert "absent.toml" in run_expecting_error("check", "orders.csv", "--rules=absent.toml")
    Path("r.toml").write_text(Path("r.toml").read_text().replace("[0-9]{2}", "[0-9"))
    message = run_expecting_error("check", "orders.csv", "--rules=r.toml")
    assert "r.toml" in message
    assert "code" in message


def test_output_cannot_overwrite_the_rules():
    Path("f.csv").symlink_to("r.toml")
    assert "also an input" in run_expecting_error(
        "check", "orders.csv", "--rules=r.toml", "--findings=f.csv"
    )


def test_nightly_options():
    source = write_lines("today.csv", "code", "AB 12", "AB 1x", "CD 34")
    outputs = "--findings=known.csv", "--valid-rows=valid.csv", "--invalid-rows=invalid.csv"
    run_command("check", source, "--rules=r.toml", *outputs, status=1)
    assert Path("valid.csv").read_text() == "code\nAB 12\nCD 34\n"
    assert "AB 1x,code: " in Path("invalid.csv").read_text()
    assert "Passed" in run_command("check", source, "--rules=r.toml", "--baseline=known.csv").stdout
    arguments = "check", source, "--rules=r.toml", "--baseline=known.csv", "--findings=known.csv"
    assert "known.csv" in run_expecting_error(*arguments)


def test_strict_fails_on_a_warning_until_the_rules_are_updated():
    run_command("profile", write_lines("old.csv", "size", *["small"] * 99), "--save-rules=s.toml")
    source = write_lines("new.csv", "size", *["small", "large"] * 50)
    assert run_json("check", source, "--rules=s.toml")["warnings"][0]["kind"] == "new_category"
    run_command("check", source, "--rules=s.toml", "--strict", status=1)
    assert "'large'" in run_command("profile", source, "--update-rules=s.toml").stdout
    run_command("check", source, "--rules=s.toml", "--strict")
