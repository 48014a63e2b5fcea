"""The findings of `profile` within a column."""

import datetime
import json
import random

import polars as pl
import pytest
from support.columns import GENERATORS, generate_column

import regrain
from regrain.mining import parallel
from regrain.quality import profiling


def get_findings(values, name="value"):
    findings = regrain.profile({name: values}).findings
    return {finding["value"]: finding for finding in findings.iter_rows(named=True)}


@pytest.mark.parametrize("kind", sorted(GENERATORS))
def test_clean_column_has_no_findings(kind):
    assert get_findings(generate_column(kind, 500)) == {}


def test_sequential_numbers_may_vary_in_length():
    assert get_findings([str(number) for number in range(1, 1002)]) == {}


def test_names_may_contain_punctuation():
    assert (
        get_findings([*generate_column("name", 500), "O'Fallon", "Mt. Airy", "Fuquay-Varina"]) == {}
    )


@pytest.mark.parametrize(
    ("kind", "value", "reason"),
    [
        ("zip", "see note", "“s” where a digit belongs"),
        ("zip", "1.2E+11", "spreadsheet"),
        ("zip", "12-Mar", "spreadsheet"),
        ("date", "45958", "spreadsheet"),
        ("date", "2021-13-01", ""),
        ("code", "AB\u00a012", "no-break space (U+00A0)"),
        ("code", "AB \u200b12", "zero width space (U+200B)"),
        ("code", "АB 12", "cyrillic"),
    ],
)
def test_outlier_is_invalid_with_reason(kind, value, reason):
    values = generate_column(kind)
    values[17] = value
    (finding,) = get_findings(values).values()
    assert (finding["row"], finding["kind"]) == (17, "invalid")
    assert reason in finding["reason"]


@pytest.mark.parametrize(("kind", "value"), [("amount", "$48.2"), ("name", "Ann 4711")])
def test_outlier_that_its_type_allows_is_suspect(kind, value):
    (finding,) = get_findings([*generate_column(kind), value]).values()
    assert (finding["value"], finding["kind"]) == (value, "suspect")


def test_repeated_error_is_not_a_format():
    assert set(get_findings([*generate_column("amount"), *["see invoice"] * 4])) == {"see invoice"}


def test_impossible_date_is_invalid():
    (finding,) = get_findings([*generate_column("date"), "2021-02-30"]).values()
    assert (finding["kind"], finding["reason"]) == ("invalid", "February has no day 30")


def test_null_values_are_missing_not_invalid():
    findings = get_findings([*generate_column("zip"), None, "N/A", "-", "  "])
    assert {value: (finding["row"], finding["kind"]) for value, finding in findings.items()} == {
        "": (300, "missing"),
        "N/A": (301, "missing"),
        "-": (302, "missing"),
        "  ": (303, "missing"),
    }


def test_country_code_na_is_not_missing():
    assert get_findings(["FR", "DE", "NA", "ZA", "BW"] * 30) == {}


@pytest.mark.parametrize("kind", ["zip", "comment"])
def test_oversized_cell_is_a_finding(kind):
    (finding,) = get_findings([*generate_column(kind), "x" * 2_000_000]).values()
    assert finding["reason"] == "is 2,000,000 characters long"


def test_too_few_values_yield_no_format():
    report = regrain.profile({"code": ["12345", "54321", "x"]})
    assert report.findings.is_empty()
    assert report.rules.columns["code"].formats == ()


def test_typed_cells_can_only_be_missing():
    table = pl.DataFrame({"day": [datetime.date(2024, 1, 31)] * 20 + [None], "x": [0.5] * 21})
    assert regrain.profile(table).findings.select("row", "column", "kind").rows() == [
        (20, "day", "missing")
    ]


def test_rules_fail_exactly_the_invalid_cells():
    table = {kind: [*generate_column(kind), "??x", "N/A", ""] for kind in GENERATORS}
    report = regrain.profile(table)
    invalid = report.findings.filter(kind="invalid").select("row", "column")
    assert len(invalid) >= 8
    assert regrain.check(table, report.rules).findings.select("row", "column").equals(invalid)


def test_unsampled_rows_are_classified(monkeypatch):
    monkeypatch.setattr(profiling, "MAX_SAMPLE_ROWS", 1000)
    names = sorted(set(generate_column("name", 47)))
    table = {"amount": generate_column("amount", 30_000), "name": (names * 700)[:30_000]}
    longest = max(names, key=len)
    for row in (7, 15_013, 29_998):
        table["amount"][row], table["name"][row] = "$7l9.31", longest[:3] + longest[4:]
    findings = regrain.profile(table).findings
    assert findings.select("row", "suggestion").rows() == [
        (row, expected) for row in (7, 15_013, 29_998) for expected in ("$719.31", longest)
    ]


