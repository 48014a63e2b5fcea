"""The .xls and .ods fixtures were saved by LibreOffice, which cannot write .xlsb."""

import zipfile
from pathlib import Path
from struct import pack

import pytest
from support.tables import apply_repairs, read_rows

from regrain.errors import InputError
from regrain.storage.sources import open_table

FIXTURES = Path(__file__).parents[3] / "fixtures"
OFFICE_RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


@pytest.mark.parametrize("name", ["orders.xls", "orders.ods"])
def test_padding_merged_cells_and_durations_are_read(tmp_path, name):
    apply_repairs(FIXTURES / name, {("region", "North"): "N"}, tmp_path / "out.csv")
    assert [row[:6] for row in read_rows(tmp_path / "out.csv")] == [
        ("region", "zip", "ssn", "day", "span", "amount"),
        ("N", "00501", "002-46-9134", "2024-01-02", "30:30:00", "2000.5"),
        ("N", "10001", "003-70-3701", "2024-01-03", "30:30:00", "3000.5"),
        ("South", "02134", "004-93-8268", "2024-01-04", "30:30:00", "4000.5"),
    ]


@pytest.mark.parametrize("name", ["orders.xls", "orders.ods"])
@pytest.mark.parametrize("length", [8, 600, 3000])
def test_truncated_workbook_is_refused(tmp_path, name, length):
    (path := tmp_path / name).write_bytes((FIXTURES / name).read_bytes()[:length])
    with pytest.raises(InputError, match="not a valid workbook"):
        open_table(path)


def save_archive(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


@pytest.mark.parametrize(
    ("row_count", "column_count", "text", "cause"),
    [
        (1_000_000, 9, "a", "9,000,000 cells from 1 stored"),
        (10_000, 10, "a" * 10_000, "more than 500,000,000 characters"),
        (1, 1, '<text:s text:c="2000000000"/>', "more than 500,000,000 characters"),
    ],
    ids=["cells", "text", "spaces"],
)
def test_ods_that_expands_past_a_limit_is_refused(tmp_path, row_count, column_count, text, cause):
    content = (
        '<office:document-content><table:table table:name="Codes">'
        f'<table:table-row table:number-rows-repeated="{row_count}"><table:table-cell '
        f'office:value-type="string" table:number-columns-repeated="{column_count}">'
        f"<text:p>{text}</text:p></table:table-cell></table:table-row></table:table>"
        "</office:document-content>"
    )
    path = save_archive(tmp_path / "in.ods", {"mimetype": "", "content.xml": content})
    with pytest.raises(InputError, match=cause):
        open_table(path)


def encode_varint(number):
    return (
        bytes([number])
        if number < 128
        else bytes([number & 127 | 128]) + encode_varint(number >> 7)
    )


def encode_record(kind, *fields):
    data = b"".join(
        pack("<I", len(field)) + field.encode("utf-16-le") if isinstance(field, str) else field
        for field in fields
    )
    return encode_varint(kind) + encode_varint(len(data)) + data


def encode_relationships(**targets):
    elements = "".join(
        f'<Relationship Id="{kind}" Type="{OFFICE_RELATIONSHIPS}/{kind}" Target="{target}"/>'
        for kind, target in targets.items()
    )
    namespace = "http://schemas.openxmlformats.org/package/2006/relationships"
    return f'<Relationships xmlns="{namespace}">{elements}</Relationships>'


def save_xlsb(path, rows):
    """Save `rows`, by row and column index, as [MS-XLSB] records. Numbers have the format 00000."""
    strings, cells = {}, []
    for index, row in rows.items():
        cells.append(encode_record(0, pack("<I", index), bytes(13)))
        for column, value in row.items():
            if isinstance(value, str):
                string_index = strings.setdefault(value, len(strings))
                cells.append(encode_record(7, pack("<III", column, 0, string_index)))
            else:
                cells.append(encode_record(5, pack("<IId", column, 1, value)))
    sheet = [encode_record(129), encode_record(148, bytes(16)), encode_record(145), *cells]
    workbook = [(131,), (143,), (156, pack("<II", 0, 1), "worksheet", "Codes"), (144,), (132,)]
    styles = [
        *[(278,), (615, pack("<I", 1)), (44, pack("<H", 164), "00000"), (616,)],
        *[(626, pack("<I", 1)), (47, pack("<HH", 0xFFFF, 0), bytes(12)), (627,)],
        (617, pack("<I", 2)),
        *[(47, pack("<HH10xH", 0, format_id, 1)) for format_id in (0, 164)],
        *[(618,), (279,)],
    ]
    shared_strings = [
        (159, pack("<II", len(strings), len(strings))),
        *[(19, b"\0", text) for text in strings],
        (160,),
    ]
    parts = {"workbook": workbook, "styles": styles, "sharedStrings": shared_strings}
    members = {
        f"xl/{name}.bin": b"".join(encode_record(*record) for record in records)
        for name, records in parts.items()
    }
    members["xl/worksheets/sheet1.bin"] = b"".join([*sheet, encode_record(146), encode_record(130)])
    members["[Content_Types].xml"] = (
        '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"><Default '
        'Extension="bin" ContentType="application/vnd.ms-excel.sheet.binary.macroEnabled.main"/>'
        "</Types>"
    )
    members["_rels/.rels"] = encode_relationships(officeDocument="xl/workbook.bin")
    members["xl/_rels/workbook.bin.rels"] = encode_relationships(
        worksheet="worksheets/sheet1.bin", styles="styles.bin", sharedStrings="sharedStrings.bin"
    )
    return save_archive(path, members)


def test_xlsb_is_read_with_zero_padding(tmp_path):
    rows = {0: {0: "town", 1: "zip"}, 1: {0: "Holtsville", 1: 501}, 2: {0: "Allston", 1: 2134}}
    expected = [("town", "zip"), ("Holtsville", "00501"), ("Allston", "02134")]
    assert read_rows(save_xlsb(tmp_path / "in.xlsb", rows)) == expected


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ({0: {0: "a"}, 1_000_000: {16_000: "b"}}, "16,001,016,001 cells from 2 stored"),
        (
            dict.fromkeys(range(20_000), frozendict({0: "a" * 30_000})),
            "more than 500,000,000 characters",
        ),
    ],
    ids=["cells", "text"],
)
def test_xlsb_that_expands_past_a_limit_is_refused(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        open_table(save_xlsb(tmp_path / "in.xlsb", rows))
