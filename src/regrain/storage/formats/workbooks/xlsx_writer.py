"""Streams a new xlsx workbook. Text is always stored as a string cell, never as a formula.

A value that a numeric cell would round (16 or more digits, a time zone, a fraction of a
millisecond, a date outside Excel's calendar) is stored as text.
"""

import re
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO

import polars as pl

from regrain.errors import InputError

_MAX_ROWS = 1_048_576
_MAX_COLUMNS = 16_384
_MAX_CELL_LENGTH = 32_767
_MAX_EXACT_DIGITS = 15
_BATCH_CELLS = 200_000
_DAY_MILLISECONDS = 86_400_000
_UNIX_EPOCH_SERIAL = 25_569
_MIN_SERIAL, _MAX_SERIAL = 61, 2_958_466  # 1900-03-01 (after the fictitious leap day), 10000-01-01

_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATIONSHIPS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_TEXT_STYLE, _DATE_STYLE, _DATETIME_STYLE, _TIME_STYLE = range(1, 5)  # indices into cellXfs
_STATIC_PARTS = {
    "[Content_Types].xml": (
        f'<Types xmlns="{_SCHEMAS}/package/2006/content-types"><Default Extension="rels" '
        'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f'<Override PartName="/xl/workbook.xml" ContentType="{_CONTENT_TYPE}.sheet.main+xml"/>'
        f'<Override PartName="/xl/styles.xml" ContentType="{_CONTENT_TYPE}.styles+xml"/>'
        '<Override PartName="/xl/worksheets/sheet1.xml" '
        f'ContentType="{_CONTENT_TYPE}.worksheet+xml"/></Types>'
    ),
    "_rels/.rels": (
        f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships"><Relationship Id="rId1" '
        f'Type="{_RELATIONSHIPS}/officeDocument" Target="xl/workbook.xml"/></Relationships>'
    ),
    "xl/_rels/workbook.xml.rels": (
        f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
        f'<Relationship Id="rId1" Type="{_RELATIONSHIPS}/worksheet" '
        'Target="worksheets/sheet1.xml"/>'
        f'<Relationship Id="rId2" Type="{_RELATIONSHIPS}/styles" Target="styles.xml"/>'
        "</Relationships>"
    ),
    "xl/workbook.xml": (
        f'<workbook {_MAIN} xmlns:r="{_RELATIONSHIPS}"><bookViews><workbookView/></bookViews>'
        '<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>'
    ),
    "xl/styles.xml": (
        f'<styleSheet {_MAIN}><numFmts><numFmt numFmtId="164" formatCode="yyyy-mm-dd"/>'
        '<numFmt numFmtId="165" formatCode="yyyy-mm-dd h:mm:ss"/></numFmts>'
        '<fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>'
        '<fills><fill><patternFill patternType="none"/></fill>'
        '<fill><patternFill patternType="gray125"/></fill></fills><borders><border/></borders>'
        '<cellStyleXfs><xf numFmtId="0"/></cellStyleXfs><cellXfs>'
        + "".join(f'<xf numFmtId="{n}" applyNumberFormat="1"/>' for n in (0, 49, 164, 165, 21))
        + '</cellXfs><cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>'
        "</styleSheet>"
    ),
}
_SHEET_START = (
    f'<worksheet {_MAIN}><sheetViews><sheetView workbookViewId="0"><pane ySplit="1" '
    'topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews><sheetData>'
)
_UNSAFE_CHARACTER = r"[\x00-\x08\x0b-\x1f\ufffe\uffff]"


def escape_xstring(text: str) -> str:
    """Escape the characters of `text` that XML cannot represent (ECMA-376, ST_Xstring)."""
    unsafe = _UNSAFE_CHARACTER + r"|_(?=x[0-9A-Fa-f]{4})"
    return re.sub(unsafe, lambda match: f"_x{ord(match[0]):04X}_", text)


def format_column_letters(number: int) -> str:
    """Return the letters of the 1-based column `number`: 28 is AB."""
    quotient, remainder = divmod(number - 1, 26)
    return (format_column_letters(quotient) if quotient else "") + chr(ord("A") + remainder)


