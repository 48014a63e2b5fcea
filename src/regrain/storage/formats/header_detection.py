"""Detects a table's title rows, header and units row from its first rows.

Classifying a row as anything but data or a certain header produces a note for the user.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile

from regrain.errors import InputError
from regrain.storage.formats.cell_shapes import (
    COMMENT,
    ColumnShape,
    Row,
    drop_blanks,
    is_data_like,
)
from regrain.storage.formats.header_evidence import build_shapes, count_votes, is_units_row
from regrain.storage.type_conversion import deduplicate_names

HEAD_ROWS = 200

_MAX_TITLE_ROWS = 30


@dataclass(frozen=True)
class TableLayout:
    start: int  # index of the first row, which is the header if there is one
    width: int
    has_header: bool
    has_units_row: bool = False
    is_header_assumed: bool = False  # no cell distinguishes the header from the data

    @property
    def first_data_row(self) -> int:
        return self.start + self.has_header + self.has_units_row

    def build_names_and_notes(self, rows: Sequence[Row]) -> tuple[list[str], list[str]]:
        notes = []
        if any(map(drop_blanks, rows[: self.start])):  # not quoted: a title may name a person
            notes.append(f"The table starts at row {self.start + 1} (--header-row changes that).")
        if not self.has_header:
            notes.append(
                f"Row {self.start + 1} is read as data, so the columns are numbered "
                "(--header takes names from it)."
            )
            return [f"column_{number}" for number in range(1, self.width + 1)], notes
        header = [name.strip() for name in rows[self.start][: self.width]]
        if self.width == 1:
            notes.append(f"{header[0][:60]!r} is read as the header (--no-header makes it data).")
        elif self.is_header_assumed:
            notes.append(f"Row {self.start + 1} is read as the header (--no-header makes it data).")
        if self.has_units_row:
            notes.append(f"Row {self.start + 2} holds units, and is not read as data.")
        names, rename_notes = deduplicate_names(header)
        return names, notes + rename_notes


def detect_layout(
    rows: Sequence[Row],
    header: bool | None,
    is_multicolumn: bool = False,
    header_row: int | None = None,
) -> TableLayout:
    """Locate the table in `rows`, which are not all blank.

    Args:
        header: whether the table has a header, or None to detect it.
        is_multicolumn: whether the split into cells is certain, as in a workbook.
        header_row: the 1-based number of the header row, or None to detect it.
    """
    if header_row is None:
        start = _find_start(rows, header, is_multicolumn)
    elif header_row > len(rows) or not drop_blanks(rows[header_row - 1]):
        raise InputError(f"Row {header_row} is empty, so it is no header. Check --header-row.")
    else:
        start, header = header_row - 1, True
    width = len(rows[start])
    if header is False:
        return TableLayout(start, width, has_header=False)
    if is_units_row(rows, start + 1) and (header or not count_votes(rows, start).is_data):
        return TableLayout(start, width, has_header=True, has_units_row=True)
    if header:
        return TableLayout(start, width, has_header=True)
    votes = count_votes(rows, start)
    return TableLayout(start, width, not votes.is_data, is_header_assumed=not votes.strong)


def trim_empty_columns(rows: Sequence[Row], layout: TableLayout) -> TableLayout:
    """Drop trailing columns with no name and no values, which trailing separators create."""
    indices = (i for row in rows[layout.start :] for i, cell in enumerate(row) if cell.strip())
    width = min(layout.width, max(indices) + 1)
    return replace(layout, width=width) if layout.has_header and width > 1 else layout


def _find_start(rows: Sequence[Row], header: bool | None, is_multicolumn: bool) -> int:
    indices = [index for index, row in enumerate(rows) if drop_blanks(row)]
    uncommented = list(dropwhile(lambda index: COMMENT.match(rows[index][0]), indices)) or indices
    first, width = uncommented[0], find_modal_width([rows[index] for index in uncommented])
    if first > indices[0] and _is_commented_header(rows, first - 1, width, header):
        return first - 1
    if width == 1:
        return first if header is False else _skip_single_column_title(rows, first)
    start = _skip_titles(rows, first, width, header, is_multicolumn)
    return start if header is False else _skip_group_row(rows, _skip_preamble(rows, start))


def _is_commented_header(rows: Sequence[Row], index: int, width: int, header: bool | None) -> bool:
    """Return whether the comment at `index` is the header, as `# of units,price` or `#,name` is."""
    row = rows[index]
    if header is False or len(row) != width or not drop_blanks(row):
        return False
    votes = count_votes(rows, index + 1)
    is_prose = width > 1 and all(cell.startswith(" ") or not cell for cell in row[1:])
    return not votes.strong and (votes.is_data or not is_prose)


def _skip_preamble(rows: Sequence[Row], start: int) -> int:
    """Skip a short block of other values, such as balances, above a blank row and a header."""
    for index in range(start + 1, min(len(rows) - 1, start + _MAX_TITLE_ROWS)):
        row, block = rows[index], [row for row in rows[start:index] if drop_blanks(row)]
        is_separated = not drop_blanks(rows[index - 1]) or all(r[0][:1] == "#" for r in block)
        has_names = len(set(drop_blanks(row))) == len(row) > 1 and row != rows[start]
        if not is_separated or not has_names or len(rows) - index <= len(block):
            continue
        votes = count_votes(rows, index)
        if votes.strong and not votes.data and not is_units_row(rows, index):
            shapes = build_shapes(rows, index)
            has_data = any(
                all(map(ColumnShape.has_mask_of, shapes, row, strict=False)) for row in block[1:]
            )
            return start if has_data else index
    return start


def _skip_group_row(rows: Sequence[Row], start: int) -> int:
    """Skip a row whose names each span several columns of the header below it."""
    if start + 2 >= len(rows) or is_units_row(rows, start + 1):
        return start
    groups, names = drop_blanks(rows[start]), drop_blanks(rows[start + 1])
    has_spans = len(set(groups)) < len(rows[start]) and len(set(groups)) <= len(set(names))
    if not has_spans or len(names) < max(len(groups), len(rows[start + 1]) - 1):
        return start
    votes, shapes = count_votes(rows, start + 1), build_shapes(rows, start + 1)
    is_header = votes.strong >= max(1, sum(shape.is_data_like for shape in shapes) - 1)
    return start + 1 if is_header and not votes.data else start


def _skip_titles(
    rows: Sequence[Row], first: int, width: int, header: bool | None, is_multicolumn: bool
) -> int:
    value_counts = sorted(filter(None, (len(drop_blanks(r)) for r in rows if len(r) == width)))
    median_count = value_counts[len(value_counts) // 2]

    def is_full(row: Row) -> bool:
        value_count = len(drop_blanks(row))
        has_width = len(row) == width or value_count == len(row) >= median_count > width - 2 > 0
        is_single_value = value_count == 1 and bool(row[0].strip()) and value_counts[-1] > 1
        return has_width and value_count > median_count / 2 and not is_single_value

    candidates = range(first, min(len(rows), first + _MAX_TITLE_ROWS))
    start = next((index for index in candidates if is_full(rows[index])), first)
    if header is not False:
        start = _skip_metadata_rows(rows, start)
    if start == first:
        return first
    titles = [row for row in rows[first:start] if drop_blanks(row)]
    votes = count_votes(rows, start)
    is_narrow = all(len(row) < width for row in titles)
    are_comments = all(row[0].startswith("#") for row in titles)
    is_separated = are_comments or not drop_blanks(rows[start - 1])
    is_phrase = all(len(drop_blanks(row)) == 1 for row in titles) and len(titles[0][0].split()) > 2
    if header is False or votes.is_data:
        is_distinct = (is_separated or is_phrase) if is_narrow else (is_separated and is_phrase)
        is_title = is_distinct and (is_multicolumn or _has_uniform_width(rows, start))
    elif is_narrow and all(cell.startswith(" ") for cell in rows[start][1:]):  # Smith, Ann
        is_title = is_multicolumn or (votes.strong > 0 and (is_separated or is_phrase or width > 2))
    else:
        has_only_words = not any(map(is_data_like, rows[start]))
        are_single_values = all(len(drop_blanks(row)) == 1 for row in titles) and (
            width > 2 or is_multicolumn
        )
        is_title = votes.strong + votes.weak > 0 or is_separated or is_phrase
        is_title = is_title or (has_only_words and are_single_values)
    return start if is_title else first


def _skip_metadata_rows(rows: Sequence[Row], start: int) -> int:
    """Skip rows such as `Printed:,2024-01-31` if a header follows them after a blank row."""
    if not any(cell.rstrip().endswith(":") for cell in rows[start]) and not (
        len(drop_blanks(rows[start])) == 2 < len(rows[start]) and rows[start][0].strip()
    ):
        return start
    for index in range(start + 2, min(len(rows), start + _MAX_TITLE_ROWS)):
        if not drop_blanks(rows[index - 1]) and drop_blanks(rows[index]):
            votes = count_votes(rows, index)
            return index if votes.strong and not votes.data else start
    return start


def _has_uniform_width(rows: Sequence[Row], start: int) -> bool:
    """Return whether all rows from `start` have one width, and are not prose split at commas."""
    body = [row for row in rows[start:] if drop_blanks(row)]
    return all(len(row) == len(body[0]) for row in body) and not body[0][1].startswith(" ")


def _skip_single_column_title(rows: Sequence[Row], first: int) -> int:
    """Skip a title only if a definite header follows, since a blank line may be a null."""
    for index in range(first + 2, min(len(rows), first + 6)):
        is_separated = not drop_blanks(rows[index - 1]) and len(rows[first][0].split()) > 1
        if is_separated and count_votes(rows, index).strong:
            above = (count_votes([row, *rows[index + 1 :]], 0) for row in rows[first:index])
            return first if any(votes.is_data for votes in above) else index
    return first


def find_modal_width(rows: Sequence[Row]) -> int:
    """Return the most frequent cell count of `rows`, disregarding leading one-cell titles."""
    widths = Counter(len(row) for row in rows)
    body_widths = [len(row) for row in dropwhile(lambda row: len(row) == 1, rows)]
    if len(body_widths) > 1 and len(set(body_widths)) == 1:
        return body_widths[0]
    return max(widths, key=lambda width: (widths[width], width), default=1)


def describe_blank_rows(count: int) -> list[str]:
    return [f"{count:,} blank row{' is' if count == 1 else 's are'} left out."] if count else []
