"""Converts branches to and from plain data that TOML and JSON can hold."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import MISSING, fields
from typing import Any

from regrain.errors import InputError
from regrain.rewriting.programs import date_steps, number_steps, text_steps
from regrain.rewriting.programs.program import Branch, Condition, Part
from regrain.rewriting.programs.step import MAX_TEXT_LENGTH, Pipeline, Step, require, require_choice

MAX_BRANCH_COUNT = MAX_PART_COUNT = 100
_MAX_STEP_COUNT = 12
_STEP_TYPES: Mapping[str, type[Step]] = frozendict(
    (member.name, member)
    for module in (text_steps, number_steps, date_steps)
    for member in vars(module).values()
    if isinstance(member, type) and issubclass(member, Step) and hasattr(member, "name")
)
_LIST_TYPES = frozendict(equals=str, contains=str, excludes=str, templates=str, digit_counts=int)
_TYPE_NAMES = frozendict({str: "a string", int: "an integer", bool: "true or false"})


def write_branches(branches: Iterable[Branch]) -> list[dict[str, Any]]:
    return [
        {f"if_{key}": value for key, value in _write_fields(branch.condition).items()}
        | {"write": _write_value(branch.parts)}
        for branch in branches
    ]


def _write_fields(instance: Step | Condition) -> dict[str, Any]:
    return {
        field.name: _write_value(value)
        for field in fields(instance)
        if (value := getattr(instance, field.name)) != field.default
    }


def _write_value(value: object) -> object:
    if isinstance(value, Step):
        return {"step": value.name} | _write_fields(value)
    return list(map(_write_value, value)) if isinstance(value, tuple) else value


@contextmanager
def _locate_errors(location: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{location}: {error}") from None


def read_branches(settings: object) -> tuple[Branch, ...]:
    branches = []
    for number, table in enumerate(_read_list("A rewrite", settings, MAX_BRANCH_COUNT), 1):
        with _locate_errors(f"Rewrite branch {number}"):
            branches.append(_read_branch(table))
    require(branches, "A rewrite must have at least one branch.")
    return tuple(branches)


def _read_branch(table: Any) -> Branch:
    require(isinstance(table, Mapping) and "write" in table, "Expected a table with `write`.")
    _reject_unknown_keys(table, ["write", *(f"if_{field.name}" for field in fields(Condition))])
    equals, contains, excludes, templates, digit_counts = (
        tuple(
            _read_scalar(f"if_{key}", item, item_type)
            for item in _read_list(f"`if_{key}`", table.get(f"if_{key}", []), MAX_TEXT_LENGTH)
        )
        for key, item_type in _LIST_TYPES.items()
    )
    length = _read_scalar("if_length", table.get("if_length", 0), int)
    has = _read_pipeline("`if_has`", table.get("if_has", []))
    parts: list[Part] = [
        _read_scalar("write", part, str)
        if isinstance(part, str)
        else _read_pipeline(f"Part {number} of `write`", part)
        for number, part in enumerate(_read_list("`write`", table["write"], MAX_PART_COUNT), 1)
    ]
    return Branch(
        tuple(parts), Condition(equals, contains, excludes, templates, digit_counts, length, has)
    )


def _read_pipeline(location: str, tables: object) -> Pipeline:
    steps = []
    for number, table in enumerate(_read_list(location, tables, _MAX_STEP_COUNT), 1):
        with _locate_errors(f"{location}, step {number}"):
            steps.append(_read_step(table))
    return tuple(steps)


def _read_step(table: Any) -> Step:
    require(isinstance(table, Mapping), f"Expected a table with `step`, got {table!r}.")
    require_choice("step", table.get("step"), _STEP_TYPES)
    step_type = _STEP_TYPES[table["step"]]
    _reject_unknown_keys(table, ["step", *(field.name for field in fields(step_type))])
    arguments = {}
    for field in fields(step_type):
        if field.name in table:
            arguments[field.name] = _read_scalar(field.name, table[field.name], field.type)
        else:
            require(field.default is not MISSING, f"`{field.name}` is required.")
    step = step_type(**arguments)
    step.validate()
    return step


def _reject_unknown_keys(table: Mapping[str, Any], keys: list[str]) -> None:
    for key in table:
        require(key in keys, f"Unknown key {key!r}. The keys are {', '.join(keys)}.")


def _read_list(location: str, items: object, max_length: int) -> list[Any]:
    if not isinstance(items, list | tuple):
        raise InputError(f"{location} must be a list, got {items!r}.")
    require(
        len(items) <= max_length, f"{location} has {len(items)} entries; the limit is {max_length}."
    )
    return list(items)


def _read_scalar(key: str, value: Any, expected_type: Any) -> Any:
    is_valid = isinstance(value, expected_type) and isinstance(value, bool) == (
        expected_type is bool
    )
    require(is_valid, f"`{key}` must be {_TYPE_NAMES[expected_type]}, got {value!r}.")
    size = len(value) if isinstance(value, str) else abs(value)
    require(size <= MAX_TEXT_LENGTH, f"`{key}` has size {size}; the limit is {MAX_TEXT_LENGTH}.")
    return expected_type(value)
