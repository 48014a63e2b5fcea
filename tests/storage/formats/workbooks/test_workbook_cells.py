import datetime
import zipfile
from decimal import Decimal

import openpyxl
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from openpyxl.worksheet.formula import ArrayFormula
from python_calamine import CalamineWorkbook
from support.tables import apply_repairs, build_updates, read_rows, save_workbook

from regrain.errors import InputError
from regrain.storage.sources import open_table
from regrain.storage.table_writer import write_records

ROWS = [["code", "note"], ["a", "x"], ["b", "y"], ["c", "z"]]
WHOLE_SECONDS = st.datetimes().map(lambda time: time.replace(microsecond=0))
CELL_STRATEGIES = {
    "text": st.text(min_size=1) | st.sampled_from(["=1+1", "_x0041_", "_x0041\r", " <&> "]),
    "boolean": st.booleans(),
    "integer": st.integers(-(2**63), 2**63 - 1),
    "float": st.floats(allow_nan=False) | st.just(0.30000000000000004),
    "decimal": st.decimals(-(10**17), 10**17, places=2),
    "date": st.dates(),
    "datetime": st.datetimes() | WHOLE_SECONDS,
    "time": st.times() | WHOLE_SECONDS.map(datetime.datetime.time),
}


def save_cell(path, value, number_format):
    def configure(workbook):
        workbook.active["B2"].number_format = number_format

    return save_workbook(path, [ROWS[0], ["a", value], *ROWS[2:]], configure)


def rewrite_members(path, *replacements):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for old, new in replacements:
        assert any(old in data for data in members.values())
        members = {name: data.replace(old, new) for name, data in members.items()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def parse_like(cell, original):
    """Convert `cell`, a typed value or its text, to the type of `original`."""
    kind = type(original)
    if kind in (datetime.date, datetime.datetime, datetime.time):
        return kind.fromisoformat(str(cell))
    return Decimal(str(cell)) if kind is Decimal else kind(cell)


@pytest.mark.parametrize("kind", CELL_STRATEGIES)
@settings(max_examples=15, derandomize=True, deadline=None, phases=[Phase.generate])
@given(data=st.data())
def test_every_cell_type_round_trips(tmp_path_factory, kind, data):
    path = tmp_path_factory.mktemp("cells") / "out.xlsx"
    values = data.draw(st.lists(CELL_STRATEGIES[kind], min_size=1, max_size=5))
    write_records(pl.DataFrame({"code": ["a"] * len(values), "value": values}), path)
    cells = apply_repairs(path, {("code", "a"): "A"}, header=True)["value"].to_list()
    if kind == "date":
        cells = [str(cell).removesuffix(" 00:00:00") for cell in cells]
    assert list(map(parse_like, cells, values, strict=True)) == values
    if kind != "text":  # calamine does not decode every _xHHHH_ escape
        sheet = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False)
        rows = sheet.to_python()[1:]
        assert list(map(parse_like, [row[1] for row in rows], values, strict=True)) == values


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (20240101, "yyyy-mm-dd", "20240101"),
        (501, "00000;@", "00501"),
        (501, "[Blue]00000_)", "00501"),
        (30.5 / 24, "[h]:mm", "30:30:00"),
        (-1.5 / 24, "[h]:mm", "-1:30:00"),
        (1, "yyyy-mm-dd", "1900-01-01"),
        (45322.5, "m/d/yy h:mm", "2024-01-31 12:00:00"),
    ],
)
def test_number_format_determines_the_value(tmp_path, value, number_format, expected):
    assert read_rows(save_cell(tmp_path / "in.xlsx", value, number_format))[1] == ("a", expected)


def test_strict_ooxml_with_an_empty_fill_is_read_and_repaired(tmp_path):
    old, new = b"http://schemas.openxmlformats.org/", b"http://purl.oclc.org/ooxml/"
    path = rewrite_members(
        save_cell(tmp_path / "in.xlsx", 501, "00000"),
        (old + b"spreadsheetml/2006/main", new + b"spreadsheetml/main"),
        (old + b"officeDocument/2006/relationships", new + b"officeDocument/relationships"),
        (b"</fills>", b"<fill/></fills>"),
    )
    apply_repairs(path, {("code", "a"): "A"}, tmp_path / "out.xlsx")
    assert read_rows(tmp_path / "out.xlsx")[1] == ("A", "00501")


def test_merged_value_fills_its_rows_and_is_repaired_once(tmp_path):
    path = save_workbook(tmp_path / "in.xlsx", ROWS, lambda book: book.active.merge_cells("A2:A3"))
    apply_repairs(path, {("code", "a"): "A"}, tmp_path / "out.xlsx")
    assert read_rows(tmp_path / "out.xlsx")[1:] == [("A", "x"), ("A", "y"), ("c", "z")]


def test_repair_inside_an_array_formula_is_refused(tmp_path):
    def configure(workbook):
        workbook.active["B2"] = ArrayFormula("B2:B4", "=UPPER(A2:A4)")

    path = save_workbook(tmp_path / "in.xlsx", ROWS, configure)
    with pytest.raises(InputError, match="B4 needs a repair but is part of an array formula"):
        apply_repairs(path, {("note", "z"): "Z"}, tmp_path / "out.xlsx")


def test_formula_text_stays_text(tmp_path):
    write_records(pl.DataFrame({"code": ["a"], "note": ["=1+1"]}), tmp_path / "in.xlsx")
    assert openpyxl.load_workbook(tmp_path / "in.xlsx").active["B2"].data_type == "s"
    apply_repairs(tmp_path / "in.xlsx", {("code", "a"): "A"}, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "code,note\nA,'=1+1\n"


def test_workbook_saved_again_is_refused(tmp_path):
    table = open_table(save_workbook(tmp_path / "in.xlsx", ROWS))
    updates = build_updates(table, {("code", "a"): "A"})
    save_workbook(tmp_path / "in.xlsx", [ROWS[0], ["new", "row"], *ROWS[1:]])
    with pytest.raises(InputError, match="changed after it was read"):
        table.apply_updates(updates, tmp_path / "out.xlsx")
    assert not (tmp_path / "out.xlsx").exists()


@pytest.mark.parametrize(
    ("old", "unit", "count", "cause"),
    [
        (b"</t>", b"x", 3_000_000, "100 times its size"),
        (b"</t>", b"x", 1_000_001, "more than 1,000,000 characters"),
        (b"</row>", b"<c><v>1</v></c>", 20_000, "more than 16,384 columns"),
    ],
)
def test_workbook_over_a_limit_is_refused(tmp_path, old, unit, count, cause):
    path = rewrite_members(save_workbook(tmp_path / "in.xlsx", ROWS), (old, unit * count + old))
    with pytest.raises(InputError, match=cause):
        open_table(path)


def test_header_row_selects_the_header(tmp_path):
    path = save_workbook(tmp_path / "in.xlsx", [["from", "to"], [], *ROWS])
    assert read_rows(path, header_row=3) == list(map(tuple, ROWS))


def test_total_row_and_repeated_header_are_not_data(tmp_path):
    header, rows = ["code", "amount"], [[f"A-{number}", number] for number in range(1, 9)]
    path = save_workbook(tmp_path / "in.xlsx", [header, *rows, header, *rows, ["Total", 72]])
    assert open_table(path).count_rows() == 16


def test_sheet_that_is_almost_empty_cells_is_refused(tmp_path):
    def configure(workbook):
        for number in range(5, 2500):
            workbook.active.cell(number, number, "a")

    with pytest.raises(InputError, match="expands to 6,240,003 cells"):
        open_table(save_workbook(tmp_path / "in.xlsx", ROWS, configure))