def write_workbook(frames: Iterable[pl.DataFrame], file: IO[bytes], name: str) -> None:
    """Write `frames` to `file` as one sheet. `name` identifies the output in errors."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        for part, xml in _STATIC_PARTS.items():
            archive.writestr(part, xml)
        with archive.open("xl/worksheets/sheet1.xml", "w") as sheet:
            byte_count = sheet.write(_SHEET_START.encode())
            for rows in _iter_row_xml(frames, name):
                byte_count += sheet.write(rows)
                if byte_count > 2_000_000_000:  # more would need ZIP64
                    raise _build_limit_error(name, "more than 2 GB of cells")
            sheet.write(b"</sheetData></worksheet>")


def _build_limit_error(name: str, content: str) -> InputError:
    return InputError(f"{name}: a workbook cannot hold {content}. Use .csv or .parquet.")


def _iter_row_xml(frames: Iterable[pl.DataFrame], name: str) -> Iterator[bytes]:
    row_count = 0
    for frame in frames:
        if max(row_count, 1) + frame.height > _MAX_ROWS or frame.width > _MAX_COLUMNS:
            limits = f"more than {_MAX_ROWS:,} rows or {_MAX_COLUMNS:,} columns"
            raise _build_limit_error(name, limits)
        if not frame.width:
            continue
        header = [] if row_count else [pl.DataFrame([frame.columns], orient="row")]
        for rows in (*header, *frame.iter_slices(_BATCH_CELLS // frame.width)):
            yield _serialize_rows(rows, row_count + 1, name)
            row_count += rows.height


def _serialize_rows(rows: pl.DataFrame, first_line: int, name: str) -> bytes:
    lines = pl.int_range(first_line, first_line + rows.height, eager=True).cast(pl.String)
    parts = ['<row r="' + lines + '">']
    for number, series in enumerate(rows.get_columns(), 1):
        start = f'<c r="{format_column_letters(number)}' + lines + '"'
        parts.append((start + _serialize_cells(series.alias(""), name) + "</c>").fill_null(""))
    frame = pl.DataFrame({str(index): part for index, part in enumerate(parts)})
    xml = frame.select(pl.concat_str(pl.all(), pl.lit("</row>")).str.join())
    return str(xml.item()).encode()


def _serialize_cells(series: pl.Series, name: str) -> pl.Series:
    """Return each cell's XML between its reference and its end tag, or null for a null."""
    texts = series.cast(pl.String)
    if series.dtype == pl.Time:
        texts = series.dt.to_string("%H:%M:%S%.f")
    numbers, attributes = _convert_to_numbers(series)
    if (length := texts.str.len_chars().top_k(1).sum()) > _MAX_CELL_LENGTH:
        raise _build_limit_error(name, f"a cell of {length:,} characters")
    if texts.str.contains(_UNSAFE_CHARACTER + "|_x").any():
        texts = pl.Series([text and escape_xstring(text) for text in texts])
    texts = texts.str.replace_many(["&", "<", ">"], ["&amp;", "&lt;", "&gt;"])
    text_cells = f' s="{_TEXT_STYLE}" t="inlineStr"><is><t xml:space="preserve">' + texts
    number_cells = f"{attributes}><v>" + numbers.cast(pl.String) + "</v>"
    return number_cells.zip_with(numbers.is_not_null(), text_cells + "</t></is>")


def _convert_to_numbers(series: pl.Series) -> tuple[pl.Series, str]:
    """Return the stored numbers (null where a value needs text) and their cell attributes."""
    dtype, value, style = series.dtype, pl.first(), 0
    if dtype == pl.Boolean:
        return series.cast(pl.UInt8), ' t="b"'
    if dtype.is_float():
        number, is_exact = value.cast(pl.Float64), value.is_finite()
    elif dtype.is_numeric():
        digits = value.cast(pl.String).str.replace(r"\.0*$|(\.\d*[1-9])0+$", "$1")
        digits = digits.str.replace_all(r"^[-0.]+|\.", "")
        number, is_exact = value, digits.str.len_bytes() <= _MAX_EXACT_DIGITS
    elif dtype == pl.Time:
        number, style = value.to_physical() / (_DAY_MILLISECONDS * 1e6), _TIME_STYLE
        is_exact = value.dt.nanosecond() % 1_000_000 == 0
    elif dtype == pl.Date:
        number, style = value.to_physical().cast(pl.Int64) + _UNIX_EPOCH_SERIAL, _DATE_STYLE
        is_exact = number.is_between(_MIN_SERIAL, _MAX_SERIAL, "left")
    elif isinstance(dtype, pl.Datetime) and dtype.time_zone is None:
        number = value.dt.epoch("ms") / _DAY_MILLISECONDS + _UNIX_EPOCH_SERIAL
        is_exact = number.is_between(_MIN_SERIAL, _MAX_SERIAL, "left")
        is_exact, style = is_exact & (value.dt.nanosecond() % 1_000_000 == 0), _DATETIME_STYLE
    else:
        return pl.Series(dtype=pl.Int8).extend_constant(None, len(series)), ""
    return series.to_frame().select(pl.when(is_exact).then(number)).to_series(), f' s="{style}"'
