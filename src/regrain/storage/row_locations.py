"""The locations of a batch's rows: row index, line, and for some sources key and file."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

type LocationField = pl.Series | int | str | None  # per-row values, a first number, or a constant


@dataclass(frozen=True)
class RowLocations:
    """Row locations, materialised only for the requested rows, since most are never needed."""

    row_count: int
    fields: Mapping[str, LocationField]

    @classmethod
    def from_frame(cls, frame: pl.DataFrame) -> RowLocations:
        return cls(frame.height, frame.to_dict())

    def with_fields(self, **parts: LocationField) -> RowLocations:
        return RowLocations(self.row_count, {**self.fields, **parts})

    def take(self, indices: pl.Series) -> pl.DataFrame:
        return pl.DataFrame({name: _gather(field, indices) for name, field in self.fields.items()})

    def to_frame(self) -> pl.DataFrame:
        return self.take(build_range(0, self.row_count))

    def __getitem__(self, name: str) -> pl.Series:
        return _gather(self.fields[name], build_range(0, self.row_count))


def build_locations(
    first_row: int | None, count: int, lines: pl.Series | int | None = None
) -> RowLocations:
    return RowLocations(count, {"row": first_row, "line": lines})


def build_range(first: int, count: int) -> pl.Series:
    return pl.int_range(first, first + count, dtype=pl.Int64, eager=True)


def _gather(field: LocationField, indices: pl.Series) -> pl.Series:
    if isinstance(field, pl.Series):
        return field[indices]
    if isinstance(field, int):
        return indices.cast(pl.Int64) + field
    constant = pl.Series([field], dtype=pl.Int64 if field is None else pl.String)
    return constant.new_from_index(0, len(indices))
