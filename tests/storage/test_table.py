"""The same filters return the same cells from every source."""

import datetime
import re
from collections import Counter

import polars as pl
import pytest
from support.tables import (
    SOURCES,
    TEXT_FILES,
    UNORDERED,
    as_polars,
    build_updates,
    create_source,
    select_invalid_cells,
)

from regrain.errors import InputError
from regrain.regular import parse
from regrain.storage.sources import open_table
from regrain.storage.table import NATIVE, CellFilter

SPECIAL_NAME = 'it\'s "odd" `x`.y %s :z ^.*$'
REGEXES = {"code": r"[A-Z]\.[0-9]{2}|ab|cd", SPECIAL_NAME: r"(é|😀|'|\\)+\$\{x\}"}
CODES = ["A.12", "AX12", "A.12\n", "xA.12y", "abx", "ab", None, "", " ", "a.12", "00501", "AX12"]
SPECIAL_VALUES = [
    "é${x}",
    "😀'\\${x}",
    "e${x}",
    "\\\\${x}",
    "%",
    None,
    "a,b;c",
    'a"b',
    "NA",
    "é",
    "1.10",
    "é",
]
TABLE = pl.DataFrame(
    {
        "id": range(10, 22),
        "code": CODES,
        SPECIAL_NAME: SPECIAL_VALUES,
        "zip": ["1", "1", "1", "12", "12", "12", None, "3", "1", "1'\\", "1'\\", "1"],
        "city": ["23", "x", None, "3", "23", "3", "x", "x", "😀", "é", "e", "23"],
    }
)
EXPECTED = {"1": "23", "12": "3", "1'\\": "é"}
FILTERS = [
    CellFilter("city", determinant="zip", expected=EXPECTED, include_empty=True),
    CellFilter("code", not_matching=parse(REGEXES["code"]), include_empty=True),
    CellFilter(
        SPECIAL_NAME,
        not_matching=parse(REGEXES[SPECIAL_NAME]),
        in_values=frozenset({"😀'\\${x}", "\0"}),
    ),
    CellFilter("id", not_in_values=frozenset(map(str, range(11, 21)))),
]


def iter_expected_cells():
    for row, (id_, code, special, zip_, city) in enumerate(TABLE.rows()):
        if id_ in (10, 21):
            yield row, "id", str(id_), ""
        if not re.fullmatch(REGEXES["code"], code or ""):
            yield row, "code", code or "", ""
        if special and (not re.fullmatch(REGEXES[SPECIAL_NAME], special) or special == "😀'\\${x}"):
            yield row, SPECIAL_NAME, special, ""
        if not city:
            yield row, "city", "", ""
        elif EXPECTED.get(zip_, city) != city:
            yield row, "city", city, zip_


def open_source(kind, frame, request, **options):
    source, source_options = create_source(kind, frame, request)
    return open_table(source, **source_options, **options)


@pytest.mark.parametrize("kind", SOURCES)
def test_filters_counts_findings_and_updates(kind, request):
    table = open_source(kind, TABLE, request, key="id")
    expected = list(iter_expected_cells())
    selection = table.select_cells(FILTERS)
    counts = Counter(cell[1:] for cell in expected)
    ranked = sorted(counts, key=lambda cell: (-counts[cell], cell[1], cell[2], cell[0]))
    assert selection.count_distinct().rows() == [(*cell, counts[cell]) for cell in ranked]
    most_frequent = {cell[0]: cell for cell in reversed(ranked)}
    assert {row[:3] for row in selection.count_distinct(1).rows()} == set(most_frequent.values())

    findings = pl.DataFrame(
        [("code", "AX12", "", "suspect", "A.12", 1), ("city", "x", "1", None, None, None)],
        schema=["column", "value", "determinant", "kind", "suggestion", "at"],
        orient="row",
    )
    cells = selection.join_findings(findings, {"kind": "invalid", "suggestion": None, "at": 0})
    expected.remove((1, "city", "x", "1"))
    assert cells.collect().drop("line", "file", strict=False).rows() == [
        (
            None if kind in UNORDERED else row,
            str(10 + row),
            column,
            value,
            *(("suspect", "A.12", 1) if value == "AX12" else ("invalid", None, 0)),
        )
        for row, column, value, _ in expected
    ]
    assert pl.concat(cells.iter_batches()).equals(cells.collect())
    groups = cells.collect().group_by("column", "kind", maintain_order=True)
    assert cells.count_by_kind().rows() == groups.len().rows()
    assert sorted(cells.get_first_cells(2).rows(), key=str) == sorted(
        groups.head(2).select(cells.collect().columns).rows(), key=str
    )
    assert cells.filter_not_null("suggestion").collect()["key"].to_list() == ["11", "21"]
    assert select_invalid_cells(table, []).collect().is_empty()

    assert table.count_rows() == 12
    text = TABLE.cast(pl.String).rows()
    assert table.sample_rows(12).columns == TABLE.columns
    assert table.sample_rows(12).rows() == [tuple(cell or None for cell in row) for row in text]
    with pytest.raises(InputError, match=r"no column 'Zipp'\. Did you mean 'zip'"):
        table.select_cells([CellFilter("Zipp")])

    fixed = as_polars(table.apply_updates(cells))
    assert fixed.columns == TABLE.columns
    assert [code or None for code in fixed["code"]] == [
        "A.12" if code == "AX12" else code or None for code in CODES
    ]
    assert fixed[SPECIAL_NAME].to_list() == SPECIAL_VALUES


