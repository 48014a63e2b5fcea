"""Parses a rules file. Unknown keys are errors, since a typo would silently loosen a rule."""

import re
import tomllib
from bisect import bisect_left
from dataclasses import fields, replace
from typing import Any, NoReturn

from regrain.errors import InputError
from regrain.quality.rules.recipe import Recipe
from regrain.quality.rules.recipe_file import STEP_HEADER, parse_step
from regrain.quality.rules.references import ColumnReferenceError, validate_references
from regrain.quality.rules.rule import Rule, TableRule
from regrain.quality.rules.settings import RuleSettingError, validate_names
from regrain.quality.rules.toml_text import read_rules_text
from regrain.storage.text_files import AnyPath, get_display_name
from regrain.storage.versioning import check_format_version
lazy from regrain.valuetypes.registry import VALUE_TYPES, list_setting_names

VERSION = 2
TOP_LEVEL_KEYS = ("version", "columns", "steps", *(setting.name for setting in fields(TableRule)))

_STATEMENT_START = re.compile(r"""\s*(\[|([\w.\s-]|"[^"]*"|'[^']*')+=)""")
_RULE_KEYS = (
    "format",
    *(setting.name for setting in fields(Rule) if setting.name not in ("value_type", "statistics")),
)


def read_rules(path: AnyPath) -> tuple[dict[str, Rule], TableRule, Recipe]:
    """Return the rule of each column and of the table, and the recipe, from the file at `path`."""
    return _RulesParser(get_display_name(path), read_rules_text(path)).parse_rules()


def parse_rule(settings: dict[str, Any] | str | list[str]) -> Rule:
    """Parse a column's TOML `settings`. A string or list is shorthand for `formats`."""
    settings = settings if isinstance(settings, dict) else {"formats": settings}
    arguments = {key: value for key, value in settings.items() if key in _RULE_KEYS}
    if type_settings := {key: value for key, value in settings.items() if key not in _RULE_KEYS}:
        _validate_type_keys(type_settings)
        arguments["value_type"] = type_settings
    if "format" in arguments:
        if "formats" in arguments:
            raise RuleSettingError("formats", "A rule cannot have both format and formats.")
        arguments["formats"] = arguments.pop("format")
    if "" in (rule := Rule(**arguments)).formats:
        raise RuleSettingError("formats", "A format is empty. Remove it to let any text pass.")
    _ = rule.expression  # validates the regexes
    return rule


def _validate_type_keys(settings: dict[str, Any]) -> None:
    type_name = settings.get("type")
    if isinstance(type_name, str) and type_name in VALUE_TYPES:
        known = (*_RULE_KEYS, "type", *list_setting_names(type_name))
        validate_names(f'A rule with type = "{type_name}"', "setting", settings, known)
    elif type_name is None:
        validate_names("A rule", "setting", settings, (*_RULE_KEYS, "type"))


