import random
import re
from datetime import date
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from support.commands import examples_directory, make_codes, write_lines  # noqa: F401

import regrain
from regrain import InputError, Rules
from regrain.quality.review import Review, grid
from regrain.quality.review.steps import iter_step_entries

AMOUNTS = [f"${n * 37 % 900 + 10}.{n * 13 % 100:02}" for n in range(150)]
TYPOS = ["$7O9.31", "$2O.40", "$104,50", "$104,50"]


@pytest.fixture
def review():
    return Review(write_lines("t.csv", "amount", *AMOUNTS, *TYPOS, "see invoice", "$5.00-"))


def get_cases(review, column="amount"):
    return {case.finding.value: case for case in review.cases(column)}


def load_rule(column="amount"):
    return Rules.load("t.rules.toml").columns[column]


def get_failing_values():
    return set(regrain.check("t.csv", "t.rules.toml").findings["value"])


def get_clean_values(column, source="t.csv"):
    return regrain.clean_table(source, "t.rules.toml").table[column].to_list()


def get_changes():
    return dict(
        regrain.fix("t.csv", Rules.load("t.rules.toml")).changes.select("old", "new").rows()
    )


def test_equal_cells_form_one_case_and_nothing_is_written(review):
    case = get_cases(review)["$104,50"]
    assert (case.cell_count, case.repair) == (2, "$104.50")
    assert (case.finding.location, case.finding.offset) == ("154", 4)
    assert review.build_view().finding_count == 6
    assert not Path("t.rules.toml").exists()


def test_accepted_value_passes_without_widening_the_format():
    numbers = [f"555-{1000 + n * 37}" for n in range(150)]
    review = Review(write_lines("t.csv", "line", *numbers, "555-1", "555-23"))
    review.learn_formats("line")
    review.label_value("line", "555-1", is_valid=True)
    assert get_failing_values() == {"555-23"}
    assert set(get_cases(review, "line")) == set(get_cases(Review("t.csv"), "line")) == {"555-23"}


def test_relearning_excludes_rejected_value_if_regex_stays_short():
    review = Review(write_lines("t.csv", "state", *["open", "closed", "lost", "test"] * 40))
    review.label_value("state", "test", is_valid=False)
    review.learn_formats("state")
    assert load_rule("state").formats == ("closed|lost|open",)


def test_rejected_value_is_offered_for_repair_with_its_typo():
    review = Review(write_lines("t.csv", "state", *["pending", "shipped", "lost"] * 80, "pendng"))
    review.label_value("state", "pending", is_valid=False)
    for session in review, Review("t.csv"):
        cases = get_cases(session, "state")
        assert {v: (case.cell_count, case.repair) for v, case in cases.items()} == {
            "pending": (80, None),
            "pendng": (1, None),
        }
    review.set_repair("state", "pending", "open")
    assert get_changes() == {"pending": "open", "pendng": "open"}
    assert set(get_clean_values("state")) == {"open", "shipped", "lost"}
    review.set_repair("state", "open", "pending")
    assert set(get_clean_values("state")) == {"pending", "shipped", "lost"}


def test_preview_of_current_format_matches_its_coverage():
    review = Review("orders.csv")
    (variant,) = next(
        view for view in review.build_view().columns if view.name == "amount"
    ).variants
    assert review.preview("amount", [variant.regex]).pass_rate == pytest.approx(variant.fraction)


def test_correction_follows_its_row_to_a_later_load():
    rows = [f"{code},{'ab'[n % 2]}" for n, code in enumerate(make_codes())]
    review = Review(write_lines("t.csv", "code,group", *rows))
    review.correct_cell(2, "group", "c")
    review.correct_cell(2, "group", "d\r\ne")
    (row,) = grid.build_rows(review.state, grid.select_rows(review.state, rows[2][:-2].lower()))
    assert (row.row, row.cells[1].change.new) == (2, "d\r\ne")
    groups = get_clean_values("group", write_lines("u.csv", "code,group", *rows[:3][::-1]))
    assert groups == ["d\r\ne", "b", "a"]
    review.correct_cell(2, "group", "a")
    assert get_clean_values("group", "u.csv") == ["a", "b", "a"]


def test_rejected_value_becomes_exception(review):
    formats = review.rules.columns["amount"].formats
    review.label_value("amount", "$47.13", is_valid=False)
    assert load_rule().formats == formats
    assert get_failing_values() == {"$47.13", *TYPOS, "see invoice", "$5.00-"}
    review.clear_decision("amount", "$47.13")
    assert load_rule() == regrain.profile("t.csv").rules.columns["amount"]


