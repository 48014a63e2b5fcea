"""The rules and options of one export, and warnings about what its target cannot express."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from regrain.quality.rules.model import Rule, Rules
from regrain.quality.rules.required_values import build_padded_null_expression, expand_required_rule
from regrain.quality.rules.settings import get_changed_settings
from regrain.quality.rules.severity import ERROR_KINDS, WARNING_KINDS
from regrain.regular import (
    NOTHING,
    Dialect,
    Expression,
    ExpressionTooLargeError,
    choice,
    literal,
    unambiguous,
)
lazy from regrain.valuetypes.accepted_texts import allow_whitespace, build_accepted_texts

_GENERATED_NOTICE = "Written by regrain export. To change it, edit the rules and export again."

# A validator may pass a regex to Python, JavaScript or RE2, which share no escape for code points
# above U+00FF. Those are written literally, and the file's own syntax escapes them.
PORTABLE_DIALECT = Dialect((r"\x{:02X}", "{character}", "{character}"), end=r"\Z", group="(?:")


_SETTINGS_BY_KIND = frozendict({kind: kind for kind in ERROR_KINDS}) | {
    "type": "value_type",
    "format": "formats",
}


class ExportContext:
    """`columns` and `table_rule` keep only the settings whose severity is "error"."""

    def __init__(self, rules: Rules, table: str, dialect: str, part: str | None) -> None:
        self.table, self.dialect, self.part = table, dialect, part
        self.warnings: list[str] = []
        self.table_rule = replace(rules.table, **self._reset_non_errors(rules, None))
        self.columns: dict[str, Rule] = {}
        self.type_expressions: dict[str, Expression] = {}
        """For each column with a closed type, the texts that the type accepts."""
        for name, rule in rules.columns.items():
            defaults = self._reset_non_errors(rules, name)
            # The type stays in the rule, because it also defines null values and comparisons.
            value_type = defaults.pop("value_type", rule.value_type)
            if value_type is not None and not value_type.is_open:
                self._add_type_expression(name, rule)
            defaults |= {"may_be_empty": False} if name in self.table_rule.key else {}
            self.columns[name] = expand_required_rule(replace(rule, **defaults))

    def _add_type_expression(self, column: str, rule: Rule) -> None:
        self.type_expressions[column], unverified = build_accepted_texts(rule.ordered_type)
        if unverified:
            message = f"the type {rule.ordered_type.name} became a regex, which does not verify"
            self.add_warning(column, f"{message} {unverified}.")

    def _reset_non_errors(self, rules: Rules, column: str | None) -> dict[str, Any]:
        """Return the default of each setting of `column`, or of the table, that fails nothing."""
        rule = rules.table if column is None else rules.columns[column]
        changed, defaults = get_changed_settings(rule), {}
        for kind, setting in _SETTINGS_BY_KIND.items():
            if setting in changed and (severity := rules.get_severity(kind, column)) != "error":
                defaults[setting] = rule.__dataclass_fields__[setting].default
                if severity == "warning":
                    self.add_warning(column, f'{kind} has severity "warning", and is omitted.')
        escalated = [kind for kind in WARNING_KINDS if rules.get_severity(kind, column) == "error"]
        if rule.statistics and escalated:
            self.add_warning(column, "only regrain check compares with the learned statistics.")
        return defaults

    def add_warning(self, column: str | None, message: str) -> None:
        """Record `message` once, for `column` or, for None, the table."""
        warning = f"{'Table' if column is None else f'Column {column!r}'}: {message}"
        if warning not in self.warnings:
            self.warnings.append(warning)

    def warn_about_settings(self, target_name: str, supported: Iterable[str] = ()) -> None:
        """Warn about each comparison and multi-row setting in use that is not in `supported`."""
        optional = ("min", "max", "max_age", "max_empty", "unique", "determined_by", "not_before")
        unsupported = [s for s in (*optional, "key", "max_duplicates") if s not in supported]
        rules: dict[str | None, Any] = {None: self.table_rule} | self.columns
        for column, rule in rules.items():
            if used := list(filter(get_changed_settings(rule).__contains__, unsupported)):
                self.add_warning(column, f"{target_name} cannot express {', '.join(used)}.")

    def build_padded_nulls(self, column: str) -> Expression:
        """Return the cells of `column` that are empty but for whitespace. It may be `NOTHING`."""
        rule = self.columns[column]
        if rule.value_type is None:
            return build_padded_null_expression(rule) or NOTHING
        nulls = choice(*map(literal, sorted(rule.null_values)))
        return allow_whitespace(nulls, is_optional=True)

    def list_expressions(self, column: str) -> list[Expression]:
        """Return the format and type that a cell of `column` must match, safe to backtrack on."""
        expressions = (self.columns[column].expression, self.type_expressions.get(column))
        return [self.disambiguate(column, item) for item in expressions if item is not None]

    def warn_about_allowed_failures(self, target_name: str) -> None:
        """Warn that `target_name` validates row by row, and so ignores `allowed_failures`."""
        for column, rule in self.columns.items():
            if rule.allowed_failures:
                self.add_warning(
                    column,
                    f"{target_name} cannot allow a share of failures (allowed_failures = "
                    f"{rule.allowed_failures:g}), so every failing cell counts.",
                )

    def disambiguate(self, column: str, expression: Expression) -> Expression:
        """Return an equivalent of `expression` without catastrophic backtracking, or warn."""
        try:
            return unambiguous(expression)
        except ExpressionTooLargeError:
            self.add_warning(
                column, "its format is so ambiguous that this tool may hang on a cell."
            )
            return expression

    def get_notes(self) -> list[str]:
        return [_GENERATED_NOTICE, *self.warnings]

    def format_comments(self, prefix: str) -> str:
        """Format the notes as line comments. Names are in repr form, so they have no newline."""
        return "".join(f"{prefix} {note}\n" for note in self.get_notes())