def test_findings_files_use_their_formats_row_numbering(tmp_path):
    source = tmp_path / "zips.csv"
    source.write_text("\n".join(["zip", "=1+1", *generate_column("zip")]) + "\n")
    report = regrain.profile(source)
    report.write_findings(tmp_path / "findings.csv")
    report.write_findings(tmp_path / "findings.jsonl")
    assert (
        (tmp_path / "findings.csv")
        .read_text("utf-8-sig")
        .splitlines()[1]
        .startswith("2,zip,'=1+1,")
    )
    record = json.loads((tmp_path / "findings.jsonl").read_text())
    assert list(record) == ["row", "column", "value", "kind", "reason", "suggestion", "proposal"]
    assert (record["row"], record["value"]) == (0, "=1+1")


@pytest.mark.parametrize(
    "values",
    [
        ["Y"] * 500 + ["N"],
        [str(day) for day in range(1, 32) if day != 11] * 30 + ["1"] * 300 + ["11"],
        ["English", "Spanish"] * 400 + ["Mandarin", "Cantonese", "Urdu", "Polish"],
    ],
)
def test_plausible_rare_value_is_not_invalid(values):
    assert [
        finding for finding in get_findings(values).values() if finding["kind"] == "invalid"
    ] == []


@pytest.mark.parametrize("kind", ["zip", "date", "amount", "hex", "city"])
def test_format_survives_high_error_rate(kind):
    rng, values = random.Random(0), generate_column(kind, 1000)
    templates = [" {}", '"{}"', "{}\u200b", "{} ", "{}Ã©", "#REF!", "1.2E+11"]
    corrupted_rows = set(rng.sample(range(1000), 150))
    cells = [
        rng.choice(templates).format(v) if row in corrupted_rows else v
        for row, v in enumerate(values)
    ]
    assert set(regrain.profile({"value": cells}).findings["row"]) == corrupted_rows


def test_artifacts_are_found_in_free_text():
    corrupted = ["the  parcel came", "the parcel\u200b came late", "a refund fÃ¼r this", "wet box "]
    findings = get_findings([*generate_column("comment"), *corrupted])
    assert {value: finding["suggestion"] for value, finding in findings.items()} == {
        "the  parcel came": "the parcel came",
        "the parcel\u200b came late": "the parcel came late",
        "a refund fÃ¼r this": "a refund für this",
        "wet box ": "wet box",
    }


def test_varied_email_addresses_are_valid():
    rng = random.Random(0)
    names = (name.lower().replace(" ", rng.choice("._-")) for name in generate_column("name"))
    values = [
        f"{name}{rng.choice(['', 7, 42])}@{host}"
        for name, host in zip(names, generate_column("domain"), strict=True)
    ]
    invalid = {"ann.example.org", "ann@@example.org", "ann@example", "@example.org"}
    assert set(get_findings([*values, *invalid])) == invalid


def test_column_name_is_not_interpreted_as_regex():
    table = {"^a.*$": [*generate_column("city"), "Lyno"], "*": [*generate_column("city"), "Lyon"]}
    assert regrain.fix(table).changes.select("column", "new").rows() == [("^a.*$", "Lyon")]


@pytest.mark.parametrize("row_count", [600, 30_000])
def test_numeric_outlier_is_suspect_without_repair(row_count):
    rng = random.Random(0)
    weights = [f"{rng.uniform(45, 130):.2f}" for _ in range(row_count)]
    findings = get_findings([*weights, "811.37"])
    assert list(findings) == ["811.37"]
    assert (findings["811.37"]["kind"], findings["811.37"]["suggestion"]) == ("suspect", None)


def test_age_outlier_is_found():
    rng = random.Random(0)
    assert list(get_findings([*(str(rng.randint(1, 104)) for _ in range(800)), "999"])) == ["999"]


def test_skewed_amounts_have_no_outliers():
    rng = random.Random(0)
    assert get_findings([f"{rng.lognormvariate(4, 1.2):.2f}" for _ in range(3000)]) == {}


