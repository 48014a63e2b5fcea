import pytest
from support.tables import read_rows, save_workbook

ORDERS = [("code", "town"), *((f"A{number}", "Oslo") for number in range(6))]


def save_sheets(path, title, rows, table_state="visible"):
    def configure(workbook):
        workbook.active.title = title
        sheet = workbook.create_sheet("Orders")
        sheet.sheet_state = table_state
        for row in ORDERS:
            sheet.append(row)

    return save_workbook(path, rows, configure)


@pytest.mark.parametrize(
    ("title", "rows"),
    [
        ("Sheet1", [["Exported from the order system"], ["Exported on 3 May"]]),
        ("Sheet1", [["Orders"], [], ["Period:", "May"], ["Prepared by:", "Sales"]]),
        ("Sheet1", [["Orders"]]),
        ("Read me", [["column", "type", "meaning"], *[["code", "text", "the order"]] * 9]),
    ],
)
def test_cover_sheet_is_skipped(tmp_path, title, rows):
    path = save_sheets(tmp_path / "in.xlsx", title, rows)
    assert read_rows(path) == ORDERS
    assert read_rows(path, sheet=title) != ORDERS


@pytest.mark.parametrize(
    "rows",
    [
        [("address",), ("12 High Street",), ("7 Mill Lane",), ("90 Park Road",)],
        [("code", "name"), ("A1", "Nuts and bolts")],
    ],
)
def test_small_table_is_no_cover_sheet(tmp_path, rows):
    assert read_rows(save_sheets(tmp_path / "in.xlsx", "Sheet1", rows)) == rows


def test_hidden_table_does_not_replace_a_cover_sheet(tmp_path):
    rows = [("Remarks on orders",), ("Two were sent late",)]
    assert read_rows(save_sheets(tmp_path / "in.xlsx", "Sheet1", rows, "hidden")) == rows