@pytest.mark.parametrize("kind", ["polars", "lazy", "glob", *UNORDERED])
def test_samples_are_uniform_deterministic_and_keep_row_locations(kind, request):
    numbers = pl.DataFrame({"n": range(600), "phase": [n % 6 for n in range(600)]})
    table = open_source(kind, numbers, request, key="n")
    sample = table.sample_rows(100).cast(pl.Int64)
    assert sample.equals(table.sample_rows(100).cast(pl.Int64))
    assert sample["n"].n_unique() == 100
    assert sample["n"].is_sorted()
    assert (sample["n"] // 100).n_unique() == sample["phase"].n_unique() == 6

    sampled_table = table.sample_table(50)
    cells = select_invalid_cells(
        sampled_table, [CellFilter("n", not_in_values=frozenset())]
    ).collect()
    assert sampled_table.count_rows() == cells.height == 50
    assert cells["key"].to_list() == cells["value"].to_list()
    assert cells["value"].to_list() == table.sample_table(50).sample_rows(50)["n"].to_list()
    if kind not in UNORDERED:
        assert cells["row"].to_list() == cells["value"].cast(pl.Int64).to_list()


@pytest.mark.parametrize("kind", sorted(set(SOURCES) - {*TEXT_FILES, "sqlite"}))
def test_typed_cells(kind, request):
    day = datetime.date(2024, 1, 31)
    typed = pl.DataFrame(
        {
            "count": [501, -7, None],
            "whole": [10001.0, None, 3e9],
            "price": [1.5, 2.0, None],
            "day": [day, day, None],
            "paid": [True, None, False],
        }
    )
    table = open_source(kind, typed, request)
    assert [column.native for column in table.columns] == [None, None, "number", "date", "boolean"]
    assert table.sample_rows(3).rows() == [
        ("501", "10001", NATIVE, NATIVE, NATIVE),
        ("-7", None, NATIVE, NATIVE, None),
        (None, "3000000000", None, None, NATIVE),
    ]
    filters = [
        CellFilter(name, not_matching=parse("[0-9]+"), include_empty=name == "day")
        for name in typed.columns
    ]
    assert select_invalid_cells(table, filters).collect().select("column", "value").rows() == [
        ("count", "-7"),
        ("day", ""),
    ]
    changes = build_updates(table, {("count", "-7"): "7", ("whole", "10001"): "10002"})
    fixed = as_polars(table.apply_updates(changes))
    assert fixed.select("count", "whole").cast(pl.Float64).fill_nan(None).rows() == [
        (501, 10002),
        (7, None),
        (None, 3e9),
    ]
    if kind != "xlsx":
        assert not table.columns[0].can_store("00501")
    if kind in ("dict", "polars", "pandas", "pyarrow", "parquet", "spark"):
        with pytest.raises(InputError, match="cannot hold the repair '00501'"):
            table.apply_updates(build_updates(table, {("count", "501"): "00501"}))


@pytest.mark.parametrize("kind", SOURCES)
def test_count_values(kind, request):
    table = open_source(kind, TABLE, request)
    assert table.count_values("code") == Counter(code or "" for code in CODES)


def test_count_values_rejects_a_native_column():
    with pytest.raises(InputError, match="column 'price' as number values"):
        open_table({"price": [1.5]}).count_values("price")


@pytest.mark.parametrize("kind", sorted(set(SOURCES) - {"jsonl"}))
def test_a_table_without_rows(kind, request):
    table = open_source(kind, pl.DataFrame(schema={"a": pl.String, "b": pl.String}), request)
    assert table.count_rows() == 0
    assert table.sample_rows(5).schema == {"a": pl.String, "b": pl.String}
    assert select_invalid_cells(table, [CellFilter("a", include_empty=True)]).collect().is_empty()


@pytest.mark.parametrize("kind", SOURCES)
def test_filter_selects_matching_cells(kind, request):
    filters = [CellFilter("code", matching=parse("(ab|AX12)?"))]
    cells = select_invalid_cells(open_source(kind, TABLE, request), filters).collect()
    assert cells["value"].to_list() == ["AX12", "ab", "AX12"]
