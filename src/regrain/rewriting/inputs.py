"""Validation of the column values that callers pass."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from numbers import Integral

from regrain.errors import InputError


def require_null(cell: object) -> None:
    """Raise `InputError` unless `cell`, which is not a string, is None, NaN or `pandas.NA`."""
    is_nan = isinstance(cell, float) and math.isnan(cell)
    if not (cell is None or is_nan or type(cell).__name__ == "NAType"):
        raise InputError(f"Values must be strings, got {cell!r}. Convert the column to text.")


def require_collection(values: object) -> None:
    """Raise `InputError` if `values` is a single string, which would be read as its characters."""
    if isinstance(values, str | bytes):
        raise InputError("`values` must be a collection of strings, got a single string.")


def count_texts(values: Iterable[str | None] | Mapping[str, int]) -> dict[str, int]:
    """Return the count of each value in `values` that is neither null nor blank."""
    require_collection(values)
    counts = {}
    for value, count in (values if isinstance(values, Mapping) else Counter(values)).items():
        if not isinstance(value, str):
            require_null(value)
            continue
        if not (type(count) is int or isinstance(count, Integral)) or count < 0:
            raise InputError(f"The count of {value!r} must be a non-negative integer: {count!r}.")
        if count and value and not value.isspace():
            counts[value] = int(count)
    return counts
