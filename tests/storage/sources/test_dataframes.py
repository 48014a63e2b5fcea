import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support.tables import apply_repairs, read_rows, select_all_cells

from regrain.errors import InputError
from regrain.storage.sources import open_table
from regrain.storage.table import NATIVE


def test_pandas_keeps_its_index_labels_and_types():
    def build_frame(code, number):
        columns = {
            "text": ["a", None, code],
            "objects": pd.Series(["a", 5, code], dtype=object),
            "python": pd.Series(["a", None, code], dtype="string[python]"),
            "words": pd.Categorical(["a", "a", code], dict.fromkeys(["a", "x", code])),
            7: pd.Series([1, None, number], dtype="Int32"),
            "whole": [1.0, np.nan, number],
            "when": pd.to_datetime(["2024-01-31", None, "2024-02-01"]),
        }
        return pd.DataFrame(columns).set_axis(pd.Index(["r", "r", "q"], name="id"))

    source = build_frame("x", 3)
    repairs = {(name, "x"): "y" for name in ("text", "objects", "python", "words")}
    fixed = apply_repairs(source, repairs | {("7", "3"): "4", ("whole", "3"): "4"})
    pd.testing.assert_frame_equal(fixed, build_frame("y", 4))
    pd.testing.assert_frame_equal(source, build_frame("x", 3))


def test_polars_keeps_its_types_eager_or_lazy():
    def build_frame(code):
        schema = {"^a.*$": pl.String, "*": pl.Categorical, "": pl.Enum(["a", "x", "y"])}
        return pl.DataFrame({name: pl.Series(["a", code], dtype=t) for name, t in schema.items()})

    source, repairs = build_frame("x"), {(name, "x"): "y" for name in ("^a.*$", "*", "column_3")}
    for fixed in apply_repairs(source, repairs), apply_repairs(source.lazy(), repairs).collect():
        assert (fixed.schema, fixed.rows()) == (source.schema, build_frame("y").rows())
    assert source.rows() == build_frame("x").rows()


def test_pyarrow_keeps_its_schema():
    source = pa.table({"a": ["x", None], "n": pa.array([1, 2], pa.int8())}, metadata={"k": "v"})
    for table in source, source.to_batches()[0]:
        fixed = apply_repairs(table, {("a", "x"): "y", ("n", "2"): "3"})
        assert type(fixed) is type(table)
        assert fixed.schema.equals(source.schema, check_metadata=True)
        assert fixed.to_pydict() == {"a": ["y", None], "n": [1, 3]}


def test_python_values_of_mixed_types():
    source = {
        "zip": [501, "1O001", 2134.0, float("nan")],
        "price": (1.5, 2, "ask", None),
        "code": np.array(["a", "b", 1.5, "c"], dtype=object),
    }
    assert read_rows(source)[1:] == [
        ("501", NATIVE, "a"),
        ("1O001", NATIVE, "b"),
        ("2134", "ask", "1.5"),
        (None, None, "c"),
    ]
    fixed = apply_repairs(source, {("zip", "501"): "502", ("zip", "1O001"): "10001"})
    assert fixed["zip"][:3] == [502, "10001", 2134.0]
    assert source["zip"][0] == 501


def test_composite_key_includes_native_values():
    table = open_table(pl.DataFrame({"a": ["x"], "b": [1.5]}), key=["b", "a"])
    assert select_all_cells(table)["key"][0] == "1.5, x"


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ({"a": [1], "b": []}, {}, "differ in length"),
        ({"a": "text"}, {}, "must be a list"),
        (["a"], {}, "A list is not a table"),
        ({"a": [1]}, {"key": "id"}, "no column 'id'. It has 'a'"),
        ({"a": [1]}, {"table": "t"}, "for a database"),
    ],
)
def test_invalid_arguments(source, options, message):
    with pytest.raises(InputError, match=message):
        open_table(source, **options)


def test_arrow_types_that_polars_lacks():
    def build_table(code):
        runs = pa.RunEndEncodedArray.from_arrays([2], ["a"])
        wide = pa.array([1, 2], pa.decimal256(50, 2))  # BigQuery's BIGNUMERIC
        return pa.table({"code": ["A1", code], "runs": runs, "wide": wide})

    assert read_rows(build_table("x"))[2] == ("x", "a", "2")
    assert apply_repairs(build_table("x"), {("code", "x"): "X1"}) == build_table("X1")


def test_a_long_integer_among_floats_is_written_exactly(tmp_path):
    apply_repairs({"n": [2**60 + 1, 1.5]}, {}, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split() == ["n", str(2**60 + 1), "1.5"]
