"""The `Table` interface: row counts, samples, filtered cells and updates.

Every source represents its cells as text, and returns the same cells for the same filters.
"""

import copy
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple
lazy import difflib

lazy import polars as pl

from regrain.errors import InputError
from regrain.storage.atomic_write import validate_output_path
from regrain.storage.file_formats import get_table_format, validate_output_format
from regrain.storage.text_files import AnyPath, is_url
lazy from regrain.regular import NOTHING, Expression

NATIVE = "\ufdd0"  # a Unicode noncharacter that represents a typed date, float or boolean
CONTEXT_SEPARATOR = "\ufdd1"  # another noncharacter
MIN_GROUP_CELLS, EXTRA_CELL_FACTOR = 4, 10

type Native = Literal["date", "number", "boolean", "other"]
type _Frame = pl.DataFrame  # a NamedTuple evaluates its annotations, which would import polars


@dataclass(frozen=True)
class Column:
    name: str
    native: Native | None = None  # None for text and integers
    is_integer: bool = False  # whether the source stores the column as integers
    has_integer_cells: bool = False  # whether an untyped column, as in a workbook, has only those

    @property
    def is_typed(self) -> bool:
        """Whether the source stores the values as numbers, dates or another type than text."""
        return self.native is not None or self.is_integer or self.has_integer_cells

    def can_store(self, text: str) -> bool:
        """Return whether a cell can store `text` and keep its type: an integer cannot be 00501."""
        if not self.is_integer:
            return self.native is None
        return text.removeprefix("-").isdecimal() and len(text) < 40 and str(int(text)) == text


@dataclass(frozen=True)
class CellFilter:
    """Selects the cells of `column` that satisfy any of these conditions."""

    column: str
    not_matching: Expression | None = (
        None  # text that does not match; never an empty or native cell
    )
    in_values: frozenset[str] = frozenset()
    include_empty: bool = False
    determinant: str | None = None  # the determinant column of a functional dependency
    expected: Mapping[str, str] = frozendict()  # by determinant, the value of a non-empty cell
    not_in_values: frozenset[str] | None = None  # if not None, any other text is selected
    matching: Expression | None = None  # text that matches; never an empty or native cell
    alternative: CellFilter | None = None  # also selects the cells that this filter selects
    context: tuple[str, ...] = ()
    """Columns whose cells follow a selected cell's determinant, each after `CONTEXT_SEPARATOR`."""

    @property
    def branches(self) -> list[CellFilter]:
        """This filter and its alternatives."""
        return [self, *(self.alternative.branches if self.alternative else ())]


class GroupQuery(NamedTuple):
    """Requests the distinct combinations of `columns`. Those below `min_count` may be omitted."""

    columns: tuple[str, ...]
    min_count: int = 1


class Scan(NamedTuple):
    """The results of `select_cells`, `sample_typed_rows` and `count_duplicates`."""

    selection: Selection
    sample: _Frame
    duplicate_count: int


class Cells(ABC):
    """Selected cells with their findings, ordered by row and then by column."""

    @property
    @abstractmethod
    def frame(self) -> Any:
        """Columns: row, line, [key], [file], column, value and the finding's; Spark's for Spark."""

    @abstractmethod
    def count_by_kind(self) -> pl.DataFrame:
        """Count the cells. The result's columns are column, kind and count."""

    @abstractmethod
    def get_first_cells(self, per_column: int) -> pl.DataFrame:
        """Return the first `per_column` cells of each column and kind."""

    @abstractmethod
    def get_top_groups(self, fields: Sequence[str], limit: int) -> pl.DataFrame:
        """Group the cells by `fields`, and return cells of `limit` groups per column and kind.

        `fields` include column and kind. Groups rank by `probability`, then by size. The result
        has the first `MIN_GROUP_CELLS` cells of each group, the first `limit * EXTRA_CELL_FACTOR`
        of each column and kind, and the columns `group` (an identifier) and `count` (its size).
        """

    @abstractmethod
    def list_distinct(self) -> pl.DataFrame:
        """Return column, value, determinant and the finding's columns, once for equal cells."""

    @abstractmethod
    def filter_not_null(self, name: str) -> Cells:
        """Return the cells whose finding column `name` is not null."""

    @abstractmethod
    def collect(self) -> pl.DataFrame:
        """Return `frame` as a polars DataFrame."""

    @abstractmethod
    def iter_batches(self) -> Iterator[pl.DataFrame]:
        """Yield the rows of `collect()` in one or more frames of bounded size."""


