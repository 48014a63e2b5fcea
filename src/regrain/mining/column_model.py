"""`ColumnModel`: the fitted, immutable model of one column, and the functions that fit it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

from regrain.mining.column_analysis import ColumnAnalysis, FitOptions
from regrain.mining.detection.posterior import Posterior
from regrain.mining.pattern_learning import find_format_outliers, learn_patterns
from regrain.mining.patterns.constraints import add_accepted, exclude_rejected
from regrain.mining.patterns.pattern import Pattern
from regrain.mining.value_counts import ValueCounts
from regrain.progress import Progress, ignore_progress
from regrain.regular import Expression, Matcher, choice, simplify, to_regex, unambiguous
from regrain.valuetypes.base import ValueType
from regrain.valuetypes.free_text import IdentifierType
from regrain.valuetypes.null_values import is_blank
lazy from regrain.display.view_models import VariantView
lazy from regrain.mining.cell_filters import build_cell_filter
lazy from regrain.mining.detection.detector import DetectorInput, ErrorDetector, fit_detectors
lazy from regrain.mining.merging import merge_values
lazy from regrain.mining.systematic_patterns import describe_systematic_patterns
lazy from regrain.mining.value_classification import (
    Finding,
    ValueClassifier,
)
lazy from regrain.storage.table import CellFilter

_EXAMPLE_COUNT = 3

type _Detection = tuple[ErrorDetector | None, dict[str, Posterior]]  # None without values


@dataclass(frozen=True, eq=False)
class ColumnModel:
    """A column's type, its patterns and its classifier. No result depends on the order of calls."""

    patterns: tuple[Pattern, ...]
    _analysis: ColumnAnalysis
    _detection: _Detection | None = None  # None detects errors in this column alone, on demand
    trace: tuple[str, ...] = ()  # the steps of state merging

    @cached_property
    def expression(self) -> Expression | None:
        """The union of `patterns`, or None if there are none."""
        options = [pattern.expression for pattern in self.patterns]
        if len(options) <= 1:
            return unambiguous(options[0]) if options else None
        return unambiguous(simplify(choice(*options)))

    @cached_property
    def value_type(self) -> ValueType:
        """The detected type, or that of codes if several valid values are not of it."""
        analysis = self._analysis
        if self._detection and analysis.has_other_variety(self._classifier.errors):
            return IdentifierType(is_sensitive=analysis.value_type.is_sensitive)
        return analysis.value_type

    @property
    def value_counts(self) -> ValueCounts:
        """The counts of the sample that the model was fitted on."""
        return self._analysis.value_counts

    @cached_property
    def valid_counts(self) -> Mapping[str, int]:
        """The counts of the sampled values, without nulls and errors, most frequent first."""
        errors = self._classifier.errors
        return frozendict(item for item in self._analysis.counts.items() if item[0] not in errors)

    @property
    def null_values(self) -> frozenset[str]:
        return self._analysis.null_values

    @property
    def has_fixed_patterns(self) -> bool:
        """Whether `FitOptions` prevented the learning of patterns."""
        return self._analysis.fixed_expressions is not None

    @property
    def cell_count(self) -> int:
        return self._analysis.value_counts.cell_count

    @property
    def analyzed_cell_count(self) -> int:
        """The number of sampled cells that are neither null nor too long."""
        return sum(map(self.get_count, self._analysis.values))

    def get_count(self, value: str) -> int:
        """Return the number of sampled cells that hold `value`."""
        return self._analysis.value_counts.counts.get(value, 0)

    def matches(self, value: str) -> bool:
        """Return whether all of `value` matches a pattern. Without patterns, every value does."""
        return self._matcher is None or self._matcher.matches(value)

    def build_cell_filter(
        self, column_name: str, extra_values: Iterable[str], is_sampled: bool
    ) -> CellFilter:
        """Return a filter for `extra_values` and all cells of `column_name` that may be erroneous.

        `is_sampled` says that the table has rows that the model was not fitted on.
        """
        selected = self.value_counts.counts.keys() - self.valid_counts.keys()
        return build_cell_filter(
            self._analysis, self.expression, column_name, {*selected, *extra_values}, is_sampled
        )

    def classify_values(
        self, counts: Mapping[str, int], hints: Mapping[str, tuple[str, int]] = frozendict()
    ) -> dict[str, Finding]:
        """Return a finding for each erroneous value of `counts`. See `FitOptions` for `hints`."""
        return self._classifier.classify_values(counts, hints)

    def is_valid_repair(self, value: str) -> bool:
        """Return whether `value` may be suggested as a repair."""
        return self._classifier.repairs.is_valid_repair(value)

    @property
    def remarks(self) -> list[str]:
        """A line for each oddity that is too frequent in the column to be a finding per cell."""
        return describe_systematic_patterns(self._analysis)

    @cached_property
    def variants(self) -> tuple[VariantView, ...]:
        """Each pattern with its fraction of the cells and examples, most frequent first."""
        remaining, unsampled_count, variants = self._analysis.values, 0, []
        for end, pattern in enumerate(self.patterns, 1):
            matches = Matcher(pattern.expression).match_texts(remaining)
            matching = dict.fromkeys(compress(remaining, matches))
            remaining = [value for value in remaining if value not in matching]
            union = choice(*(previous.expression for previous in self.patterns[:end]))
            count = sum(map(self.get_count, matching)) - unsampled_count
            unsampled_count = self._analysis.value_counts.count_remainder_matches(union)
            fraction = (count + unsampled_count) / max(1, self.cell_count)
            step = max(1, len(matching) // (2 * _EXAMPLE_COUNT))
            examples = tuple(matching)[::step][:_EXAMPLE_COUNT]
            expression, regex = pattern.expression, to_regex(unambiguous(pattern.expression))
            variants.append(VariantView(expression, regex, pattern.description, fraction, examples))
        return tuple(sorted(variants, key=lambda variant: -variant.fraction))

    @cached_property
    def outlier_counts(self) -> Mapping[str, int]:
        """The counts of the non-blank values that match no pattern, most frequent first."""
        if self.expression is None:
            return frozendict()
        value_counts = self._analysis.value_counts
        counts = {v: count for v, count in value_counts.counts.items() if not self.matches(v)}
        counts |= value_counts.find_remainder_mismatches(self.expression)
        pairs = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
        return frozendict(pair for pair in pairs if not is_blank(pair[0]))

    @cached_property
    def _matcher(self) -> Matcher | None:
        return None if self.expression is None else Matcher(self.expression)

    @cached_property
    def _classifier(self) -> ValueClassifier:
        detection = self._detection or _detect_errors([self._analysis], ignore_progress)[0]
        return ValueClassifier(self._analysis, *detection, self.patterns, self._matcher)


def _detect_errors(analyses: Sequence[ColumnAnalysis], progress: Progress) -> list[_Detection]:
    inputs = [
        DetectorInput(a.column_values, a.known_errors, a.options.hints)
        for a in analyses
        if a.values
    ]
    detectors = iter(fit_detectors(inputs, progress))
    fitted = [next(detectors) if analysis.values else None for analysis in analyses]
    return [(detector, detector.compute_posteriors() if detector else {}) for detector in fitted]


def fit_column(value_counts: ValueCounts, options: FitOptions, exact: bool = False) -> ColumnModel:
    """Learn the patterns of one column's `value_counts` under `options`, by cheap features alone.

    With `exact`, the patterns match every value that is no error, in the full syntax of its type.
    """
    analysis = ColumnAnalysis(value_counts, options)
    return ColumnModel(
        tuple(learn_patterns(analysis, find_format_outliers(analysis), exact)), analysis
    )


def fit_columns(
    columns: Iterable[tuple[ValueCounts, FitOptions]], progress: Progress = ignore_progress
) -> list[ColumnModel]:
    """Detect the errors in a table's `columns` together, and learn the other values' patterns."""
    analyses = [ColumnAnalysis(value_counts, options) for value_counts, options in columns]
    models = []
    for analysis, detection in zip(analyses, _detect_errors(analyses, progress), strict=True):
        errors = analysis.find_errors(detection[1])
        models.append(
            ColumnModel(tuple(learn_patterns(analysis, errors, exact=True)), analysis, detection)
        )
    return models


def fit_column_by_merging(value_counts: ValueCounts, options: FitOptions) -> ColumnModel:
    """Fit a model to `value_counts` under `options` by Savchenko's state merging."""
    analysis = ColumnAnalysis(value_counts, options)
    values = [value for value in analysis.values if value not in options.rejected]
    merged = merge_values([value for value in values for _ in range(value_counts.counts[value])])
    patterns = [] if merged.expression is None else [Pattern(merged.expression)]
    valid_values = sorted(set(values) - set(merged.dropped))
    patterns = exclude_rejected(
        add_accepted(patterns, options.accepted), valid_values, options.rejected
    )
    return ColumnModel(tuple(patterns), analysis, trace=merged.trace)
