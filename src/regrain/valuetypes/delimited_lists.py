"""Cells that hold several values of one type, such as `A|B|C`."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from regrain.errors import InputError
from regrain.valuetypes.base import (
    InvalidValueError,
    Rejection,
    ValueType,
    accept_probed_candidate,
    escape_text,
)
from regrain.valuetypes.column_sample import ColumnSample
from regrain.valuetypes.free_text import CategoryType

_PROBE_COUNT = 48


@dataclass(frozen=True, kw_only=True)
class DelimitedListType(ValueType):
    """Items between delimiters. The list is open if `item_type` is, and its value is a tuple."""

    name: ClassVar[str] = "list"
    requires_python_validation: ClassVar[bool] = True

    delimiter: str = ","
    item_type: ValueType = CategoryType()  # noqa: RUF009 (immutable)

    def __post_init__(self) -> None:
        if not self.delimiter.strip():
            raise InputError('delimiter must be a visible character, such as "|".')

    @property
    def is_open(self) -> bool:  # type: ignore[override]
        return self.item_type.is_open

    @property
    def description(self) -> str:
        return f"list, separated by “{self.delimiter}”, of {self.item_type.description}"

    @classmethod
    def fit_sample(
        cls,
        sample: ColumnSample,
        detect_item_type: Callable[[Counter[str]], ValueType] | None = None,
    ) -> Self | Rejection:
        """Fit a list to `sample`. Without `detect_item_type`, items are categories."""
        delimiter = next((d for d in "|;," if 4 * sample.text.count(d) > len(sample.values)), None)
        if delimiter is None or len(sample.values) < 5:
            return Rejection("few values contain a delimiter")
        lists = [
            cls(delimiter=delimiter).split_items(p) for p in sample.select_probes(_PROBE_COUNT)
        ]
        lengths = Counter(map(len, lists))
        if max(lengths.values()) > 0.85 * len(lists) or max(lengths) < (
            3 if delimiter == "," else 2
        ):
            return Rejection("the number of fields is nearly constant, as in a record")
        items = Counter(item for items in lists for item in items)
        item_type = detect_item_type(items) if detect_item_type else CategoryType()
        if not item_type.is_open and not (item_type.is_numeric and delimiter == ","):
            candidate = cls(
                delimiter=delimiter, item_type=item_type, is_sensitive=item_type.is_sensitive
            )
            return accept_probed_candidate(candidate, sample)
        # The parts of an address recur too, but never both first and later.
        movable = {first for first, *_ in lists} & {item for _, *rest in lists for item in rest}
        if sum(map(items.__getitem__, movable)) < 0.3 * items.total():
            return Rejection("the items do not recur at different indices")
        item_type = item_type if item_type.is_open else CategoryType()
        return cls(delimiter=delimiter, item_type=item_type, is_sensitive=item_type.is_sensitive)

    def split_items(self, text: str) -> list[str]:
        """Return the trimmed, non-empty items of `text`."""
        return [item for item in map(str.strip, text.split(self.delimiter)) if item] or [text]

    def _build_regex(self) -> str:
        item = self.item_type._build_regex()
        return f"({item})( ?{escape_text(self.delimiter)} ?({item}))*"

    def _parse_text(self, text: str) -> tuple[Any, ...] | None:
        values, offset = [], 0
        for item in self.split_items(text):
            offset = text.index(item, offset)
            if violation := self.item_type.validate_value(item):
                raise InvalidValueError(violation.reason, offset + violation.offset)
            value = self.item_type.parse_value(item)
            values.append(item if value is None else value)
            offset += len(item)
        return tuple(values)

    def format_value(self, value: tuple[Any, ...]) -> str:
        items = (v if isinstance(v, str) else self.item_type.format_value(v) for v in value)
        return self.delimiter.join(items)
