"""The keyword arguments of `open_table`."""

from collections.abc import Sequence
from typing import TypedDict


class ReadOptions(TypedDict, total=False):
    """How to read a source. An omitted option is detected from the source."""

    delimiter: str | None
    header: bool | None
    header_row: int | None  # 1-based, as in a spreadsheet
    encoding: str | None
    sheet: str | int | None
    table: str | None
    query: str | None
    key: str | Sequence[str] | None
