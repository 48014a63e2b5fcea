"""The type and cardinality of each slot's column, inferred from its labels and ledger cells."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from typing import Any, Literal

import numpy as np

from regrain.extraction.corpus import Example
from regrain.extraction.features.tokenizer import Array
lazy from regrain.storage.labels.value_search import list_cell_dates, list_cell_numbers
lazy from regrain.valuetypes.mentions import FieldOrder, list_amount_values, list_temporal_values

type Value = str | int | float | date
type Kind = Literal["text", "integer", "number", "date"]
type _FieldOrder = FieldOrder | None  # an alias is lazy, whereas a dataclass annotation imports

PYTHON_TYPES = frozendict(text=str, integer=int, number=float, date=date)
_MIN_TYPED_FRACTION, _MAX_MULTIPLE_FRACTION, _MIN_REQUIRED_FRACTION = 0.95, 0.02, 0.97
MAX_DIGITS = 15  # a float converts back to a decimal number of this many digits exactly
_MIN_CODE_LENGTH = 4  # whole numbers of one length are codes, which may have leading zeros
_SAMPLE_SIZE = 200


@dataclass(frozen=True)
class Column:
    """How the spans of one slot become a cell. The field names are keys of the model file."""

    kind: Kind = "text"
    is_single: bool = False  # whether each labelled document has at most one value
    is_required: bool = False  # whether each has at least one
    field_order: _FieldOrder = None  # decides 03/04/2021
    decimal_separator: str | None = None  # decides 1,234
    scale: int = 2  # the decimal places of a number

    def list_values(self, text: str) -> list[Value]:
        """Return the values that `text` can denote, before any convention is applied."""
        if self.kind == "date":
            return [value for value in list_temporal_values(text) if type(value) is date]
        if self.kind == "text":
            return [" ".join(text.split())]
        return self._convert_amounts(list_amount_values(text))

    def parse_value(self, text: str) -> Value | None:
        """Return the value of `text`, or None if it is invalid or remains ambiguous."""
        values = self.list_values(text)
        if len(values) > 1 and self.kind == "date":
            values = [v for v in list_temporal_values(text, self.field_order) if type(v) is date]
        elif len(values) > 1:
            values = self._convert_amounts(list_amount_values(text, self.decimal_separator))
        return values[0] if len(values) == 1 else None

    def can_hold(self, value: Value | None) -> bool:
        """Return whether a table can store `value` without rounding it to `scale`."""
        return not isinstance(value, float) or round(value, self.scale) == value

    def _convert_amounts(self, amounts: Iterable[Any]) -> list[Value]:
        numbers = [a.number for a in amounts if len(a.number.as_tuple().digits) <= MAX_DIGITS]
        if self.kind == "integer":
            return [int(number) for number in numbers if number % 1 == 0]
        return list(map(float, numbers))

    def get_key(self, text: str) -> Value:
        """Return a key that is equal for equal values. Text ignores case and punctuation."""
        value = None if self.kind == "text" else self.parse_value(text)
        return (re.sub(r"\W", "", text).casefold() or text) if value is None else value


def mask_required_slots(columns: Mapping[str, Column]) -> Array:
    return np.array([column.is_required and column.is_single for column in columns.values()])


def mask_numeric_slots(columns: Mapping[str, Column]) -> Array:
    return np.array([column.kind in ("integer", "number") for column in columns.values()])


def infer_columns(examples: Sequence[Example], slots: Sequence[str]) -> dict[str, Column]:
    """Return the column of each of `slots`."""
    fillers = [example.group_fillers() for example in examples]
    columns = {}
    for slot in slots:
        documents = [
            (texts[slot], example.cells.get(slot, ()))
            for example, texts in zip(examples, fillers, strict=True)
            if slot in texts
        ]
        column = _infer_type([(t, cells) for texts, cells in documents for t in texts])
        if column.kind == "number":
            column = _fit_scale(column, [text for texts, _ in documents for text in texts])
        multiple_count = sum(
            len(texts) > 1 and len(set(map(column.get_key, texts))) > 1 for texts, _ in documents
        )
        skipped_count = sum(
            slot not in texts and bool(example.cells.get(slot))
            for example, texts in zip(examples, fillers, strict=True)
        )
        is_single = multiple_count <= _MAX_MULTIPLE_FRACTION * len(documents)
        is_required = len(documents) + skipped_count >= _MIN_REQUIRED_FRACTION * len(examples)
        columns[slot] = replace(column, is_single=is_single, is_required=is_required)
    return columns


def _infer_type(fillers: Sequence[tuple[str, Sequence[Any]]]) -> Column:
    """Infer a type from `fillers`: pairs of a labelled text and its document's ledger values."""
    fillers = fillers[:: len(fillers) // _SAMPLE_SIZE + 1]
    texts = [text for text, _ in fillers]
    min_count = _MIN_TYPED_FRACTION * len(texts)
    if not texts or sum(bool(re.search("[0-9]", text)) for text in texts) < min_count:
        return Column()
    is_native = all(cells and not isinstance(cells[0], str) for _, cells in fillers)
    if all(map(str.isdigit, texts)):
        lengths = set(map(len, texts))
        is_code = any(re.match("0.", text) for text in texts) or max(lengths) > MAX_DIGITS
        is_code |= len(lengths) == 1 and min(lengths) >= _MIN_CODE_LENGTH and not is_native
        is_float = is_native and any(isinstance(cells[0], float) for _, cells in fillers)
        return Column("text" if is_code else "number" if is_float else "integer")
    if _are_values(Column("date"), texts):
        return Column("date", field_order=_infer_field_order(fillers))
    if _are_values(Column("number"), texts):
        currencies = {amount.unit for text in texts for amount in list_amount_values(text)}
        if len(currencies - {""}) <= 1:  # a number would lose the currency
            return Column("number", decimal_separator=_infer_decimal_separator(fillers))
    return Column()


def _fit_scale(column: Column, texts: Sequence[str]) -> Column:
    """Set the scale to the decimal places of `texts` if they are fixed, as in money, else more."""
    amounts = (list_amount_values(text, column.decimal_separator) for text in texts)
    numbers = [Decimal(values[0].number) for values in amounts if len(values) == 1]
    digit_counts = {-int(number.as_tuple().exponent) for number in numbers if number != int(number)}
    scale = max(digit_counts, default=0)
    is_fixed = len(digit_counts) == 1 and scale >= 2
    return replace(column, scale=min(scale if is_fixed else scale + 2, MAX_DIGITS))


def _are_values(column: Column, texts: Sequence[str]) -> bool:
    allowed_failures = (1 - _MIN_TYPED_FRACTION) * len(texts)
    for text in texts:
        if (allowed_failures := allowed_failures - (not column.list_values(text))) < 0:
            return False
    return True


def _infer_field_order(fillers: Sequence[tuple[str, Sequence[Any]]]) -> FieldOrder | None:
    votes = Counter[FieldOrder]()
    for text, cells in fillers:
        expected = {value for cell in cells for value in list_cell_dates(cell)}
        for order in ("day_first", "month_first"):
            values = list_temporal_values(text, order)
            votes[order] += bool(expected.intersection(values) if expected else values)
    (best, best_count), (_, other_count) = votes.most_common()
    return best if best_count > other_count else None


def _infer_decimal_separator(fillers: Sequence[tuple[str, Sequence[Any]]]) -> str | None:
    votes = Counter[str]()
    for text, cells in fillers:
        expected = {number for cell in cells for number in list_cell_numbers(cell)}
        for separator in ".,":
            numbers = [amount.number for amount in list_amount_values(text, separator)]
            votes[separator] += bool(expected.intersection(numbers) if expected else numbers)
    (best, best_count), (_, other_count) = votes.most_common()
    return best if best_count > other_count else None
