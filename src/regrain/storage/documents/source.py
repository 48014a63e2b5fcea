"""The types and checks that all document sources share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from regrain.errors import InputError
from regrain.storage.json_records import ErrorHandler
from regrain.storage.table import build_not_found_error, format_names
from regrain.storage.text_files import AnyPath


class Document(NamedTuple):
    name: str
    text: str
    columns: Mapping[str, Any] = frozendict()  # the source row or record


class DocumentSource(NamedTuple):
    read: Callable[[ErrorHandler], Iterator[Document]]
    paths: Sequence[AnyPath] = ()
    document_count: int | None = None
    columns: Mapping[str, Any] = frozendict()  # Python or polars type by column name
    text_column: str | None = None
    notes: Sequence[str] = ()


def select_text_column(source: str, requested: str | None, lengths: Mapping[str, int]) -> str:
    """Return `requested`, else `text`, else the column with over twice any other's length."""
    if requested is not None:
        if requested not in lengths:
            raise build_not_found_error(source, "column", requested, lengths)
        return requested
    ranked = sorted(lengths, key=lambda name: -lengths[name])
    if named := [name for name in ranked if name.strip().lower() == "text"]:
        return named[0]
    if len(ranked) == 1 or (ranked and lengths[ranked[0]] > 2 * lengths[ranked[1]]):
        return ranked[0]
    raise InputError(
        f"{source}: name the column that holds the documents with --column. "
        f"It has {format_names(list(lengths))}."
    )
