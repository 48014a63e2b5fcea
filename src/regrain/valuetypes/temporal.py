"""Dates, times of day and timestamps."""

import re
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time
from functools import cached_property
from typing import ClassVar, Self

lazy import polars as pl

from regrain.errors import InputError
from regrain.regular import Expression, simplify
from regrain.valuetypes.base import InvalidValueError, Rejection, ValueType, accept_candidate
from regrain.valuetypes.calendar_names import detect_language, list_month_names
from regrain.valuetypes.column_sample import ColumnSample
from regrain.valuetypes.date_formats import DateLayout, Temporal, compile_layout
from regrain.valuetypes.date_inference import infer_formats, resolve_field_order
lazy from regrain.valuetypes.series_conversion import convert_temporal

_LETTER_CASES = ("title", "upper", "lower")
_PROBE_COUNT = 16
_SECONDS_PER_DAY = 86_400
_FIRST_MORNING_HOUR = 6  # a column of durations has shorter ones
_DATE_WORDS = frozenset({"date", "dt", "day", "dob", "datum", "fecha", "month", "period"})
_DURATION_WORDS = frozenset({"duration", "length", "elapsed", "runtime", "pace", "lap", "ratio"})


@dataclass(frozen=True, kw_only=True)
class DateType(ValueType):
    """Calendar dates in one or more formats. A format without a day means the month's first."""

    name: ClassVar[str] = "date"
    is_temporal: ClassVar[bool] = True

    date_formats: tuple[str, ...] = field(default=(), metadata={"setting": "date_format"})
    language: str = "en"  # of month and weekday names
    letter_case: str = "title"  # of those names
    is_ambiguous: bool = False  # no value tells whether the day or the month comes first

    def __post_init__(self) -> None:
        if not self.date_formats:
            raise InputError(f'type = "{self.name}" needs a date_format, such as "%Y-%m-%d".')
        if self.letter_case not in _LETTER_CASES:
            raise InputError(f"letter_case must be one of {', '.join(_LETTER_CASES)}.")
        list_month_names(self.language, "%B")
        if (actual := _classify_layouts(self.layouts)) != self.name:
            raise InputError(f'date_format does not describe a {self.name}. Set type = "{actual}".')

    @cached_property
    def layouts(self) -> list[DateLayout]:
        """The compiled `date_formats`."""
        return [compile_layout(date_format, self.language) for date_format in self.date_formats]

    @property
    def description(self) -> str:
        noun = {"timestamp": "date and time", "time": "time of day"}.get(self.name, self.name)
        orders = {
            next(name for name in layout.fields if name in ("year", "month", "day"))
            for layout in self.layouts
            if layout.has_date
        }
        if self.is_ambiguous:
            return f"{noun}, day or month first"
        if len(self.layouts) > 1 and len(orders) != 1:
            return f"{noun}, in {len(self.layouts)} formats"
        if orders and "day" not in self.layouts[0].fields:
            return "month and year"
        return f"{noun}, {min(orders)} first" if orders else noun

    @classmethod
    def fit_sample(cls, sample: ColumnSample) -> Self | Rejection:
        fitted = fit_temporal_type(sample)
        if isinstance(fitted, Rejection) or type(fitted) is cls:
            return fitted
        return Rejection(f"the values are of type {fitted.name}")

    def list_interpretations(self, text: str) -> list[Temporal]:
        """Return the distinct values of `text` under all formats: two if the order is open."""
        try:
            return self._parse_all_formats(text.strip())
        except InvalidValueError:
            return []

    def _parse_all_formats(self, text: str) -> list[Temporal]:
        values, errors = [], []
        for layout in self.layouts:
            try:
                value = layout.parse_text(text)
            except InvalidValueError as error:
                errors.append(error)
                continue
            if self.name == "timestamp" and type(value) is date:
                value = datetime.combine(value, time())
            if value is not None and value not in values:
                values.append(value)
        if errors and not values:
            raise min(errors, key=lambda error: "no month" in error.args[0])
        return values

    def _is_well_formed(self, text: str) -> bool:
        return bool(self._parse_all_formats(text))

    def _parse_text(self, text: str) -> Temporal | None:
        values = self._parse_all_formats(text)
        return values[0] if len(values) == 1 else None

    def format_value(self, value: Temporal) -> str:
        return value.isoformat()

    def to_number(self, text: str) -> float | None:
        """Return the seconds since 1970 (UTC if there is no offset), or since midnight."""
        value = self.parse_value(text)
        if isinstance(value, time):
            value = datetime.combine(date(1970, 1, 1), value)
        if isinstance(value, datetime):
            return value.replace(tzinfo=value.tzinfo or UTC).timestamp()
        return value and float((value - date(1970, 1, 1)).days * _SECONDS_PER_DAY)

    def convert_series(self, texts: pl.Series) -> pl.Series:
        """Return `texts` as Date, Time or Datetime (in UTC if a format has an offset).

        An invalid or ambiguous value is null, as is one with digits below a microsecond. Times
        of day with an offset stay text, because no polars type holds them.
        """
        if self.name == "time" and "%z" in "".join(self.date_formats):
            return super().convert_series(texts)
        regexes = (layout.build_regex(self.letter_case) for layout in self.layouts)
        formats = dict(zip(self.date_formats, regexes, strict=True))
        return convert_temporal(texts, self.name, formats, self.parse_value)

    def build_expression(self) -> Expression | None:
        expression = super().build_expression()
        return simplify(expression) if expression and len(self.layouts) > 1 else expression

    def _build_regex(self) -> str:
        return "|".join(layout.build_regex(self.letter_case) for layout in self.layouts)

    def _build_suspect_regex(self) -> str:
        regexes = (layout.list_suspect_regexes(self.letter_case) for layout in self.layouts)
        return "|".join(regex for group in regexes for regex in group)


