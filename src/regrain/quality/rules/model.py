"""The rules of a table. A `Rules` instance is always valid: all its regexes parse."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from regrain.errors import InputError
from regrain.quality.rules.recipe import Recipe
from regrain.quality.rules.references import validate_references
from regrain.quality.rules.rule import Rule, TableRule
from regrain.quality.rules.settings import (
    RuleSettingError,
    get_changed_settings,
    to_string_tuple,
    validate_names,
)
from regrain.quality.rules.severity import Severity, resolve_severity
from regrain.storage.text_files import AnyPath
lazy from regrain.quality.rules.reader import read_rules
lazy from regrain.quality.rules.writer import format_rules, write_rules

__all__ = ["Rule", "Rules", "RulesSource"]

type RulesSource = Rules | AnyPath | Mapping[str, Rule | str | Iterable[str] | None]


class Rules:
    """A rule for each column: `Rules({"zip": "[0-9]{5}", "note": None})`, or `Rules.load(path)`.

    `settings` are those of the whole table, such as `key=["order", "line"]`. `recipe` holds the
    steps of `clean`.
    """

    def __init__(
        self,
        columns: Mapping[str, Rule | str | Iterable[str] | None],
        recipe: Recipe | None = None,
        **settings: Any,
    ) -> None:
        if not isinstance(columns, Mapping):
            raise InputError(
                '`columns` must be a mapping such as {"zip": "[0-9]{5}"}, got '
                f"{type(columns).__name__}. Use Rules.load for a file."
            )
        rules = {str(name): _convert_to_rule(name, value) for name, value in columns.items()}
        self.columns: Mapping[str, Rule] = frozendict(rules)
        validate_names("A table", "setting", settings, TableRule.__dataclass_fields__)
        self.table = TableRule(**settings)
        validate_references(self.columns, self.table)
        self.recipe = recipe or Recipe()
        self.paths: tuple[AnyPath, ...] = ()
        """The file that the rules were loaded from, which no other output may overwrite."""

    @classmethod
    def load(cls, path: AnyPath) -> Rules:
        """Read the TOML rules file at `path`."""
        columns, table, recipe = read_rules(path)
        rules = cls(columns, recipe, **get_changed_settings(table))
        rules.paths = (path,)
        return rules

    @classmethod
    def from_source(cls, source: RulesSource) -> Rules:
        """Convert `source`, a `Rules`, a mapping or a file path, to `Rules`."""
        if isinstance(source, Rules):
            return source
        return cls.load(source) if isinstance(source, str | os.PathLike) else cls(source)

    def with_columns(self, columns: Mapping[str, Rule], **settings: Any) -> Rules:
        """Return rules with `columns` instead of this instance's, and changed table `settings`."""
        return Rules(columns, self.recipe, **get_changed_settings(self.table) | settings)

    def with_recipe(self, recipe: Recipe) -> Rules:
        """Return the same rules with `recipe` instead of this instance's."""
        return Rules(self.columns, recipe, **get_changed_settings(self.table))

    def get_severity(self, kind: str, column: str | None = None) -> Severity:
        """Return the severity of the check `kind` on `column`, or on the table for None."""
        column_setting = None if column is None else self.columns[column].severity
        return resolve_severity(kind, column_setting, self.table.severity)

    def save(self, path: AnyPath, overwrite: bool = True, inputs: Iterable[AnyPath] = ()) -> None:
        """Write to `path`, which must not be in `inputs`. `overwrite` keeps existing comments."""
        write_rules(self.columns, self.table, self.recipe, path, overwrite, inputs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rules) and (self.columns, self.table, self.recipe) == (
            other.columns,
            other.table,
            other.recipe,
        )

    def __reduce__(self) -> tuple[object, ...]:
        return Rules, (dict(self.columns), self.recipe), {"table": self.table}

    def __str__(self) -> str:
        return format_rules(self.columns, self.table, self.recipe)

    def __repr__(self) -> str:
        return f"Rules({ {name: list(rule.formats) for name, rule in self.columns.items()}!r})"


def _convert_to_rule(column: str, value: object) -> Rule:
    try:
        rule = value if isinstance(value, Rule) else Rule(to_string_tuple("formats", value or ()))
        _ = rule.expression  # validates the regexes
    except RuleSettingError as error:
        raise InputError(f"The rule for column {column!r}: {error}") from None
    return rule
