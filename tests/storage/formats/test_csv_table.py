import csv
import gzip
import io
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.tables import apply_repairs, read_rows, select_all_cells

from regrain.errors import InputError
from regrain.storage import text_files
from regrain.storage.formats import csv_rows
from regrain.storage.formats.csv_tokenizer import CsvDialect
from regrain.storage.sources import open_table

CLEAN = "zip,name,amount\n00501,Zoë,1.10\n10001,NA,1e5\n"
ROWS = [("zip", "name", "amount"), ("00501", "Zoë", "1.10"), ("10001", "NA", "1e5")]
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


@pytest.fixture
def write_file(tmp_path):
    def write(content, name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def get_line_numbers(path, **options):
    return (
        select_all_cells(open_table(path, **options))["line"].unique(maintain_order=True).to_list()
    )


@pytest.mark.parametrize(
    ("content", "lines", "note"),
    [
        (CLEAN, [2, 3], None),
        (CLEAN.rstrip(), [2, 3], None),
        (CLEAN.replace("\n", "\r\n"), [2, 3], None),
        (CLEAN.replace("\n", "\r"), [2, 3], None),
        (CLEAN.replace(",", ";"), [2, 3], "semicolons"),
        (CLEAN.replace(",", "\t"), [2, 3], "tabs"),
        (CLEAN.replace(",", "|"), [2, 3], "bars"),
        ("sep=:\n" + CLEAN.replace(",", ":"), [3, 4], None),
        (CLEAN.encode("utf-8-sig"), [2, 3], None),
        (CLEAN.encode("cp1252"), [2, 3], "cp1252"),
        (CLEAN.encode("utf-16"), [2, 3], "utf-16"),
        (("\ufeff" + CLEAN).encode("utf-16-be"), [2, 3], "utf-16"),
        (gzip.compress(CLEAN.encode(), mtime=0), [2, 3], None),
        ("Customers\n" + CLEAN, [3, 4], "starts at row"),
        ("Customers,,\nPrinted:,2024-01-31,\n,,\n" + CLEAN, [5, 6], "starts at row"),
        ("Sales, March\n\n" + CLEAN.replace(",", ";"), [4, 5], "starts at row"),
        ("# a\n# b\n# c\n# d\n" + CLEAN, [6, 7], "starts at row"),
        ("\n\n" + CLEAN, [4, 5], None),
        (CLEAN.replace("\n1", "\n\n,,\n1") + "\n,,\n", [2, 5], "4 blank rows"),
        (CLEAN + "\n2 rows\n", [2, 3], "footer from row 5"),
        (CLEAN.replace("0\n", "0,\n"), [2, 3], None),
        (CLEAN.replace("\n", ",,\n"), [2, 3], None),
        (CLEAN.replace(",", ", "), [2, 3], None),
        (CLEAN.replace(",", ", ").replace("NA", '"NA"'), [2, 3], None),
        (CLEAN.replace("Zoë", '"Zoë"').replace("name", '"name"'), [2, 3], None),
    ],
)
def test_dialect_and_layout_are_detected(write_file, content, lines, note):
    table = open_table(write_file(content))
    assert read_rows(table) == ROWS
    assert get_line_numbers(table) == lines
    assert note is None or note in " ".join(table.notes)


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("amount\n1,200.50\n3,400.10\n", [("amount",), ("1,200.50",), ("3,400.10",)]),
        ("1,200.50\n3,400.10\n", [("column_1",), ("1,200.50",), ("3,400.10",)]),
        ("name\nSmith, Ann\nO'Neil, Bo\n", [("name",), ("Smith, Ann",), ("O'Neil, Bo",)]),
        ('name\n"Smith, Ann"\nLee\n', [("name",), ("Smith, Ann",), ("Lee",)]),
        ("code\nx\na;b\ny\n", [("code",), ("x",), ("a;b",), ("y",)]),
        ("tags\na|b\nc|d\n", [("tags",), ("a|b",), ("c|d",)]),
        ("code\n\nA1\n\n\nB2\n\n\n", [("code",), (None,), ("A1",), (None,), (None,), ("B2",)]),
        ("Codes in use\n\ncode\nA1\nB2\n", [("code",), ("A1",), ("B2",)]),
        ("$7l9.31\n$1.50\n$22.10\n", [("column_1",), ("$7l9.31",), ("$1.50",), ("$22.10",)]),
        ("a;b\n1,5;2,5\n3,5;4\n", [("a", "b"), ("1,5", "2,5"), ("3,5", "4")]),
        ("00501,Ann\n10001,Bo\n", [("column_1", "column_2"), ("00501", "Ann"), ("10001", "Bo")]),
        ("land,2019,2020\nMali,17,19\n", [("land", "2019", "2020"), ("Mali", "17", "19")]),
        ("q1,q2\n4,5\n", [("q1", "q2"), ("4", "5")]),
        ("0,1\n4,5\n", [("0", "1"), ("4", "5")]),
        (",v\n0,a\n", [("column_1", "v"), ("0", "a")]),
        ("a,a,,a_2\n1,2,3,4\n", [("a", "a_3", "column_3", "a_2"), ("1", "2", "3", "4")]),
        ('a,b\n5" nail,"Big" Al\n', [("a", "b"), ('5" nail', '"Big" Al')]),
        ('a,b\n"x,1\n"y",2\n', [("a", "b"), ('"x', "1"), ("y", "2")]),
        ("a,b\n x\u00a0,\x1b[2J \n", [("a", "b"), (" x\u00a0", "\x1b[2J ")]),
        ("a,b\nx^,\ufeff1\n", [("a", "b"), ("x^", "\ufeff1")]),
    ],
)
def test_cell_text_is_preserved(write_file, content, rows):
    assert read_rows(write_file(content)) == rows


