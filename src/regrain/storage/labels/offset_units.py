"""Converts offsets from the units of labelling tools to code points.

Tools that run in a browser count UTF-16 code units, and some count CRLF as one character.
"""

import re
from collections.abc import Iterable
from typing import Any

from regrain.errors import InputError

_ASTRAL_CHARACTER = re.compile("[\U00010000-\U0010ffff]")
_OUT_OF_RANGE_PENALTY = 10


def split_words(span_text: str) -> list[str]:
    """Split the text that a span quotes. Label Studio writes a line break as backslash and n."""
    return span_text.replace("\\n", "\n").split()


def align_offsets(text: str, start: int, end: int, expected: str, location: str) -> tuple[int, int]:
    """Convert `start` and `end` to select `expected` in `text`. Errors cite `location`."""
    if split_words(text[start:end]) == split_words(expected):
        return start, end
    for astral_width, cr_width in (2, 1), (1, 0), (2, 0):
        offsets = _build_offset_table(text, astral_width, cr_width)
        if 0 <= start < end < len(offsets):
            new_start, new_end = offsets[start], offsets[end]
            if split_words(text[new_start:new_end]) == split_words(expected):
                return new_start, new_end
    raise InputError(
        f"{location}: the span {start} to {end} should be {expected[:40]!r}, but the text has "
        f"{text[start:end][:40]!r} there. Was the text edited after it was labelled?"
    )


def realign_utf16_records(records: Iterable[dict[str, Any]]) -> None:
    """Convert, in place, the labels of those `records` of one file that count UTF-16 code units.

    The unit of a record is the one that puts more span ends on word boundaries. The other records
    break a tie.
    """
    candidates = []
    for record in records:
        text, labels = record["text"], record["label"]
        if not _ASTRAL_CHARACTER.search(text):
            continue
        offsets = _build_offset_table(text, 2, 1)
        if all(_has_offsets_below(label, len(offsets)) for label in labels):
            converted = [[offsets[start], offsets[end], *rest] for start, end, *rest in labels]
            gain = _count_misalignments(text, labels) - _count_misalignments(text, converted)
            candidates.append((record, converted, gain))
    total_gain = sum(gain for _, _, gain in candidates)
    for record, converted, gain in candidates:
        if (gain or total_gain) > 0:
            record["label"] = converted


def _build_offset_table(text: str, astral_width: int, cr_width: int) -> list[int]:
    """Return the code point index of each offset, given the widths of astral characters and CR."""
    offsets = []
    for index, character in enumerate(text + " "):
        width = cr_width if text.startswith("\r\n", index) else 1
        offsets += [index] * (astral_width if character > "\uffff" else width)
    return offsets


def _has_offsets_below(label: Any, limit: int) -> bool:
    match label:
        case [int(start), int(end), *_]:
            return 0 <= start < end < limit
    return False


def _count_misalignments(text: str, labels: list[Any]) -> int:
    count = 0
    for start, end, *_ in labels:
        if not start < end <= len(text):
            count += _OUT_OF_RANGE_PENALTY
            continue
        count += text[start].isspace() + text[end - 1].isspace()
        count += sum(0 < i < len(text) and text[i - 1 : i + 1].isalnum() for i in (start, end))
    return count
