"""Parses and formats the `[[steps]]` of a rules file."""

import re
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import MISSING, fields, replace
from itertools import pairwise
from typing import Any

from regrain.errors import InputError
from regrain.quality.rules.recipe import STEP_TYPES, Recipe, RewriteStep, Step
from regrain.quality.rules.settings import (
    build_mapping_converter,
    build_value_error,
    to_boolean,
    to_string,
    to_string_tuple,
    validate_names,
)
from regrain.quality.rules.toml_text import format_value
lazy from regrain.rewriting import Rewrite
lazy from regrain.valuetypes.registry import load_value_type

STEP_HEADER = re.compile(r"\s*\[\[\s*steps\s*\]\]")
_OTHER_HEADER = re.compile(r"\s*\[\s*(columns|statistics)\b")
_INTRODUCTION = """\
# The recipe that `regrain clean` replays. Set approved = true to apply a proposal, and
# approved = false to undo a step.
"""
_PROGRAM_COMMENT = "# Program: "


def _to_integer(setting: str, value: Any) -> int:
    if type(value) is not int:
        raise build_value_error(setting, "an integer", value)
    return value


def _to_value_type(setting: str, value: Any) -> object:
    return load_value_type(value if isinstance(value, Mapping) else {setting: value})


_to_text_mapping = build_mapping_converter(to_string, '{ "name" = "text" }')
_CONVERTERS: Mapping[str, Callable[[str, Any], Any]] = frozendict(
    dict.fromkeys(("approved", "is_float"), to_boolean)
    | dict.fromkeys(("column", "reason", "old", "new", "fingerprint"), to_string)
    | dict.fromkeys(("unit", "unit_column", "delimiter"), to_string)
    | dict.fromkeys(("columns", "keep_inner_spaces", "values"), to_string_tuple)
    | dict.fromkeys(("examples", "factors", "key"), _to_text_mapping)
    | dict.fromkeys(("width", "min_length", "scale"), _to_integer)
    | {"type": _to_value_type, "program": lambda _, value: Rewrite.from_settings(value)}
)


def parse_step(settings: Any) -> Step:
    """Return the step for the TOML table `settings`, or raise `InputError`."""
    if not isinstance(settings, Mapping) or "action" not in settings:
        raise InputError(f"A step requires an action: one of {', '.join(STEP_TYPES)}.")
    action = to_string("action", settings["action"])
    validate_names("A recipe", "action", [action], STEP_TYPES)
    declared = fields(STEP_TYPES[action])
    arguments = {key: value for key, value in settings.items() if key != "action"}
    subject = f'A step with action = "{action}"'
    validate_names(subject, "setting", arguments, [setting.name for setting in declared])
    for setting in declared:
        if setting.default is MISSING and setting.name not in arguments:
            raise InputError(f"{subject} requires {setting.name}.")
    return STEP_TYPES[action](
        **{key: _CONVERTERS[key](key, value) for key, value in arguments.items()}
    )


def get_step_settings(step: Step) -> dict[str, Any]:
    """Return the data that `parse_step` converts to `step`. Defaults are omitted."""
    settings: dict[str, Any] = {"action": step.action}
    for setting in sorted(fields(step), key=lambda setting: setting.name in ("reason", "approved")):
        if (value := getattr(step, setting.name)) != setting.default:
            settings[setting.name] = value.to_settings() if hasattr(value, "to_settings") else value
    return settings


def _format_step(step: Step) -> str:
    lines = ["[[steps]]"]
    if isinstance(step, RewriteStep):
        lines += (_PROGRAM_COMMENT + line for line in step.describe().split("\n"))
    lines += (f"{key} = {format_value(value)}" for key, value in get_step_settings(step).items())
    return "\n".join(lines) + "\n"


def split_steps(text: str) -> tuple[str, list[str]]:
    """Return the rules file `text` without its steps, and each step's text with its comments."""
    lines = text.replace("\r\n", "\n").replace(_INTRODUCTION, "").split("\n")
    starts = [(0, False)]
    for index, line in enumerate(lines):
        if (is_step := bool(STEP_HEADER.match(line))) or _OTHER_HEADER.match(line):
            while index and lines[index - 1].lstrip().startswith("#"):
                index -= 1
            starts.append((index, is_step))
    blocks: dict[bool, list[str]] = {False: [], True: []}
    for (start, is_step), (end, _) in pairwise([*starts, (len(lines), False)]):
        blocks[is_step].append("".join(f"{line}\n" for line in lines[start:end]))
    return "".join(blocks[False]) if blocks[True] else text, blocks[True]


def format_steps(recipe: Recipe, existing_blocks: list[str]) -> str:
    """Return the text that follows the other rules. Steps in `existing_blocks` keep comments."""
    existing: dict[str, tuple[Step, str]] = {}
    for block in existing_blocks:
        with suppress(InputError, tomllib.TOMLDecodeError):
            step = parse_step(tomllib.loads(block)["steps"][0])
            existing[_format_step(replace(step, approved=False))] = step, block.rstrip("\n") + "\n"
    blocks = []
    for step in recipe.steps:
        old_step, block = existing.get(_format_step(replace(step, approved=False)), (None, ""))
        if old_step != step:
            comments = re.findall(rf"(?m)^[ \t]*(?!{_PROGRAM_COMMENT})#.*\n", block)
            block = "".join(comments) + _format_step(step)
        blocks.append(block)
    return "\n".join(["", _INTRODUCTION, *blocks]) if blocks else ""
