"""Selects the sheet of a workbook that is read as the table."""

import re

from regrain.errors import InputError
from regrain.storage.formats.workbooks.sheet import Sheet, WorkbookParser
from regrain.storage.table import build_not_found_error, format_names

_MAX_COVER_ROWS = 40
_COVER_TITLE = re.compile(
    r"(?i)\W*(cover( ?(sheet|page))?|read ?me|about|info|instructions|(table of )?contents)\W*"
)
_MIN_PHRASE_WORDS = 3


def select_sheet(
    parser: WorkbookParser, requested: str | int | None, name: str
) -> tuple[Sheet, list[str]]:
    """Return a sheet with cells of the workbook `name`, and notes on the selection.

    `requested` is a title, a number from 1, or None for the first sheet that holds a table.
    """
    titles = list(parser.is_visible)
    if requested is None:
        title, sheet = _find_table_sheet(parser, name)
        others = [other for other in titles if other != title]
        note = f"Sheet {title!r} is read (--sheet picks from {format_names(others)})."
        return sheet, [note] if others else []
    numbered = {str(number): title for number, title in enumerate(titles, 1)}
    title_by_key = numbered | {title.lower(): title for title in titles}
    if str(requested).lower() not in title_by_key:
        raise build_not_found_error(name, "sheet", str(requested), titles)
    if not (sheet := parser.read_sheet(title_by_key[str(requested).lower()])).rows:
        raise _build_empty_error(f"{name}, sheet {requested!r}")
    return sheet, []


def _find_table_sheet(parser: WorkbookParser, name: str) -> tuple[str, Sheet]:
    """Return the first sheet with cells, or a larger visible table if that is a cover sheet."""
    cover: tuple[str, Sheet] | None = None
    for title in sorted(parser.is_visible, key=lambda title: not parser.is_visible[title]):
        if cover and not parser.is_visible[title]:
            break
        if not (sheet := parser.read_sheet(title)).rows:
            continue
        if _is_cover_sheet(title, sheet):
            cover = cover or (title, sheet)
        elif not cover or _COVER_TITLE.fullmatch(cover[0]) or _is_larger(sheet, cover[1]):
            return title, sheet
    if cover is None:
        raise _build_empty_error(name)
    return cover


def _is_larger(sheet: Sheet, other: Sheet) -> bool:
    return sheet.count_cells() > other.count_cells()


def _is_cover_sheet(title: str, sheet: Sheet) -> bool:
    """Return whether `sheet` is short, and is titled as a cover or consists of phrases and labels.

    A column of phrases below a column name is a table.
    """
    if len(sheet.rows) > _MAX_COVER_ROWS:
        return False
    if _COVER_TITLE.fullmatch(title) or sheet.count_cells() == 1:
        return True
    is_prose = [_is_prose_row(list(row.values())) for row in sheet.rows.values()]
    has_gaps = max(sheet.rows) - min(sheet.rows) >= len(sheet.rows)
    is_narrow = all(len(row) <= 2 for row in sheet.rows.values())
    return is_narrow and (is_prose[0] or has_gaps) and 2 * sum(is_prose) > len(is_prose)


def _is_prose_row(values: list[object]) -> bool:
    text = str(values[0]).strip()
    return text.endswith(":") or (len(values) == 1 and len(text.split()) >= _MIN_PHRASE_WORDS)


def _build_empty_error(location: str) -> InputError:
    return InputError(f"{location} is empty. Give a sheet with at least one row.")
