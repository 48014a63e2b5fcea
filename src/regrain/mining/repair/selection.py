"""Selects the correction of an erroneous value, and decides whether `fix` may apply it."""

from collections.abc import Callable, Set
from functools import cached_property

from regrain.mining.column_analysis import ColumnAnalysis
from regrain.mining.detection.artifacts import find_first_artifact
from regrain.mining.detection.error_types import ErrorType, find_edit
from regrain.mining.detection.lexicon import Lexicon
from regrain.mining.detection.posterior import Correction
from regrain.mining.repair.format_candidates import correct_by_format, pad_with_zeros
from regrain.mining.repair.guards import RepairContext, requires_approval
from regrain.mining.repair.rewrites import generate_rewrites

# The probability of a correction, given an error, that a proposal and a repair need.
_MIN_PROPOSAL_PROBABILITY, _MIN_REPAIR_PROBABILITY = 0.2, 0.8
# The probability of the error that a repair needs, unless it keeps the value's spelling.
_MIN_REPAIRED_ERROR_PROBABILITY = 0.85
_MIN_TRAINING_VALUES = 10  # with fewer valid values, fixed patterns alone suggest repairs
_ARTIFACT_TYPES = (ErrorType.SPACING, ErrorType.MOJIBAKE, ErrorType.HOMOGLYPH, ErrorType.QUOTING)


class RepairSelector:
    """Corrects values of the column of `analysis`, whose sampled `errors` are known."""

    def __init__(
        self,
        analysis: ColumnAnalysis,
        errors: Set[str],
        matches: Callable[[str], bool],
        lexicon: Lexicon,
    ) -> None:
        """`matches` tests a value against the column's patterns."""
        self._analysis, self._errors, self._matches, self._lexicon = (
            analysis,
            errors,
            matches,
            lexicon,
        )

    def is_valid_repair(self, value: str) -> bool:
        """Return whether `value` may be the result of a repair."""
        analysis = self._analysis
        if value in analysis.counts:
            return value not in self._errors
        if analysis.violates_options(value) or find_first_artifact(value, analysis.artifact_names):
            return False
        return analysis.value_type.validate_value(value) is None

    def select_correction(self, value: str, corrections: list[Correction]) -> Correction | None:
        """Return the best valid one of the `corrections` of `value`, or another evident one."""
        analysis = self._analysis
        is_rule_violation = analysis.violates_options(value)
        if (
            is_rule_violation
            and analysis.options.pad_zeros
            and (padded := pad_with_zeros(value, self._matches))
        ):
            return padded
        if analysis.has_lost_zeros(value):
            return pad_with_zeros(value, lambda padded: len(padded) == analysis.padded_width)
        best = self._select_valid(corrections)
        if best and best.probability >= _MIN_REPAIR_PROBABILITY:
            return best
        if is_rule_violation and len(self._valid_values) < _MIN_TRAINING_VALUES:
            best = correct_by_format(value, self.is_valid_repair) or best
        best = self._remove_artifact(value) or best
        return best if best and best.probability >= _MIN_PROPOSAL_PROBABILITY else None

    def can_apply(self, value: str, correction: Correction, error_probability: float) -> bool:
        """Return whether `correction` of `value` is a repair, and not merely a proposal."""
        return (
            correction.probability >= _MIN_REPAIR_PROBABILITY
            and error_probability >= _MIN_REPAIRED_ERROR_PROBABILITY
            and not requires_approval(value, correction.corrected, correction.edit, self._context)
        )

    def _select_valid(self, corrections: list[Correction]) -> Correction | None:
        """Return the best valid correction. It gains at most twice from the invalid ones."""
        valid = [c for c in corrections if self.is_valid_repair(c.corrected)]
        excluded = sum(c.probability for c in corrections) - sum(c.probability for c in valid)
        return (
            valid[0]._replace(probability=valid[0].probability / max(1 - excluded, 0.5))
            if valid
            else None
        )

    def _remove_artifact(self, value: str) -> Correction | None:
        """Return `value` without its artifact, if that keeps its words and is valid."""
        if not find_first_artifact(value, self._analysis.artifact_names):
            return None
        for corrected, error_type in generate_rewrites(value).items():
            if (
                error_type in _ARTIFACT_TYPES
                and (
                    error_type != ErrorType.SPACING or len(corrected.split()) == len(value.split())
                )
                and self._matches(corrected)
                and self.is_valid_repair(corrected)
            ):
                return Correction(corrected, find_edit(value, corrected, error_type), 1.0)
        return None

    @cached_property
    def _valid_values(self) -> list[str]:
        return [value for value in self._analysis.values if value not in self._errors]

    @cached_property
    def _context(self) -> RepairContext:
        has_fixed_length = len(set(map(len, self._valid_values))) <= 1
        return RepairContext(
            self._analysis.value_type, self._lexicon, self._analysis.counts, has_fixed_length
        )
