"""The content of a sheet and the parser interface, which all workbook formats share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

type CellRange = tuple[int, int, int, int]  # first row, first column, last row, last column; from 1
type SheetValues = dict[int, dict[int, Any]]  # by row number, then column number


@dataclass
class Sheet:
    rows: SheetValues = field(default_factory=dict)  # without empty cells and rows
    merged_ranges: list[CellRange] = field(default_factory=list)
    formula_ranges: list[CellRange] = field(default_factory=list)  # array formulas, data tables
    has_uncached_formulas: bool = False
    member: str | None = None  # the zip member, if cells can be patched in place

    def count_cells(self) -> int:
        return sum(map(len, self.rows.values()))


class WorkbookParser(Protocol):
    """Raises ValueError, or the error of a standard library parser, for a corrupt workbook."""

    is_visible: dict[str, bool]  # by sheet title, in the workbook's order

    def read_sheet(self, title: str) -> Sheet: ...


@dataclass
class SheetMetadata:
    """What calamine does not report about a sheet."""

    merged_ranges: list[CellRange] = field(default_factory=list)
    conversions: list[tuple[range, range, Callable[[Any], Any]]] = field(default_factory=list)
    """Row and column numbers, and the function that corrects the value of each of those cells."""