def test_line_numbers_count_records(write_file):
    assert get_line_numbers(write_file('a,b\n"x\r\ny",1\nz,2\n')) == [2, 3]
    assert get_line_numbers(write_file("code\nA1\n\nB2\n")) == [2, 3, 4]


def test_options_override_detection(write_file):
    assert read_rows(write_file("a,b\nc,d\n"), header=False)[1:] == [("a", "b"), ("c", "d")]
    assert read_rows(write_file("11,22\n33,44\n"), header=True) == [("11", "22"), ("33", "44")]
    assert read_rows(write_file("a,b\nc,d\n"), delimiter="none") == [("a,b",), ("c,d",)]
    assert read_rows(write_file("a b\n1 2\n"), delimiter=" ") == [("a", "b"), ("1", "2")]
    assert read_rows(write_file("имя\nЯн\n".encode("cp1251")), encoding="cp1251") == [
        ("имя",),
        ("Ян",),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\ufeff \n\n", "is empty"),
        (",,\n,,\n", "is empty"),
        (bytes(range(256)) * 4, "binary"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "not a valid workbook"),
        (CLEAN + "1,2\n3,4,5\n", "line 4 has 2 cells, but the table has 3"),
        (CLEAN + "1,2,3,4\n5,6\n", "line 4 has 4 cells"),
        (CLEAN + "\n1,2\n3,4,5\n", "line 5 has 2 cells"),
        (CLEAN + "1000", "line 4 has 1 cell,.*cut off"),
        (CLEAN + '1,2,"ab', "line 4: a quote opens and never closes"),
        (CLEAN + '1,"a\nb",3\n4\n', "line 6 has 1 cell"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2 has 3 cells"),
        ("a,b,c\n1,2\n4,5\n", "line 2 has 2 cells"),
        ("a,b\n1\n2\n3,4\n5\n", "line 2 has 1 cell"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "truncated"),
    ],
)
def test_invalid_file_is_rejected(write_file, content, message):
    with pytest.raises(InputError, match=f"data.csv.*{message}"):
        read_rows(write_file(content))


def test_cell_larger_than_chunk_is_read(write_file):
    cell = "x,\n" * 4_000_000
    assert read_rows(write_file(f'a,b\n1,2\n3,"{cell}"\n5,6\n'))[2:] == [("3", cell), ("5", "6")]


