import datetime
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from support.regexes import seeded

import regrain
from regrain.quality import Rule, Rules

ZIP = Rules({"zip": "[0-9]{5}"})


def list_failures(values, **settings):
    result = regrain.check({"zip": values}, {"zip": Rule(formats=("[0-9]{5}",), **settings)})
    return result.findings.select("value", "kind").rows()


def test_failing_cells_have_row_and_reason():
    result = regrain.check({"zip": ["02134", "O2134", None, "2134", "02134\n"]}, ZIP)
    assert not result.passed
    assert not result
    assert result.findings.columns == [
        "row",
        "column",
        "value",
        "kind",
        "reason",
        "suggestion",
        "proposal",
    ]
    assert result.findings["row"].to_list() == [1, 3, 4]
    assert "“O”" in result.findings["reason"][0]
    assert "O2134" in str(result)


def test_empty_cells_and_placeholders():
    values = ["", None, "N/A", "null"]
    assert list_failures(values, placeholders=("N/A",)) == [("null", "missing")]
    assert list_failures(values, placeholders=("N/A",), may_be_empty=False) == [
        (value or "", "missing") for value in values
    ]


def test_decisions_override_format():
    actual = list_failures(["SW1", "00000", "12345"], accepted=("SW1",), rejected=("00000",))
    assert actual == [("00000", "invalid")]


def test_saved_repair_is_suggested():
    rules = {"zip": Rule(formats=("[0-9]{5}",), repairs={"O2134": "02134"})}
    findings = regrain.check({"zip": ["O2134", "x"]}, rules).findings
    assert findings["suggestion"].to_list() == ["02134", None]


TEXT = st.sampled_from(["", "a", "ab", "1", "12", "N/A"])
TEXT_LISTS = st.lists(TEXT, max_size=2)


@settings(seeded, max_examples=60)
@given(
    st.lists(TEXT, min_size=1),
    st.sampled_from([(), ("a+",), ("1", "ab?")]),
    st.booleans(),
    TEXT_LISTS,
    TEXT_LISTS,
    TEXT_LISTS,
)
def test_check_matches_reference_implementation(
    cells, formats, may_be_empty, placeholders, accepted, rejected
):
    accepted = set(accepted) - set(rejected)

    def is_failing(cell):
        if cell in rejected or cell in accepted:
            return cell in rejected
        if cell == "" or cell in placeholders or (cell == "N/A" and not formats):
            return "" in rejected or not (may_be_empty or "" in accepted)
        return bool(formats) and not any(re.fullmatch(regex, cell) for regex in formats)

    rule = Rule(formats, (), may_be_empty, placeholders, accepted=accepted, rejected=rejected)
    rows = regrain.check({"c": cells}, {"c": rule}).findings["row"].to_list()
    assert rows == [row for row, cell in enumerate(cells) if is_failing(cell)]


@pytest.mark.parametrize(("failure_count", "passed"), [(7, True), (8, False)])
def test_allowed_failures_threshold(failure_count, passed):
    rules = {"zip": Rule(formats=("[0-9]{5}",), allowed_failures=0.07)}
    result = regrain.check(
        {"zip": ["x"] * failure_count + ["12345"] * (100 - failure_count)}, rules
    )
    assert (result.passed, len(result.findings)) == (passed, failure_count)
    assert "7% of failures allowed" in str(result)


def test_missing_column_fails_and_new_column_is_reported():
    result = regrain.check({"Zip": ["12345"]}, ZIP)
    assert (result.passed, result.new_columns) == (False, ("Zip",))
    assert result.problems == ("The table has no column 'zip'. Did you mean 'Zip'?",)
    wider = regrain.check({"zip": ["12345"], "city": ["x"]}, ZIP)
    assert wider.passed
    assert "'city'" in str(wider)


def test_empty_table_fails():
    result = regrain.check({"zip": []}, ZIP, sample=10)
    assert (result.passed, result.problems) == (False, ("The table has no rows.",))


def test_typed_cells():
    day = datetime.date(2025, 1, 31)
    table = {"zip": [12345, 501, None], "day": [day, "soon", day]}
    findings = regrain.check(table, {"zip": "[0-9]{5}", "day": None}).findings
    assert findings["value"].to_list() == ["501", "soon"]


def test_sample_gives_wilson_interval():
    table = {"zip": ["x" if row % 20 == 0 else "12345" for row in range(20_000)]}
    result = regrain.check(table, ZIP, sample=1000)
    interval = binomtest(len(result.findings), 1000).proportion_ci(method="wilson")
    fraction, low, high = result.estimates["zip"]
    assert (low, high) == pytest.approx(tuple(interval))
    assert fraction == len(result.findings) / 1000
    assert all(row % 20 == 0 for row in result.findings["row"])
    assert regrain.check(table, ZIP, sample=10**6).estimates["zip"] == (0.05, 0.05, 0.05)


def test_interval_coverage_is_near_95_percent():
    rng = random.Random(0)
    rows = ["x"] * 250 + ["1"] * 4750
    table = {f"c{n}": rng.sample(rows, len(rows)) for n in range(100)}
    estimates = regrain.check(table, dict.fromkeys(table, "1"), sample=400).estimates
    assert sum(low < 0.05 < high for _, low, high in estimates.values()) >= 90


def test_many_distinct_failures_are_all_reported():
    rules = {f"c{n}": Rule(formats=("x",), accepted=("9999",)) for n in range(100)}
    table = {name: ["x"] * 3000 for name in rules} | {"c0": [str(9999 - n) for n in range(3000)]}
    assert regrain.check(table, rules).findings["row"].to_list() == list(range(1, 3000))


def test_output_cannot_overwrite_rules_file(tmp_path):
    ZIP.save(path := tmp_path / "rules.toml")
    with pytest.raises(regrain.InputError, match="also an input"):
        regrain.check({"zip": ["x"]}, path).write_report(path)


def test_invalid_arguments_raise():
    with pytest.raises(regrain.InputError, match="sample"):
        regrain.check({"zip": ["1"]}, ZIP, sample=0.1)
    with pytest.raises(regrain.InputError, match="no rules"):
        regrain.check({"zip": ["1"]}, {})


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        ("JosÃ©", "garbled encoding"),
        ("#REF!", "a spreadsheet's error message"),
        ("9" * 20_000, "is 20,000 characters long"),
        (" ", "only white space"),
    ],
    ids=["mojibake", "spreadsheet", "long", "blank"],
)
def test_known_artifact_is_named_in_reason(value, reason):
    assert reason in regrain.check({"zip": ["02134", value]}, ZIP).findings["reason"].item()


def test_many_missing_columns_give_one_problem():
    result = regrain.check({"a": ["1"], "other": ["1"]}, dict.fromkeys("abcde", "[0-9]"))
    assert result.problems == (
        "The table lacks 4 of the 5 columns in the rules: 'b', 'c', 'd', 'e'.",
    )
    assert str(result).endswith("\nFailed.")


def test_reason_is_independent_of_other_cells():
    rules = regrain.Rules({"v": "-[0-9]|[0-9]{2}"})
    single, combined = (regrain.check({"v": cells}, rules) for cells in (["-55"], ["-55", "5-"]))
    assert single.findings["reason"][0] == "goes on with “5” where it should end"
    assert combined.findings["reason"][0] == single.findings["reason"][0]
