"""Puts the positioned text of a page in reading order.

Segments at one height form a line, so a table row is one line. Consecutive lines that have prose on
both sides of a gutter are read column by column.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby, pairwise
from operator import attrgetter
from statistics import median_low
from typing import NamedTuple

MIN_GUTTER_WIDTH = 0.9  # in line heights
MIN_PROSE_LENGTH = 20  # characters in a full line of a column
_MIN_COLUMN_LINES, _MIN_FULL_LINE_FRACTION, _MAX_DIGIT_FRACTION = 4, 0.6, 0.15
_PARAGRAPH_DISTANCE = 2.0  # in line heights


class Segment(NamedTuple):
    """A run of text on one line. `y` is its vertical centre, and grows downwards."""

    left: float
    right: float
    y: float
    height: float
    text: str
    start: int = 0  # the index of `text` in the text of its page
    is_stacked: bool = False  # whether the last character is above or below the first


type _Row = list[Segment]
type WordSplitter = Callable[[Segment], Iterable[Segment]]


def arrange_segments(segments: Iterable[Segment], split_words: WordSplitter | None = None) -> str:
    """Return the text of `segments`. `split_words` divides those that overlap on a line."""
    lines, previous = [], None
    for row in _order_columns(_group_rows(segments)):
        first = row[0]
        if previous and not 0 < first.y - previous.y < _PARAGRAPH_DISTANCE * first.height:
            lines.append("")
        previous = first
        if len(row) == 1:
            lines.append(first.text)
            continue
        if split_words and any(a.right > b.left + b.height for a, b in pairwise(row)):
            row = sorted(chain.from_iterable(map(split_words, row)))
        lines.append(" ".join([segment.text for segment in row]))
    return "\n".join(lines)


def _group_rows(segments: Iterable[Segment]) -> list[_Row]:
    rows: list[_Row] = []
    row_y = row_bottom = float("-inf")
    for segment in sorted(segments, key=attrgetter("y")):
        if (y := segment.y) <= row_bottom and y - segment.height / 2 <= row_y:
            rows[-1].append(segment)
        else:
            rows.append([segment])
            row_y, row_bottom = y, y + segment.height / 2
    for row in rows:
        row.sort()
    return rows


def _order_columns(rows: list[_Row]) -> Iterator[_Row]:
    """Yield `rows`, with each block of prose columns split at its leftmost gutter, recursively."""
    gutter = _find_gutter(rows)
    if gutter is None:
        yield from rows
        return
    for is_crossed, group in groupby(rows, lambda row: any(s.left < gutter < s.right for s in row)):
        block = list(group)
        if not is_crossed:
            left = _group_rows(s for row in block for s in row if s.left < gutter)
            right = _group_rows(s for row in block for s in row if s.left >= gutter)
            if _is_prose([row[-1] for row in left]) and _is_prose([row[0] for row in right]):
                block = [*left, *_order_columns(right)]
        yield from block


def _find_gutter(rows: Sequence[_Row]) -> float | None:
    """Return the x just before the second column, from the rows that start with two long texts."""
    positions = [
        row[1].left - row[1].height / 2
        for row in rows
        if len(row) > 1 and min(len(row[0].text), len(row[1].text)) >= MIN_PROSE_LENGTH
    ]
    if len(positions) < _MIN_COLUMN_LINES - 1:
        return None
    return sorted(positions)[len(positions) // 4]  # the lower quartile ignores indented lines


def _is_prose(lines: Sequence[Segment]) -> bool:
    """Return whether `lines` are wrapped text: long, of similar width, and with few digits."""
    if len(lines) < _MIN_COLUMN_LINES:
        return False
    width = median_low(line.right - line.left for line in lines)
    full_lines = [
        line.text
        for line in lines
        if len(line.text) >= MIN_PROSE_LENGTH and abs(line.right - line.left - width) < width / 5
    ]
    text = "".join(full_lines)
    return (
        len(full_lines) >= _MIN_FULL_LINE_FRACTION * len(lines)
        and sum(map(text.count, "0123456789")) <= _MAX_DIGIT_FRACTION * len(text)
        # In a table or an address, every cell starts with a capital letter or a digit.
        and sum(line[0].isupper() or line[0].isdigit() for line in full_lines)
        < 0.8 * len(full_lines)
    )
