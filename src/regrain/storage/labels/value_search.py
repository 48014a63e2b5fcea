"""Finds the value of a ledger cell in a text: by parsed value, verbatim, or by closest match."""

import re
import unicodedata
from datetime import date, datetime, time
from decimal import Decimal
from functools import cached_property
from typing import Any

from rapidfuzz import fuzz

from regrain.valuetypes.mentions import (
    Mention,
    find_mentions,
    list_amount_values,
    list_temporal_values,
)

type Interval = tuple[int, int]
type Occurrence = tuple[Interval, ...]  # several intervals if the value wraps around other text

_MIN_SIMILARITY, _MIN_CODE_SIMILARITY, _MIN_FUZZY_LENGTH = 80, 88, 6
_MAX_EDGE_SHIFT = 8  # in characters, when a closest match is moved to word boundaries
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\U00020000-\U0003ffff"
_LETTER = rf"[^\W\d_{_UNSPACED}]"
_WORD = re.compile(rf"{_LETTER}+|\d+|[{_UNSPACED}]")
_QUOTE_CLASSES = {ord(quote): f"[{variants}]" for variants in ("'’‘", '"“”') for quote in variants}
"""Spreadsheets replace straight quotes by typographic ones."""


def list_cell_dates(cell: Any) -> list[date]:
    """Return each date that `cell` can denote. A timestamp at midnight is a date."""
    values = list_temporal_values(cell) if isinstance(cell, str) else [cell]
    values = [v.date() if isinstance(v, datetime) and v.time() == time() else v for v in values]
    return [value for value in values if type(value) is date]


def list_cell_numbers(cell: Any) -> list[Decimal]:
    """Return each number that `cell` can denote. Digits with a leading zero are a code."""
    if isinstance(cell, str):
        amounts = [] if re.match("0[0-9]", cell) else list_amount_values(cell)
        return [Decimal(amount.number) for amount in amounts]
    if isinstance(cell, float):
        return [Decimal(f"{cell:.15g}")]  # a spreadsheet's sum has rounding noise in later digits
    return [Decimal(cell)] if isinstance(cell, int | Decimal) and type(cell) is not bool else []