def test_encoding_is_detected_after_first_chunk(write_file):
    path = write_file(("a,b\n" + "1,x\n" * 900 + "2,café\n").encode("cp1252"))
    with mock.patch.object(text_files, "CHUNK_BYTES", 1000):
        assert read_rows(path)[-1] == ("2", "café")


CELL = st.text('ab ,;"\n\ré\t', max_size=4)


@st.composite
def csv_files(draw):
    """Draw rows, a serializer on the csv module in a random dialect, and the read options."""
    width = draw(st.integers(2, 3))
    row = st.lists(CELL, min_size=width, max_size=width).filter(any)
    rows = draw(st.lists(row, min_size=1, max_size=8))
    delimiter = draw(st.sampled_from(",;\t"))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    ending = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    title, has_final_newline = (
        draw(st.sampled_from(["", f"Thé title{ending * 2}"])),
        draw(st.booleans()),
    )

    def write(rows):
        lines = []
        for row in [["x", "y", "z"][:width], *rows]:
            csv.writer(line := io.StringIO(), delimiter=delimiter, quoting=quoting).writerow(row)
            lines.append(line.getvalue()[:-2])
        return (title + ending.join(lines) + ending * has_final_newline).encode(encoding)

    return rows, write, {"delimiter": delimiter, "header": True, "encoding": encoding}


@seeded
@given(csv_files(), st.sampled_from([3, 16, 1 << 20]), st.data())
def test_read_and_repair_match_csv_module(tmp_path_factory, file, chunk_bytes, data):
    rows, write, options = file
    directory = tmp_path_factory.mktemp("csv")
    path, output = directory / "in.csv", directory / "out.csv"
    path.write_bytes(write(rows))
    with mock.patch.object(text_files, "CHUNK_BYTES", chunk_bytes):
        assert read_rows(path, **options)[1:] == [tuple(c or None for c in row) for row in rows]
        apply_repairs(path, {}, output, **options)
        assert output.read_bytes() == path.read_bytes()

        if old := data.draw(st.sampled_from(rows))[1]:
            was_quoted = any(character in old for character in f'"\r\n{options["delimiter"]}')
            new = data.draw(CELL).lstrip("\t\r") + ('"' if was_quoted else "a")
            apply_repairs(path, {("y", old): new}, output, **options)
            assert output.read_bytes() == write(
                [[r[0], new, *r[2:]] if r[1] == old else r for r in rows]
            )


@settings(seeded, max_examples=600)
@given(
    st.lists(st.sampled_from(["a", ",", ",", "\n", "\r\n", "\r", '"', '""', '"a"', " ", "\0"])),
    st.integers(1, 3),
)
def test_fast_path_matches_tokenizer(pieces, width):
    data, dialect = "".join([*pieces, "\n"]).encode(), CsvDialect("," if width > 1 else None)
    records = list(dialect.iter_records(data, is_final=True))
    assert b"".join(dialect.separator.join(r.cells) + r.terminator for r in records) == data
    if (frame := dialect.parse_frame(data, width)) is not None:
        assert frame.fill_null("").rows() == [tuple(dialect.decode_cells(r.cells)) for r in records]


