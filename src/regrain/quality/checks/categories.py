"""Tells the likely typos of learned categories from new categories."""

import re
from collections.abc import Mapping

import polars as pl
lazy from rapidfuzz import process
lazy from rapidfuzz.distance import OSA

from regrain.quality.checks.cell_checks import CellChecker
from regrain.storage.table import NATIVE

_MIN_TYPO_LENGTH = 5  # short codes, such as NY and NJ, are one edit apart
_MAX_TYPO_RATIO = 0.2  # of a typo's cells to the expected cells of its category


def classify_unlearned_values(
    checker: CellChecker, categories: Mapping[str, float], cells: pl.DataFrame, row_count: int
) -> tuple[pl.DataFrame, dict[str, int]]:
    """Split the distinct `cells` that are not in `categories` into typos and new categories.

    Return the typos as findings, and the cell count of each new value among `row_count` rows.
    """
    value = pl.col("value")
    is_unlearned = ~value.is_in(list(categories)) & ~value.str.starts_with(NATIVE)
    cells = checker.remove_exempt_cells(cells.filter(is_unlearned), "value")
    counts = dict(cells.group_by("value").agg(pl.sum("count")).iter_rows())
    by_key = {_normalize_spelling(category): category for category in reversed(list(categories))}
    typos = {
        text: category
        for text, count in counts.items()
        if (category := _find_intended_category(_normalize_spelling(text), by_key))
        and count <= max(2, _MAX_TYPO_RATIO * categories[category] * row_count)
    }
    proposal = value.replace_strict(typos, return_dtype=pl.String)
    findings = cells.filter(value.is_in(list(typos))).with_columns(
        kind=pl.lit("suspect"),
        reason="is a likely typo of the learned category “" + proposal + "”",
        proposal=proposal,
    )
    return findings, {text: count for text, count in counts.items() if text not in typos}


def _normalize_spelling(text: str) -> str:
    return " ".join(text.casefold().split())


def _find_intended_category(key: str, categories_by_key: Mapping[str, str]) -> str | None:
    if key in categories_by_key or len(key) < _MIN_TYPO_LENGTH:
        return categories_by_key.get(key)
    match = process.extractOne(key, list(categories_by_key), scorer=OSA.distance, score_cutoff=1)
    # A digit or a single letter numbers a category, as in "Zone 3" and "Class B".
    numbering = re.compile(r"\d+|\b\w\b")
    if match is None or numbering.findall(key) != numbering.findall(match[0]):
        return None
    return categories_by_key[match[0]]