@dataclass(frozen=True, kw_only=True)
class TimestampType(DateType):
    """Dates with a time of day. A date without one means midnight."""

    name: ClassVar[str] = "timestamp"


@dataclass(frozen=True, kw_only=True)
class TimeType(DateType):
    """Times of day."""

    name: ClassVar[str] = "time"


TEMPORAL_TYPES = frozendict({cls.name: cls for cls in (DateType, TimestampType, TimeType)})


def _classify_layouts(layouts: list[DateLayout]) -> str:
    if len({layout.has_date for layout in layouts}) > 1:
        raise InputError("date_format mixes dates with times of day. Keep one kind.")
    if not layouts[0].has_date:
        return "time"
    return "timestamp" if any(layout.has_time for layout in layouts) else "date"


def fit_temporal_type(sample: ColumnSample) -> DateType | Rejection:
    """Return the date, timestamp or time type of `sample`."""
    formats = [
        text for text in infer_formats(sample) if "%" not in re.sub(r"%[-.]?[a-zA-Z]", "", text)
    ]
    if not formats:
        return Rejection("the most frequent values have no date or time format")
    if reason := _find_counterevidence(formats[0], sample):
        return Rejection(reason)
    probes = sample.select_cells(_PROBE_COUNT)
    language, letter_case = "en", "title"
    if re.search("%[bB]", "".join(formats)):
        named = [words for probe in probes if (words := re.findall(r"[^\W\d_]{3,}", probe))]
        if named and (language := detect_language(named) or "") == "":
            return Rejection("the words are not month names")
        first_words = [words[0] for words in named]
        letter_case = max(
            _LETTER_CASES, key=lambda case: sum(getattr(w, case)() == w for w in first_words)
        )
    has_date = compile_layout(formats[0], language).has_date
    formats = [text for text in formats if compile_layout(text, language).has_date == has_date]
    formats, is_ambiguous = resolve_field_order(formats, sample)
    layouts = [compile_layout(text, language) for text in formats]
    candidate = TEMPORAL_TYPES[_classify_layouts(layouts)](
        date_formats=tuple(formats),
        language=language,
        letter_case=letter_case,
        is_ambiguous=is_ambiguous,
    )
    invalid = [probe for probe in probes if not candidate.list_interpretations(probe)]
    if len(invalid) == len(probes):
        return Rejection("the values are not in the calendar")
    examples = dict(zip(sample.masks, sample.values, strict=True))
    # A value stands for its mask, unless it or a probe fails.
    suspects = (
        sample.values
        if invalid
        else sample.select_mismatches(lambda mask: candidate.list_interpretations(examples[mask]))
    )
    suspects = [value for value in suspects if not candidate._syntax.fullmatch(value)]
    mismatches = [value for value in suspects if not candidate.list_interpretations(value)]
    fitted = accept_candidate(candidate, sample, mismatches)
    end_of_day = "24:00:00" if "%S" in formats[0] else "24:00"  # valid in ISO 8601, not in `time`
    if isinstance(fitted, TimeType) and end_of_day in sample.counts:
        return replace(fitted, labels=(*fitted.labels, end_of_day))
    return fitted


def _find_counterevidence(date_format: str, sample: ColumnSample) -> str | None:
    """Return why values in a `date_format` that codes share are probably not dates."""
    is_named = sample.has_name_word(_DATE_WORDS)
    if date_format in ("%Y%m%d", "%Y-%m", "%Y/%m"):
        probes = sample.select_probes(_PROBE_COUNT)
        recent_count = sum("1900" <= probe[:4] <= "2099" for probe in probes)
        if recent_count < 0.8 * len(probes) or (len(probes) < 8 and not is_named):
            return "the digits may be a code"
        if "%d" not in date_format and all(
            probe[5:] == f"{(int(probe[:4]) + 1) % 100:02}"
            for probe in probes
            if probe[:4].isdecimal()
        ):
            return "the values are ranges of years"
        if "%d" in date_format and not is_named and len({probe[:6] for probe in probes}) < 3:
            return "the digits may be a serial number"
    if date_format == "%-m.%-d.%y" and not is_named:
        return "the values may be version numbers"
    if date_format.startswith(("%H", "%-H")):
        hours = [int(hour) for hour in re.findall(r"\0([0-9]{1,2}):", sample.text)]
        is_morning = "%S" in date_format and min(hours, default=0) >= _FIRST_MORNING_HOUR
        is_clock = max(hours, default=0) > 12 or is_morning or "time" in sample.name_words
        is_duration = sum(hour > 24 for hour in hours) > 0.04 * len(hours)
        if is_duration or not is_clock or sample.has_name_word(_DURATION_WORDS):
            return "the values may be durations"
    return None