class Selection(ABC):
    """The cells that matched a list of filters."""

    @abstractmethod
    def count_distinct(self, limit: int | None = None) -> pl.DataFrame:
        """Count the `limit` most frequent cells per column: column, value, determinant, count.

        An empty cell's determinant is "", so all empty cells of a column share one finding.
        """

    @abstractmethod
    def join_findings(self, findings: pl.DataFrame, defaults: Mapping[str, object]) -> Cells:
        """Join each cell to `findings` on column, value and determinant, or else to `defaults`.

        Cells whose `kind` is then null are dropped.
        """


class LabelledRows(ABC):
    """A table's rows with one more, last column: the reasons of its cells, or null."""

    escapes_formulas = True  # False if the rows come from a CSV, whose cells were never inert

    @abstractmethod
    def iter_frames(self, label: str, output: AnyPath | None) -> Iterator[pl.DataFrame]:
        """Yield the rows, typed as `output` can store them. The last column is named `label`."""

    def select_rows(self, label: str, *, is_labelled: bool) -> Any:
        """Return the rows with a reason, or those without one and without the column `label`."""
        frames = (split_labelled(frame)[is_labelled] for frame in self.iter_frames(label, None))
        return pl.concat(frames, how="vertical_relaxed")


def split_labelled(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Split a frame of `LabelledRows` into the rows without a reason, and those with one."""
    has_reason = rows.to_series(-1).is_not_null()
    return rows[:, :-1].filter(~has_reason), rows.filter(has_reason)


class Table(ABC):
    """A read-only source of rows."""

    name: str  # never contains a password
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()  # the columns that identify a row
    paths: tuple[AnyPath, ...] = ()  # the files that no output may replace
    _notes: Sequence[str] = ()
    _problems: Sequence[str] = ()

    @property
    def notes(self) -> tuple[str, ...]:
        """The reader's decisions, complete once the rows have been read."""
        return tuple(self._notes)

    @property
    def problems(self) -> tuple[str, ...]:
        """Messages about rows that the reader dropped or merged, complete once the rows are read.

        Such rows cannot be checked, so any message fails `check`.
        """
        return tuple(self._problems)

    @abstractmethod
    def count_rows(self) -> int:
        """Return the number of rows. A file that was sampled or filtered is not read again."""

    @abstractmethod
    def sample_rows(self, size: int) -> pl.DataFrame:
        """Return up to `size` evenly spaced rows as text, with null for empty cells."""

    @abstractmethod
    def sample_table(self, size: int) -> Table:
        """Return a table of up to `size` seeded random rows, which keep their locations.

        Its typed cells may already be as in `with_typed_text`.
        """

    @abstractmethod
    def with_typed_text(self, columns: Collection[str]) -> Table:
        """Return a view in which a typed cell of `columns` is NATIVE followed by its text.

        The text is that of `typed_text.format_typed_text`. Filters apply to such a cell as to any
        other, and `Cells` reports its value without the prefix.
        """

    @abstractmethod
    def select_cells(self, filters: Sequence[CellFilter]) -> Selection:
        """Fetch the cells that match `filters` (at most one per column), in one pass."""

    @abstractmethod
    def sample_typed_rows(self, size: int) -> pl.DataFrame:
        """Return `sample_rows(size)` with every typed cell as in `with_typed_text`."""

    @abstractmethod
    def count_duplicates(self, columns: Sequence[str]) -> int:
        """Return the number of rows that equal an earlier row in all of `columns`."""

    @abstractmethod
    def iter_groups(self, queries: Sequence[GroupQuery]) -> Iterator[tuple[int, pl.DataFrame]]:
        """Yield frames of counts, each with the index of the query of `queries` that it answers.

        The columns are `c0`, `c1` and so on, with cells as in `with_typed_text` and "" for an empty
        one, and `count`. A combination may recur, and its counts then add up. Each query gets at
        least one frame.
        """

    @abstractmethod
    def label_rows(self, cells: Cells) -> LabelledRows:
        """Return all rows, each with the columns and reasons of its `cells`."""

    def scan_cells(
        self, filters: Sequence[CellFilter], sample_size: int, distinct_columns: Sequence[str]
    ) -> Scan:
        """Apply `filters`, sample, and count the duplicates of `distinct_columns` if any."""
        return Scan(
            self.select_cells(filters),
            self.sample_typed_rows(sample_size),
            self.count_duplicates(distinct_columns) if distinct_columns else 0,
        )

    def with_key(self, key: tuple[str, ...]) -> Table:
        """Return a copy whose cells are located by the columns `key`."""
        table = copy.copy(self)
        table.key = key
        return table

    @abstractmethod
    def apply_updates(self, changes: Cells, output: AnyPath | None = None) -> Any:
        """Return a copy, of the source's type, with each of `changes` set to its suggestion.

        With `output` the copy is written there. A file or a database returns None in that case,
        and otherwise a polars DataFrame.
        """

    def count_values(self, column: str) -> Counter[str]:
        """Count the values of the text column `column`, most frequent first. Empty cells are ""."""
        if native := self.columns[self.get_column_index(column)].native:
            raise InputError(
                f"{self.name} stores the column {column!r} as {native} values, which have no "
                "text format. Choose a text column with --column."
            )
        counts = self.select_cells(
            [CellFilter(column, not_matching=NOTHING, include_empty=True)]
        ).count_distinct()
        return Counter(dict(zip(counts["value"].to_list(), counts["count"].to_list(), strict=True)))

    def validate_output(self, output: AnyPath) -> None:
        """Raise `InputError` in advance if `apply_updates` would reject `output`."""
        if is_url(output):
            raise InputError("A repaired table is written to a file. Give --output a file name.")
        if not self.can_copy_to(output) or get_table_format(output):
            validate_output_format(output)
        if output != "-":
            validate_output_path(output, self.paths)

    def can_copy_to(self, output: AnyPath) -> bool:
        """Return whether `output` would be a patched copy of this file, and not a conversion."""
        return False

    @cached_property
    def _column_indices(self) -> dict[str, int]:
        return {column.name: index for index, column in enumerate(self.columns)}

    def get_column_index(self, column: str) -> int:
        """Return the index of `column`, or raise an `InputError` that lists the columns."""
        if column not in self._column_indices:
            raise build_not_found_error(self.name, "column", column, self._column_indices)
        return self._column_indices[column]


def build_not_found_error(source: str, kind: str, name: str, known: Iterable[str]) -> InputError:
    """Build the error for a `name` (`kind`: column, sheet, table) missing from `known`."""
    names = list(known)
    by_lower_case = {name.lower(): name for name in names}
    if close_matches := difflib.get_close_matches(name.lower(), by_lower_case, n=1):
        hint = f"Did you mean {by_lower_case[close_matches[0]]!r}?"
    else:
        hint = f"It has {format_names(names)}."
    return InputError(f"{source} has no {kind} {name!r}. {hint}")


def format_names(names: Sequence[str], limit: int = 12) -> str:
    """Quote and join up to `limit` of `names` for a message."""
    suffix = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(repr(name[:60]) for name in names[:limit]) + suffix or "none"
