"""`ValueType`: the interface through which every package parses and validates cells."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from decimal import Decimal
from functools import cached_property
from itertools import filterfalse
from typing import Any, ClassVar, NamedTuple, Self

lazy import polars as pl

from regrain.regular import Expression, Matcher, choice, literal, parse, to_regex
from regrain.valuetypes.column_sample import ColumnSample
from regrain.valuetypes.masks import collapse_runs, compute_masks
from regrain.valuetypes.null_values import is_dummy_code
lazy from regrain.valuetypes.series_conversion import map_distinct

_MAX_INVALID_FRACTION = 0.15  # of the cells
_MAX_LABEL_FRACTION = 0.5
_MAX_LABEL_COUNT = 5
_MAX_SECOND_FORMAT_FRACTION = 0.04
_PROBE_COUNT = 32
_LABEL = re.compile(r"[^\W\d_]{2}|^[<>≤≥]|\+$|^[\W_]+$|^[^\W\d_]$|[0-9] ?- ?[0-9]")


class Violation(NamedTuple):
    """Why a text is not a value of a type, and the offset of the first wrong character."""

    reason: str
    offset: int = 0
    is_syntax_error: bool = True  # False for a well-formed value, such as 30 February


class Rejection(NamedTuple):
    """Why a column does not have a type."""

    reason: str


class Quantity(NamedTuple):
    """A number with its unit or currency."""

    number: int | Decimal
    unit: str


class InvalidValueError(ValueError):
    """A well-formed text that denotes no value. The arguments are the reason and the offset."""


@dataclass(frozen=True, kw_only=True)
class ValueType:
    """A type fitted to one column.

    Methods ignore whitespace around a text. Null placeholders are for the caller to remove.
    Subclasses implement `fit_sample`, `description`, `_build_regex` and `_parse_text`.
    """

    name: ClassVar[str]  # the stable key in settings
    is_open: ClassVar[bool] = False  # there is no syntax to violate
    is_numeric: ClassVar[bool] = False
    is_temporal: ClassVar[bool] = False
    is_person_name: ClassVar[bool] = False
    requires_python_validation: ClassVar[bool] = False  # no regex can prefilter its violations

    labels: tuple[str, ...] = ()  # valid texts that denote no value, such as "65 or over"
    is_sensitive: bool = False  # cells must not appear in rules or reports

    def __getstate__(self) -> dict[str, Any]:
        """Omit the cached matchers and parsers when a worker process receives the type."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def detect_type(
        cls, value_counts: Mapping[str, int], column_name: str = ""
    ) -> Self | Rejection:
        """Fit this type to the cell counts `value_counts` of the column `column_name`."""
        sample = ColumnSample(value_counts, column_name)
        return cls.fit_sample(sample) if sample.values else Rejection("the column has no values")

    @classmethod
    def fit_sample(cls, sample: ColumnSample) -> Self | Rejection:
        """Fit this type to a non-empty `sample`."""
        raise NotImplementedError

    @property
    def description(self) -> str:
        """The type in words, such as "date, day first"."""
        return self.name.replace("_", " ")

    def parse_value(self, text: str) -> Any:
        """Return the value of `text`, or None if it is invalid, ambiguous or a label."""
        try:
            return self._parse_text(text.strip())
        except InvalidValueError:
            return None

    def format_value(self, value: Any) -> str:
        """Return the canonical text of `value`, a result of `parse_value`."""
        return str(value)

    def to_number(self, text: str) -> float | None:
        """Return the position of `text` on the type's scale, or None if it has none."""
        return None

    def is_listed_name(self, value: str) -> bool:
        """Return whether `value`, in any letter case, is in the reference list of an open type."""
        return False

    def validate_value(self, text: str) -> Violation | None:
        """Return why `text` is invalid, or None.

        A well-formed value can be valid without matching `build_expression`: a decimal among
        integers is still a number.
        """
        trimmed = text.strip()
        if self.is_open or trimmed.lower() in map(str.lower, self.labels):
            return None
        try:
            if self._is_well_formed(trimmed):
                return None
            violation = self._explain_syntax_error(trimmed)
        except InvalidValueError as error:
            violation = Violation(error.args[0], error.args[1], is_syntax_error=False)
        return violation._replace(offset=violation.offset + len(text) - len(text.lstrip()))

    def find_violations(self, values: Iterable[str]) -> dict[str, Violation]:
        """Return the violation of each invalid text in `values`."""
        if self.is_open:
            return {}
        if not self.requires_python_validation:
            values = filterfalse(self._match_evidently_valid, values)
        return {value: found for value in values if (found := self.validate_value(value))}

    def build_expression(self) -> Expression | None:
        """Return the syntax as this column writes it, with its labels. None for an open type."""
        if self.is_open:
            return None
        return choice(parse(self._build_regex()), *map(literal, self.labels))

    def build_suspect_expression(self) -> Expression | None:
        """Return a superset of the texts that match `build_expression` and are invalid.

        None means that there is no such text, unless `requires_python_validation` is set.
        """
        regex = self._build_suspect_regex()
        return parse(regex) if regex else None

    def convert_series(self, texts: pl.Series) -> pl.Series:
        """Return the typed values of the text series `texts`, null where `parse_value` is None."""

        def normalize_text(text: str) -> str | None:
            value = self.parse_value(text)
            return None if value is None else self.format_value(value)

        if self.is_open:
            return texts.str.strip_chars()
        return map_distinct(texts, normalize_text, pl.String)

    def to_settings(self) -> dict[str, Any]:
        """Return TOML data for `registry.load_value_type`. Defaults are omitted."""
        settings: dict[str, Any] = {"type": self.name}
        for field in fields(self):
            value = getattr(self, field.name)
            if value == field.default:
                continue
            if isinstance(value, tuple):
                value = value[0] if len(value) == 1 and "setting" in field.metadata else list(value)
            elif isinstance(value, ValueType):
                value = value.to_settings()
            settings[field.metadata.get("setting", field.name)] = value
        return settings

    def _build_regex(self) -> str:
        """Return the syntax in the subset that both `re` and `regular.parse` read."""
        raise NotImplementedError

    def _build_suspect_regex(self) -> str | None:
        return None

    def _parse_text(self, text: str) -> Any:
        """Return the value of `text`, None for a syntax error, or raise InvalidValueError."""
        return text if self.is_open or self._syntax.fullmatch(text) else None

    def _is_well_formed(self, text: str) -> bool:
        return self._parse_text(text) is not None

    def _explain_syntax_error(self, text: str) -> Violation:
        mismatch = self._matcher.mismatch(text)
        noun = self.description.partition(",")[0]
        return Violation(f"not a valid {noun}", mismatch.at if mismatch else 0)

    @cached_property
    def _syntax(self) -> re.Pattern[str]:
        return re.compile(self._build_regex())

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(parse(self._build_regex()))

    @property
    def _match_evidently_valid(self) -> Callable[[str], object]:
        suspect = self._build_suspect_regex()
        guard = f"(?!(?:{suspect})$)" if suspect else ""
        return re.compile(f"{guard}(?:{self._build_regex()})").fullmatch


