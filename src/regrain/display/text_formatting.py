"""Formats text and numbers for display.

Escaped text is one line of printable characters, so it cannot move a cursor or reorder a line.
"""

from typing import NamedTuple

lazy from rapidfuzz.distance import Indel, Levenshtein

from regrain.regular.printer import is_visible

_CHARACTER_NAMES = {
    "\t": "TAB",
    "\n": "LF",
    "\r": "CR",
    "\x1b": "ESC",
    "\xa0": "NBSP",
    "\u200b": "ZWSP",
}
SPACE_SYMBOL = "␣"


def escape_text(text: str, limit: int | None = None) -> str:
    """Escape non-printable characters of `text`, as in ‹NBSP›, and truncate it to `limit`."""
    if limit is not None:
        text = text[: limit + 1]
    if not (text.isascii() and text.isprintable()):
        text = "".join(map(_escape_character, text))
    return text if limit is None else truncate_text(text, limit)


def truncate_text(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def _escape_character(character: str) -> str:
    if is_visible(character):
        return character
    return f"‹{_CHARACTER_NAMES.get(character) or f'U+{ord(character):04X}'}›"


class Excerpt(NamedTuple):
    """An escaped value. `marked` is None if nothing is marked, and "" at a missing character."""

    before: str
    marked: str | None
    after: str


def build_excerpt(value: str, offset: int | None, limit: int, length: int = 1) -> Excerpt:
    """Return about `limit` characters of `value`, marking `length` characters at `offset`."""
    if offset is None:
        return Excerpt(_mark_outer_spaces(escape_text(value, limit)), None, "")
    length = length if len(escape_text(value[offset : offset + length], limit)) <= limit // 2 else 1
    marked = escape_text(value[offset : offset + length]).replace(" ", SPACE_SYMBOL)
    capacity = max(limit - len(marked), 4)
    before = escape_text(value[max(offset - capacity - 1, 0) : offset])
    after = escape_text(value[offset + length :], max(capacity - len(before), capacity // 3, 2))
    capacity = max(capacity - len(after), 2)
    if len(before) > capacity:
        before = "…" + before[len(before) - capacity + 1 :]
    before = _mark_outer_spaces(before, end=False)
    return Excerpt(before, marked, _mark_outer_spaces(after, start=False))


def _mark_outer_spaces(text: str, start: bool = True, end: bool = True) -> str:
    """Replace leading (`start`) and trailing (`end`) spaces with `SPACE_SYMBOL`."""
    if start:
        text = text.lstrip(" ").rjust(len(text), SPACE_SYMBOL)
    return text.rstrip(" ").ljust(len(text), SPACE_SYMBOL) if end else text


def mark_difference(value: str, other: str, limit: int) -> Excerpt:
    """Return about `limit` characters of `value`, marking the range that differs from `other`."""
    min_length = min(len(value), len(other))
    start = next((i for i in range(min_length) if value[i] != other[i]), min_length)
    remaining = min_length - start
    suffix_length = next((i for i in range(remaining) if value[-1 - i] != other[-1 - i]), remaining)
    return build_excerpt(value, start, limit, len(value) - suffix_length - start)


def mark_error(value: str, offset: int | None, replacement: str | None, limit: int) -> Excerpt:
    """Return about `limit` characters of `value`, marked at `offset` or where it would change."""
    if offset is None and replacement:
        return mark_difference(value, replacement, limit)
    return build_excerpt(value, offset, limit)


def compute_diff(value: str, other: str, limit: int) -> list[tuple[str, bool]]:
    """Split up to `limit` characters of `value` into (text, differs from `other`) segments."""
    # Characters common to dissimilar values are coincidental, so they are marked too.
    if max(len(value), len(other)) > limit or Indel.normalized_similarity(value, other) < 0.5:
        before, marked, after = mark_difference(value, other, limit)
        return [(before, False), (marked or "", True), (after, False)]
    opcodes = Levenshtein.opcodes(value, other).as_list()
    segments = [
        (escape_text(value[start:end]), tag != "equal") for tag, start, end, _, _ in opcodes
    ]
    return [
        (text.replace(" ", SPACE_SYMBOL) if changed else text, changed)
        for text, changed in segments
    ]


def format_count(count: int, noun: str) -> str:
    """Return `count` and `noun`, as in "1 row" and "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_percent(fraction: float) -> str:
    """Format `fraction` as a percentage that never rounds to 0% or 100%."""
    if 0 < fraction < 0.001:
        return "<0.1%"
    if 0.999 < fraction < 1:
        return ">99.9%"
    return f"{fraction:.0%}" if 0.1 <= fraction <= 0.9 else f"{fraction:.1%}".replace(".0%", "%")