def test_label_never_replaces_handwritten_format(review):
    review.set_formats("amount", [r"\$\d+\.\d\d-?"])
    resumed = Review("t.csv")
    resumed.label_value("amount", "see invoice", is_valid=True)
    assert load_rule().formats == (r"\$\d+\.\d\d-?",)
    assert get_failing_values() == set(TYPOS)
    resumed.learn_formats("amount")
    assert "$5.00-" in get_failing_values()


def test_fix_applies_accepted_edited_and_rejected_repairs(review):
    review.accept_repairs("amount", ["$104,50"])
    review.set_repair("amount", "see invoice", "$0.00")
    review.set_repair("amount", "$7O9.31", "$7.31")
    review.reject_repairs("amount", ["$2O.40"])
    changes = get_changes()
    changes.pop("$5.00-", None)
    assert changes == {"$104,50": "$104.50", "see invoice": "$0.00", "$7O9.31": "$7.31"}
    resumed = Review("t.csv")
    assert set(get_cases(resumed)) == {"$5.00-"}
    resumed.clear_decision("amount", "$2O.40")
    assert get_cases(resumed)["$2O.40"].repair == "$20.40"


def test_clean_follows_refused_and_restored_repair(review):
    review.reject_repairs("amount", ["$2O.40"])
    assert get_clean_values("amount")[151] is None
    review.clear_decision("amount", "$2O.40")
    assert str(get_clean_values("amount")[151]) == "20.40"


def test_repair_that_the_type_cannot_store_stays_undecided(review):
    review.set_repair("amount", "see invoice", "ask Ann")
    assert "see invoice" in get_cases(review)
    review.set_repair("amount", "see invoice", "")
    assert "see invoice" not in get_cases(review)


def test_accepted_placeholder_stays_only_in_its_column():
    rows = [f"{code},{code}" for code in make_codes()]
    review = Review(write_lines("t.csv", "a,b", *rows, "N/A,N/A"))
    review.label_value("a", "N/A", is_valid=True)
    assert (get_clean_values("a")[-1], get_clean_values("b")[-1]) == ("N/A", None)


def test_cluster_approval_applies_to_fix_and_clean():
    cities = ["St. Louis", "Boston", "Denver"] * 30 + ["Saint Louis"] * 9
    review = Review(write_lines("t.csv", "city", *cities))
    (entry,) = (e for e in iter_step_entries(review.rules) if e.status == "proposed")
    review.set_approval([entry.number])
    assert get_changes() == {"Saint Louis": "St. Louis"}
    assert "Saint Louis" not in get_clean_values("city")
    review.set_approval([entry.number], is_approved=False)
    assert (get_changes(), get_clean_values("city")) == ({}, cities)


def test_rewrite_resolves_findings_and_gives_a_type():
    sizes = [f"{n % 40 + 8} oz" for n in range(150)] + ["12 oz. Can", "16 oz. Can"]
    review = Review(write_lines("t.csv", "size", *sizes))
    samples = review.preview_rewrite("size", {"12 oz. Can": "12", "8 oz": "8"}).samples
    assert [sample.new for sample in samples[:4]] == ["8", "12", "9", "16"]
    assert get_cases(review, "size") and not Path("t.rules.toml").exists()
    review.add_rewrite("size", {"12 oz. Can": "12", "8 oz": "8"})
    assert get_cases(review, "size") == {}
    review.write_clean("t.parquet")
    assert pl.read_parquet("t.parquet")["size"].to_list() == [int(s.split()[0]) for s in sizes]


def test_type_change_lists_the_cells_that_it_cannot_store():
    review = Review(write_lines("t.csv", "size", *["10", "20", "small", "large"] * 20))
    review.set_type("size", "number")
    assert set(get_cases(review, "size")) == {"small", "large"}
    assert get_clean_values("size")[:3] == [10, 20, None]
    with pytest.raises(InputError, match="cannot have the type date"):
        review.set_type("size", "date")


def test_row_dependent_repair_corrects_only_its_row():
    review = Review("orders.csv", "t.rules.toml")
    case = get_cases(review, "city")["Austin"]
    assert (case.cell_count, case.applies_to_all_rows, case.repair) == (1, False, None)
    review.accept_repairs("city", ["Austin"])
    changes = regrain.fix("orders.csv", "t.rules.toml").changes.filter(old="Austin")
    assert changes["row", "new"].rows() == [(case.row, case.finding.replacement)]
    assert "Austin" not in get_cases(Review("orders.csv", "t.rules.toml"), "city")


