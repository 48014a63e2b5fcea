"""Replays a recipe on a table batch by batch, in memory that does not grow with the rows."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import polars as pl

from regrain.quality.cleaning.column_cleaner import UNPARSED_ACTION, ColumnCleaner
from regrain.quality.cleaning.conversion import select_where
from regrain.quality.cleaning.corrections import CORRECTION_REASON, locate_corrections
from regrain.quality.cleaning.plan import CleaningPlan
from regrain.quality.cleaning.source_batches import SourceBatch, iter_source_batches
from regrain.quality.rules.recipe import UNPARSED_COLUMN, CorrectStep, DropDuplicatesStep
from regrain.storage.batched_table import BatchedTable

CHANGE_FIELDS = ("column", "old", "new", "reason")
JSON_OBJECT = r'^\{\s*("[\s\S]*")\s*\}\z'
DUPLICATE_REASON = "duplicate of an earlier row"
_PROBE_ROWS = 200  # if these are distinct, hashing the column costs more than it saves
_CHANGE_SCHEMA = pl.Schema(
    {"index": pl.UInt32(), **dict.fromkeys((*CHANGE_FIELDS, "action"), pl.String())}
)


class CleanBatch(NamedTuple):
    frame: pl.DataFrame
    changes: pl.DataFrame  # index (in `source`), CHANGE_FIELDS and action
    source: SourceBatch
    kept_indices: pl.Series | None  # the rows of `source` in `frame`, if any may be dropped

    def locate_changes(self) -> pl.DataFrame:
        """Return `changes` in row order, with the location fields of each row."""
        changes = self.changes.sort("index", maintain_order=True)
        return self.source.locations.take(changes["index"]).hstack(changes.drop("index"))


class _CleanColumn(NamedTuple):
    values: pl.Series
    units: pl.Series | None
    changes: pl.DataFrame | None  # index, old, new, reason and action


def replay_plan(table: BatchedTable, plan: CleaningPlan) -> Iterator[CleanBatch]:
    """Yield the clean rows of `table`, in at least one batch."""
    duplicates = _DuplicateFilter() if plan.drops_duplicates else None
    for source in iter_source_batches(table):
        batch = clean_batch(source, plan)
        yield duplicates.filter_batch(batch) if duplicates else batch


def clean_batch(source: SourceBatch, plan: CleaningPlan) -> CleanBatch:
    """Apply every step of `plan` to `source`, except for dropping duplicates."""
    corrections = locate_corrections(plan.corrections, source.texts)
    nulls = pl.Series(dtype=pl.String).extend_constant(None, source.locations.row_count)
    columns, changes, unparsed = {}, [pl.DataFrame(schema=_CHANGE_SCHEMA)], {}
    for name, cleaner in plan.cleaners.items():
        texts, stored = source.texts[name], source.typed_values.get(name)
        if stored is not None and cleaner.copies_type(stored.dtype):
            column = _CleanColumn(stored, None, None)
        else:
            column = _clean_corrected_column(cleaner, texts, corrections.get(name, {}))
        columns[name] = _split_cells(column.values, cleaner.delimiter)
        if cleaner.unit_column in plan.stored_unit_columns:
            columns[cleaner.unit_column] = _replace_empty(source.texts[cleaner.unit_column])
        elif cleaner.unit_column:
            columns[cleaner.unit_column] = nulls if column.units is None else column.units
        if column.changes is not None:
            changes.append(column.changes.with_columns(column=pl.lit(name)).select(*_CHANGE_SCHEMA))
            if (failures := column.changes.filter(action=UNPARSED_ACTION)).height:
                unparsed[name] = nulls.clone().scatter(failures["index"], failures["old"])
    unparsed |= {name: _replace_empty(source.texts[name]) for name in plan.extra_columns}
    earlier = source.texts.get(UNPARSED_COLUMN)
    columns[UNPARSED_COLUMN] = (
        _encode_objects(unparsed, earlier) if unparsed or plan.is_cleaned else nulls
    )
    return CleanBatch(pl.DataFrame(columns), pl.concat(changes), source, None)


def _replace_empty(texts: pl.Series) -> pl.Series:
    is_filled = texts != ""
    return texts if is_filled.all() else select_where(texts, is_filled)


def _clean_corrected_column(
    cleaner: ColumnCleaner, texts: pl.Series, corrections: Mapping[int, CorrectStep]
) -> _CleanColumn:
    if not corrections:
        return _clean_column(cleaner, texts)
    indices = pl.Series(sorted(corrections), dtype=pl.UInt32)
    new_texts = pl.Series([corrections[index].new for index in indices], dtype=pl.String)
    column = _clean_column(cleaner, texts.clone().scatter(indices, new_texts))
    outcomes = cleaner.clean_values(new_texts)
    changes = outcomes.select(
        index=indices,
        old=texts[indices],
        new="new",
        reason=pl.concat_str(
            pl.lit(CORRECTION_REASON), "reason", separator="; ", ignore_nulls=True
        ),
        action=pl.when(action=UNPARSED_ACTION).then("action").otherwise(pl.lit(CorrectStep.action)),
    )
    if column.changes is not None:
        changes = pl.concat([column.changes.join(changes, "index", "anti"), changes])
    return column._replace(changes=changes)


def _clean_column(cleaner: ColumnCleaner, texts: pl.Series) -> _CleanColumn:
    """Clean each distinct text once. Plain integers and unchanged text bypass the lookup."""
    texts = _replace_empty(texts)
    values, indices, candidates = texts, None, texts
    if cleaner.dtype == pl.Int64 and not cleaner.trigger_regex:
        values = texts.cast(pl.Int64, strict=False)
        is_special = values.is_null() | (texts.str.starts_with("0") & (texts != "0"))
        if any(value.lstrip("-+").isdecimal() for value in cleaner.listed_values):
            is_special |= texts.is_in(cleaner.listed_values)
        indices = (is_special & texts.is_not_null()).arg_true()
        if indices.is_empty():
            return _CleanColumn(values, None, None)
        candidates = texts[indices]
    distinct = candidates.drop_nulls()
    is_verbatim = cleaner.dtype == pl.String and not (
        cleaner.converter and cleaner.converter.text_shortcut
    )
    if not (is_verbatim and distinct.head(_PROBE_ROWS).is_unique().all()):
        distinct = distinct.unique()
    if is_verbatim:
        distinct = distinct.filter(cleaner.find_candidates(distinct))
        if distinct.is_empty():
            return _CleanColumn(texts, None, None)
        distinct = distinct.unique()
    outcomes = cleaner.clean_values(distinct)
    units = None
    if cleaner.dtype == pl.String:
        edits = outcomes.filter(pl.col("old").ne_missing(pl.col("value")))
        values = texts.replace(edits["old"], edits["value"]) if edits.height else texts
    else:
        converted = _look_up(candidates, outcomes, "value")
        values = converted if indices is None else values.scatter(indices, converted)
        units = _look_up(texts, outcomes, "unit") if cleaner.unit_column else None
    logged = outcomes.drop_nulls("action")
    if logged.is_empty():
        return _CleanColumn(values, units, None)
    changed = texts.is_in(logged["old"].implode()).arg_true()
    changes = pl.DataFrame({"index": changed, "old": texts[changed]}).join(
        logged.select("old", "new", "reason", "action"), "old", maintain_order="left"
    )
    return _CleanColumn(values, units, changes)


def _look_up(texts: pl.Series, outcomes: pl.DataFrame, field: str) -> pl.Series:
    values = outcomes[field]
    if values.is_empty():
        return values.clear(len(texts))
    return texts.replace_strict(outcomes["old"], values, default=None, return_dtype=values.dtype)


def _split_cells(texts: pl.Series, delimiter: str | None) -> pl.Series:
    if delimiter is None:
        return texts
    items = texts.str.split(delimiter).list.eval(pl.element().str.strip_chars())
    return items.list.filter(pl.element() != "")


def _encode_objects(cells: Mapping[str, pl.Series], earlier: pl.Series | None) -> pl.Series:
    """Return a JSON object of each row's non-null `cells`, added to the objects in `earlier`."""
    members = []
    if earlier is not None:
        members.append(earlier.str.extract(JSON_OBJECT))
        others = select_where(_replace_empty(earlier), members[0].is_null())
        cells = {**cells, UNPARSED_COLUMN: others}
    for name, texts in cells.items():
        indices = texts.is_not_null().arg_true()
        objects = pl.DataFrame({name: texts[indices]}).to_struct().struct.json_encode()
        members.append(texts.clear(len(texts)).scatter(indices, objects.str.head(-1).str.slice(1)))
    joined = pl.select(pl.concat_str(members, separator=",", ignore_nulls=True)).to_series()
    return "{" + _replace_empty(joined) + "}"


