"""Converts typed rows to polars DataFrames."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

lazy import polars as pl

from regrain.extraction.tables.columns import Column
from regrain.extraction.tables.table_model import Row
lazy from regrain.storage.documents.table_documents import iter_frames


def get_frame_types(types: Mapping[str, type], columns: Mapping[str, Column]) -> dict[str, Any]:
    """Return the slot `types` with each float replaced by the decimal type of its column."""
    return {s: pl.Decimal(38, columns[s].scale) if t is float else t for s, t in types.items()}


def build_schema(
    inputs: Mapping[str, Any], outputs: Sequence[tuple[str, Any]], document_type: type | None = str
) -> dict[str, Any]:
    """Return the columns `document` (unless `document_type` is None), `inputs` and `outputs`.

    A name that is taken gets a suffix. Names are compared ignoring case, as databases do.
    """
    used_names = {name.lower() for name in inputs}

    def claim_name(name: str) -> str:
        while name.lower() in used_names:
            name += "_extracted"
        used_names.add(name.lower())
        return name

    schema = {claim_name("document"): document_type} if document_type else {}
    return schema | dict(inputs) | {claim_name(name): dtype for name, dtype in outputs}


def build_row_frame(rows: Iterable[Row], types: Mapping[str, Any]) -> pl.DataFrame:
    schema = build_schema({}, [*types.items(), ("confidence", float)], None)
    return pl.concat(iter_frames(((*r.values.values(), r.confidence) for r in rows), schema))


def build_line_item_frame(rows: Iterable[Row], types: Mapping[str, Any]) -> pl.DataFrame:
    schema = build_schema({}, [*types.items(), ("confidence", float)], int)
    records = (
        (index, *item.values.values(), item.confidence)
        for index, row in enumerate(rows)
        for item in row.line_items
    )
    return pl.concat(iter_frames(records, schema))
