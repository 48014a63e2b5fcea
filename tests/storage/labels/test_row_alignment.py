from datetime import date, datetime
from decimal import Decimal

import pytest

from regrain.storage.labels import align_row


@pytest.mark.parametrize(
    ("text", "cell", "expected"),
    [
        ("KEDAI MAJU SDN BND\n789-W", "Kedai Maju Sdn Bhd", ["KEDAI MAJU SDN BND"]),
        ("at 5,Elm Road.\nYork. Tel", "5, Elm Road, York.", ["5,Elm Road.\nYork."]),
        ("Total RM489.30, cash 500.00", 489.3, ["489.30"]),
        ("Total 489.30", "489.3", ["489.30"]),
        ("Summe 2.321,00 EUR", Decimal(2321), ["2.321,00"]),
        ("9 pens 9.00", 9.0, ["9.00"]),
        ("Sum 0.30", 0.1 + 0.2, ["0.30"]),
        ("Refund -12.50 of 12.50", -12.5, ["-12.50"]),
        ("2 at 2.13 on 2/3/2024", 2, ["2"]),
        ("Order 00123, not 123", "00123", ["00123"]),
        ("on 25/12/2018 8:13", date(2018, 12, 25), ["25/12/2018"]),
        ("on 3 April 2021", datetime(2021, 4, 3), ["3 April 2021"]),
        ("on 3 April 2021", "2021-04-03", ["3 April 2021"]),
        ("Oak tray 2 9.50\nwith lid\nTotal", "Oak tray with lid", ["Oak tray", "with lid"]),
        ("北京市朝阳区", "朝阳区", ["朝阳区"]),
        ("Total 489.80", 489.3, []),
        ("Order INV-2047", "INV-2041", []),
        ("by Harbour Foods", "Orbit Cycles", []),
    ],
)
def test_cell_is_aligned(text, cell, expected):
    record = align_row(text, {"slot": cell})
    assert [text[start:end] for start, end, _ in record["label"]] == expected
    assert record["skipped"] == ([] if expected else [("slot", cell)])


def test_quantity_is_labelled_only_in_its_line_item():
    text = "Page 1 of 2\nOak tray 2 9.50\nBrass hook 1 3.25"
    record = align_row(text, {"item": "Oak tray | Brass hook", "quantity": [2, 1]})
    assert [start for start, _, slot in record["label"] if slot == "quantity"] == [21, 39]


@pytest.mark.parametrize("cell", [None, float("nan"), "", " ", []])
def test_empty_cell_is_neither_labelled_nor_skipped(cell):
    record = align_row("nan", {"slot": cell})
    assert record["label"] == record["skipped"] == []
