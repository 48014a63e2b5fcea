import random
from datetime import date, timedelta

import polars as pl
import pytest

import regrain
from regrain.quality import Rule, Rules

FIRST_NAMES = ["Ann", "Maria", "Peter", "Susan", "David", "Laura"]


def make_load(start=0, row_count=300, first_day=date(2025, 1, 1)):
    generator, rows = random.Random(start), range(start, start + row_count)
    return {
        "ticket": [f"TK-{row + 600:03}" for row in rows],
        "opened": [str(first_day + timedelta(days=row // 5)) for row in rows],
        "fee": [f"{generator.uniform(5, 90):.2f}" for _ in rows],
        "channel": [generator.choice(["phone", "counter", "website"]) for _ in rows],
        "first_name": [generator.choice(FIRST_NAMES) for _ in rows],
        "salary": [str(generator.randrange(31_000, 99_000)) for _ in rows],
        "remark": [generator.choice(["", "called back", "sent a letter"]) for _ in rows],
    }


@pytest.fixture(scope="module")
def rules():
    return regrain.profile(make_load()).rules


def change_column(name, convert):
    load = make_load(300)
    return load | {name: list(map(convert, load[name]))}


def get_warnings(result):
    return set(result.warnings.select("column", "kind").rows())


def test_next_load_passes_although_its_identifiers_gain_a_digit(rules):
    load = make_load(300)
    load["fee"][:3] = "", "N/A", "-1200.5"
    result = regrain.check(load, rules, strict=True)
    assert (load["ticket"][-1], result.passed, len(result.findings)) == ("TK-1199", True, 0)


@pytest.mark.parametrize(
    ("name", "convert"),
    [
        ("opened", lambda text: text.replace("2025-03-30", "2025-02-30")),
        ("fee", lambda text: text.replace(".", ",")),
        ("ticket", lambda text: text.replace("TK-911", "TK-9l1")),
        ("channel", lambda _: ""),
        ("channel", lambda text: f"{len(text)}.25"),
    ],
)
def test_wrong_column_fails(rules, name, convert):
    assert regrain.check(change_column(name, convert), rules).failed_columns == (name,)


@pytest.mark.parametrize(
    ("name", "convert", "kind", "figures"),
    [
        (
            "fee",
            lambda text: f"{float(text) * 100:.2f}",
            "scale",
            r"about [34],\d00; learned: \d\d$",
        ),
        ("salary", lambda text: text[:2], "scale", r"about \d\d; learned: 63,000"),
        ("channel", lambda text: text.replace("phone", "chat"), "new_category", "“chat” in "),
        ("channel", lambda _: "phone", "category_fractions", r"“phone” is 100%; learned: \d\d%"),
        ("first_name", str.upper, "format_fractions", "is 0%; learned: 100%"),
        ("ticket", lambda text: text.replace("TK", "RQ"), "new_series", "“RQ”; learned: “TK”"),
        ("ticket", lambda text: text.replace("TK-901", "TK-900"), "repeated_key", "1 of 300"),
        ("opened", lambda text: text.replace("2025", "2019"), "early_dates", "2025-01-01.*2019"),
        ("remark", lambda _: "", "empty_fraction", r"is 100%; learned: \d\d%"),
        ("salary", lambda _: "50000", "distinct_values", "is 100%; learned: 0"),
    ],
)
def test_drift_warns_with_both_figures(rules, name, convert, kind, figures):
    load = change_column(name, convert)
    result = regrain.check(load, rules)
    assert result.passed
    assert result.warnings.filter(column=name, kind=kind)["reason"].str.contains(figures).item()
    assert not regrain.check(load, rules, strict=True)
    for severity, passed in ("error", False), ("ignore", True):
        result = regrain.check(load, rules.with_columns(rules.columns, severity={kind: severity}))
        assert (result.passed, (name, kind) in get_warnings(result)) == (passed, False)


def test_doubled_load_fails_and_one_row_warns(rules):
    doubled = regrain.check({name: cells * 2 for name, cells in make_load(300).items()}, rules)
    assert doubled.problems[0].startswith("300 of 600 rows (50%) repeat another row")
    one_row = regrain.check(make_load(300, 1), rules)
    assert one_row.passed
    assert get_warnings(one_row) == {(None, "row_count")}


def test_truncated_timestamps_fail():
    stamps = [f"2025-03-{day:02}T10:{day:02}:00.{day * 31:03}" for day in range(1, 29)]
    result = regrain.check({"at": [s[:-2] for s in stamps]}, regrain.profile({"at": stamps}).rules)
    assert "cut short" in result.problems[0]


def test_typo_of_a_category_is_suspect_in_any_row_and_fails_nothing(rules):
    channels = ["phone", "counter", "website"] * 4000
    channels[7001] = "countre"
    result = regrain.check(
        {"channel": channels}, {"channel": rules.columns["channel"]}, strict=True
    )
    assert result.passed
    assert result.findings.select("row", "kind", "proposal").rows() == [
        (7001, "suspect", "counter")
    ]


def test_rules_hold_no_cell_of_a_sensitive_column(rules):
    load, text = make_load(), str(rules)
    cells = [*load["ticket"], *load["first_name"], *load["salary"]]
    assert [cell for cell in cells if cell in text] == []
    assert not rules.columns["salary"].statistics.numbers


def test_typed_columns_drift_by_value():
    frame = pl.DataFrame({"weight": [1.5 + index / 7 for index in range(200)]})
    result = regrain.check(frame * 1000, regrain.profile(frame).rules)
    assert get_warnings(result) == {("weight", "scale")}


def test_invalid_cells_of_a_profile_are_exactly_those_that_fail_its_rules():
    load = make_load()
    load["opened"][5], load["fee"][6], load["ticket"][7] = "2025-02-30", "1O.50", "TK607"
    load["channel"][8], load["fee"][9] = "countre", "N/A"
    limited = Rules({"fee": Rule(value_type="number", max=85), "remark": Rule(unique=True)})
    for result in regrain.profile(load), regrain.profile(load, rules=limited):
        failures = regrain.check(load, result.rules).findings.filter(pl.col("kind") != "suspect")
        invalid = result.findings.filter(kind="invalid")
        assert invalid.select("row", "column").rows() == failures.select("row", "column").rows()
        assert {(5, "opened"), (6, "fee"), (7, "ticket")} <= {
            *invalid.select("row", "column").rows()
        }


def test_adopted_dependency_proposes_and_never_repairs():
    table = {"code": ["A", "A", "A", "B", "B"], "town": ["Oslo", "Oslo", "Bergen", "Bodø", "Bodø"]}
    result = regrain.fix(table, Rules({"code": None, "town": Rule(determined_by="code")}))
    assert result.changes.is_empty()
    assert result.left.select("row", "kind", "proposal").rows() == [(2, "invalid", "Oslo")]


def test_update_widens_rules_and_keeps_edits(rules, tmp_path):
    path = tmp_path / "rules.toml"
    path.write_text(str(rules).replace("[columns.fee]\n", "[columns.fee]\nmax = 500  # by law\n"))
    load = change_column("opened", lambda text: f"{date.fromisoformat(text):%d/%m/%Y}")
    load["channel"] = [text.replace("phone", "chat") for text in load["channel"]]
    load["ticket"] = [text.replace("-", "/") for text in load["ticket"]]
    assert regrain.check(load, path).failed_columns == ("ticket", "opened")
    changes = regrain.profile(load).update_rules(path)
    assert 'opened: date_format: "%Y-%m-%d" → ["%Y-%m-%d", "%d/%m/%Y"]' in changes
    assert "channel: new categories: 'chat'" in changes
    assert "max = 500  # by law" in path.read_text()
    assert regrain.check(load, path, strict=True).passed
    assert regrain.check(make_load(), path).passed
    assert regrain.profile(load).update_rules(path) == []


def test_report_charts_the_learned_and_the_checked_load(rules, tmp_path):
    result = regrain.check(change_column("channel", lambda _: "chat"), rules)
    charts = {column.name: column.chart for column in result.to_report_view().columns}
    assert [charts[name].title for name in ("opened", "fee")] == ["Dates", "Numbers"]
    assert charts["channel"].labels[0] == "chat"
    assert [series.fractions[0] for series in charts["channel"].series] == [0, 1]
    assert [sum(series.fractions) for series in charts["fee"].series] == pytest.approx([1, 1])
    result.write_report(tmp_path / "report.html")
    assert "Maria" not in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    "values", [[1.5, 2.5] * 30, [f"A-{n}" for n in range(60)], [[1], None] * 30]
)
def test_column_name_is_not_read_as_a_regex(values):
    table = pl.DataFrame({"^a.*$": values})
    result = regrain.check(table, regrain.profile(table).rules, strict=True)
    assert result.valid_rows.shape == (60, 1)
