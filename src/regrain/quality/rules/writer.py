"""Writes a rules file. In an existing file, only the settings that differ are rewritten."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

lazy import tomlkit

from regrain.errors import InputError
from regrain.quality.rules.reader import TOP_LEVEL_KEYS, VERSION, parse_rule
from regrain.quality.rules.recipe import Recipe
from regrain.quality.rules.recipe_file import format_steps, split_steps
from regrain.quality.rules.rule import Rule, TableRule
from regrain.quality.rules.settings import get_changed_settings, get_required_version
from regrain.quality.rules.toml_text import (
    LINE_WIDTH,
    format_key,
    format_regex,
    format_value,
    read_rules_text,
)
from regrain.regular import describe, parse
from regrain.storage.atomic_write import validate_output_path, write_text
from regrain.storage.text_files import AnyPath

_FILE_HEADER = """\
# The rules that `regrain check` applies. Edit them freely; your comments are kept.
#
#   type, format       what a cell must be, and a regex that must match all of it
#   may_be_empty       false fails every empty cell and placeholder (such as "N/A")
#   accepted, rejected values that pass, or fail, whatever the other settings say
#   allowed_failures   the share of cells that may fail: 0.02 is 2%
#   severity           "error", "warning" or "ignore"
#
# You can add allowed_values, min, max, max_age, unique, determined_by and not_before to a column,
# and key below version.
"""
_STATISTICS_HEADER = "[statistics]  # learned; `check` warns when a load differs from these"
_TABLE_HEADER = re.compile(
    r"""\s*\[\s*(columns\s*\.\s*("(?:\\.|[^"\\])*"|'[^']*'|[\w-]+)|statistics)"""
)


def write_rules(
    columns: Mapping[str, Rule],
    table: TableRule,
    recipe: Recipe,
    path: AnyPath,
    overwrite: bool,
    inputs: Iterable[AnyPath],
) -> None:
    validate_output_path(path, inputs, overwrite)
    existing = _read_existing_rules(path)
    text = (
        _update_document(existing, columns, table, recipe)
        if existing
        else format_rules(columns, table, recipe)
    )
    write_text(path, text, (), overwrite)


def format_rules(columns: Mapping[str, Rule], table: TableRule, recipe: Recipe) -> str:
    settings = {"version": _get_version(columns, table, recipe), **_get_table_settings(table)}
    head = "".join(f"{key} = {format_value(value)}\n" for key, value in settings.items())
    tables = [_format_table(name, rule) for name, rule in columns.items()]
    return "\n".join(
        [_FILE_HEADER, head, *tables, *_format_statistics(columns, table)]
    ) + format_steps(recipe, [])


def _get_version(columns: Mapping[str, Rule], table: TableRule, recipe: Recipe) -> int:
    return VERSION if recipe else max(map(get_required_version, [table, *columns.values()]))


def _get_table_settings(table: TableRule) -> dict[str, Any]:
    return get_changed_settings(replace(table, statistics=None))


def _format_statistics(columns: Mapping[str, Rule], table: TableRule) -> list[str]:
    """Return the `[statistics]` section, or nothing if there are no statistics."""
    entries = get_changed_settings(table.statistics) if table.statistics else {}
    for name, rule in columns.items():
        if rule.statistics:
            entries[f"columns.{format_key(name)}"] = rule.statistics
    lines = "".join(f"{key} = {format_value(value)}\n" for key, value in entries.items())
    return [f"{_STATISTICS_HEADER}\n{lines}"] if lines else []


def _format_table(name: str, rule: Rule) -> str:
    lines = [f"[columns.{format_key(name)}]"]
    for setting, value in format_settings(rule).items():
        lines.append(f"{setting} = {value}")
        if setting == "format":
            lines[-1] += _format_comment(rule.formats[0])
    return "\n".join(lines) + "\n"


def format_settings(rule: Rule, *, is_inline: bool = False) -> dict[str, str]:
    """Return the TOML text of each setting in the table of `rule` that is not at its default."""
    type_settings = rule.value_type.to_settings() if rule.value_type else {}
    settings = {key: format_value(value) for key, value in type_settings.items()}
    if len(rule.formats) == 1:
        settings["format"] = format_regex(rule.formats[0])
    elif rule.formats and is_inline:
        settings["formats"] = f"[{', '.join(map(format_regex, rule.formats))}]"
    elif rule.formats:
        lines = [f"    {format_regex(regex)},{_format_comment(regex)}\n" for regex in rule.formats]
        settings["formats"] = f"[\n{''.join(lines)}]"
    for key, value in get_changed_settings(rule).items():
        if key not in ("formats", "value_type", "statistics"):
            settings[key] = format_value(value, is_inline=is_inline)
    return settings


def _format_comment(regex: str) -> str:
    if not set(regex) & set("[{*+?.\\"):  # an alternation of literals needs no description
        return ""
    description = describe(parse(regex))
    return f"  # {description}" if len(regex) + len(description) < LINE_WIDTH + 20 else ""


def _read_existing_rules(path: AnyPath) -> str | None:
    """Return the text at `path` if it is a rules file."""
    try:
        text = read_rules_text(path) if Path(path).is_file() else ""
        document = tomllib.loads(text)
        return text if isinstance(document.get("columns"), dict) or "steps" in document else None
    except ValueError, RecursionError:
        return None


