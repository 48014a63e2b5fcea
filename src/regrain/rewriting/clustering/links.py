"""The input and output of a clustering rule."""

import re
import sys
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from regrain.valuetypes.cluster_keys import fold_values

_WORD = re.compile(
    r"[-.(]?[0-9]+(?:[^\w\s]+[0-9]+)*['\"-]?(?<!-(?=.))"  # a number, with its sign and separators
    r"|[^\W\d_]+(?:-$)?"  # a final hyphen is the sign of a grade
    r"""|[^\s.,;:'"‘’“”`()_/–—-]"""  # a symbol
)
_ELIDED_PUNCTUATION = re.compile(r"(?<=[a-z])['’](?=[a-z])|(?<=\b[a-z])\.(?=[a-z]\b)")


class Link(NamedTuple):
    """States that the value at index `variant` is a spelling of the value at index `target`."""

    variant: int
    target: int
    reason: str


@dataclass(frozen=True)
class Spellings:
    """Values with distinct spelling keys, most frequent first."""

    values: list[str]
    keys: list[str]
    counts: list[int]

    @cached_property
    def words(self) -> list[tuple[str, ...]]:
        """The words, numbers and symbols of each value, without letter case and accents."""
        return [
            tuple(
                map(
                    sys.intern,
                    _WORD.findall(
                        _ELIDED_PUNCTUATION.sub("", text)
                        if "." in text or "'" in text or "’" in text
                        else text
                    ),
                )
            )
            for text in fold_values(self.values)
        ]


def find_duplicates(keys: Iterable[Hashable]) -> Iterator[tuple[int, int]]:
    """Yield the index of each repeated, non-empty key with the index of its first occurrence."""
    first_indices: dict[Hashable, int] = {}
    for index, key in enumerate(keys):
        if key and (first_index := first_indices.setdefault(key, index)) != index:
            yield index, first_index
