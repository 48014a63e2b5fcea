"""Turns the detector's posteriors into findings: a kind, a reason, and a repair or a proposal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from regrain.mining.column_analysis import ColumnAnalysis
from regrain.mining.detection.artifacts import find_first_artifact
from regrain.mining.detection.detector import ErrorDetector
from regrain.mining.detection.error_types import ErrorType
from regrain.mining.detection.lexicon import NO_LEXICON
from regrain.mining.detection.posterior import Correction, Posterior
from regrain.mining.patterns.pattern import Pattern
from regrain.mining.repair import reasons
from regrain.mining.repair.outlier_reasons import explain_outlier, is_range_outlier
from regrain.mining.repair.reasons import Explanation
from regrain.mining.repair.selection import RepairSelector
from regrain.mining.value_counts import MAX_VALUE_LENGTH
from regrain.regular import Matcher, choice
from regrain.valuetypes.cluster_keys import compute_spelling_keys
from regrain.valuetypes.null_values import find_placeholders, is_blank

_MIN_REASON_PROBABILITY = 0.5  # of a correction that is given as the reason


@dataclass(frozen=True)
class Finding:
    """The classification of one erroneous value."""

    kind: str  # invalid, suspect, variant or missing
    reason: str
    offset: int | None = None  # of the erroneous character
    suggestion: str | None = None  # the repair that `fix` writes
    proposal: str | None = None  # the likely value, where the user must approve it
    probability: float = 1.0  # that the value is an error


NULL_PLACEHOLDER = Finding("missing", "stands for a missing value")


class ValueClassifier:
    """Implements `ColumnModel.classify_values`."""

    def __init__(
        self,
        analysis: ColumnAnalysis,
        detector: ErrorDetector | None,
        posteriors: Mapping[str, Posterior],
        patterns: Sequence[Pattern],
        matcher: Matcher | None,
    ) -> None:
        """`posteriors` are those of the values of `analysis`. `matcher` matches `patterns`."""
        self._analysis, self._options = analysis, analysis.options
        self._detector, self._posteriors, self._matcher = detector, posteriors, matcher
        self._list_name = next((p.name for p in patterns if p.is_standard_list), None)
        # A member of a standard list or a series is valid at any frequency.
        standard = [p.expression for p in patterns if p.is_standard_list or p.is_series]
        self._matches_standard = Matcher(choice(*standard)).matches
        errors = analysis.find_errors(posteriors)
        self.errors = {
            v for v in errors if v in analysis.known_errors or not self._matches_standard(v)
        }
        lexicon = detector.vocabulary.lexicon if detector else NO_LEXICON
        self.repairs = RepairSelector(analysis, self.errors, self._matches, lexicon)

    def classify_values(
        self, counts: Mapping[str, int], hints: Mapping[str, tuple[str, int]]
    ) -> dict[str, Finding]:
        """Return a finding for each erroneous value of `counts`. See `FitOptions` for `hints`."""
        analysis, sampled = self._analysis, self._analysis.value_counts.counts
        new_counts = {v: count for v, count in counts.items() if v not in sampled}
        null_values = set(analysis.null_values)
        if new_counts:
            null_values |= analysis.filter_null_values(
                find_placeholders(sampled | new_counts) & new_counts.keys()
            )
        weighed = {
            v: n
            for v, n in new_counts.items()
            if v not in null_values and len(v) <= MAX_VALUE_LENGTH
        }
        findings = self._classify_new_values(weighed, hints) if weighed else {}
        for value in counts:
            if is_blank(value):
                findings[value] = Finding("missing", "only white space" if value else "empty")
            elif value in null_values:
                findings[value] = NULL_PLACEHOLDER
            elif len(value) > MAX_VALUE_LENGTH:
                findings[value] = Finding(self._get_kind(value), reasons.explain_length(value))
            elif value in self.errors:
                findings[value] = self._classify_error(
                    value, self._posteriors.get(value), analysis.certain_errors
                )
        accepted = self._options.accepted
        return {v: finding for v in counts if (finding := findings.get(v)) and v not in accepted}

    def _classify_new_values(
        self, counts: dict[str, int], hints: Mapping[str, tuple[str, int]]
    ) -> dict[str, Finding]:
        certain_errors = self._analysis.explain_certain_errors(counts)
        errors = {*certain_errors, *filter(self._analysis.violates_options, counts)}
        posteriors = (
            self._detector.compute_new_posteriors(counts, errors, hints) if self._detector else {}
        )
        errors.update(
            value
            for value, posterior in posteriors.items()
            if self._analysis.is_probable_error(value, posterior)
            and not self._matches_standard(value)
        )
        return {v: self._classify_error(v, posteriors.get(v), certain_errors) for v in errors}

    def _matches(self, value: str) -> bool:
        return value not in self._options.rejected and (
            self._matcher is None or self._matcher.matches(value)
        )

    def _get_kind(self, value: str) -> str:
        return "suspect" if self._matches(value) else "invalid"

    def _classify_error(
        self,
        value: str,
        posterior: Posterior | None,
        certain_errors: Mapping[str, Explanation | None],
    ) -> Finding:
        is_known = value in certain_errors or self._analysis.violates_options(value)
        probability = posterior.probability if posterior and not is_known else 1.0
        kind, explanation = self._get_kind(value), certain_errors.get(value)
        correction = self.repairs.select_correction(
            value, posterior.corrections if posterior else []
        )
        if correction is None or (explanation and not self._is_reversible(value, correction)):
            return Finding(
                kind, *explanation or self._explain_error(value, posterior), probability=probability
            )
        corrected, edit, _ = correction
        count = self._analysis.counts.get(corrected, 0)
        is_variant = not is_known and self._is_variant(value, corrected)
        if is_variant:
            kind, explanation = "variant", reasons.explain_variant(corrected, edit, count)
        elif edit.error_type == ErrorType.LOST_ZEROS or (
            not explanation and correction.probability >= _MIN_REASON_PROBABILITY
        ):
            explanation = reasons.explain_edit(value, corrected, edit, count * (kind == "suspect"))
        reason, offset = explanation or self._explain_error(value, posterior)
        # Unifying two spellings of one value loses nothing, whichever of them is the wrong one.
        if self.repairs.can_apply(value, correction, 1.0 if is_variant else probability):
            return Finding(kind, reason, offset, suggestion=corrected, probability=probability)
        return Finding(kind, reason, offset, proposal=corrected, probability=probability)

    def _has_artifact(self, value: str) -> bool:
        return find_first_artifact(value, self._analysis.artifact_names) is not None

    def _is_reversible(self, value: str, correction: Correction) -> bool:
        """Return whether `correction` undoes a certain error. A sentinel has no original."""
        is_impossible = self._analysis.value_type.validate_value(value) is not None
        is_evident = is_impossible and correction.probability >= _MIN_REASON_PROBABILITY
        return is_evident or self._has_artifact(value)

    def _is_variant(self, value: str, corrected: str) -> bool:
        counts = self._analysis.counts
        if counts.get(corrected, 0) < counts.get(value, 1):
            return False
        return len(set(compute_spelling_keys([value, corrected]))) == 1

    def _explain_error(self, value: str, posterior: Posterior | None) -> Explanation:
        """Explain an error that has no probable correction."""
        if value in self._options.rejected:
            return Explanation("was marked as wrong")
        is_out_of_range = posterior is not None and is_range_outlier(posterior.features)
        if self._matcher and not self._matches(value) and not is_out_of_range:
            if self._list_name:
                return Explanation(f"is not {self._list_name}")
            (reason,), (offset,) = reasons.explain_mismatches([value], self._matcher)
            return Explanation(reason or "", offset)
        if violation := self._analysis.value_type.validate_value(value):
            return Explanation(violation.reason, violation.offset)
        assert posterior
        return Explanation(explain_outlier(posterior.features))