class TextSearcher:
    """Finds cell values in one `text`."""

    def __init__(self, text: str) -> None:
        self.text = text

    def find_cell(self, cell: Any, is_fractional: bool) -> list[Occurrence]:
        """Return the occurrences of `cell`. With `is_fractional`, 9 prefers `9.00` to `9`."""
        spelling = str(cell)
        dates, numbers = list_cell_dates(cell), list_cell_numbers(cell)
        if numbers and (is_fractional or not dates):
            intervals = self._find_numbers(spelling, numbers, is_fractional)
        elif dates:
            intervals = self._find_dates(dates) or self.find_verbatim(spelling)
        elif not (intervals := self.find_verbatim(spelling)):
            return self._find_wrapped(spelling) or self._find_closest(spelling)
        return [(interval,) for interval in intervals]

    def find_verbatim(self, value: str) -> list[Interval]:
        """Find `value` as whole words, exact case first. It may have a formula escape prefix."""
        variants = [value, value.removeprefix("'")]
        variants += [unicodedata.normalize(form, value) for form in ("NFC", "NFD")]
        for flags in (re.NOFLAG, re.IGNORECASE):
            for variant in filter(str.strip, dict.fromkeys(variants)):
                matches = re.finditer(_build_pattern(variant), self.text, flags)
                if intervals := [match.span() for match in matches]:
                    return intervals
        return []

    @cached_property
    def _mentions(self) -> list[tuple[Mention, str]]:
        return [(m, self.text[m.start : m.end]) for m in find_mentions(self.text)]

    def _find_dates(self, dates: list[date]) -> list[Interval]:
        return [
            mention[:2]
            for mention, text in self._mentions
            if mention.kind == "date" and set(dates) & set(list_temporal_values(text))
        ]

    def _find_numbers(
        self, spelling: str, numbers: list[Decimal], is_fractional: bool
    ) -> list[Interval]:
        verbatim = self.find_verbatim(spelling)
        if verbatim and not (is_fractional and re.fullmatch("[-0-9.,]+", spelling)):
            return verbatim
        intervals = []
        for mention, text in self._mentions:
            if mention.kind == "amount":
                amounts: list[Any] = [mention.value] if mention.value else list_amount_values(text)
                if any(amount.number in numbers for amount in amounts):
                    # The currency is context, unless it stands between the sign and the digits.
                    digits = re.search(r"(?:^[-−(].*)?-?[0-9](?:.*[0-9])?(?:.*\))?", text)
                    assert digits
                    intervals.append((mention.start + digits.start(), mention.start + digits.end()))
        if not is_fractional:
            return intervals
        decimals = [(i, j) for i, j in intervals if re.search("[.,]", self.text[i:j])]
        return decimals or self.find_verbatim(f"{numbers[0]:.2f}") or intervals or verbatim

    def _find_wrapped(self, value: str) -> list[Occurrence]:
        """Find `value` split over lines, with a table row's numbers between its parts."""
        words = value.split()
        if not 1 < len(words) <= 60:
            return []
        number = r"[^\s\d]{0,3}\d\S*+"
        gap = rf"(?:\s+|(?:\s++{number}){{1,8}}[^\S\n]*\n\s*)"
        pattern = gap.join(f"({_build_pattern(word)})" for word in words)
        occurrences = []
        for match in re.finditer(pattern, self.text, re.IGNORECASE):
            parts = [match.span(1)]
            for start, end in map(match.span, range(2, len(words) + 1)):
                is_adjacent = self.text[parts[-1][1] : start].isspace()
                parts.append((parts.pop()[0] if is_adjacent else start, end))
            occurrences.append(tuple(parts))
        return occurrences

    @cached_property
    def _words(self) -> tuple[str, dict[int, int], dict[int, int]]:
        """The concatenated words, and the text offsets of the word starts and ends in them."""
        words, starts, ends, length = [], {}, {}, 0
        for match in _WORD.finditer(self.text):
            words.append(match[0].casefold())
            starts[length] = match.start()
            length += len(words[-1])
            ends[length] = match.end()
        return "".join(words), starts, ends

    def _find_closest(self, value: str) -> list[Occurrence]:
        """Find the run of words most similar to `value`, ignoring spacing and punctuation."""
        query, (words, starts, ends) = "".join(_WORD.findall(value)).casefold(), self._words
        is_code = 2 * sum(map(str.isdigit, query)) > len(query)
        min_similarity = _MIN_CODE_SIMILARITY if is_code else _MIN_SIMILARITY
        if len(query) < _MIN_FUZZY_LENGTH:
            min_similarity = 100
        window = fuzz.partial_ratio_alignment(query, words, score_cutoff=min_similarity - 10)
        if not query or not window:
            return []
        shifts = range(-_MAX_EDGE_SHIFT, _MAX_EDGE_SHIFT + 1)
        ranges = [
            (fuzz.ratio(query, words[i:j]), i, j)
            for i in starts.keys() & {window.dest_start + shift for shift in shifts}
            for j in ends.keys() & {window.dest_end + shift for shift in shifts}
        ]
        similarity, i, j = max(ranges, default=(0, 0, 0))
        if similarity < min_similarity:
            return []
        start, end = starts[i], ends[j]
        start -= not value[0].isalnum() and self.text[start - 1 : start] == value[0]
        end += not value[-1].isalnum() and bool(self.text[end : end + 1].strip())
        return [((start, end),)]


def _build_pattern(value: str) -> str:
    """Return a regex of `value` that splits no word and no number, such as 2.13 for 2."""
    pattern = r"\s+".join(map(re.escape, value.split())).translate(_QUOTE_CLASSES)
    separators = ".,:/" if value.isdigit() else ".,"
    if value[0].isdigit():
        pattern = rf"(?<!\d)(?<!\d[{separators}]){pattern}"
    elif re.match(_LETTER, value[0]):
        pattern = f"(?<!{_LETTER}){pattern}"
    if value[-1].isdigit():
        return rf"{pattern}(?![{separators}]?\d)"
    return pattern + (f"(?!{_LETTER})" if re.match(_LETTER, value[-1]) else "")