def test_repair_preserves_other_bytes(write_file, tmp_path):
    content = 'sep=;\r\nList;\n\na;b\r\n"x";5" nail\n\n;\rx;"q""r";\n\nend'
    apply_repairs(write_file(content), {("a", "x"): "y"}, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == content.replace("x", "y").encode()


def test_repair_creates_no_formula(write_file, tmp_path, capsysbinary):
    path = write_file("id,note\n1,  =1+1\n2, -$5.00\n3,=A1\n")
    repairs = {("note", "  =1+1"): "=1+1", ("note", " -$5.00"): "-$5.00"}
    apply_repairs(path, repairs, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "id,note\n1,'=1+1\n2,-$5.00\n3,=A1\n"
    apply_repairs(path, repairs, "-")
    assert capsysbinary.readouterr().out == b"id,note\n1,=1+1\n2,-$5.00\n3,=A1\n"


def test_repair_preserves_initial_space(write_file, tmp_path):
    apply_repairs(
        write_file('a, b\n1, "x, y"\n2, z\n'),
        {("b", "x, y"): "x", ("b", "z"): "y, z"},
        tmp_path / "o",
    )
    assert (tmp_path / "o").read_text() == 'a, b\n1, "x"\n2, "y, z"\n'


def test_single_column_repair_adds_no_quotes(write_file, tmp_path):
    apply_repairs(
        write_file("sum\n1,2O0\n\n7\n", "a.txt"), {("sum", "1,2O0"): "1,200"}, tmp_path / "b.txt"
    )
    assert (tmp_path / "b.txt").read_text() == "sum\n1,200\n\n7\n"


def test_output_extension_selects_format(write_file, tmp_path):
    path = write_file("a;b\n=x;2\ny;3\n")
    for name in ("out.csv.gz", "out.tsv", "out.jsonl", "out.parquet", "out.xlsx"):
        apply_repairs(path, {("a", "y"): "z"}, tmp_path / name)
        assert read_rows(tmp_path / name) == [("a", "b"), ("=x", "2"), ("z", "3")]
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()) == b"a;b\n=x;2\nz;3\n"


def test_failed_repair_writes_no_output(write_file, tmp_path):
    path = write_file(CLEAN.encode("cp1252"))
    with pytest.raises(InputError, match=r"needs 'Ł'.*cp1252"):
        apply_repairs(path, {("name", "NA"): "Ł"}, tmp_path / "out.csv")
    with pytest.raises(InputError, match="also an input"):
        apply_repairs(path, {}, tmp_path / "." / "data.csv")
    assert list(tmp_path.iterdir()) == [path]


def test_backslash_escapes_are_read_and_written(write_file, tmp_path):
    content = 'n,text\n1,"a \\"b\\", c"\n2,"C:\\\\x"\n'
    path = write_file(content)
    assert read_rows(path)[1:] == [("1", 'a "b", c'), ("2", "C:\\x")]
    apply_repairs(path, {("text", 'a "b", c'): 'a "d", c'}, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == content.replace("b", "d")


def test_backslash_before_closing_quote_is_literal(write_file):
    path = write_file('path,n\n"C:\\",1\n"D:\\",2\n')
    assert read_rows(path)[1:] == [("C:\\", "1"), ("D:\\", "2")]


def test_late_value_in_unnamed_column_is_read(write_file):
    rows = read_rows(write_file("id,name,,\n" + "1,Ann,,\n" * 300 + "2,Bo,x,\n"))
    assert (len(rows[0]), rows[-1]) == (4, ("2", "Bo", "x", None))


def test_consecutive_blank_rows_are_limited(write_file, monkeypatch):
    monkeypatch.setattr(csv_rows, "_MAX_CONSECUTIVE_BLANK_ROWS", 1000)
    assert len(read_rows(write_file("a,b\n" + "1,2\n\n" * 2000))) == 2001
    with pytest.raises(InputError, match="line 4: over 1,000 consecutive rows"):
        read_rows(write_file(CLEAN + "\n" * 2000))


@pytest.mark.parametrize("chunk_bytes", [5, 40, 1 << 20])
@pytest.mark.parametrize("row_count", range(1, 6))
def test_error_names_physical_line_across_blocks(write_file, chunk_bytes, row_count):
    path = write_file(CLEAN + '1,"a\r\nb",3\n' * row_count + "4\n5,6,7\n")
    with (
        mock.patch.object(text_files, "CHUNK_BYTES", chunk_bytes),
        pytest.raises(InputError, match=f"line {4 + 2 * row_count} has 1 cell"),
    ):
        read_rows(path)


def test_dos_eof_marker_is_ignored(write_file):
    assert read_rows(write_file(CLEAN + "\x1a")) == ROWS


def test_column_limit_bounds_splitting(write_file):
    with pytest.raises(InputError, match="line 4 has over 100,000 cells"):
        read_rows(write_file(CLEAN + "," * 300_000))
