import datetime
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support.tables import apply_repairs, build_updates, read_rows

from regrain.errors import InputError
from regrain.storage.sources import open_table

REPAIR = {("code", "a"): "A"}
DECIMALS = st.integers(-(10**9), 10**9).map(lambda number: Decimal(number).scaleb(-2))
MODERN_TIMES = st.datetimes(datetime.datetime(1700, 1, 1), datetime.datetime(2200, 1, 1))
PAIRS = st.dictionaries(st.text(max_size=2), st.integers(0, 9), max_size=2).map(
    lambda mapping: list(mapping.items())
)
STRATEGY_BY_TYPE = {
    pa.null(): st.none(),
    pa.bool_(): st.booleans(),
    pa.int8(): st.integers(-128, 127),
    pa.int64(): st.integers(-(2**63), 2**63 - 1),
    pa.uint64(): st.integers(0, 2**64 - 1),
    pa.float16(): st.floats(width=16, allow_nan=False, allow_infinity=False),
    pa.float32(): st.floats(width=32, allow_nan=False, allow_infinity=False),
    pa.float64(): st.floats(allow_nan=False, allow_infinity=False),
    pa.decimal32(9, 2): st.just(Decimal("1.25")),
    pa.decimal64(18, 2): DECIMALS,
    pa.decimal128(38, 2): DECIMALS,
    pa.decimal256(70, 2): DECIMALS | st.just(Decimal("9" * 60 + ".01")),
    pa.string(): st.text(),
    pa.large_string(): st.text(),
    pa.string_view(): st.text(),
    pa.binary(): st.binary(),
    pa.binary(2): st.binary(min_size=2, max_size=2),
    pa.date32(): st.dates(),
    pa.time32("ms"): st.times().map(lambda time: time.replace(microsecond=0)),
    pa.time64("us"): st.times(),
    pa.timestamp("us"): st.datetimes(),
    pa.timestamp("us", "+05:30"): MODERN_TIMES,
    pa.timestamp("us", "Europe/Paris"): MODERN_TIMES,
    pa.duration("us"): st.integers(-(10**15), 10**15),
    pa.dictionary(pa.int32(), pa.string()): st.text(),
    pa.list_(pa.int8()): st.lists(st.integers(0, 9), max_size=2),
    pa.list_(pa.timestamp("us", "-03:30")): st.lists(MODERN_TIMES, max_size=2),
    pa.struct({"x": pa.string()}): st.fixed_dictionaries({"x": st.text()}),
    pa.map_(pa.string(), pa.int8()): PAIRS,
    pa.json_(): st.just('{"a": 1}'),
    pa.uuid(): st.binary(min_size=16, max_size=16),
}


def write_table(path, array, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({"code": ["a"] * len(array), "value": array}), path, **options)
    return path


@pytest.mark.parametrize("arrow_type", STRATEGY_BY_TYPE, ids=str)
@settings(max_examples=4, derandomize=True, deadline=None, phases=[Phase.generate])
@given(data=st.data())
def test_every_arrow_type_round_trips(tmp_path_factory, arrow_type, data):
    directory = tmp_path_factory.mktemp("types")
    values = data.draw(st.lists(STRATEGY_BY_TYPE[arrow_type], min_size=2, max_size=3))
    path = write_table(directory / "in.parquet", pa.array([*values, None], arrow_type))
    for extension in ("parquet", "csv", "jsonl", "xlsx"):
        apply_repairs(path, REPAIR, directory / f"out.{extension}")
        assert read_rows(directory / f"out.{extension}")[-1] == ("A", None)
    before, after = (pq.read_table(file)["value"] for file in (path, directory / "out.parquet"))
    assert (after.type, after.to_pylist()) == (before.type, before.to_pylist())


@pytest.mark.parametrize(
    ("value", "arrow_type", "expected"),
    [
        (0, pa.timestamp("ms", "+05:30"), "1970-01-01T00:00:00.000+0000"),
        (Decimal("9" * 60), pa.decimal256(70, 0), "9" * 60),
        ([("k", 1)], pa.map_(pa.string(), pa.int8()), '{"k": 1}'),
        ('{"a":1}', pa.json_(), '{"a":1}'),
    ],
)
def test_types_that_polars_lacks_are_written_to_csv(tmp_path, value, arrow_type, expected):
    path = write_table(tmp_path / "in.parquet", pa.array([value], arrow_type))
    apply_repairs(path, REPAIR, tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv", infer_schema=False).rows() == [("A", expected)]


def test_int96_far_dates_are_preserved(tmp_path):
    times = [datetime.datetime(9999, 12, 31, 23, 59, 59), datetime.datetime(1, 1, 1, 5, 0, 1)]
    path = write_table(tmp_path / "in.parquet", times, use_deprecated_int96_timestamps=True)
    apply_repairs(path, REPAIR, tmp_path / "out.parquet")
    copied = pq.read_table(tmp_path / "out.parquet", coerce_int96_timestamp_unit="us")
    assert copied["value"].to_pylist() == times
    assert apply_repairs(path, REPAIR)["value"].to_list() == times


def test_int96_nanoseconds_are_preserved(tmp_path):
    times = pa.array([1, -1, 10**18 + 1], pa.timestamp("ns"))
    path = write_table(tmp_path / "in.parquet", times, use_deprecated_int96_timestamps=True)
    apply_repairs(path, REPAIR, tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["value"].chunk(0) == times


def test_repair_adds_an_enum_category(tmp_path):
    path, output = tmp_path / "in.parquet", tmp_path / "out.parquet"
    pl.DataFrame({"code": pl.Series(["é;", "a", None], dtype=pl.Enum(["é;", "a"]))}).write_parquet(
        path
    )
    apply_repairs(path, {("code", "a"): "Ä"}, output)
    codes = pl.read_parquet(output)["code"]
    assert (codes.to_list(), codes.dtype) == (["é;", "Ä", None], pl.Enum(["é;", "a", "Ä"]))


def test_file_saved_again_is_refused(tmp_path):
    table = open_table(write_table(tmp_path / "in.parquet", [1, 2]))
    updates = build_updates(table, REPAIR)
    write_table(tmp_path / "in.parquet", [0, 1, 2])
    with pytest.raises(InputError, match="changed after it was read"):
        table.apply_updates(updates, tmp_path / "out.parquet")
    assert not (tmp_path / "out.parquet").exists()


@pytest.mark.parametrize("pattern", ["**/*.parquet", ""])
def test_partition_keys_are_columns(tmp_path, pattern):
    write_table(tmp_path / "y=2020/zip=0%2F1/part.parquet", [1])
    write_table(tmp_path / "y=2021/zip=__HIVE_DEFAULT_PARTITION__/part.parquet", [2])
    (tmp_path / "_SUCCESS").touch()
    assert apply_repairs(tmp_path / pattern, REPAIR).to_dicts() == [
        {"code": "A", "value": 1, "y": 2020, "zip": "0/1"},
        {"code": "A", "value": 2, "y": 2021, "zip": None},
    ]