def test_name_with_numeral_or_extra_word_is_valid():
    jobs = ["Analyst I", "Accountant", "Driver", "Senior Planner", "Nurse", "Clerk I", "Head Cook"]
    jobs += ["Park Ranger", "Engineer", "Librarian"]
    findings = get_findings(
        [*jobs * 40, *generate_column("name", 150), "Analyst II", "Tax Accountant"]
    )
    assert not findings.keys() & {"Analyst II", "Tax Accountant"}


def generate_timestamps(count):
    rng, start = random.Random(0), datetime.datetime(2021, 1, 1)
    return [str(start + datetime.timedelta(seconds=rng.randrange(10**8))) for _ in range(count)]


def test_datetime_rule_rejects_impossible_days_and_hours():
    rules = regrain.profile({"at": generate_timestamps(300)}).rules
    invalid = ["2022-03-39 10:00:00", "2022-03-09 29:00:00"]
    result = regrain.check({"at": [*invalid, "2022-03-31 23:59:59"]}, rules)
    assert result.findings["value"].to_list() == invalid


def test_impossible_date_is_found_under_user_regex():
    rules = regrain.Rules({"at": "[0-9-]{10} [0-9:]{8}"})
    report = regrain.profile(
        {"at": [*generate_timestamps(300), "2022-02-30 10:00:00"]}, rules=rules
    )
    assert report.findings["reason"].to_list() == ["February has no day 30"]


def test_missing_decimal_is_found_in_small_column():
    rng = random.Random(0)
    returns = [f"{rng.uniform(-40, 40):.2f}%" for _ in range(70)]
    assert list(get_findings([*returns, "-42.7%"])) == ["-42.7%"]


def test_transposed_punctuation_is_found_in_constant_prefix():
    rng = random.Random(0)
    agents = [
        f"Reader/2.1.0 (Tablet; {name} Build/{rng.getrandbits(24):X})"
        for name in generate_column("name", 120)
    ]
    invalid = agents[0].replace("Reader/2", "Reade/r2")
    assert invalid in get_findings([*agents[1:], invalid])


def test_second_numeric_cluster_is_valid():
    rng = random.Random(0)
    payments = [f"{rng.uniform(10, 99):.2f}" for _ in range(3000)]
    payments += [f"{rng.uniform(3000, 5000):.2f}" for _ in range(45)]
    assert not [
        finding for finding in get_findings(payments).values() if "far larger" in finding["reason"]
    ]


@pytest.mark.parametrize("template", ["${}.50", "{},50", "{}.5%"])
def test_numeric_outlier_is_found_in_each_notation(template):
    rng = random.Random(0)
    values = [template.format(rng.randint(45, 130)) for _ in range(900)]
    assert list(get_findings([*values, template.format(811)])) == [template.format(811)]


def test_rare_state_is_valid_and_unknown_code_is_invalid():
    states = ["NY", "CA", "TX", "FL", "OH", "PA", "WI", "GA", "NC", "MI", "NJ", "VA"] * 40
    findings = get_findings([*states, "NE", "WY", "VT", "ZQ"])
    assert {value: finding["reason"] for value, finding in findings.items()} == {
        "ZQ": "is not the code of a US state"
    }


def test_house_numbers_may_end_in_a_letter():
    rng = random.Random(0)
    letters = rng.choices(["", "A", "B", "C"], [97, 1, 1, 1], k=20_000)
    assert get_findings([f"{rng.randint(1, 250)}{letter}" for letter in letters]) == {}


def test_frequent_words_pass_the_rule():
    table = {"status": ["active", "inactive", "pending"] * 6000 + ["on hold"] * 24}
    assert regrain.check(table, regrain.profile(table).rules).passed


def generate_labels(count):
    rng = random.Random(0)
    words = ("".join(rng.choices("αβγδεζηθικλμνξπρστ", k=rng.randint(3, 9))) for _ in range(count))
    return [f"{word}-{rng.randrange(9999)}号" for word in words]


def test_unsampled_distinct_values_are_no_rarer_than_sampled_ones():
    # About 1% of the labels end in a number of unusually few digits.
    assert len(get_findings(generate_labels(100_000))) < 2000


def test_worker_processes_give_the_same_findings(monkeypatch):
    table = {kind: generate_column(kind, 6000) for kind in sorted(GENERATORS)[:4]}
    table["label"] = generate_labels(6000)
    for values in table.values():
        values[7::500] = [f"{value[:2]}?{value[3:]}" for value in values[7::500]]
    expected = regrain.profile(table).findings
    monkeypatch.setattr(parallel, "MIN_WORKER_SECONDS", 1e-6)
    assert expected.height >= 12
    assert regrain.profile(table).findings.equals(expected)
