"""Learns the layout of a column of codes, generalised so that later codes still match."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from regrain.regular import Expression, literal, repeat, sequence, to_regex
from regrain.valuetypes.masks import (
    DIGIT,
    collapse_runs,
    compute_masks,
    expand_classes,
    is_word_character,
    merge_alphanumeric,
)

_MIN_DISTINCT_CODES = 20
_MIN_CODES_PER_LAYOUT = 5  # a rarer layout suggests that there are unseen ones
_MAX_LAYOUT_COUNT = 2
_MAX_CODE_LENGTH = 64
_MAX_CODE_COUNT = 20_000
_MIN_OPEN_DIGITS = 3  # a final run of so many digits may be a counter, which gains digits


def learn_code_formats(codes: Sequence[str]) -> tuple[str, ...]:
    """Return regexes for the distinct `codes`, or none unless a few layouts cover them all.

    A regex has character classes and punctuation, so it never spells out a code.
    """
    codes = list(codes[:: len(codes) // _MAX_CODE_COUNT + 1])
    if len(codes) < _MIN_DISTINCT_CODES or max(map(len, codes)) > _MAX_CODE_LENGTH:
        return ()
    masks = compute_masks(codes)
    if len(set(masks)) > 1 and (formats := _learn_variable_lengths(masks)):
        return formats
    if masks_agree := _are_few(masks):
        layouts = masks
    elif len(set(masks)) > _MIN_CODES_PER_LAYOUT and _are_few(merged := merge_alphanumeric(masks)):
        layouts = merged
    else:
        return ()
    groups = defaultdict(list)
    for layout, code in zip(layouts, codes, strict=True):
        groups[layout].append(code)
    return tuple(
        to_regex(_build_fixed_layout(layout, group, is_counter=masks_agree))
        for layout, group in sorted(groups.items())
    )


def _are_few(layouts: list[str]) -> bool:
    distinct = set(layouts)
    return len(distinct) <= _MAX_LAYOUT_COUNT and all(
        layouts.count(layout) >= _MIN_CODES_PER_LAYOUT for layout in distinct
    )


def _build_fixed_layout(layout: str, codes: list[str], *, is_counter: bool) -> Expression:
    parts, start = [], 0
    for symbol, run in groupby(layout):
        length = len(list(run))
        if is_word_character(symbol):
            characters = expand_classes({*"".join(code[start : start + length] for code in codes)})
            is_last = start + length == len(layout) and symbol == DIGIT
            is_open = is_counter and is_last and length >= _MIN_OPEN_DIGITS
            parts.append(repeat(characters, length, None if is_open else length))
        else:
            parts.append(literal(symbol * length))
        start += length
    return sequence(*parts)


def _learn_variable_lengths(masks: list[str]) -> tuple[str, ...]:
    """Return the one layout of `masks` if only the lengths of its runs vary."""
    layout, *others = set(collapse_runs(list(set(masks))))
    if others or DIGIT not in layout:
        return ()
    runs = (
        repeat(expand_classes(symbol) if is_word_character(symbol) else literal(symbol), 1, None)
        if is_word_character(symbol) or any(symbol * 2 in mask for mask in masks)
        else literal(symbol)
        for symbol in layout
    )
    return (to_regex(sequence(*runs)),)
