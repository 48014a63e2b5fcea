"""Assigns IDs to the feature values of the training documents, once for all CRFs.

A template's *value IDs* are 0 for an unseen value, then its keys in order. ID 0 and each value that
occurs in several documents have a *row* of weights. An *entry* is one row in one document, so the
values that are unique to a document share the entry of row 0.
"""

from typing import NamedTuple

import numpy as np

from regrain.extraction.features.hash_index import KeyIndex, factorize_keys
from regrain.extraction.features.lexicon import ClassifiedTokens
from regrain.extraction.features.token_features import FeatureGroup, count_templates, iter_features
from regrain.extraction.features.tokenizer import Array, hash_arrays


class IndexedTemplate(NamedTuple):
    group: FeatureGroup
    keys: KeyIndex
    rows: slice
    entries: slice
    row_value_ids: Array
    rare_ids: Array  # of each token whose value occurs in one document only


class FeatureIndex:
    """Rows and entries are numbered across templates. A document's entries are consecutive."""

    def __init__(self, batch: ClassifiedTokens) -> None:
        tokens, template_count = batch.tokens, count_templates(batch.lexicon)
        self.templates: list[IndexedTemplate] = []
        # int32 suffices, because the corpus size is limited.
        self.token_entries = np.zeros((template_count, len(tokens)), np.int32)
        self.first_entries = np.empty((template_count, len(tokens.boundaries)), np.int64)
        """By template: each document's first entry, then the end of the last document's."""
        document = tokens.document[1:]  # the first boundary is in no document
        rows, row_count, entry_count = [], 0, 0
        for index, (group, values) in zip(range(template_count), iter_features(batch), strict=True):
            keys, value_ids = _assign_value_ids(values[1:])
            _, distinct_pairs = factorize_keys(hash_arrays(value_ids, document))
            has_row = np.bincount(value_ids[distinct_pairs], minlength=len(keys) + 1) > 1
            rare_ids = value_ids[~has_row[value_ids]]
            value_ids *= has_row[value_ids]
            has_row[0] = True
            row_value_ids = np.flatnonzero(has_row)
            entries, starts = factorize_keys(hash_arrays(value_ids, document))

            self.token_entries[index, 1:] = entry_count + entries
            self.first_entries[index] = entry_count + starts.searchsorted(tokens.boundaries)
            rows.append((row_count + has_row.cumsum()[value_ids[starts]] - 1).astype(np.int32))
            row_slice = slice(row_count, row_count := row_count + len(row_value_ids))
            entry_slice = slice(entry_count, entry_count := entry_count + len(starts))
            fields = KeyIndex(keys), row_slice, entry_slice, row_value_ids, rare_ids
            self.templates.append(IndexedTemplate(group, *fields))
        self.row_count = row_count
        self.rows = np.concatenate(rows)  # the row of each entry


def _assign_value_ids(values: Array) -> tuple[Array, Array]:
    """Return the sorted distinct `values`, and each value's 1-based index among them."""
    ids, first_indices = factorize_keys(values)
    by_key = np.argsort(values[first_indices])
    return values[first_indices][by_key], np.argsort(by_key)[ids] + 1