def test_regex_with_state_explosion_is_not_saved():
    choose = random.Random(0).choices
    values = ["".join(choose("ab", k=200)) for _ in range(1500)]
    Rules({"code": "[ab]+"}).save("t.rules.toml")
    with pytest.raises(InputError, match="exceeded the"):
        Review({"code": values}, "t.rules.toml").set_formats("code", [".*a.{150}"])
    assert load_rule("code").formats == ("[ab]+",)


def test_preview_matches_re_and_saves_nothing(review):
    review.set_formats("amount", [before := r"\$[0-9]+\.[0-9]{2}"])
    cells = Path("t.csv").read_text().splitlines()[1:]
    for draft in [r"-?\$[0-9]{1,2}\.[0-9]{2}", r".*", r"\$[0-9]+,50", r"(.*)*(.*)*x"]:
        matches = (lambda cell: False) if draft.endswith("x") else re.compile(draft).fullmatch
        preview = review.preview("amount", [draft], limit=1000)
        entering = [cell for cell in cells if matches(cell) and not re.fullmatch(before, cell)]
        leaving = [cell for cell in cells if re.fullmatch(before, cell) and not matches(cell)]
        assert (preview.entering.cell_count, preview.leaving.cell_count) == (
            len(entering),
            len(leaving),
        )
        assert {value for value, _ in preview.leaving.first} == set(leaving)
    assert load_rule().formats == (before,)


@pytest.mark.parametrize(
    "regex", ["[0-9", "(?=a)b", "a" * 200_000, "((a{255}){255}){255}"], ids=len
)
def test_invalid_regex_is_rejected(review, regex):
    with pytest.raises(InputError):
        review.set_formats("amount", [regex])
    assert not Path("t.rules.toml").exists()


def test_undo_reverts_one_decision_at_a_time(review):
    first = review.rules
    review.label_value("amount", "$5.00-", is_valid=True)
    review.reject_repairs("amount", ["$2O.40"])
    assert review.undo() == "amount"
    assert (load_rule().accepted, load_rule().kept) == (("$5.00-",), ())
    review.undo()
    assert Rules.load("t.rules.toml") == first
    assert not review.can_undo


def test_failed_save_discards_decision():
    Path("output_directory").mkdir()
    review = Review(write_lines("t.csv", "amount", *AMOUNTS, *TYPOS), "output_directory/r.toml")
    Path("output_directory").rmdir()
    with pytest.raises(InputError, match="output_directory"):
        review.reject_repairs("amount", ["$2O.40"])
    assert "$2O.40" in get_cases(review)


def test_external_edits_are_preserved(review):
    review.save()
    Rules({"amount": r"\$.*", "elsewhere": "x"}).save("t.rules.toml")
    path = Path("t.rules.toml")
    path.write_text("# agreed with finance\n" + path.read_text())
    with pytest.raises(InputError, match="changed"):
        review.reject_repairs("amount", ["$2O.40"])
    review.refresh()
    review.label_value("amount", "see invoice", is_valid=True)
    assert (load_rule().formats, load_rule("elsewhere").formats) == ((r"\$.*",), ("x",))
    assert "# agreed with finance" in path.read_text()


def test_missing_cells_can_be_rejected_or_accepted():
    review = Review(write_lines("t.csv", "code", *make_codes(), "", "N/A", *make_codes(9)))
    review.label_value("code", "", is_valid=False)
    review.label_value("code", "N/A", is_valid=True)
    assert regrain.check("t.csv", "t.rules.toml").findings["row"].to_list() == [120]
    assert set(get_cases(review, "code")) == {""}


def test_native_column_has_no_format_and_sheet_names_rules_file():
    book = openpyxl.Workbook()
    for row in [["day"], *([date(2024, 1, day)] for day in range(1, 20)), ["soon"]]:
        book.active.append(row)
    book.save("t.xlsx")
    review = Review("t.xlsx", sheet="Sheet")
    assert (review.file.path.name, set(get_cases(review, "day"))) == (
        "t-Sheet.rules.toml",
        {"soon"},
    )
    with pytest.raises(InputError, match="date values"):
        review.learn_formats("day")


def test_rules_file_cannot_be_source_table():
    Path("r.toml").symlink_to("orders.csv")
    with pytest.raises(InputError, match="also an input"):
        Review("orders.csv", "r.toml")