def accept_candidate[T: ValueType](
    candidate: T, sample: ColumnSample, mismatches: list[str], *, allows_labels: bool = True
) -> T | Rejection:
    """Return `candidate` with its labels, if the `mismatches` of `sample` are labels or errors."""
    mismatches = list(filterfalse(is_dummy_code, mismatches))
    if not mismatches:
        return candidate
    counts = sample.counts
    # A list without repeats has no evidence for a label, and one typo can be copied a few times.
    min_count = max(3, min(10, sample.cell_count // 200))
    if not (candidate.is_numeric or candidate.is_temporal):  # typos of a short code recur
        min_count = max(min_count, sample.cell_count // 25)
    labels = {value for value in mismatches if counts[value] >= min_count and _LABEL.search(value)}
    labels = {text for text in labels if allows_labels and not _is_typo(text, candidate)}
    errors = [value for value in mismatches if value not in labels]
    label_cell_count = sum(map(counts.__getitem__, labels))
    if labels and (
        candidate.is_sensitive
        or len(labels) > min(_MAX_LABEL_COUNT, (len(counts) - len(mismatches)) / 3)
        or label_cell_count > _MAX_LABEL_FRACTION * sample.cell_count
    ):
        return Rejection(f"{len(labels)} recurring values are of another type")
    typed_cell_count = sample.cell_count - label_cell_count
    error_count = sum(map(counts.__getitem__, errors))
    if error_count > _MAX_INVALID_FRACTION * typed_cell_count:
        return Rejection(f"{error_count} of {typed_cell_count} cells are of another type")
    # Errors are diverse. Many mismatches with one mask are a second, valid format.
    mask_counts: Counter[str] = Counter()
    for mask, value in zip(collapse_runs(compute_masks(errors)), errors, strict=True):
        mask_counts[mask] += counts[value]
    main_mask = collapse_runs(sample.probe_masks[:1])[0]
    # Those with the letters or the separators of the main format are its typos.
    for mask in [m for m in mask_counts if m == main_mask or (m + main_mask).isalpha()]:
        del mask_counts[mask]
    if max(mask_counts.values(), default=0) > max(
        3, _MAX_SECOND_FORMAT_FRACTION * typed_cell_count
    ):
        return Rejection("many values share a second format")
    return replace(candidate, labels=tuple(sorted(labels)))


def _is_typo(text: str, candidate: ValueType) -> bool:
    """Return whether `text` is a damaged date, or a word that one deletion makes valid."""
    if candidate.is_temporal and sum(map(str.isdigit, text)) > 4:
        return True
    deletions = (text[:index] + text[index + 1 :] for index in range(min(len(text), 40)))
    return sum(map(str.isalpha, text)) > 1 and any(map(candidate.parse_value, deletions))


def accept_probed_candidate[T: ValueType](candidate: T, sample: ColumnSample) -> T | Rejection:
    """Apply `accept_candidate` to the violations in `sample`, unless a few values decide."""
    probes = sample.select_cells(_PROBE_COUNT)
    invalid_count = sum(candidate.parse_value(probe) is None for probe in probes)
    if 2 * invalid_count >= len(probes):
        return Rejection(f"most values are no {candidate.description}")
    if not invalid_count:
        return candidate
    mismatches = [value for value in sample.values if candidate.parse_value(value) is None]
    return accept_candidate(candidate, sample, mismatches)


def escape_text(text: str) -> str:
    """Return a regex for `text` that both `re` and `regular.parse` read."""
    return to_regex(literal(text)) if text else ""


def join_alternatives(texts: Iterable[str]) -> str:
    """Return a regex for any one of `texts`."""
    options = [escape_text(text) for text in texts]
    return f"({'|'.join(options)})" if len(options) > 1 else "".join(options)


def build_mask_regex(mask: str) -> str:
    """Return a regex for `mask`, in which 9 is a digit and any other character is literal."""
    return "".join(
        f"[0-9]{{{len(run)}}}" if run[0] == "9" else escape_text(run)
        for run in re.findall("9+|[^9]+", mask)
    )
