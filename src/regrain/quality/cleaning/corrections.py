"""Corrections of single cells, which find their row by its key or by a hash of its cells."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from regrain.errors import InputError
from regrain.quality.cleaning.source_batches import iter_source_batches, read_source_batch
from regrain.quality.rules.recipe import CorrectStep
from regrain.storage.batched_table import Batch, BatchedTable
from regrain.storage.cell_store import CELL_KEY, FrameCells, SpillBuffer, override_cells
from regrain.storage.row_locations import RowLocations
from regrain.storage.table import NATIVE, Cells, Table

CORRECTION_REASON = "corrected by hand"
FINGERPRINT_LENGTH = 32  # hexadecimal digits of SHA-256


def compute_fingerprint(cells: Mapping[str, str | None]) -> str:
    """Hash a row's non-empty `cells` with their column names, in any order of the columns."""
    fields = (
        f"{len(name)}:{name}{len(text)}:{text}" for name, text in sorted(cells.items()) if text
    )
    return hashlib.sha256("".join(fields).encode()).hexdigest()[:FINGERPRINT_LENGTH]


def build_correction(table: Table, row: int, column: str, new: str) -> CorrectStep:
    """Return the step that sets the cell of `column` in data row `row` (from 0) to `new`.

    The step selects the row by the key that `table` was opened with, if that is filled and unique,
    and otherwise by fingerprint.
    """
    table.get_column_index(column)
    if not isinstance(table, BatchedTable):
        raise InputError(f"{table.name} has no row order. Write a correction with a key instead.")
    cells, first_row = None, 0
    for batch in iter_source_batches(table):
        if 0 <= (index := row - first_row) < batch.locations.row_count:
            cells = {name: texts[index] or "" for name, texts in batch.texts.items()}
            break
        first_row += batch.locations.row_count
    if cells is None:
        raise InputError(f"row must be from 0 to {first_row - 1}, got {row}.")
    key = frozendict({name: cells[name] for name in table.key})
    if key and all(key.values()) and _count_rows_with_key(table, key) == 1:
        return CorrectStep(column=column, key=key, old=cells[column], new=new)
    fingerprint = compute_fingerprint(cells)
    return CorrectStep(column=column, fingerprint=fingerprint, old=cells[column], new=new)


def _count_rows_with_key(table: BatchedTable, key: Mapping[str, str]) -> int:
    return sum(
        int(pl.select(pl.all_horizontal(batch.texts[n] == t for n, t in key.items()).sum()).item())
        for batch in iter_source_batches(table)
    )


def add_corrections(table: Table, cells: Cells, steps: Sequence[CorrectStep]) -> Cells:
    """Return the findings `cells` of `table`, with a suggestion for each cell that `steps` set."""
    if not (isinstance(table, BatchedTable) and isinstance(cells, FrameCells)):
        raise InputError("On Spark, the corrections in the rules require `clean_table`.")
    for name in {name for step in steps for name in (step.column, *step.key)}:
        table.get_column_index(name)
    # Findings are joined by value and determinant, so each correction gets its own determinant.
    determinants = {id(step): f"{NATIVE}correction {index}" for index, step in enumerate(steps)}

    def select_overrides(batch: Batch, locations: RowLocations) -> pl.DataFrame:
        located = locate_corrections(steps, read_source_batch(table, batch).texts)
        rows = [
            (index, step.column, step.old, determinants[id(step)])
            for group in located.values()
            for index, step in group.items()
        ]
        schema = {"index": pl.UInt32, **dict.fromkeys(CELL_KEY, pl.String)}
        frame = pl.DataFrame(rows, schema, orient="row")
        return locations.take(frame["index"]).hstack(frame.drop("index"))

    overrides = pl.concat(
        select_overrides(batch, batch.locations) for batch in table.iter_batches()
    )
    buffer = SpillBuffer()
    buffer.add(override_cells(pl.concat(cells.selection.buffer.get_chunks()).collect(), overrides))
    findings = pl.DataFrame(
        [(step.column, step.old, determinants[id(step)], step.new) for step in steps],
        [*CELL_KEY, "suggestion"],
        orient="row",
    ).with_columns(kind=pl.lit("suspect"), reason=pl.lit(CORRECTION_REASON))
    findings = pl.concat([cells.labels.findings, findings], how="diagonal_relaxed")
    selection = replace(cells.selection, buffer=buffer, select_overrides=select_overrides)
    return FrameCells(selection, replace(cells.labels, findings=findings))


def locate_corrections(
    steps: Sequence[CorrectStep], texts: Mapping[str, pl.Series]
) -> dict[str, dict[int, CorrectStep]]:
    """Return, by column and row index, the last of `steps` that applies to a cell of `texts`."""
    groups: dict[tuple[str, tuple[str, ...]], list[CorrectStep]] = defaultdict(list)
    for step in steps:
        groups[step.column, tuple(step.key)].append(step)
    order = {id(step): index for index, step in enumerate(steps)}
    located: dict[str, dict[int, CorrectStep]] = defaultdict(dict)
    for (column, key_names), group in groups.items():
        for index, step in _match_rows(group, column, key_names, texts):
            if order[id(step)] >= order[id(located[column].get(index, step))]:
                located[column][index] = step
    return dict(located)


def _match_rows(
    steps: list[CorrectStep],
    column: str,
    key_names: tuple[str, ...],
    texts: Mapping[str, pl.Series],
) -> Iterator[tuple[int, CorrectStep]]:
    is_candidate = texts[column].fill_null("").is_in([step.old for step in steps])
    for name in key_names:
        is_candidate &= texts[name].fill_null("").is_in([step.key[name] for step in steps])
    by_identity = {(s.old, s.fingerprint or tuple(s.key.values())): s for s in steps}
    indices, names = is_candidate.arg_true(), [column, *(key_names or texts)]
    rows = zip(indices, *(texts[name][indices].fill_null("") for name in names), strict=True)
    for index, old, *cells in rows:
        identity = (
            tuple(cells) if key_names else compute_fingerprint(dict(zip(texts, cells, strict=True)))
        )
        if step := by_identity.get((old, identity)):
            yield index, step
