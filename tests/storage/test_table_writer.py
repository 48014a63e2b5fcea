import csv
import json
import os
from datetime import datetime

import openpyxl
import polars as pl
import pyarrow as pa
import pytest

from regrain.errors import InputError
from regrain.storage.formulas import escape_repair
from regrain.storage.output_group import commit_together
from regrain.storage.table_writer import is_spreadsheet_format, open_table_writer, write_records

TEXTS = ["=1+1", "@SUM(A1)", "-2+3", " =A1", "\tx", "-1.5", "+44", "00501", "é\x1b"]
FRAME = pl.DataFrame({"=name": TEXTS, "n": range(len(TEXTS))})


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.TSV", "\t")])
def test_csv_escapes_formulas_but_not_signed_numbers(tmp_path, name, delimiter):
    write_records(FRAME.iter_slices(4), tmp_path / name)
    with (tmp_path / name).open(encoding="utf-8-sig", newline="") as file:
        cells = [row[0] for row in csv.reader(file, delimiter=delimiter)]
    assert cells == ["'=name", *(f"'{text}" for text in TEXTS[:5]), *TEXTS[5:]]
    assert is_spreadsheet_format(name)


def test_a_workbook_has_text_cells(tmp_path):
    write_records(FRAME.iter_slices(4), tmp_path / "a.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert [cell.value for cell in sheet["A"]] == ["=name", *TEXTS[:-1], "é_x001B_"]
    assert {cell.data_type for cell in sheet["A"]} == {"s"}
    assert sheet["B3"].value == 1


def test_json_lines_and_parquet_are_exact(tmp_path):
    write_records(FRAME.iter_slices(4), tmp_path / "a.jsonl")
    write_records(FRAME.iter_slices(4), tmp_path / "a.parquet")
    with (tmp_path / "a.jsonl").open(encoding="utf-8") as file:
        assert list(map(json.loads, file)) == FRAME.to_dicts()
    assert pl.read_parquet(tmp_path / "a.parquet").equals(FRAME)
    assert not is_spreadsheet_format("a.jsonl")


def test_standard_output_is_csv_with_lists_as_json(capsys):
    write_records(pl.DataFrame({"a": [["x", "y"]]}), "-")
    assert capsys.readouterr().out == 'a\n"[""x"", ""y""]"\n'


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.jsonl.gz", "a.parquet"])
def test_interrupted_write_leaves_no_file(tmp_path, name):
    def iter_until_failure():
        yield FRAME
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_records(iter_until_failure(), tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_unknown_extension_is_rejected(tmp_path):
    with pytest.raises(InputError, match=r"End the name in \.csv"):
        write_records(FRAME, tmp_path / "a.doc")


@pytest.mark.parametrize("name", ["a.xlsx.gz", "a.parquet.GZ"])
def test_a_compressed_format_is_not_compressed_again(tmp_path, name):
    with pytest.raises(InputError, match="compressed already"):
        write_records(FRAME, tmp_path / name)


def test_amounts_and_phone_numbers_are_not_escaped(tmp_path):
    literals = ["+44 20 7946 0123", "+1 (555) 010-0199 x12", "-$10.00", "-1.234,50 €", "-5 USD"]
    formulas = ["-1+cmd|' /C calc'!A0", "+SUM(1)", "-A1", "+1 (A1)", "=1"]
    write_records(pl.DataFrame({"^a$": literals + formulas}), tmp_path / "a.csv")
    expected = literals + [f"'{text}" for text in formulas]
    assert pl.read_csv(tmp_path / "a.csv").to_series().to_list() == expected
    assert [escape_repair(f" {text}", text) for text in literals + formulas] == expected
    assert escape_repair("=A1 ", "=A1") == "=A1"


def test_pipe_is_not_escaped():
    read_descriptor, write_descriptor = os.pipe()
    write_records(pl.DataFrame({"a": ["=1"]}), f"/dev/fd/{write_descriptor}")
    os.close(write_descriptor)
    with os.fdopen(read_descriptor) as pipe:
        assert pipe.read() == "a\n=1\n"


def test_nested_and_zoned_columns_are_exact_in_csv(tmp_path):
    zoned = pl.Series([1], dtype=pl.Datetime("us", "UTC")).dt.convert_time_zone("Asia/Kolkata")
    write_records(pl.DataFrame({"zoned": zoned, "nested": [{"a": [1]}]}), tmp_path / "a.csv")
    [row] = pl.read_csv(tmp_path / "a.csv").rows()
    assert (datetime.fromisoformat(row[0]), json.loads(row[1])) == (zoned[0], {"a": [1]})


def test_infinity_is_rejected_in_json_lines(tmp_path):
    with pytest.raises(InputError, match="'a' holds infinity"):
        write_records(pl.DataFrame({"a": [float("inf")]}), tmp_path / "a.jsonl")


def test_interleaved_outputs_appear_together(tmp_path):
    paths = [tmp_path / "valid.parquet", tmp_path / "invalid.xlsx"]
    with commit_together():
        with (
            open_table_writer(paths[0]) as write_valid,
            open_table_writer(paths[1]) as write_invalid,
        ):
            for frame in FRAME.iter_slices(4):
                write_valid(frame)
                write_invalid(frame.head(1))
        assert not any(path.exists() for path in paths)
    assert pl.read_parquet(paths[0]).equals(FRAME)
    assert openpyxl.load_workbook(paths[1]).active.max_row == 4


@pytest.mark.parametrize(
    ("values", "expected_text"),
    [
        (pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int64())), '{"k": 1}'),
        (pa.array(['{"k": 1}'], pa.json_()), '{"k": 1}'),
        (pa.array([1], pa.duration("ns")), "PT0.000000001S"),
        (pa.array([3_000_000], pa.date32()), "+10183-09-21"),
        (pa.array([[b"\xff"]]), r'["\\xff"]'),
    ],
)
def test_uncommon_type_is_written_to_every_format(tmp_path, values, expected_text):
    frame = pl.DataFrame({"^a$": pl.Series(values)})
    for name in ("a.csv", "a.xlsx", "a.jsonl", "a.parquet"):
        write_records(frame, tmp_path / name)
    assert pl.read_csv(tmp_path / "a.csv").item() == expected_text
    assert openpyxl.load_workbook(tmp_path / "a.xlsx").active["A2"].value == expected_text
    assert pl.read_parquet(tmp_path / "a.parquet").to_arrow().equals(frame.to_arrow())
