import re
from dataclasses import replace

import pytest
from rich.cells import cell_len
from support.views import (
    AMOUNT,
    FIXED_ORDERS,
    ORDERS,
    TOWNS,
    make_column,
    make_table_with_text,
    make_wide_table,
)

from regrain.display.table_summary import format_summary, print_summary
from regrain.display.view_models import FindingView, WarningView


def get_caret_offset(text, value):
    """Return the terminal column of the caret below `value`, relative to its start."""
    lines = text.splitlines()
    index = next(index for index, line in enumerate(lines) if value in line)
    return lines[index + 1].index("^") - cell_len(lines[index].partition(value)[0])


def test_columns_without_findings_are_folded():
    ordered, *others = ORDERS.columns
    ordered = replace(ordered, value_type="date, day first", remarks=("no weekend dates",))
    text = format_summary(replace(ORDERS, columns=(ordered, *others)))
    assert re.findall(r"(?m)^([\w ]+) ─", text) == ["amount", "city", "2 columns"]
    assert re.search(r"ordered +date, day first +70% \[0-9\]\{4\}-", text)
    assert "ordered: no weekend dates" in text


def test_most_probable_errors_of_the_table_come_first():
    def make_findings(count, probability):
        return [
            FindingView(str(row), f"v{row}", "suspect", "rare", probability=probability)
            for row in range(count)
        ]

    columns = [make_column(f"c{index}", (), make_findings(50, 0.5)) for index in range(20)]
    error = FindingView("900", "Bostn", "suspect", "misspelt", probability=0.99)
    columns.append(make_column("city", (), [*make_findings(50, 0.1), error]))
    text = format_summary(replace(ORDERS, columns=tuple(columns)))
    assert re.findall(r"row (\d+)", text)[:2] == ["900", "0"]
    assert "and 48 more cells" in text


def test_one_reason_or_placeholder_does_not_crowd_out_other_errors():
    findings = [
        FindingView("1", "NA", "missing", "a placeholder", probability=1),
        *(FindingView("2", f"a  {n}", "suspect", "two spaces", probability=0.9) for n in range(40)),
        FindingView("3", "Bostn", "suspect", "misspelt", probability=0.7),
    ]
    text = format_summary(replace(ORDERS, columns=(make_column("c", findings=findings),)))
    assert re.findall(r"row (\d+)", text) == ["2", "2", "2", "3", "1"]


def test_proposal_is_distinct_from_suggestion():
    text = format_summary(TOWNS)
    assert "LEEDS → Leeds" in text
    assert "Yrok ?→ York" in text
    assert "?→ is a proposal" in text
    assert "proposal" not in format_summary(ORDERS)


def test_formats_findings_and_totals_are_shown():
    text = format_summary(ORDERS)
    assert re.search(r"98%  .*\n +\\\$\[0-9\]\+.*e\.g\. \$40\.68", text)
    assert re.search(r"row 14 +\$7l9\.31 → \$719\.31 +invalid  the letter l where", text)
    assert re.search(r"row 104 +\(empty\)  ×2 +missing  empty \(also 180\)", text)
    assert "comma-separated" in text
    assert "postcode determines city" in text
    assert text.endswith("6 findings in 2 columns: 3 invalid, 1 suspect, 2 missing")


@pytest.mark.parametrize(("value", "offset"), [("$7l9.31", 2), ("$12.5", 5), ("$89.15‹NBSP›", 6)])
def test_caret_marks_the_error_without_colour(value, offset):
    assert get_caret_offset(format_summary(AMOUNT), value) == offset


def test_caret_accounts_for_wide_characters():
    view = make_column("c", findings=[FindingView("2", "東京x1", "invalid", "why", None, 2)])
    assert get_caret_offset(format_summary(view), "東京x1") == 4


def test_error_is_in_reverse_video_with_colour(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    print_summary(AMOUNT)
    text = capsys.readouterr().out
    assert "$7\x1b[1;7;31ml\x1b[0m9.31" in text
    assert "^" not in text


@pytest.mark.parametrize("width", [30, 40, 60, 80, 120])
@pytest.mark.parametrize(
    "view", [ORDERS, make_table_with_text("東京 long " * 50, 200), make_wide_table(40, 5, 9)]
)
def test_no_line_is_wider_than_the_terminal(capsys, monkeypatch, width, view):
    monkeypatch.setenv("COLUMNS", str(width))
    print_summary(view)
    text = capsys.readouterr().out
    assert max(map(cell_len, text.splitlines())) <= width
    assert "^" in text


def test_wide_table_summary_is_bounded_and_counts_omissions():
    text = format_summary(make_wide_table(200, 50, 5000))
    assert len(text.splitlines()) < 160
    assert text.index("c199 ") < text.index("c198 ")
    assert "and 5,196 more" in text
    assert "and 150 more columns" in text


def test_show_all_lists_every_finding(capsys):
    print_summary(make_wide_table(40, 12, 12), show_all=True)
    assert capsys.readouterr().out.count("a stray letter") == 40 * 12


def test_escapes_and_markup_print_as_text():
    text = format_summary(make_table_with_text("\x1b[2J\u202e[bold]:smile:\r"))
    assert text.replace("\n", "").isprintable()
    assert "‹ESC›[2J‹U+202E›[bold]:smile:‹CR›" in text


def test_long_cell_is_truncated():
    text = format_summary(make_table_with_text("a" * 10**6 + "X" + "b" * 10**6, 10**6))
    assert len(text) < 5000
    assert "aaXbb" in text


def test_check_summary_ends_with_its_status():
    failed = format_summary(replace(ORDERS, passed=False, problems=("The column zip is gone.",)))
    assert "The column zip is gone.\nFailed. 6 findings" in failed
    assert format_summary(replace(ORDERS, columns=(), passed=True)).endswith(
        "Passed. No wrong or missing cells."
    )


def test_warnings_precede_the_status():
    warnings = (
        WarningView(None, "rows", "half as many rows"),
        WarningView("zip", "empty", "emptier"),
    )
    text = format_summary(replace(ORDERS, columns=(), passed=True, warnings=warnings))
    assert "warning  half as many rows\nwarning  zip: emptier\n\nPassed, with 2 warnings." in text


def test_reader_problems_do_not_fail_a_profile():
    text = format_summary(replace(ORDERS, columns=(), problems=("2 rows were merged.",)))
    assert "2 rows were merged." in text
    assert "Failed" not in text


def test_fix_summary_lists_changes_and_remaining_findings():
    text = format_summary(FIXED_ORDERS)
    assert get_caret_offset(text, "6O614 → 60614") == 1
    assert "and 30 more cells" in text
    assert text.endswith("31 repairs, 6 findings left alone.")


def test_table_without_formats_is_not_reported_as_valid():
    unformatted = [replace(view, variants=(), counts={}, findings=()) for view in ORDERS.columns]
    text = format_summary(replace(ORDERS, columns=tuple(unformatted)))
    assert text.endswith("No findings, but no column has a format to hold its cells to.")
