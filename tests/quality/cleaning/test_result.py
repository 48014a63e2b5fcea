import json
from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

from regrain import InputError, Rules, clean_table, fix
from regrain.quality.cleaning.corrections import build_correction
from regrain.quality.cleaning.learning import RecipeLearner
from regrain.quality.rules.recipe import CorrectStep, DropDuplicatesStep, Recipe, TrimStep
from regrain.storage.sources import lazy_frame, open_table
from regrain.valuetypes.registry import load_value_type

CUSTOMERS = Path(__file__).parents[3] / "examples" / "customers.csv"


def read_customers():
    return pl.read_csv(CUSTOMERS, infer_schema=False)


def clean_column(cells, name="x", **options):
    return clean_table(pl.DataFrame({name: cells}), **options)


def approve_action(result, action):
    return result.approve(*result.proposals.filter(action=action)["step"])


def test_defaults_give_types_one_format_nulls_and_merged_spellings():
    result = clean_table(CUSTOMERS)
    assert result.table.row(1) == (
        *("C-1002", "Boston", "MA", "02108", "+16175550142"),
        *(date(2025, 1, 20), None, False, None),
    )
    assert result.table["balance"][3] == Decimal("-75.00")
    assert json.loads(result.table["_unparsed"][2]) == {"joined": "02/30/2025"}
    assert result.changes.filter(row=2, column="joined")["old"].item() == "02/30/2025"
    assert "02/30/2025" in result.findings["value"]
    assert "Saint Louis" in result.table["city"]
    assert "Saint Louis" not in approve_action(result, "merge").table["city"]


def test_a_later_load_gets_the_same_schema():
    first = clean_table(CUSTOMERS)
    later = (
        read_customers()
        .head(2)
        .with_columns(
            balance=pl.Series(["€5.00", "$1.005"]),
            zip=pl.Series([2134, 97205]),
            note=pl.lit("new"),
            joined=None,
        )
    )
    table = clean_table(later.select(reversed(later.columns)), first.rules).table
    assert table.schema == first.table.schema
    assert table["zip"].to_list() == ["02134", "97205"]
    assert list(map(json.loads, table["_unparsed"])) == [
        {"balance": "€5.00", "note": "new"},
        {"balance": "$1.005", "note": "new"},
    ]
    assert clean_table(later.clear(), first.rules).table.schema == first.table.schema
    with pytest.raises(InputError, match="has no column 'zip'"):
        clean_table(later.drop("zip"), first.rules)


@pytest.mark.parametrize(
    ("cells", "setting", "expected"),
    [
        (
            [f"0{d}/0{m}/2024" for d in range(1, 7) for m in range(2, 8)],
            "date_format",
            {date(2024, 1, 2), date(2024, 2, 1)},
        ),
        (
            [f"{n}.{n * 37 + 213}" for n in range(1, 21)],
            "decimal_separator",
            {Decimal("1.25"), 1250},
        ),
    ],
)
def test_an_ambiguous_notation_is_never_guessed(cells, setting, expected):
    result = clean_column(cells)
    assert result.table["x"].to_list() == cells
    proposals = result.proposals.filter(action="convert")
    assert proposals["reason"].str.contains(setting).all()
    assert {result.approve(step).table["x"][0] for step in proposals["step"]} == expected


def test_a_doubtful_century_is_only_proposed():
    cells = [f"{13 + n % 15}/03/{50 + n}" for n in range(30)]
    result = clean_column(cells)
    assert result.table["x"].to_list() == cells
    assert "two-digit years" in result.proposals["reason"][0]


def test_mixed_units_get_a_column_and_can_be_converted():
    result = clean_column([f"{n} kg" for n in range(1, 21)] + ["250 g", "750 grams", "5 Kg"] * 2)
    assert result.table.row(21) == (750, "g", None)
    converted = approve_action(result, "convert_units")
    assert converted.table.row(21) == (Decimal("0.75"), "kg", None)
    assert converted.changes.row(1)[:4] == (21, "x", "750 grams", "0.750 kg")


def test_evident_sentinels_become_null():
    cells = [str(20 + n % 17) for n in range(60)] + ["-999"] * 3
    assert clean_column(cells).table["x"].to_list()[-4:] == [28, None, None, None]


