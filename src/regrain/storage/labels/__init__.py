"""Reads labelled documents from doccano, Label Studio, inline tags or a ledger."""

from regrain.storage.labels.offset_labels import SPAN_FIELDS, parse_offset_record
from regrain.storage.labels.reader import list_label_files, read_labels
lazy from regrain.storage.labels.row_alignment import align_row

__all__ = ["SPAN_FIELDS", "align_row", "list_label_files", "parse_offset_record", "read_labels"]
