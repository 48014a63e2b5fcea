"""From a directory of documents and a ledger to typed rows and line items."""

from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest
from support.commands import run_command, run_expecting_error, run_json
from support.invoices import generate_invoice
from support.pdf_files import build_encrypted_pdf, build_pdf, build_table_page, scan_page


@pytest.fixture(autouse=True)
def ledger(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("books/invoices").mkdir(parents=True)
    records = []
    for seed in range(8):
        rows, fields, items = generate_invoice(seed)
        Path(f"books/invoices/{seed}.pdf").write_bytes(build_pdf(build_table_page(rows)))
        records += [{"scan": f"{seed}.pdf", **fields, **item} for item in items]
    pl.DataFrame(records).write_csv("books/ledger.csv")


def test_pdf_and_scan_give_typed_rows_and_line_items():
    summary = run_json("train", "books", "-o", "model")
    assert (summary["documents"], summary["skipped_cells"]) == (8, 0)
    rows, fields, items = generate_invoice(100, quantities=[12, 23, 45])
    Path("a.pdf").write_bytes(build_pdf(build_table_page(rows)))
    scan_page(build_table_page(rows)).save("b.png")
    run_command("extract", "model", "a.pdf", "b.png", "-o", "rows.parquet", "--line-items", "i.csv")
    fields["total"] = Decimal(str(fields["total"]))
    assert pl.read_parquet("rows.parquet").select(*fields).to_dicts() == [fields] * 2
    assert pl.read_csv("i.csv").drop("confidence").to_dicts() == [
        {"document": name, **item} for name in ("a.pdf", "b.png") for item in items
    ]


def test_low_confidence_rows_are_set_aside_and_the_output_trains():
    run_command("train", "books/ledger.csv", "-o", "model")
    Path("memo.txt").write_text("Lunch is at noon.")
    arguments = ["-o", "rows.csv", "--low-confidence", "check.csv", "--min-confidence", "0.3"]
    result = run_command("extract", "model", "books/invoices", "memo.txt", *arguments)
    assert "Wrote 1 document with a confidence below 0.3 to check.csv" in result.stdout
    assert pl.read_csv("check.csv")["document"].to_list() == ["memo.txt"]
    summary = run_json("train", "rows.csv", "-o", "model")
    assert (summary["documents"], summary["skipped_cells"]) == (8, 0)
    assert summary["line_item_slots"] == ["item", "quantity", "price"]
    assert "confidence" not in summary["types"]


def test_unreadable_ledger_files_are_reported_and_the_rest_trained_on():
    Path("books/invoices/1.pdf").write_bytes(build_encrypted_pdf())
    Path("books/invoices/2.pdf").unlink()
    result = run_command("train", "books/ledger.csv", "-o", "model", status=1)
    assert "1.pdf" in result.stderr and "'2.pdf' does not exist" in result.stderr
    assert "from 6 documents" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "a.csv", "--line-items", "./a.csv"], "different files"),
        (["-o", "a.csv", "--low-confidence", "-"], "--low-confidence"),
        (["-o", "a.csv", "--line-items", "items.doc"], "extension"),
    ],
)
def test_invalid_outputs_write_nothing(arguments, message):
    run_command("train", "books", "-o", "model")
    assert message in run_expecting_error("extract", "model", "books/invoices", *arguments)
    assert not Path("a.csv").exists()
