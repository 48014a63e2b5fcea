"""Scans the records of an .xlsb workbook ([MS-XLSB]) for number formats and expanded size."""

import io
from collections.abc import Iterator
from functools import partial
from itertools import dropwhile
from struct import unpack_from
from typing import IO, cast
from zipfile import ZipFile

from regrain.storage.formats.workbooks.limits import check_cell_count, check_character_count
from regrain.storage.formats.workbooks.number_formats import apply_padding, is_padding_format
from regrain.storage.formats.workbooks.package_parts import read_relationships
from regrain.storage.formats.workbooks.sheet import SheetMetadata

_ROW_HEADER, _SHARED_STRING_CELL, _SHARED_STRING = 0, 7, 19
_NUMBER_FORMAT, _STYLE, _SHEET, _BEGIN_CELL_STYLES = 44, 47, 156, 617
_VALUE_CELLS = range(2, 12)


class XlsbScanner:
    def __init__(self, archive: ZipFile, member: str, name: str) -> None:
        self._archive, self._name = archive, name
        relationships = read_relationships(archive, member)
        self._sheet_members: dict[str, str] = {}
        for kind, data in self._iter_records(member):
            if kind == _SHEET and (relationship_id := _read_string(data, 8)) in relationships:
                title = _read_string(data, 12 + 2 * len(relationship_id))
                self._sheet_members[title] = relationships[relationship_id][1]
        members = dict(relationships.values())
        self._string_lengths = [
            unpack_from("<I", data, 1)[0]
            for kind, data in self._iter_records(members.get("sharedStrings"))
            if kind == _SHARED_STRING
        ]
        self._padding_formats = self._read_padding_formats(members.get("styles"))

    def scan_sheet(self, title: str) -> SheetMetadata:
        sheet = SheetMetadata()
        row = height = width = stored_count = character_count = 0
        for kind, data in self._iter_records(self._sheet_members[title]):
            if kind == _ROW_HEADER:
                row = unpack_from("<I", data)[0] + 1
            elif kind in _VALUE_CELLS:
                index, style = unpack_from("<IH", data)
                height, width = max(height, row), max(width, index + 1)
                stored_count += 1
                if kind == _SHARED_STRING_CELL:
                    character_count += self._string_lengths[unpack_from("<I", data, 8)[0]]
                elif number_format := self._padding_formats.get(style):
                    rows, columns = range(row, row + 1), range(index + 1, index + 2)
                    sheet.conversions.append((rows, columns, partial(apply_padding, number_format)))
        check_cell_count(height * width, stored_count, self._name)
        check_character_count(character_count, self._name)
        return sheet

    def _read_padding_formats(self, member: str | None) -> dict[int, str]:
        """Map the index of each cell style that pads with zeros to its number format."""
        records = list(self._iter_records(member))
        codes = {
            unpack_from("<H", data)[0]: code
            for kind, data in records
            if kind == _NUMBER_FORMAT and is_padding_format(code := _read_string(data, 2))
        }
        styles = dropwhile(lambda record: record[0] != _BEGIN_CELL_STYLES, records)
        format_ids = (unpack_from("<H", data, 2)[0] for kind, data in styles if kind == _STYLE)
        return {index: codes[n] for index, n in enumerate(format_ids) if n in codes}

    def _iter_records(self, member: str | None) -> Iterator[tuple[int, bytes]]:
        """Yield the type and data of each record of `member`, which may be absent."""
        if member in self._archive.NameToInfo:
            with io.BufferedReader(cast(io.RawIOBase, self._archive.open(member))) as file:
                while file.peek(1):
                    kind = _read_varint(file)
                    yield kind, file.read(_read_varint(file))


def _read_varint(file: IO[bytes]) -> int:
    number = 0
    for shift in range(0, 28, 7):
        byte = file.read(1)[0]
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return number


def _read_string(data: bytes, offset: int) -> str:
    end = offset + 4 + 2 * unpack_from("<I", data, offset)[0]
    return data[offset + 4 : end].decode("utf-16-le", "replace")
