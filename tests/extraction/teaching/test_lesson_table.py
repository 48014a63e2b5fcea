import shutil
from datetime import date
from decimal import Decimal
from email.message import EmailMessage
from pathlib import Path

import polars as pl
import pytest
from support.documents import documents_directory  # noqa: F401
from support.invoices import format_text, generate_invoice, generate_ledger
from support.lessons import (
    create_invoice_lesson,
    create_lesson,
    export_table,
    get_annotations,
    label_text,
    read_records,
)
from support.pdf_files import build_pdf, build_table_page, scan_page

import regrain
from regrain.errors import InputError
from regrain.extraction.teaching import Lesson

SLOTS = ["number", "issued", "customer", "total"]


def get_open_row(lesson):
    return export_table(lesson).row(by_predicate=pl.col("text") == lesson.sheet.text, named=True)


def test_ledger_gives_typed_rows_in_its_column_order():
    lesson = create_invoice_lesson()
    table = export_table(lesson)
    assert table.columns == ["document", "text", *SLOTS, "confidence", "unusual"]
    expected = [
        row | {"total": Decimal(str(row["total"]))} for row in generate_ledger(range(6, 10))
    ]
    assert table.select("text", *SLOTS).to_dicts() == expected
    extracted = regrain.train("l.jsonl").extract_table(table["text"])
    assert extracted.to_dicts() == table.select(extracted.columns).to_dicts()


def test_ledger_is_imported_once_and_new_rows_follow_slot_changes():
    lesson = create_invoice_lesson()
    lesson.rename_slot("total", "gross")
    lesson.rename_slot("gross", "amount")
    lesson.remove_slot("number")
    pl.DataFrame(generate_ledger(range(7))).write_csv("ledger.csv")
    lesson = Lesson(["d.jsonl"], "l.jsonl", ledger="ledger.csv")
    assert (len(read_records()), lesson.slots) == (7, ("issued", "customer", "amount"))


def test_ledger_without_matches_is_rejected():
    pl.DataFrame({"text": ["Ann speaks"], "total": [5]}).write_csv("ledger.csv")
    with pytest.raises(InputError, match="no cell was found"):
        create_lesson("Bo speaks", ledger="ledger.csv")


def test_unmatched_ledger_value_is_ranked_first_and_kept_until_corrected():
    ledger = generate_ledger(range(6))
    ledger[0]["issued"] = date(2001, 2, 3)
    pl.DataFrame(ledger).write_csv("ledger.csv")
    lesson = create_lesson(*(row["text"] for row in generate_ledger(range(8))), ledger="ledger.csv")
    first = lesson.table.get_page().rows[0]
    assert (first.status, first.row.confidence) == ("not in document", 0)
    assert "Skipped 1 of 24 cells" in lesson.notes[0]
    lesson.reopen(first.key)
    lesson.finish()
    assert export_table(lesson).select("issued", "confidence").row(0) == (date(2001, 2, 3), 1)
    lesson.reopen(first.key)
    label_text(lesson, f"{(issued := generate_invoice(0)[1]['issued']):%d/%m/%Y}", "issued")
    lesson.finish()
    assert export_table(lesson)["issued"][0] == issued


@pytest.mark.parametrize("is_finished", [False, True])
def test_unfinished_edits_are_exported(is_finished):
    lesson = create_invoice_lesson()
    key = lesson.sheet.key
    if is_finished:
        lesson.finish()
        lesson.reopen(key)
    before, net = get_open_row(lesson), lesson.sheet.text.split("Net ")[1].split()[0]
    label_text(lesson, net, "total")
    lesson.remove(0, len(lesson.sheet.text), "customer")
    label_text(lesson, "Thank you", "greeting")
    changes = {"total": Decimal(net.replace(",", "")), "customer": None, "greeting": "Thank you"}
    row = get_open_row(lesson)
    assert [row[slot] for slot in lesson.slots] == [(before | changes)[s] for s in lesson.slots]
    assert {row.key: row.status for row in lesson.table.get_page().rows}[key] == "unfinished"


def test_second_value_of_a_single_valued_slot_is_exported():
    lesson = create_invoice_lesson()
    customer = get_open_row(lesson)["customer"]
    label_text(lesson, "Fenwick", "customer", also=True)
    assert get_open_row(lesson)["customer"] == f"Fenwick | {customer}"


def test_typed_value_overrides_the_label_until_it_is_relabelled():
    lesson = create_invoice_lesson()
    key, text = lesson.sheet.key, lesson.sheet.text
    with pytest.raises(InputError, match="unambiguous date"):
        lesson.set_value("issued", "soon")
    for slot, value in ("issued", "3 Feb 2001"), ("total", "1.234"), ("customer", "Acme"):
        lesson.set_value(slot, value)
    lesson.rename_slot("customer", "buyer")
    lesson = Lesson(["d.jsonl"], "l.jsonl")
    expected = {"issued": date(2001, 2, 3), "total": Decimal("1.234"), "buyer": "Acme"}
    assert expected.items() <= get_open_row(lesson).items()
    lesson.finish()
    lesson.reopen(key)
    assert expected.items() <= get_open_row(lesson).items()
    label_text(lesson, "Fenwick", "buyer")
    lesson.set_value("total", "")
    row = get_open_row(lesson)
    assert (row["buyer"], f"Total {row['total']:,.2f}" in text) == ("Fenwick", True)


def test_column_order_is_that_of_slot_creation():
    lesson = create_lesson("Ann speaks in Room 4")
    lesson.add_slot("unused")
    label_text(lesson, "Room 4", "room")
    label_text(lesson, "Ann", "who")
    lesson.finish()
    resumed = Lesson(["d.jsonl"], "l.jsonl")
    assert export_table(resumed).columns[2:5] == ["unused", "room", "who"]


def test_skipped_row_opens_with_the_spans_of_its_cells():
    lesson = create_invoice_lesson()
    key = lesson.sheet.key
    lesson.skip()
    lesson.reopen(key)
    [row] = [row.row for row in lesson.table.get_page().rows if row.key == key]
    assert get_annotations(lesson) == [(cell.spans[0].text, s) for s, cell in row.cells.items()]


def test_line_items_are_exported():
    create_invoice_lesson(with_items=True).write_line_items("items.parquet")
    items = [item for seed in range(6, 10) for item in generate_invoice(seed)[2]]
    expected = [item | {"price": Decimal(str(item["price"]))} for item in items]
    assert pl.read_parquet("items.parquet")["item", "quantity", "price"].to_dicts() == expected


@pytest.mark.skipif(not shutil.which("tesseract"), reason="tesseract is not on PATH")
def test_pdfs_scans_and_emails_are_read_once():
    Path("in").mkdir()
    invoices = [generate_invoice(seed) for seed in range(7)]
    for index, (rows, _, _) in enumerate(invoices[:5]):
        Path(f"in/{index}.pdf").write_bytes(build_pdf(build_table_page(rows)))
    scan_page(build_table_page(invoices[5][0])).save("in/5.png")
    (message := EmailMessage()).set_content(format_text(invoices[6][0]))
    Path("in/6.eml").write_bytes(bytes(message))
    ledger = [{"file": f"{index}.pdf", **invoices[index][1]} for index in range(4)]
    pl.DataFrame(ledger).write_csv("ledger.csv")
    lesson = Lesson(["in"], "l.jsonl", ledger="ledger.csv")
    shutil.rmtree("in")
    assert lesson.waiting == 3
    expected = [fields | {"total": Decimal(str(fields["total"]))} for _, fields, _ in invoices]
    assert export_table(lesson).select(SLOTS).to_dicts() == expected
