import re

import polars as pl
import pytest
from support.views import make_column, make_variant

import regrain
from regrain.display.html import render_view
from regrain.display.view_models import FindingView
from regrain.quality.redaction import hide_enumerated_values, redact_column
from regrain.regular import parse, simplify, to_regex


@pytest.mark.parametrize(
    "values", [["Imogen Park", "Imogen Pike", "Zoë Quist"], ["s3cret"], ["70411", "70412"]]
)
def test_enumerated_values_are_hidden_and_still_match(values):
    regex = to_regex(hide_enumerated_values(simplify(parse("|".join([*values, "X-[0-9]{6}"])))))
    assert all(re.fullmatch(regex, value) and value[:3] not in regex for value in values)


@pytest.mark.parametrize("regex", ["ORD-[0-9]{5}", r"[a-z]+@example\.(com|org)", "A[0-9]+"])
def test_constant_parts_are_kept(regex):
    assert hide_enumerated_values(parse(regex)) == parse(regex)


def test_only_erroneous_cells_and_replacements_remain():
    reason = "“Imogn” for “Imogen”; other rows have “Tobias”"
    column = make_column(
        "owner",
        [make_variant("Tobias|Marguerite", 1, "Tobias")],
        [FindingView("2", "Imogn", "suspect", reason, proposal="Imogen")],
        remarks=("most rows have “Marguerite”",),
    )
    redacted = redact_column(column, {"owner": {"Tobias", "Marguerite"}})
    assert redacted.findings[0].reason == "“Imogn” for “Imogen”; other rows have “…”"
    assert not re.search("Tobias|Marguerite", render_view(redacted))


def test_a_sensitive_determinant_is_hidden_in_other_columns():
    reason = "9 of 10 rows with email “kim@example.org” have “Leeds”"
    column = make_column("town", findings=[FindingView("2", "York", "suspect", reason)])
    assert "kim@" not in redact_column(column, {"email": ()}).findings[0].reason
    assert redact_column(column, {"phone": ()}) == column


def test_reports_have_charts_and_no_valid_sensitive_cell(tmp_path):
    emails = ["imogen@example.org", "tobias@example.org", "marguerite@example.org"]
    frame = pl.DataFrame({"email": emails * 40, "size": ["small", "large"] * 60})
    for result in regrain.profile(frame), regrain.fix(frame):
        result.write_report(tmp_path / "report.html")
        for html in (tmp_path / "report.html").read_text("utf-8"), result._repr_html_():
            assert not re.search("imogen|tobias|marguerite", html)
            assert "<title>small: 50%</title>" in html