def _update_document(
    text: str, columns: Mapping[str, Rule], table: TableRule, recipe: Recipe
) -> str:
    rules_text, step_blocks = split_steps(text)
    pending = {name: replace(rule, statistics=None) for name, rule in columns.items()}
    head, *blocks = [
        _update_block(block, pending) for block in _split_blocks(rules_text.replace("\r\n", "\n"))
    ]
    head = _update_head(head, table, _get_version(columns, table, recipe))
    tables = [_format_table(name, rule) for name, rule in pending.items()]
    body = "".join([head, *blocks]).rstrip("\n") + "\n"
    updated_text = "\n".join([body, *tables, *_format_statistics(columns, table)])
    updated_text += format_steps(recipe, step_blocks)
    try:
        tomllib.loads(updated_text)
    except tomllib.TOMLDecodeError:  # an inline `columns = {...}` cannot be extended
        return format_rules(columns, table, recipe)
    return updated_text.replace("\n", "\r\n") if "\r\n" in text else updated_text


def _split_blocks(text: str) -> list[str]:
    """Split `text` by column, with leading comments, which tomlkit gives to the previous table."""
    lines = [f"{line}\n" for line in text.rstrip("\n").split("\n")]
    starts, seen_names = [0], set()
    for index, line in enumerate(lines):
        if (header := _TABLE_HEADER.match(line)) and header[1] not in seen_names:
            seen_names.add(header[1])
            for is_preamble in (lambda text_line: text_line.lstrip().startswith("#"), str.isspace):
                while index and is_preamble(lines[index - 1]):
                    index -= 1
            starts.append(index)
    blocks = ["".join(lines[start:end]) for start, end in pairwise([*starts, len(lines)])]
    try:
        names = [name for block in blocks for name in tomllib.loads(block).get("columns", ())]
    except tomllib.TOMLDecodeError:  # a matched header was inside a multi-line string
        return [text]
    return blocks if len(names) == len(set(names)) else [text]


def _update_block(text: str, pending: dict[str, Rule]) -> str:
    """Update the column tables in `text`, and remove their rules from `pending`."""
    existing = tomllib.loads(text)
    tables = existing.get("columns", {})
    if existing.keys() == {"columns"} and tables and not tables.keys() & pending.keys():
        return ""
    if existing.keys() == {"statistics"}:  # it is written anew, after the user's comments
        return "".join(re.findall(r"(?m)^[ \t]*#.*\n", text))
    document: Any = tomlkit.parse(text)
    for key in existing.keys() - {*TOP_LEVEL_KEYS} | existing.keys() & {"statistics"}:
        del document[key]
    for name, settings in tables.items():
        if name in pending and _try_parse_rule(settings) == pending[name]:
            del pending[name]
        elif name in pending and isinstance(settings, dict):
            _update_table(document["columns"][name], settings, pending.pop(name))
        else:
            del document["columns"][name]
    return tomlkit.dumps(document)


def _update_head(text: str, table: TableRule, version: int) -> str:
    """Update the top-level settings in `text`, the part of a file before its first table."""
    document: Any = tomlkit.parse(text)
    existing, settings = tomllib.loads(text), _get_table_settings(table)
    old_version = existing.get("version", 1)
    if not (type(old_version) is int and version <= old_version <= VERSION):
        document["version"] = version
    for key in (existing.keys() | settings.keys()) - {"version", "columns"}:
        old_setting: dict[str, Any] = {key: existing.get(key)}
        try:
            is_unchanged = getattr(TableRule(**old_setting), key) == settings.get(key)
        except InputError:
            is_unchanged = False
        if key not in settings:
            del document[key]
        elif not is_unchanged:
            document[key] = tomlkit.value(format_value(settings[key]))
    return tomlkit.dumps(document)


def _try_parse_rule(settings: Any) -> Rule | None:
    try:
        return parse_rule(settings)
    except InputError, TypeError:
        return None


def _update_table(table: Any, existing: dict[str, Any], rule: Rule) -> None:
    updates = format_settings(rule)
    if "may_be_empty" in existing:
        updates.setdefault("may_be_empty", "true")
    if "format" in existing and "formats" in existing:
        del table["formats"], existing["formats"]
    # Either key accepts one regex or a list, so keep the existing key and its comment.
    if "formats" in updates and "format" in existing:
        updates["format"] = updates.pop("formats")
    elif "format" in updates and "formats" in existing:
        updates["formats"] = f"[{updates.pop('format')}]"
    for key, value in existing.items():
        field = "formats" if key == "format" else key
        old_rule = _try_parse_rule({key: value}) if hasattr(rule, field) else None
        if (old_rule and getattr(old_rule, field) == getattr(rule, field)) or (
            format_value(value) == updates.get(key)
        ):
            updates.pop(key, None)
        elif key not in updates:
            del table[key]
        elif old_rule and key == "format" and old_rule.formats:
            # Remove the outdated generated description, but keep a user's comment.
            trivia = table[key].trivia
            if trivia.comment == _format_comment(old_rule.formats[0]).strip():
                trivia.comment = trivia.comment_ws = ""
    for key, text in updates.items():
        item, old = tomlkit.value(text), table.get(key)
        if isinstance(old, list) and isinstance(item, list):
            _update_list(old, item)
        else:
            table[key] = item


def _update_list(old: list[Any], new: list[Any]) -> None:
    """Update `old` in place to equal `new`, preserving the comments on its items."""
    new_items = set(new)
    for index in reversed(range(len(old))):
        if not isinstance(old[index], str) or old[index] not in new_items:
            del old[index]
    for index, item in enumerate(new):
        if index >= len(old) or old[index] != item:
            old.insert(index, item)
    while len(old) > len(new):
        del old[-1]