class _RulesParser:
    def __init__(self, name: str, text: str) -> None:
        self._name = name
        self._lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")

    def parse_rules(self) -> tuple[dict[str, Rule], TableRule, Recipe]:
        document = self._parse_toml()
        version = document.pop("version", VERSION)
        if type(version) is not int or not 1 <= version <= VERSION:  # only then locate the line
            check_format_version(version, VERSION, self._locate(("version",)))
        try:
            validate_names("The top level", "setting", document, TOP_LEVEL_KEYS)
        except RuleSettingError as error:
            self._fail((error.setting,), f"{error} Put a column's rule under [columns.NAME].")
        recipe = self._build_recipe(document.pop("steps", []))
        tables = {} if recipe and "columns" not in document else self._pop_columns(document)
        columns = {name: self._build_rule(name, settings) for name, settings in tables.items()}
        self._move_statistics(document, columns)
        try:
            table = TableRule(**document)
            validate_references(columns, table)
        except RuleSettingError as error:
            column = error.column if isinstance(error, ColumnReferenceError) else None
            if column is None:
                self._fail((error.setting,), str(error))
            self._fail(("columns", column, error.setting), str(error), f", column {column!r}")
        return columns, table, recipe

    def _build_recipe(self, tables: Any) -> Recipe:
        if not isinstance(tables, list):
            self._fail(("steps",), "Start each step with [[steps]], in double brackets.")
        steps = []
        try:
            for settings in tables:
                steps.append(parse_step(settings))
            return Recipe(tuple(steps))
        except InputError as error:
            numbers = [n for n, line in enumerate(self._lines, 1) if STEP_HEADER.match(line)]
            line = f", line {numbers[len(steps)]}" if len(steps) < len(numbers) else ""
            raise InputError(f"{self._name}{line}: {error}") from None

    def _pop_columns(self, document: dict[str, Any]) -> dict[str, Any]:
        columns = document.pop("columns", None)
        if not columns or not isinstance(columns, dict):
            raise InputError(
                f"{self._name} has no rules. Give each column a [columns.NAME] table, or write the "
                f"file with: regrain profile SOURCE --save-rules {self._name}"
            )
        return columns

    def _move_statistics(self, document: dict[str, Any], columns: dict[str, Rule]) -> None:
        """Move `[statistics.columns]` from `document` into the rules of `columns`."""
        section = document.get("statistics")
        if not (isinstance(section, dict) and isinstance(section.get("columns"), dict)):
            return
        for name, statistics in section.pop("columns").items():
            try:
                if name in columns:  # the user may have deleted the rule
                    columns[name] = replace(columns[name], statistics=statistics)
            except RuleSettingError as error:
                self._fail(("statistics", "columns", name), str(error), f", column {name!r}")
        if not section:
            del document["statistics"]

    def _build_rule(self, column: str, settings: Any) -> Rule:
        keys = settings if isinstance(settings, dict) else {}
        try:
            for key, value in keys.items():
                if key not in _RULE_KEYS and _is_rule_table(value):
                    hint = f'Write [columns."{column}.{key}"].'
                    raise RuleSettingError(key, f"A column name with a dot must be quoted. {hint}")
            return parse_rule(settings)
        except RuleSettingError as error:
            key = error.setting if error.setting in keys else "format"
            key_path = ("columns", column, key) if key in keys else ("columns", column)
            self._fail(key_path, str(error), f", column {column!r}")

    def _parse_toml(self) -> dict[str, Any]:
        try:
            return tomllib.loads("\n".join(self._lines))
        except RecursionError:
            raise InputError(f"{self._name} nests too deeply to be a rules file.") from None
        except ValueError as error:
            cause = str(error)
            if "\\" in cause or "hex value" in cause:
                hint = r"Put a regex in single quotes, which keep backslashes: '\d{5}'."
            elif "twice" in cause or "overwrite" in cause:
                hint = "Remove one of the duplicates."
            else:
                hint = "A setting looks like format = '[0-9]{5}', under [columns.\"its name\"]."
            raise InputError(f"{self._name} is not a valid rules file: {cause}. {hint}") from None

    def _fail(self, keys: tuple[str, ...], message: str, column: str = "") -> NoReturn:
        raise InputError(f"{self._locate(keys)}{column}: {message}") from None

    def _locate(self, keys: tuple[str, ...]) -> str:
        """Find the line of `keys` by binary search on prefixes; tomllib keeps no positions."""
        # Only a prefix that ends before a statement can parse, which skips long lists.
        ends = [index for index, line in enumerate(self._lines) if _STATEMENT_START.match(line)]
        ends.append(len(self._lines))

        def has_key(line_count: int) -> bool:
            for end in ends[bisect_left(ends, line_count) :]:
                try:
                    node: Any = tomllib.loads("\n".join(self._lines[:end]))
                except tomllib.TOMLDecodeError:
                    continue  # the prefix ends inside a list
                for key in keys:
                    node = node.get(key) if isinstance(node, dict) else None
                return node is not None
            return True

        end_index = bisect_left(ends, True, key=has_key)
        return f"{self._name}, line {ends[end_index - 1] + 1 if end_index else 1}"


def _is_rule_table(value: object) -> bool:
    """Return whether `value` looks like a rule. The item type of a list has only a `type` table."""
    return isinstance(value, dict) and "type" not in value and value.keys() <= set(_RULE_KEYS)
