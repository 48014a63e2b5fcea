"""In every file format, a repair changes its cells and no others."""

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.tables import apply_repairs, build_updates, read_rows

from regrain.storage.sources import open_table
from regrain.storage.table_writer import write_records

CELL = st.lists(
    st.sampled_from([*"a1 ,\"'\\<&=é😀\n\r\x1b", "_x000D_", "}", ":"]), min_size=1, max_size=3
).map("".join)


@pytest.mark.parametrize("extension", ["jsonl", "parquet", "xlsx"])
@settings(derandomize=True, deadline=None, database=None, max_examples=25)
@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=5), CELL, st.data())
def test_only_the_repaired_cells_change(tmp_path_factory, extension, rows, new_text, data):
    directory = tmp_path_factory.mktemp("repair")
    path, output = directory / f"in.{extension}", directory / f"out.{extension}"
    write_records(pl.DataFrame(rows, ["left", "right"], orient="row"), path)
    apply_repairs(path, {}, output, header=True)
    assert output.read_bytes() == path.read_bytes()

    old_text = data.draw(st.sampled_from(rows))[1]
    apply_repairs(path, {("right", old_text): new_text}, output, header=True)
    assert read_rows(output, header=True)[1:] == [
        (a, new_text if b == old_text else b) for a, b in rows
    ]


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_inert_text_does_not_become_a_formula_in_a_conversion(tmp_path, extension):
    source = tmp_path / f"in.{extension}"
    frame = pl.DataFrame({"id": ["1", "2"], "note": ["  =1+1", "b"]})
    getattr(frame, f"write_{extension}")(source)
    table = open_table(source)
    table.apply_updates(build_updates(table, {("note", "  =1+1"): "=1+1"}), tmp_path / "out.tsv")
    assert pl.read_csv(tmp_path / "out.tsv", separator="\t")["note"].to_list() == ["'=1+1", "b"]