class _DuplicateFilter:
    """Drops the rows whose source texts occurred before. It keeps a 128-bit hash of each row."""

    def __init__(self) -> None:
        self._seen_hashes = pl.Series(dtype=pl.UInt128)  # sorted

    def filter_batch(self, batch: CleanBatch) -> CleanBatch:
        rows = pl.DataFrame(
            {str(i): texts.fill_null("") for i, texts in enumerate(batch.source.texts.values())}
        )
        high, low = (rows.hash_rows(seed).cast(pl.UInt128) for seed in (1, 2))
        hashes = (high * pl.Series([1 << 64], dtype=pl.UInt128) + low).alias("")
        is_new = hashes.is_first_distinct()
        if seen_count := len(self._seen_hashes):
            indices = self._seen_hashes.search_sorted(hashes, "left").clip(0, seen_count - 1)
            is_new &= self._seen_hashes[indices] != hashes
        new_hashes = hashes.filter(is_new).sort().to_frame("hash")
        merged = self._seen_hashes.to_frame("hash").merge_sorted(new_hashes, "hash")
        self._seen_hashes = merged.to_series()
        dropped = pl.DataFrame({"index": (~is_new).arg_true()}).with_columns(
            reason=pl.lit(DUPLICATE_REASON), action=pl.lit(DropDuplicatesStep.action)
        )
        changes = pl.concat([batch.changes.join(dropped, "index", "anti"), dropped], how="diagonal")
        return CleanBatch(batch.frame.filter(is_new), changes, batch.source, is_new.arg_true())