def test_lists_are_split_once_approved():
    words = ["red", "green", "blue", "black", "white"]
    cells = [" | ".join((words * 2)[n % 5 :][: 1 + n % 3]) for n in range(30)]
    result = approve_action(clean_column(cells), "split")
    assert result.table["x"].to_list()[:2] == [["red"], ["green", "blue"]]
    assert_frame_equal(clean_table(result.table, result.rules).table, result.table)


def test_duplicates_are_dropped_across_batches_once_approved(monkeypatch):
    monkeypatch.setattr(lazy_frame, "_BATCH_CELLS", 1)
    rows = pl.DataFrame({name: [f"{name}{n}" for n in range(1500)] for name in "abc"})
    result = clean_table(pl.concat([rows, rows.head(700)]).lazy())
    assert result.table.collect().height == 2200
    approved = approve_action(result, "drop_duplicates")
    assert_frame_equal(approved.table.collect().drop("_unparsed"), rows)
    assert approved.changes["row"].to_list() == list(range(1500, 2200))


def test_a_rewrite_is_stored_and_not_applied_twice(tmp_path):
    cells = ["Lee Ann", "Diaz Bo", "Okafor Chidi", "Cher"]
    result = clean_column(cells, examples={"x": {"Lee Ann": "Ann Lee"}})
    assert result.table["x"].to_list()[:3] == ["Ann Lee", "Bo Diaz", "Chidi Okafor"]
    result.rules.save(tmp_path / "rules.toml")
    assert clean_column(["Kim Jo"], rules=tmp_path / "rules.toml").table["x"].item() == "Jo Kim"
    assert_frame_equal(clean_table(result.table, result.rules).table, result.table)


def test_a_conversion_does_not_undo_a_rewrite():
    examples = {"phone": {"617.555.0142": "617 555 0142"}}
    assert clean_table(CUSTOMERS, examples=examples).table["phone"][1] == "617 555 0142"


def test_contradictory_examples_are_named():
    with pytest.raises(InputError, match="'a' becomes both 'b' and 'c'"):
        clean_column(["a"], examples={"x": [("a", "b"), ("a", "c")]})


@pytest.mark.parametrize("key", [None, "customer"])
def test_a_correction_follows_its_row_and_no_other(key):
    customers = read_customers()
    table = open_table(customers, key=key)
    result = clean_table(table)
    step = build_correction(table, 0, "city", "Salem")
    assert bool(step.key) == bool(key)
    rules = result.rules.with_recipe(result.recipe.add_step(step))
    reordered = clean_table(customers.reverse().select(reversed(customers.columns)), rules)
    assert reordered.table.filter(city="Salem")["customer"].to_list() == ["C-1001"]
    assert reordered.changes.filter(new="Salem").row(0)[:3] == (59, "city", "Portland")
    without_row = clean_table(customers.slice(1), rules)
    assert "Salem" not in without_row.table["city"]
    assert "0 of the 1 corrections" in str(without_row)


@pytest.mark.parametrize("output", ["copy.csv", "converted.parquet"])
def test_fix_honours_corrections(tmp_path, output):
    table = open_table(CUSTOMERS)
    steps = [build_correction(table, row, "city", "Salem") for row in (0, 2)]
    result = fix(table, Rules({}, Recipe(tuple(steps))), output=tmp_path / output)
    fixed = open_table(tmp_path / output).sample_rows(100)
    assert fixed.filter(city="Salem")["customer"].to_list() == ["C-1001", "C-1003"]
    assert result.changes.filter(column="city", row=2)["new"].to_list() == ["Salem"]


def test_repairs_in_the_rules_apply_on_replay():
    rules = clean_table(CUSTOMERS).rules
    rule = replace(rules.columns["balance"], repairs={"see invoice": "$10.00"})
    rules = rules.with_columns({**rules.columns, "balance": rule})
    assert clean_table(CUSTOMERS, rules).table["balance"][31] == 10


def test_set_type_converts_however_many_cells_fail():
    table = open_table({"x": ["1.5", "a", "b", "c"]})
    recipe = RecipeLearner(table).set_type(Recipe(), "x", load_value_type({"type": "number"}))
    assert clean_table(table, Rules({}, recipe)).table["x"] == [Decimal("1.5"), None, None, None]


def test_decimals_outside_the_sample_widen_the_scale(monkeypatch):
    monkeypatch.setattr("regrain.quality.cleaning.learning._SAMPLE_CELLS", 1)
    cells = [str(n % 900) for n in range(20_000)]
    cells[12_345] = "7.125"
    assert clean_column(cells).table["x"][12_345] == Decimal("7.125")


