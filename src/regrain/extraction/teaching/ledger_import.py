"""Converts the rows of a ledger to finished records."""

import os
from collections.abc import Callable, Sequence

from regrain.errors import InputError
from regrain.extraction.teaching.label_records import LabelRecord
from regrain.extraction.teaching.session_store import SessionStore
from regrain.storage.labels.table_labels import read_table_labels
from regrain.storage.text_files import AnyPath, get_display_name


def read_new_ledger_rows(
    ledger: AnyPath,
    column: str | None,
    slots: Sequence[str],
    sources: Sequence[AnyPath],
    store: SessionStore,
    warn: Callable[[str], None],
) -> tuple[LabelRecord, ...]:
    """Return the rows of `ledger` whose documents are not yet finished in `store`.

    `column`, `slots` and `warn` are as for `read_labels`. Files are also looked up in the
    directories among `sources`. The slot changes of `store` apply to the ledger's columns.
    """
    directories = list(filter(os.path.isdir, sources))
    rows = read_table_labels(ledger, column, slots, {}, warn, None, directories)
    if not any(row["label"] for row in rows):
        raise InputError(
            f"--ledger {get_display_name(ledger)}: no cell was found in its document. "
            "Name the column of texts or file names with --ledger-column."
        )
    finished_keys = {record.key for record in store.records if record.finished}
    imported = (LabelRecord.from_ledger_row(row) for row in rows if row["label"])
    new_records = {
        record.key: record.map_slots(store.state.slot_changes)
        for record in imported
        if record.key not in finished_keys
    }
    return tuple(new_records.values())
