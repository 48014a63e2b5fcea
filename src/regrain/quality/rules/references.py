"""Validates the settings that name other columns."""

from collections.abc import Mapping

from regrain.quality.rules.rule import Rule, TableRule, get_scale
from regrain.quality.rules.settings import RuleSettingError
lazy from regrain.storage.table import build_not_found_error


class ColumnReferenceError(RuleSettingError):
    """An invalid column name in `setting` of the rule of `column`, or of the table for None."""

    def __init__(self, column: str | None, setting: str, message: str) -> None:
        super().__init__(setting, message)
        self.column = column


def validate_references(columns: Mapping[str, Rule], table: TableRule) -> None:
    """Raise `ColumnReferenceError` unless each column that a setting names has a fitting rule."""
    references: list[tuple[str | None, str, str]] = [(None, "key", name) for name in table.key]
    for column, rule in columns.items():
        targets = {"determined_by": rule.determined_by, "not_before": rule.not_before}
        references += [(column, key, name) for key, name in targets.items() if name is not None]
    for owner, setting, target in references:
        if target not in columns:
            error = build_not_found_error("this set of rules", "column", target, columns)
            raise ColumnReferenceError(owner, setting, f"{setting}: {error}")
        if target == owner or (owner is None and table.key.count(target) > 1):
            message = f"{setting} repeats the column {target!r}. Name another column."
            raise ColumnReferenceError(owner, setting, message)
        if owner is not None and setting == "not_before":
            types = [columns[name].ordered_type for name in (owner, target)]
            if get_scale(types[0]) is None or get_scale(types[0]) != get_scale(types[1]):
                raise ColumnReferenceError(
                    owner,
                    setting,
                    f"not_before compares two dates or two numbers, and {owner!r} and {target!r} "
                    f'have the types "{types[0].name}" and "{types[1].name}". Set their type.',
                )
