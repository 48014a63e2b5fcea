"""Lossless CSV tokenizer: joining the raw cells of UTF-8 input reproduces its bytes.

Only a cell that conforms to RFC 4180 is quoted. Any other quote, as in `5" nail` or `"Big" Al`, is
literal, so an unbalanced quote consumes no rows. `iter_records` defines the format; `parse_frame`
is its fast path, restricted to input on which polars gives the same cells.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

MAX_COLUMNS = 100_000
"""An unquoted line is split into at most `MAX_COLUMNS` + 1 cells."""

_QUOTED_PREFIX = rb'"[^"]*+(?:""[^"]*+)*+'
_ESCAPED_PREFIX = rb'"[^"\\]*+(?:(?:""|\\(?s:.)?)[^"\\]*+)*+'  # a backslash escapes a quote too
_ESCAPE_SEQUENCE = re.compile(rb'"(")|\\(["\\])')
_UNQUOTED_LINE = re.compile(rb'([^"\r\n]*+)(\r\n?|\n|\Z)')
_UNUSED_SEPARATOR = b"\x1f"
_WINDOW_BYTES = 1 << 18  # fits the CPU cache


class CsvRecord(NamedTuple):
    cells: list[bytes]  # raw, including quotes
    terminator: bytes
    end: int  # offset of the next record


class CsvDialect:
    def __init__(
        self,
        delimiter: str | None,
        skip_initial_space: bool = False,
        has_backslash_escapes: bool = False,
    ) -> None:
        """If `delimiter` is None, each record is one cell. A space may follow it if skipped."""
        self._space = b" " * skip_initial_space
        self.has_backslash_escapes = has_backslash_escapes
        self.separator = (delimiter or "").encode()
        escaped = re.escape(self.separator)
        suffix = (escaped + b"|" if escaped else b"") + rb"\r\n?|\n|\Z"
        prefix = rb"(?:(?<=%b) )?" % escaped if skip_initial_space else b""
        quoted = _ESCAPED_PREFIX if has_backslash_escapes else _QUOTED_PREFIX
        self._quoted_cell = re.compile(quoted + b'"')
        self._unclosed_cell = re.compile(prefix + quoted + rb"\Z")
        self._cell = re.compile(rb'(%b%b"|[^%b\r\n]*+)(%b)' % (prefix, quoted, escaped, suffix))

    def iter_records(self, data: bytes, is_final: bool) -> Iterator[CsvRecord]:
        """Yield the records of `data`. Unless `is_final`, omit a possibly incomplete last one."""
        offset = 0
        while offset < len(data):
            if line := _UNQUOTED_LINE.match(data, offset):
                cells = line[1].split(self.separator, MAX_COLUMNS) if self.separator else [line[1]]
                terminator, offset = line[2], line.end()
            else:
                cells = []
                for cell in self._cell.finditer(data, offset):
                    if not is_final and self._unclosed_cell.match(data, cell.start()):
                        return
                    cells.append(cell[1])
                    if not self.separator or cell[2] != self.separator:
                        break
                terminator, offset = cell[2], cell.end()
            if offset == len(data) and not is_final and not terminator.endswith(b"\n"):
                return
            yield CsvRecord(cells, terminator, offset)

    def decode_cell(self, cells: list[bytes], index: int) -> str:
        """Return the unquoted text of `cells[index]`."""
        cell = cells[index].removeprefix(self._space) if index else cells[0]
        if cell.startswith(b'"') and self._quoted_cell.fullmatch(cell):
            if self.has_backslash_escapes:
                return _ESCAPE_SEQUENCE.sub(rb"\1\2", cell[1:-1]).decode()
            cell = cell[1:-1].replace(b'""', b'"')
        return cell.decode()

    def decode_cells(self, cells: list[bytes]) -> list[str]:
        return [self.decode_cell(cells, index) for index in range(len(cells))]

    def replace_cell(self, cells: list[bytes], index: int, text: str) -> None:
        """Set `cells[index]` to `text`, quoted if the old cell was or `text` requires it."""
        old = cells[index].removeprefix(self._space) if index else cells[0]
        new, prefix = text.encode(), cells[index].removesuffix(old)
        needs_quotes = (
            self._quoted_cell.fullmatch(old)
            or re.search(rb'^"|[\r\n%b]' % re.escape(self.separator), new)
            or (self.separator and b'"' in new and b'"' not in old)
        )
        if needs_quotes and self.has_backslash_escapes:
            new = b'"%b"' % re.sub(rb'["\\]', rb"\\\g<0>", new)
        elif needs_quotes:
            new = b'"%b"' % new.replace(b'"', b'""')
        cells[index] = prefix + new

    def has_unclosed_quote(self, cell: bytes) -> bool:
        return bool(self._unclosed_cell.match(cell.lstrip(b" ")))

    def count_malformed_cells(self, data: bytes) -> int:
        """Count the cells of `data` that start with a quote but are not valid quoted cells."""
        cells = (cell for record in self.iter_records(data, True) for cell in record.cells)
        return sum(cell[:1] == b'"' and not self._quoted_cell.fullmatch(cell) for cell in cells)

    def parse_frame(self, data: bytes, width: int) -> pl.DataFrame | None:
        """Parse complete lines, or return None unless all are RFC 4180 records of `width` cells."""
        separator = self.separator or _UNUSED_SEPARATOR
        if has_quotes := b'"' in data:
            has_escapes = self.has_backslash_escapes and b"\\" in data
            if self._space or has_escapes or not _is_well_formed(data, separator, width):
                return None
        else:
            if self._space:
                data = data.replace(separator + self._space, separator)
            if _has_bare_carriage_return(data):
                data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            # Polars pads short rows silently, at a cost in memory of `width` cells for each.
            line_count = count_byte(data, b"\n")
            if count_byte(data, separator) != line_count * (width - 1):
                return None
        # Polars inspects the first bytes for compression, a byte order mark and blank lines.
        needs_header = data[0] in b"x\xef\r\n"
        names = list(map(str, range(width)))
        header = separator.join(map(str.encode, names)) + b"\n" if needs_header else b""
        try:
            frame = pl.read_csv(
                header + data,
                has_header=needs_header,
                separator=separator.decode(),
                quote_char='"' if has_quotes else None,
                schema=dict.fromkeys(names, pl.String),
            )
        except pl.exceptions.PolarsError:
            return None
        return frame if has_quotes or frame.height == line_count else None


def find_last_record_end(data: bytes) -> int:
    """Return the end offset of the last complete record, assuming RFC 4180 quoting."""
    end = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
    quote_count = count_byte(memoryview(data)[:end], b'"') if b'"' in data else 0
    while quote_count % 2:
        line_start = data.rfind(b"\n", 0, data.rfind(b'"', 0, end)) + 1
        quote_count -= data.count(b'"', line_start, end)
        end = line_start
    return end


def count_byte(data: bytes | memoryview, byte: bytes) -> int:
    """Count `byte` in `data`, several times faster than `bytes.count`."""
    return sum(int(np.count_nonzero(window == byte[0])) for window in _iter_windows(data))


def find_line_offsets(data: bytes, width: int) -> NDArray[np.intp] | None:
    """Return the line boundaries, or None unless each line is certainly one non-blank record."""
    if b'"' in data or _has_bare_carriage_return(data):
        return None
    windows = enumerate(_iter_windows(data))
    ends = (np.flatnonzero(window == 10) + (i * _WINDOW_BYTES + 1) for i, window in windows)
    offsets = np.concatenate([[0], *ends])
    return offsets if np.diff(offsets).min() > width + (b"\r" in data) else None


def has_line_prefix(data: bytes, offsets: NDArray[np.intp], prefixes: Sequence[bytes]) -> bool:
    """Return whether a line of `data`, bounded by `offsets`, starts with one of `prefixes`."""
    array = np.frombuffer(data, np.uint8)
    first_bytes = array[offsets[:-1]]
    byte_counts = np.bincount(first_bytes, minlength=256)
    for prefix in (prefix for prefix in prefixes if byte_counts[prefix[0]]):
        starts = offsets[:-1][first_bytes == prefix[0]]
        for index in range(1, len(prefix)):
            starts = starts[array.take(starts + index, mode="clip") == prefix[index]]
        if len(starts):
            return True
    return False


def _iter_windows(data: bytes | memoryview, overlap: int = 0) -> Iterator[NDArray[np.uint8]]:
    array = np.frombuffer(data, np.uint8)
    return (array[i : i + _WINDOW_BYTES + overlap] for i in range(0, len(data), _WINDOW_BYTES))


def _has_bare_carriage_return(data: bytes) -> bool:
    hits = (np.any((window[:-1] == 13) & (window[1:] != 10)) for window in _iter_windows(data, 1))
    return b"\r" in data and (data.endswith(b"\r") or any(hits))


def _is_well_formed(data: bytes, separator: bytes, width: int) -> bool:
    escaped = f"\\x{separator[0]:02x}"
    cell = f'(?:"(?:[^"]|"")*"|[^"{escaped}\\r\\n]*)'
    pattern = f"\\A(?:{cell}(?:{escaped}{cell}){{{width - 1}}}\\r?\\n)*\\z"
    return bool(pl.Series([data.decode()]).str.contains(pattern, strict=False).item())
