import datetime
import re
import zipfile

import openpyxl
import pytest
from support.tables import apply_repairs, read_rows, save_workbook, select_all_cells

from regrain.errors import InputError
from regrain.storage.sources import open_table
from regrain.storage.table import NATIVE

DAY = datetime.datetime(2024, 1, 31)


@pytest.fixture
def workbook_path(tmp_path):
    def configure(workbook):
        sheet = workbook.active
        sheet.title = "Orders"
        for row in (4, 5, 7):
            sheet.cell(row, 2).number_format = "00000"
        sheet["C5"].font = openpyxl.styles.Font(bold=True)
        other = workbook.create_sheet("Sums")
        other.append(["what", "total"])
        other.append(["zips", "=SUM(Orders!B4:B7)"])

    rows = [
        ["Orders of March"],
        [],
        [None, "zip", "code", "day", "price"],
        [None, 501, "A-1", DAY, 1.5],
        [None, 10001, "a-2", DAY, 2],
        [],
        [None, 2134, DAY, "soon", "ask"],
    ]
    return save_workbook(tmp_path / "in.xlsx", rows, configure)


def read_members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def edit_sheet(path, transform):
    before = read_members(path)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in before.items():
            archive.writestr(name, transform(data) if name.endswith("sheet1.xml") else data)


def test_titles_zero_padding_and_typed_cells(workbook_path):
    table = open_table(workbook_path)
    assert read_rows(table) == [
        ("zip", "code", "day", "price"),
        ("00501", "A-1", NATIVE, NATIVE),
        ("10001", "a-2", NATIVE, NATIVE),
        ("02134", "2024-01-31", "soon", "ask"),
    ]
    assert select_all_cells(table)["line"].unique().to_list() == [4, 5, 7]
    assert re.search(r"'Orders'.*'Sums'.*starts at row 3.*1 blank row", " ".join(table.notes))


def test_zero_padding_with_punctuation(tmp_path):
    def pad(workbook):
        workbook.active["A2"].number_format = r"000\-00\-0000"

    path = save_workbook(tmp_path / "a.xlsx", [["ssn"], [1234567]], pad)
    assert read_rows(path)[1] == ("001-23-4567",)


def test_sheet_selection_by_name_or_number(workbook_path):
    assert (
        read_rows(workbook_path, sheet="sums")[0]
        == read_rows(workbook_path, sheet=2)[0]
        == ("what", "total")
    )
    assert "no stored result" in open_table(workbook_path, sheet="Sums").notes[0]
    with pytest.raises(InputError, match=r"no sheet 'Stock'.*'Orders', 'Sums'"):
        open_table(workbook_path, sheet="Stock")


def test_wrong_declared_dimensions_drop_no_rows(workbook_path):
    edit_sheet(
        workbook_path, lambda xml: re.sub(rb'dimension ref="[^"]*"', b'dimension ref="A1"', xml)
    )
    assert open_table(workbook_path).count_rows() == 3


def test_invalid_workbook_is_rejected(workbook_path, tmp_path):
    with pytest.raises(InputError, match="is empty"):
        open_table(save_workbook(tmp_path / "empty.xlsx", []))
    workbook_path.write_bytes(workbook_path.read_bytes()[:-200])
    with pytest.raises(InputError, match=r"in\.xlsx is not a valid workbook"):
        open_table(workbook_path)


def test_repair_preserves_other_xml(workbook_path, tmp_path):
    output = tmp_path / "out.xlsx"
    apply_repairs(workbook_path, {}, output)
    assert output.read_bytes() == workbook_path.read_bytes()

    apply_repairs(workbook_path, {("code", "a-2"): "=A<2 & é", ("zip", "00501"): "00502"}, output)
    sheet = openpyxl.load_workbook(output)["Orders"]
    assert (sheet["B4"].value, sheet["B4"].number_format) == (502, "00000")
    assert (sheet["C5"].value, sheet["C5"].data_type, sheet["C5"].font.b) == ("=A<2 & é", "s", True)

    def read_unchanged_xml(path):
        changed = rb'<c r="(B4|C5)".*?</c>| fullCalcOnLoad="1"'
        return {name: re.sub(changed, b"", data) for name, data in read_members(path).items()}

    assert read_unchanged_xml(output) == read_unchanged_xml(workbook_path)
    assert read_members(output)["xl/workbook.xml"].count(b'fullCalcOnLoad="1"') == 1


def test_repair_without_cell_references(tmp_path):
    path = save_workbook(tmp_path / "in.xlsx", [["a", "b"], ["x", "y"], ["y", "x"]])
    edit_sheet(path, lambda xml: re.sub(rb' r="\w+"', b"", xml))
    apply_repairs(path, {("b", "x"): "z"}, tmp_path / "out.xlsx", header=True)
    assert read_rows(tmp_path / "out.xlsx", header=True)[1:] == [("x", "y"), ("y", "z")]


def test_formula_repair_is_rejected(workbook_path, tmp_path):
    formula = b'<c r="C5" t="str"><f>LOWER("A-2")</f><v>a-2</v></c>'
    edit_sheet(workbook_path, lambda xml: re.sub(rb'<c r="C5".*?</c>', formula, xml))
    with pytest.raises(InputError, match="cell C5 needs a repair but holds a formula"):
        apply_repairs(workbook_path, {("code", "a-2"): "A-2"}, tmp_path / "out.xlsx")
    assert list(tmp_path.iterdir()) == [workbook_path]
