import bz2
import io
import lzma
import os
import subprocess
import sys

import polars as pl
import pytest
from support.tables import apply_repairs, read_rows, select_all_cells, select_invalid_cells

from regrain.errors import InputError
from regrain.regular import parse
from regrain.storage import batched_table, cell_store, text_files
from regrain.storage.atomic_write import validate_output_path
from regrain.storage.sources import open_table
from regrain.storage.table import CellFilter
from regrain.storage.table_writer import write_records
from regrain.storage.text_files import read_text


@pytest.mark.parametrize("content", [b"a;b\n1;2\n", b'{"a": 1, "b": 2}\n'])
def test_standard_input(monkeypatch, capsysbinary, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    table = open_table("-")
    assert (table.name, read_rows(table)) == ("standard input", [("a", "b"), ("1", "2")])
    apply_repairs(table, {("b", "2"): "3"}, "-")
    assert capsysbinary.readouterr().out == content.replace(b"2", b"3")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux reopens an unlinked file")
def test_killed_process_leaves_no_copy_of_standard_input(tmp_path):
    program = (
        "import os; from regrain.storage.sources import open_table\n"
        "table = open_table('-'); print(table.count_rows(), flush=True); os.kill(os.getpid(), 9)"
    )
    process = subprocess.run(
        [sys.executable, "-c", program],
        input=b"id,card\n1,secret\n",
        capture_output=True,
        env={**os.environ, "TMPDIR": str(tmp_path)},
    )
    assert (process.returncode, process.stdout) == (-9, b"1\n")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_glob_locations_have_file_and_line(tmp_path):
    (tmp_path / "1.csv").write_text("a,b\nx,1\n")
    (tmp_path / "2.csv").write_text("The second part\n\nb;a\n2;y\n")
    table = open_table(tmp_path / "*.csv")
    assert select_all_cells(table).select("row", "line", "file", "value").rows()[::2] == [
        (0, 2, str(tmp_path / "1.csv"), "x"),
        (1, 4, str(tmp_path / "2.csv"), "y"),
    ]
    with pytest.raises(InputError, match="also an input"):
        apply_repairs(table, {}, tmp_path / "2.csv")
    (tmp_path / "3.csv").write_text("a,c\nx,1\n")
    with pytest.raises(InputError, match=r"3\.csv and .*1\.csv differ in the columns 'b', 'c'"):
        open_table(tmp_path / "*.csv")


@pytest.mark.parametrize(
    ("name", "message"),
    [("none.csv", "no such file"), ("*.csv", "no file matches"), (".", "is a (folder|directory)")],
)
def test_missing_files(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        open_table(tmp_path / name)


def test_streaming_and_spilling_change_no_result(tmp_path, monkeypatch):
    frame = pl.DataFrame({"n": range(5000), "code": [f"x{n % 7}" for n in range(5000)]})
    frame.write_csv(path := tmp_path / "data.csv")

    def compute_results(table):
        filters = [
            CellFilter("code", not_matching=parse("x[0-3]")),
            CellFilter("n", not_matching=parse("[1-9]+")),
        ]
        selected = select_invalid_cells(table, filters)
        frames = [
            table.sample_rows(300),
            table.sample_table(40).sample_rows(40),
            table.select_cells(filters).count_distinct(9),
        ]
        frames += [selected.count_by_kind(), selected.get_first_cells(700), selected.collect()]
        return [frame.drop("line", strict=False).rows() for frame in frames]

    in_memory = compute_results(open_table(frame))
    monkeypatch.setattr(text_files, "CHUNK_BYTES", 4000)
    monkeypatch.setattr(batched_table.BatchedTable, "max_cached_bytes", 0)
    monkeypatch.setattr(cell_store, "MAX_CELLS_IN_MEMORY", 500)
    reports = []
    assert (
        compute_results(open_table(path, progress=lambda *report: reports.append(report)))
        == in_memory
    )
    size = path.stat().st_size
    assert reports[0][1] < size / 5
    assert reports[-1] == (f"Reading {path}", size, size)


def test_concurrent_modification_is_rejected(tmp_path):
    (path := tmp_path / "data.csv").write_text("a,b\nx,1\ny,2\n")
    read_rows(table := open_table(path))
    path.write_text("a,b\ny,2\nx,1\n")
    with pytest.raises(InputError, match="row 2 changed after it was read"):
        apply_repairs(table, {("a", "x"): "z"}, tmp_path / "out.csv")


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_partial_parsing_returns_the_same_sample_as_a_full_read(tmp_path, monkeypatch, ending):
    irregular_lines = {2000: "", 3000: ",", 4000: '"a\nb",c'}
    irregular_lines |= {1000: "n,code", 1500: "Total,99", 5000: "# checked, by hand"}
    lines = ["n,code", *(irregular_lines.get(n, f"{n},x{n % 7}") for n in range(6000))]
    (path := tmp_path / "data.csv").write_bytes(ending.join(lines).encode())

    def sample_file():
        table = open_table(path, key="n")
        return select_all_cells(table.sample_table(50)).rows(), table.count_rows(), table.notes

    unchunked = sample_file()
    monkeypatch.setattr(text_files, "CHUNK_BYTES", 3000)
    assert sample_file() == unchunked


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (bz2.compress(b"zip\n1\n"), "not by gzip"),
        (lzma.compress(b"zip\n1\n"), "not by gzip"),
    ],
    ids=["bz2", "xz"],
)
def test_unsupported_format_is_named_in_the_error(tmp_path, content, message):
    (tmp_path / "data").write_bytes(content)
    with pytest.raises(InputError, match=message):
        open_table(tmp_path / "data")


@pytest.mark.parametrize(
    "connection_string",
    [
        "ann:hunter2@/shop",
        "dbname=shop user=ann password=hunter2",
        "Uid=ann;Pwd=hunter2;",
        " sqlite://ann:hunter2@/none.db",
        "sqlite:///none.db;PWD=hunter2",
    ],
)
def test_a_connection_string_is_not_shown_as_a_file_name(connection_string):
    for function in open_table, read_text, validate_output_path:
        with pytest.raises(InputError) as raised:
            function(connection_string)
        assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("extension", ["xlsx", "parquet", "jsonl"])
def test_formula_text_from_a_glob_stays_text(tmp_path, extension):
    frame = pl.DataFrame({"code": ["a"], "note": ["=1+1"]})
    write_records(frame, tmp_path / f"in.{extension}")
    apply_repairs(tmp_path / f"in*.{extension}", {("code", "a"): "A"}, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "code,note\nA,'=1+1\n"


def test_formula_text_from_a_workbook_named_csv_stays_text(tmp_path):
    write_records(pl.DataFrame({"code": ["a"], "note": ["=1+1"]}), tmp_path / "in.xlsx")
    (tmp_path / "in.xlsx").rename(tmp_path / "in.csv")
    apply_repairs(tmp_path / "in*.csv", {("code", "a"): "A"}, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "code,note\nA,'=1+1\n"