@pytest.mark.parametrize(
    ("convert", "restore"),
    [
        (lambda frame: frame.lazy(), lambda table: table.collect()),
        (lambda frame: frame.to_arrow(), pl.DataFrame),
        (lambda frame: frame.to_arrow().to_batches()[0], lambda t: pl.DataFrame(pa.table(t))),
        (lambda frame: frame.to_pandas(), pl.from_pandas),
        (lambda frame: frame.to_dict(as_series=False), pl.DataFrame),
    ],
)
def test_the_result_has_the_type_of_the_source(convert, restore):
    source = convert(read_customers())
    table = clean_table(source).table
    assert type(table) is type(source)
    assert_frame_equal(restore(table), clean_table(CUSTOMERS).table)


def test_pandas_keeps_its_index_and_labels():
    table = clean_table(pd.DataFrame({7: ["1", None, "3"]}, index=list("abc"))).table
    assert table[7]["c"] == 3
    assert "int64" in str(table[7].dtype)


def test_stored_types_are_kept_and_restored_from_a_later_csv(tmp_path):
    frame = pl.DataFrame(
        {
            "^a.*$": [1.234, 1e-30, None],
            "count": [1, 2, 3],
            "day": [date(2024, 1, 2)] * 3,
            "at": [datetime(2024, 1, 2, 3, 4, 5, 6, tzinfo=UTC)] * 3,
            "flag": [True, False, None],
            "items": [[1], [], None],
        }
    )
    result = clean_table(frame)
    assert result.table.to_dict(as_series=False) == frame.to_dict(as_series=False) | {
        "_unparsed": [None] * 3
    }
    result.write(tmp_path / "load.csv")
    later = clean_table(tmp_path / "load.csv", result.rules).table
    assert later.get_columns()[0].to_list() == [1.234, 1e-30, None]
    assert later.rows()[0][:5] == result.table.rows()[0][:5]


def test_spark_gives_the_same_table_and_changes_without_python(spark):
    frame = read_customers().with_columns(
        seen=pl.Series(
            [f"1/{13 + n % 9}/2024 {1 + n % 12}:05:{n:02} {'AP'[n % 2]}M" for n in range(60)]
        ),
        sent=pl.Series([f"2024-02-{n % 30 + 1:02}T01:02:{n:02}.5+02:00" for n in range(60)]),
        weight=pl.Series([f"{n},5 {('kg', 'g')[n % 2]}" for n in range(60)]),
        note=pl.Series([" a  b\n", "e\u0301", "plain", "\u00a0", None, "007"] * 10),
        count=pl.int_range(60),
    )
    frame = pl.concat([frame, frame.head(1)])
    learned = clean_table(frame, examples={"customer": {"C-1001": "1001/C"}})
    recipe = learned.recipe
    for step in (
        DropDuplicatesStep(),
        build_correction(open_table(frame), 4, "city", "Salem"),
        CorrectStep(column="balance", key={"customer": "C-1002"}, old="N/A", new="$3.00"),
    ):
        recipe = recipe.add_step(step)
    rules = learned.rules.with_recipe(recipe)
    expected, actual = (
        clean_table(frame, rules),
        clean_table(spark.createDataFrame(frame.to_arrow()), rules),
    )
    table = pl.DataFrame(actual.table.toArrow()).with_columns(
        pl.col("sent").dt.convert_time_zone("UTC")
    )
    assert_frame_equal(table, expected.table, check_row_order=False)
    changes = pl.DataFrame(actual.changes.toArrow()).drop("row")
    assert_frame_equal(changes, expected.changes.drop("row"), check_row_order=False)
    assert "Python" not in actual.table._jdf.queryExecution().executedPlan().toString()


def test_spark_learns_the_same_recipe(spark, tmp_path):
    frame = read_customers().select("city", "balance", day=pl.date(2024, 1, 2))
    result = clean_table(spark.createDataFrame(frame.to_arrow()))
    assert result.recipe == clean_table(frame).recipe
    result.write(tmp_path / "out.parquet")
    assert_frame_equal(
        pl.read_parquet(tmp_path / "out.parquet"), clean_table(frame).table, check_row_order=False
    )
    assert "2 set to null" in str(result)


def test_only_the_listed_steps_apply():
    rules = Rules({}, Recipe((TrimStep(),)))
    assert clean_column([" a  b ", "N/A", ""], rules=rules).table["x"].to_list() == [
        "a b",
        "N/A",
        None,
    ]
