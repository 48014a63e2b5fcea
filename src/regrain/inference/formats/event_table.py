"""Groups the rows of an event table into one word per case, in bounded memory."""

import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from regrain.errors import InputError
from regrain.inference.formats.event_times import DAY_FIRST, MONTH_FIRST, compute_time_keys
from regrain.inference.formats.source import EventColumns, SampleEntry, WordSource
from regrain.storage.batched_table import Batch, BatchedTable
from regrain.storage.external_sort import iter_key_ranges
from regrain.storage.sources import ReadOptions, open_table
from regrain.storage.table import format_names
from regrain.storage.type_conversion import format_cells

# Conventional column names, in lower case and without punctuation.
_COLUMN_NAMES = {
    "case": re.compile("(case|trace)(id)?|caseconceptname"),
    "activity": re.compile("activity(name)?|conceptname|event(name)?"),
    "time": re.compile("(time|complete|event)?timestamp|(date|event)?time|date"),
}
_CASES_PER_SLICE = 10_000


class EventTable(WordSource):
    format = "events"

    def __init__(self, source: Any, columns: EventColumns, options: ReadOptions) -> None:
        table = open_table(source, **options)
        if not isinstance(table, BatchedTable):  # Spark
            table = open_table(source.toArrow())
        assert isinstance(table, BatchedTable)
        self.name, self.paths, self._table = table.name, table.paths, table
        self._time_format = columns.time_format
        self._names = {
            role: name
            for role in _COLUMN_NAMES
            if (name := self._resolve_column(role, getattr(columns, role))) is not None
        }
        self._is_detected = any(getattr(columns, role) is None for role in _COLUMN_NAMES)
        self._time_errors: dict[str, tuple[int, InputError]] = {}  # by date order, the first

    def iter_entries(self, separator: str) -> Iterator[SampleEntry]:
        """Yield the cases in the order of their first rows."""
        cases = map(self._group_cases, iter_key_ranges(self._iter_events(), "case_hash"))
        activities: dict[str, str] = {}
        for frame in iter_key_ranges(cases, "index"):
            for rows in frame.sort("index").iter_slices(_CASES_PER_SLICE):
                for line, case, steps in rows.select("line", "case", "activity").iter_rows():
                    word = tuple(map(activities.setdefault, steps, steps, strict=True))
                    yield SampleEntry(line, word, None, "", case)
        self.notes = [*self._table.notes, *[self._describe_columns()] * self._is_detected]

    def _resolve_column(self, role: str, name: str | None) -> str | None:
        if name is not None:
            self._table.get_column_index(name)
            return name
        names = [column.name for column in self._table.columns]
        matches = [
            n for n in names if _COLUMN_NAMES[role].fullmatch(re.sub(r"[\W_]", "", n.lower()))
        ]
        if len(matches) == 1 or (not matches and role == "time"):
            return matches[0] if matches else None
        if matches:
            raise InputError(
                f"{self.name} has several {role} columns: {format_names(matches)}. "
                f"Choose one with --{role}."
            )
        raise InputError(
            f"{self.name} looks like a table, with the columns {format_names(names)}. For an event "
            "log, name them with --case, --activity and --time. If each row is one word, give "
            "--format lines and --separator, with any rejected words in a file for --reject."
        )

    def _describe_columns(self) -> str:
        case, activity, time = map(self._names.get, _COLUMN_NAMES)
        order = "row order (--time names a column)" if time is None else f"the order of {time!r}"
        return f"A word is the {activity!r} of each {case!r}, in {order}."

    def _iter_events(self) -> Iterator[pl.DataFrame]:
        row_count = 0
        for batch in self._table.iter_batches():
            events = self._select_columns(batch).with_row_index("index", row_count)
            row_count += events.height
            events = events.with_columns(pl.col("line").fill_null(pl.col("index") + 1))
            events = events.filter(~pl.all_horizontal(pl.col(*self._names).is_null()))
            for role in "case", "activity":
                if len(invalid := events.filter(pl.col(role).is_null())):
                    location = self._locate_cell(invalid, role)
                    raise InputError(f"{location} is empty. Fill it in, or remove the row.")
            keys = self._compute_keys(events) if "time" in self._names else {}
            columns = "index", "line", "case", "activity"
            yield events.select(*columns, case_hash=pl.col("case").hash(), **keys)
        if problems := self._table.problems:  # a dropped or merged event would change its case
            raise InputError(f"{self.name}: {problems[0]}")

    def _select_columns(self, batch: Batch) -> pl.DataFrame:
        """Return the location, case, activity and time of the rows, with null for empty cells."""
        table, events = self._table, batch.locations.to_frame()
        for role, name in self._names.items():
            index = table.get_column_index(name)
            values = batch.cells.to_series(index)
            if table.columns[index].native:
                values = table.get_output_frame(batch).to_series(index)
                values = values if role == "time" else format_cells(values.to_list())
            if values.dtype == pl.String:
                values = values.str.strip_chars()  # as for the symbols of a line
                values = values.set(values == "", None)
            events = events.with_columns(values.alias(role))
        return events

    def _compute_keys(self, events: pl.DataFrame) -> dict[str, pl.Series]:
        """Return the time keys, or raise an error once each date order has failed."""
        keys = compute_time_keys(events["time"], self._time_format)
        for order, order_keys in keys.items():
            if order not in self._time_errors and len(
                invalid := events.filter(order_keys.is_null())
            ):
                value = invalid["time"][0]
                problem = "is empty" if value is None else f"holds {str(value)[:40]!r}, not a time"
                message = (
                    f"{self._locate_cell(invalid, 'time')} {problem}. "
                    "Correct it, or give the format with --time-format."
                )
                self._time_errors[order] = invalid["index"][0], InputError(message)
        if len(self._time_errors) == len(keys):
            raise max(self._time_errors.values(), key=lambda failure: failure[0])[1]
        return keys

    def _locate_cell(self, events: pl.DataFrame, role: str) -> str:
        first = events.row(0, named=True)
        return f"{first.get('file', self.name)}, row {first['line']}: column {self._names[role]!r}"

    def _group_cases(self, events: pl.DataFrame) -> pl.DataFrame:
        """Return a row per case with its activities by time. Equal times keep their row order."""
        orders = [o for o in (DAY_FIRST, MONTH_FIRST) if o in events and o not in self._time_errors]
        if len(orders) > 1 and events[DAY_FIRST].equals(events[MONTH_FIRST]):
            orders.pop()
        cases, *alternatives = (
            events.sort(*keys, "index")
            .group_by("case")
            .agg("activity", pl.col("index").min(), pl.col("line").get(pl.col("index").arg_min()))
            .sort("index")
            for keys in [[order] for order in orders] or [[]]
        )
        for other in alternatives:
            if len(differing := cases.filter(cases["activity"] != other["activity"])):
                raise InputError(
                    f"{self.name}: the dates of column {self._names['time']!r} may start with the "
                    f"day or the month, which changes the order of case {differing['case'][0]!r}. "
                    "Give --time-format, such as '%d/%m/%Y %H:%M' or '%m/%d/%Y %H:%M'."
                )
        return cases
