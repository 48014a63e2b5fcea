"""The prior: how many clear errors a column and its table have, and of which types."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from regrain.mining.detection.error_types import Edit, ErrorType

FEATURE_NAMES = tuple(
    f"prior.{name}"
    for name in (
        *("column_errors", "column_rate", "table_errors", "table_rate", "table_size"),
        *("type_errors", "type_fraction", "character_errors", "character_fraction"),
        "column_edit_errors",
    )
)
_ARBITRARY_CHARACTER_TYPES = frozenset(
    (ErrorType.SUBSTITUTION, ErrorType.INSERTION, ErrorType.REPEATED_SUBSTITUTION)
)
_ALL = "all"
_MIN_SYSTEMATIC_ERRORS, _MIN_SYSTEMATIC_FRACTION = 20, 0.5
_MAX_SYSTEMATIC_LOGIT = 2.0


def _list_keys(edit: Edit | None) -> tuple[Hashable, ...]:
    """Return the counters that an error adds to: all, its type, its stray character, its edit."""
    if edit is None:
        return (_ALL,)
    writes_character = (
        edit.error_type in _ARBITRARY_CHARACTER_TYPES or edit.error_type <= ErrorType.ADJACENT_KEY
    )
    character_key = ("written", edit.written[:1] if writes_character else None)
    return _ALL, edit.error_type, character_key, (edit.written, edit.intended)


@dataclass(frozen=True)
class ErrorModel:
    """Expected numbers of distinct erroneous values among `cell_count` cells."""

    cell_count: float = 0
    error_counts: Counter[Hashable] = field(default_factory=Counter)

    @classmethod
    def from_errors(cls, cell_count: float, errors: Iterable[tuple[Edit | None, float]]) -> Self:
        """Count `errors`, each a most probable edit with the weight of its value."""
        counts: Counter[Hashable] = Counter()
        for edit, weight in errors:
            for key in _list_keys(edit):
                counts[key] += weight  # type: ignore[assignment]
        return cls(cell_count, counts)

    @classmethod
    def from_columns(cls, models: Iterable[ErrorModel]) -> Self:
        """Return the sum of the `models` of a table's columns."""
        counts: Counter[Hashable] = Counter()
        cell_count = 0.0
        for model in models:
            counts.update(model.error_counts)
            cell_count += model.cell_count
        return cls(cell_count, counts)

    @cached_property
    def _systematic_error(self) -> tuple[str, float] | None:
        """The stray character that causes most errors, if any, with its fraction of them."""
        for key, count in self.error_counts.items():
            fraction = count / (self.error_counts[_ALL] + 1)
            match key:
                case ("written", str(character)) if (
                    count >= _MIN_SYSTEMATIC_ERRORS and fraction > _MIN_SYSTEMATIC_FRACTION
                ):
                    return character, fraction
        return None

    def compute_systematic_logit(self, value: str, edit: Edit | None) -> float:
        """Return the log odds that one systematic cause, such as a stuck key, adds to `edit`.

        The networks take a high error rate as evidence for errors of every kind. When one stray
        character causes that rate, it is evidence for that character alone.
        """
        if self._systematic_error is None:
            return 0.0
        character, fraction = self._systematic_error
        logit = min(-math.log(1 - fraction), _MAX_SYSTEMATIC_LOGIT)
        return logit if character in (edit.written if edit else value) else -logit

    def compute_features(
        self, table: ErrorModel, edit: Edit | None, own_edit: Edit | None, own_weight: float
    ) -> tuple[float, ...]:
        """Return `FEATURE_NAMES` for `edit`, in a value that added `own_edit` to the counts."""
        own_keys = _list_keys(own_edit)

        def count_others(model: ErrorModel, key: Hashable) -> float:
            return max(model.error_counts[key] - own_weight * (key in own_keys), 0)

        column_errors, table_errors = count_others(self, _ALL), count_others(table, _ALL)
        type_errors = character_errors = edit_errors = 0.0
        if edit:
            _, type_key, character_key, edit_key = _list_keys(edit)
            type_errors, edit_errors = count_others(table, type_key), count_others(self, edit_key)
            if character_key != ("written", None):
                character_errors = count_others(table, character_key)
        return (
            math.log(min(column_errors, 100) + 0.3),
            math.log((column_errors + 0.1) / (self.cell_count + 100)),
            math.log(min(table_errors, 300) + 0.3),
            math.log((table_errors + 0.1) / (table.cell_count + 100)),
            math.log(min(table.cell_count / self.cell_count, 20)),
            math.log1p(min(type_errors, 100)),
            type_errors / (table_errors + 3),
            math.log1p(min(character_errors, 100)),
            character_errors / (table_errors + 3),
            math.log1p(min(edit_errors, 100)),
        )
