"""`fix` changes what it logs, and nothing else."""

import random

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.columns import GENERATORS, generate_column

import regrain
from regrain.quality import Rule

NOISE_CHARACTERS = st.sampled_from(["O", "l", " ", "\u00a0", ",", "x", '"', "é"])


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.lists(st.sampled_from(sorted(GENERATORS)), min_size=1, max_size=3, unique=True),
    st.lists(st.tuples(st.integers(0, 99), st.integers(0, 6), NOISE_CHARACTERS), max_size=6),
)
def test_only_logged_cells_change(kinds, substitutions):
    table = {kind: generate_column(kind, 100) for kind in kinds}
    for row, offset, character in substitutions:
        cells = table[kinds[row % len(kinds)]]
        cells[row] = cells[row][:offset] + character + cells[row][offset + 1 :]
    fixed = regrain.fix(table)
    differing = {
        (row, name, old, new)
        for name, cells in table.items()
        for row, (old, new) in enumerate(zip(cells, fixed.table[name], strict=True))
        if old != new
    }
    assert differing == set(fixed.changes.select("row", "column", "old", "new").rows())
    assert len(fixed.changes) + len(fixed.left) == len(regrain.profile(table).findings)


@pytest.mark.parametrize("seed", range(3))
def test_clean_file_is_unchanged(tmp_path, seed):
    source, output = tmp_path / "in.csv", tmp_path / "out.csv"
    pl.DataFrame({kind: generate_column(kind, 200, seed) for kind in GENERATORS}).write_csv(source)
    assert regrain.fix(source, output=output).changes.is_empty()
    assert output.read_bytes() == source.read_bytes()


def test_repairs_follow_user_regex():
    table = {
        "id": ["AB-12", "ab-34", "CD-5O", "EF-", "GH-78 "],
        "zip": ["501", "2134"] + ["90210"] * 3,
    }
    fixed = regrain.fix(table, regrain.Rules({"id": "[A-Z]{2}-[0-9]{2}", "zip": "[0-9]{5}"}))
    assert fixed.table["id"] == ["AB-12", "AB-34", "CD-50", "EF-", "GH-78"]
    assert fixed.table["zip"][:2] == ["00501", "02134"]
    assert fixed.left["value"].to_list() == ["EF-"]


def test_decisions_are_applied():
    table = {"amount": [*generate_column("amount"), "$7l9.31", "$1O.00", "free", "$5"]}
    rule = Rule(
        (r"\$[0-9]+\.[0-9]{2}",), accepted=("free",), kept=("$1O.00",), repairs={"$5": "$5.00"}
    )
    fixed = regrain.fix(table, regrain.Rules({"amount": rule}))
    assert fixed.table["amount"][-4:] == ["$719.31", "$1O.00", "free", "$5.00"]


def test_leading_zeros_are_restored_in_postcodes_only():
    numbers = [str(number) for number in random.Random(0).sample(range(1000, 100_000), 400)]
    fixed = regrain.fix({"Zip Code": numbers, "income_by_zip": numbers[::-1]}).table
    assert fixed["Zip Code"] == [number.zfill(5) for number in numbers]
    assert fixed["income_by_zip"] == numbers[::-1]


def test_integer_column_keeps_its_type():
    numbers = random.Random(0).sample(range(1000, 100_000), 400)
    fixed = regrain.fix(pl.DataFrame({"zip": numbers}))
    assert fixed.table["zip"].to_list() == numbers
    assert fixed.left["reason"][0] == "leading zeros were lost"


def test_output_cannot_overwrite_input(tmp_path):
    source = tmp_path / "in.csv"
    source.write_text("zip\n12345\n")
    with pytest.raises(regrain.InputError):
        regrain.fix(source, output=tmp_path / "." / "in.csv")
