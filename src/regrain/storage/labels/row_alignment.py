"""Converts a ledger row and its document's text to a label record.

Each occurrence of a value that overlaps no other value of the row is labelled; if there is none,
the first occurrence is. A number of a line item is labelled only next to the rest of its item.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from regrain.storage.labels.value_search import Occurrence, TextSearcher, list_cell_numbers


class _Match(NamedTuple):
    slot: str
    value: Any
    occurrences: list[Occurrence]


def align_row(
    text: str, cells: Mapping[str, Any], fractional_slots: Collection[str] = ()
) -> dict[str, Any]:
    """Return the record of `text` that `train` accepts, with a label for each of `cells`.

    Args:
        text: the document.
        cells: each slot's value. Several values are a list, or a text that joins them with `|`.
        fractional_slots: the slots whose whole numbers are amounts, so that 9 matches `9.00`.

    The record has `text`, `label`, `cells` (each slot's list of values) and `skipped` (the pairs
    of slot and value that are not in `text`).
    """
    searcher = TextSearcher(text)
    values = {slot: _split_cell(cell, searcher) for slot, cell in cells.items()}
    columns = []
    for slot, slot_values in values.items():
        is_fractional = slot in fractional_slots or any(map(has_fraction, slot_values))
        columns.append([_Match(slot, v, searcher.find_cell(v, is_fractional)) for v in slot_values])
    skipped = [(match.slot, match.value) for column in columns for match in column if not match[2]]
    for item_count in {len(column) for column in columns} - {0, 1}:
        _narrow_line_items(text, [column for column in columns if len(column) == item_count])
    labels = _select_labels([match for column in columns for match in column if match.occurrences])
    return {"text": text, "label": labels, "cells": values, "skipped": skipped}


def has_fraction(cell: Any) -> bool:
    """Return whether `cell` is a float, or a number with decimal digits such as `9.00`."""
    if isinstance(cell, float):
        return True
    numbers = list_cell_numbers(cell)
    return bool(numbers) and all(number.as_tuple().exponent != 0 for number in numbers)


def _split_cell(cell: Any, searcher: TextSearcher) -> list[Any]:
    if isinstance(cell, list | tuple):
        return [value for part in cell for value in _split_cell(part, searcher)]
    if not isinstance(cell, str):
        return [] if cell is None or cell != cell else [cell]
    parts = [cell] if "|" not in cell or searcher.find_verbatim(cell.strip()) else cell.split("|")
    return list(filter(None, map(str.strip, parts)))


def _narrow_line_items(text: str, columns: Sequence[list[_Match]]) -> None:
    """Keep only the occurrence of each number that is nearest to its item's rarest value."""
    used: set[Occurrence] = set()
    for item in zip(*columns, strict=True) if len(columns) > 1 else ():
        found = [match for match in item if match.occurrences]
        if not found:
            continue
        anchor = min(found, key=lambda match: len(match.occurrences))
        start, end = min(anchor.occurrences, key=lambda occurrence: occurrence in used)[0]
        for match in found:
            distances = {o: _measure_distance(text, o, start, end) for o in match.occurrences}
            nearest = min(distances, key=lambda o: (o in used, distances[o]))
            used.add(nearest)
            if list_cell_numbers(match.value):
                match.occurrences[:] = [nearest]


def _measure_distance(
    text: str, occurrence: Occurrence, start: int, end: int
) -> tuple[int, bool, int]:
    """Order by the lines between `occurrence` and a range, then later first, then by characters."""
    first, last = occurrence[0]
    gap = text[last:start] or text[end:first]
    return gap.count("\n"), first < start and "\n" in gap, len(gap)


def _select_labels(matches: list[_Match]) -> list[list[Any]]:
    labels: list[list[Any]] = []
    matches.sort(key=lambda match: sum(start - end for start, end in match.occurrences[0]))
    for index, (slot, _, occurrences) in enumerate(matches):  # the longest values go first
        free = [occurrence for occurrence in occurrences if not _has_overlap(occurrence, labels)]
        if any(later.occurrences == occurrences for later in matches[index + 1 :]):
            free = free[:1]  # slots with equal values take one occurrence each
        for occurrence in free or occurrences[:1]:
            if not _has_overlap(occurrence, [label for label in labels if label[2] == slot]):
                labels += [[*interval, slot] for interval in occurrence]
    return sorted(labels)


def _has_overlap(occurrence: Occurrence, labels: Sequence[Sequence[int]]) -> bool:
    return any(start < label[1] and label[0] < end for start, end in occurrence for label in labels)
