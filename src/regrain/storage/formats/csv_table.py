"""Reads and copies CSV, TSV and single-column text files, in blocks of complete records.

A row's `line` is its record number, as in a spreadsheet. Errors name the physical line.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from typing import IO, Any
lazy from concurrent.futures import ThreadPoolExecutor

import polars as pl

from regrain.errors import InputError
from regrain.progress import Progress
from regrain.storage.batched_table import Batch, select_lowest_ranks
from regrain.storage.cell_updates import CellUpdates
from regrain.storage.formats import csv_tokenizer, header_detection
from regrain.storage.formats.csv_head import DELIMITERS, CsvHead, has_initial_spaces
from regrain.storage.formats.csv_rows import BatchBuilder, CsvBlock
from regrain.storage.formats.csv_tokenizer import MAX_COLUMNS, CsvDialect
from regrain.storage.formats.non_data_rows import NonDataRowFinder
from regrain.storage.formats.text_table import TextTable
from regrain.storage.formulas import escape_repair
from regrain.storage.row_locations import build_range
from regrain.storage.sampling import RankFunction, find_sample_candidates
from regrain.storage.table import Cells, Column
from regrain.storage.text_files import MAX_ROW_BYTES, AnyPath, TextFile

type _BlockParser = Callable[[bytes, int], CsvBlock | None]

_MAX_TOKENIZED_CELLS = 200_000  # per block, since each is a Python object
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}


class CsvFile(TextTable):
    def __init__(
        self,
        file: TextFile,
        delimiter: str | None,
        header: bool | None,
        header_row: int | None,
        progress: Progress,
    ) -> None:
        super().__init__(file, progress)
        head = CsvHead(file, header_row)
        self._is_large = not head.is_complete
        is_explicit = delimiter is not None or head.declared_delimiter is not None
        delimiter = head.detect_delimiter() if delimiter is None else _parse_delimiter(delimiter)
        self.format = "tsv" if delimiter == "\t" else "csv"
        self._dialect = head.detect_dialect(delimiter)
        rows = head.parse_rows(self._dialect)
        self._layout = layout = header_detection.detect_layout(
            rows, header, is_explicit, header_row
        )
        if layout.width > MAX_COLUMNS:
            raise InputError(f"{self.name} has over {MAX_COLUMNS:,} columns. Check --delimiter.")
        if has_initial_spaces(rows, layout):
            self._dialect = CsvDialect(delimiter, True, self._dialect.has_backslash_escapes)
            rows = head.parse_rows(self._dialect)
        trimmed = header_detection.trim_empty_columns(rows, layout)
        self._record_width = max(min(map(len, rows[-3:])), trimmed.width)
        if trimmed.width < layout.width and not self._has_values_from(trimmed.width):
            self._layout = trimmed
        self._record_width = max(self._record_width, self._layout.width)
        self._finder = NonDataRowFinder(rows, self._layout)
        names, notes = self._layout.build_names_and_notes(rows)
        self.columns = tuple(map(Column, names))
        if self._dialect.has_backslash_escapes:
            notes.insert(0, 'In quoted cells, \\" is read as a quote.')
        if not is_explicit and delimiter != ",":
            description = f"separated by {DELIMITERS[delimiter]}" if delimiter else "one to a line"
            notes.insert(0, f"Cells are {description} (--delimiter changes that).")
        self._notes = notes
        self._row_notes: list[str] = []
        self._row_problems: tuple[str, ...] = ()
        self._has_dropped_rows = False

    @property
    def notes(self) -> tuple[str, ...]:
        return (*super().notes, *self._row_notes)

    @property
    def problems(self) -> tuple[str, ...]:
        return self._row_problems

    def validate_conversion(self) -> None:
        """Raise InputError if writing only the rows that were read would lose data."""
        self.count_rows()
        if self._has_dropped_rows:
            raise InputError(
                f"{self.name}: {self.problems[-1]} Only a .{self.format} copy would keep it."
            )

    def apply_updates(self, changes: Cells, output: AnyPath | None = None) -> Any:
        if output is None or not self.can_copy_to(output):
            self.validate_conversion()
        return super().apply_updates(changes, output)

    def read(self) -> Iterator[Batch]:
        blocks, builder = self._iter_blocks(self._parse_block), self._create_builder()
        return self._iter_batches(builder, _read_ahead(blocks) if self._is_large else blocks)

    def sample_batch(self, size: int, rank: RankFunction) -> Batch:
        """Sample rows. In a large file, parse only the lines that can enter the sample."""
        if not self._is_large or self._cached_batches is not None:
            return super().sample_batch(size, rank)
        builder = self._create_builder()
        blocks = self._iter_blocks(partial(self._sample_block, builder, size, rank))
        sample = select_lowest_ranks(
            map(self.add_key, self._iter_batches(builder, blocks)), size, rank
        )
        self._row_count = builder.row_count
        return sample

    def copy(self, changes: CellUpdates, output: IO[bytes]) -> None:
        self.count_rows()  # the encoding is known only after a full pass
        blocks = self._iter_blocks(self._parse_block)
        update_block = partial(
            self._update_block, changes, output is getattr(sys.stdout, "buffer", None)
        )
        self._file.write_encoded(map(update_block, blocks), output)

    def _iter_blocks(self, parse: _BlockParser) -> Iterator[CsvBlock]:
        """Yield the file, titles and header first. Tokenize the input that `parse` rejects."""
        buffer, line, header_count = b"", 1, self._layout.first_data_row
        limit = _MAX_TOKENIZED_CELLS // self._layout.width + 1
        for chunk in chain(self._file.iter_chunks(self._progress), [b""]):
            buffer += chunk
            while buffer:
                is_header = line <= header_count
                data = b"" if is_header else buffer[: csv_tokenizer.find_last_record_end(buffer)]
                if not (block := parse(data, line) if data else None):
                    tokenizer = self._dialect.iter_records(buffer, is_final=not chunk)
                    records = list(islice(tokenizer, header_count if is_header else limit))
                    if len(records) < (header_count if is_header else 1):
                        break
                    block = CsvBlock(buffer[: records[-1].end], line, len(records), records)
                yield block
                buffer, line = buffer[len(block.data) :], line + block.record_count
            if len(buffer) > MAX_ROW_BYTES and line > header_count:
                raise InputError(
                    f"{self._locate_record(line)}: the row exceeds {MAX_ROW_BYTES >> 20} MB. "
                    "Close the quote that opens in it."
                )

    def _has_values_from(self, column_index: int) -> bool:
        """Return whether any data row has a value in the columns from `column_index` on."""
        width = self._layout.width

        def parse_block(data: bytes, line: int) -> CsvBlock | None:
            frame = self._dialect.parse_frame(data, self._record_width)
            return None if frame is None else CsvBlock(data, line, frame.height, frame)

        for block in self._iter_blocks(parse_block):
            if block.first_line <= self._layout.first_data_row:
                continue
            if isinstance(block.content, list):
                rows = (cells for cells, _, _ in block.content if len(cells) >= width)
                if any(b"".join(cells[column_index:width]).strip(b' "') for cells in rows):
                    return True
            elif any(
                cells.str.contains(r"\S").any()
                for cells in block.content.get_columns()[column_index:width]
            ):
                return True
        return False

    def _parse_block(self, data: bytes, line: int) -> CsvBlock | None:
        frame, width = self._dialect.parse_frame(data, self._record_width), self._layout.width
        if frame is None or any(extra.count() for extra in frame.get_columns()[width:]):
            return None
        return CsvBlock(data, line, frame.height, frame[:, :width])

    def _sample_block(
        self, builder: BatchBuilder, size: int, rank: RankFunction, data: bytes, line: int
    ) -> CsvBlock | None:
        """Apply `_parse_block` to the sample candidates only, if each line is a data row."""
        can_skip = builder.row_count >= 2 * size and builder.last_row_line == line - 1
        if can_skip and data.endswith(b"\n"):
            offsets = csv_tokenizer.find_line_offsets(data, self._record_width)
            prefixes = [*map(str.encode, self._finder.prefixes), self._dialect.separator or b"\n"]
            if offsets is not None and not csv_tokenizer.has_line_prefix(data, offsets, prefixes):
                line_count = len(offsets) - 1
                indices = find_sample_candidates(
                    build_range(builder.row_count, line_count), size, rank
                )
                indices = indices.cast(pl.Int64) if len(indices) else pl.Series([0])
                array = indices.to_numpy()
                spans = zip(offsets[array].tolist(), offsets[array + 1].tolist(), strict=True)
                if block := self._parse_block(b"".join([data[i:j] for i, j in spans]), line):
                    return CsvBlock(data, line, line_count, block.content, indices)
        return self._parse_block(data, line)

    def _create_builder(self) -> BatchBuilder:
        return BatchBuilder(self._dialect, self._layout, self._finder, self._locate_record)

    def _iter_batches(self, builder: BatchBuilder, blocks: Iterator[CsvBlock]) -> Iterator[Batch]:
        blocks = (block for block in blocks if block.first_line > self._layout.first_data_row)
        yield builder.build_batch(next(blocks, CsvBlock(b"", 1, 0, [])))
        yield from map(builder.build_batch, blocks)
        self._row_notes = builder.finish()
        self._row_problems, self._has_dropped_rows = (
            tuple(builder.problems),
            builder.has_dropped_rows,
        )

    def _update_block(self, changes: CellUpdates, is_pipe: bool, block: CsvBlock) -> bytes:
        updates = changes.group_by_line(block.first_line, block.record_count)
        records = self._dialect.iter_records(block.data, is_final=True) if updates else ()
        parts, start, copied_end = [], 0, 0
        for line, (cells, terminator, end) in enumerate(records, block.first_line):
            if line in updates:
                for index, (old, new) in updates[line].items():
                    changes.verify_unchanged(line, old, self._dialect.decode_cell(cells, index))
                    text = new if is_pipe else escape_repair(old, new)
                    self._dialect.replace_cell(cells, index, text)
                record = self._dialect.separator.join(cells) + terminator
                parts += [block.data[copied_end:start], record]
                copied_end = end
            start = end
        return b"".join([*parts, block.data[copied_end:]])

    def _locate_record(self, record_number: int) -> str:
        """Return the file name and physical line of a record, for an error message."""
        line = 1
        for block in self._iter_blocks(self._parse_block) if record_number > 1 else ():
            end, count = len(block.data), record_number - block.first_line
            if count < block.record_count:
                *_, (_, _, end) = islice(self._dialect.iter_records(block.data, True), count)
            line += len(block.data[:end].splitlines())
            if count <= block.record_count:  # stop before the record, which may be unreadable
                break
        return f"{self.name}, line {line}"


def _read_ahead(blocks: Iterator[CsvBlock]) -> Iterator[CsvBlock]:
    """Prefetch one block in a thread while the caller processes the current one."""
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(next, blocks, None)
        while block := future.result():
            future = executor.submit(next, blocks, None)
            yield block


def _parse_delimiter(option: str) -> str | None:
    delimiter = _DELIMITER_NAMES.get(option.lower(), option)
    if delimiter.lower() in ("", "none"):
        return None
    if len(delimiter) > 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise InputError(
            "--delimiter must be one ASCII character other than a quote or line break, "
            f"tab, or none for a single column, got {option!r}."
        )
    return delimiter
