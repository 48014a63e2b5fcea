"""The step that reformats a date or time, independent of the platform and its locale."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cached_property

from regrain.rewriting.programs.date_search import ORDERS, TIME_ORDER, find_moments
from regrain.rewriting.programs.number_steps import ROUNDING_MODES, round_to_multiple
from regrain.rewriting.programs.step import (
    Step,
    add_ordinal_suffix,
    format_ordinal,
    require,
    require_choice,
)
from regrain.valuetypes.calendar_names import ENGLISH_MONTHS, ENGLISH_WEEKDAYS
from regrain.valuetypes.date_formats import DIRECTIVE

_DATE = "year month day"
# For each directive: the fields that it needs, its zero-padded width, and its value.
_DIRECTIVES: Mapping[str, tuple[str, int, Callable[[datetime], object]]] = frozendict(
    Y=("year", 4, lambda t: t.year),
    y=("year", 2, lambda t: t.year % 100),
    m=("month", 2, lambda t: t.month),
    b=("month", 0, lambda t: ENGLISH_MONTHS[t.month - 1][:3].title()),
    B=("month", 0, lambda t: ENGLISH_MONTHS[t.month - 1].title()),
    q=("month", 0, lambda t: (t.month + 2) // 3),
    d=("day", 2, lambda t: t.day),
    o=("day", 0, lambda t: add_ordinal_suffix(t.day)[-2:]),
    a=(_DATE, 0, lambda t: ENGLISH_WEEKDAYS[t.weekday()][:3].title()),
    A=(_DATE, 0, lambda t: ENGLISH_WEEKDAYS[t.weekday()].title()),
    j=(_DATE, 3, lambda t: t.timetuple().tm_yday),
    V=(_DATE, 2, lambda t: t.isocalendar().week),
    G=(_DATE, 4, lambda t: t.isocalendar().year),
    H=("hour", 2, lambda t: t.hour),
    I=("hour", 2, lambda t: t.hour % 12 or 12),
    M=("hour", 2, lambda t: t.minute),
    S=("hour", 2, lambda t: t.second),
    p=("hour", 0, lambda t: "AM" if t.hour < 12 else "PM"),
    P=("hour", 0, lambda t: "am" if t.hour < 12 else "pm"),
) | {"%": ("", 0, lambda t: "%")}
_ORDER_PHRASES = frozendict(mdy=" (month first)", dmy=" (day first)", ymd=" (year first)")
_SAMPLE_TIMESTAMP = datetime(2025, 3, 9, 16, 5, 7)


@dataclass(frozen=True)
class FormatDate(Step):
    """Writes date `index` of a text in `format`, which has the directives of `strftime`.

    Without an `order`, a date such as 3/4/2025 has no result.
    """

    name = "date"
    format: str
    order: str = ""
    index: int = 1
    round_minutes: int = 0
    round_mode: str = "down"
    add_minutes: int = 0

    @cached_property
    def _required_fields(self) -> set[str]:
        directives = DIRECTIVE.findall(self.format)
        return {name for token in directives for name in _DIRECTIVES[token[-1]][0].split()}

    def __call__(self, text: str) -> str | None:
        moments = find_moments(text, self.order)
        moment = moments[self.index - 1] if self.index <= len(moments) else None
        if moment is None or not self._required_fields <= moment.fields:
            return None
        timestamp, shift = moment.timestamp, 60 * self.add_minutes
        if self.round_minutes:
            seconds = 3600 * timestamp.hour + 60 * timestamp.minute + timestamp.second
            multiple = Decimal(60 * self.round_minutes)
            shift += int(round_to_multiple(Decimal(seconds), multiple, self.round_mode)) - seconds
        try:
            return self._format_timestamp(timestamp + timedelta(seconds=shift))
        except OverflowError:
            return None

    def _format_timestamp(self, timestamp: datetime) -> str:
        tokens = DIRECTIVE.split(self.format)
        for index in range(1, len(tokens), 2):
            _, width, get_value = _DIRECTIVES[tokens[index][-1]]
            tokens[index] = str(get_value(timestamp)).zfill(0 if "-" in tokens[index] else width)
        return "".join(tokens)

    def describe(self, subject: str) -> str:
        noun = "time" if self._required_fields == {"hour"} else "date"
        phrase = f"the {format_ordinal(self.index)} {noun}" if self.index > 1 else f"the {noun}"
        phrase += f" in {subject}" * (subject != "the value") + _ORDER_PHRASES.get(self.order, "")
        if self.round_minutes:
            mode = "" if self.round_mode == "nearest" else f" {self.round_mode}"
            phrase += f", rounded{mode} to {self.round_minutes} minutes"
        if self.add_minutes:
            phrase += f", {self.add_minutes:+} minutes"
        return f"{phrase} as {self.format!r} (like {self._format_timestamp(_SAMPLE_TIMESTAMP)!r})"

    def validate(self) -> None:
        for token in DIRECTIVE.findall(self.format):
            require(token[-1] in _DIRECTIVES, f"`format` has the unknown directive {token}.")
        require_choice("order", self.order, ("", *ORDERS, TIME_ORDER))
        require_choice("round_mode", self.round_mode, ROUNDING_MODES)
        require(self.index > 0, f"`index` must be positive, got {self.index}.")
        require(self.round_minutes >= 0, "`round_minutes` must not be negative.")
