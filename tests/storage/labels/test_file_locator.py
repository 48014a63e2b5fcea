"""Ledgers that name their documents as people type them."""

import pytest

from regrain.storage.labels import read_labels


@pytest.fixture
def read_ledger(tmp_path):
    (tmp_path / "scans").mkdir()
    (tmp_path / "scans/Inv-1.txt").write_text("Inv-1 Acme\nOak tray 4.50\nTin cup 2.25")

    def read_values(*lines):
        (tmp_path / "ledger.csv").write_text("\n".join(lines))
        [record] = read_labels([tmp_path / "ledger.csv"])
        return [(slot, record["text"][start:end]) for start, end, slot in record["label"]]

    return read_values


@pytest.mark.parametrize("name", ["scans\\Inv-1.txt", "INV-1.TXT", "inv-1", "scans/Inv-1"])
def test_file_name_ignores_case_backslashes_and_a_missing_extension(read_ledger, name):
    assert read_ledger("file,customer", f"{name},Acme") == [("customer", "Acme")]


def test_number_that_names_the_file_is_also_a_slot(read_ledger):
    expected = [("number", "Inv-1"), ("customer", "Acme")]
    assert read_ledger("number,customer", "Inv-1,Acme") == expected
    assert read_ledger("number,customer,scan", "Inv-1,Acme,Inv-1.txt") == expected


def test_row_with_a_blank_document_is_a_further_line_item(read_ledger):
    header, first = "file,customer,item,price", "Inv-1.txt,Acme,Oak tray,4.50"
    labels = read_ledger(header, first, ",,Tin cup,2.25", ",,,6.75")
    assert [value for _, value in labels] == ["Acme", "Oak tray", "4.50", "Tin cup", "2.25"]
    assert len(read_ledger(header, first, ",Vale,Tin cup,2.25")) == 3
