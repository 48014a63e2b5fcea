"""Rules as JSON: a JSON Schema, a Frictionless table schema, and a Great Expectations suite."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from regrain.quality.exports.context import PORTABLE_DIALECT, ExportContext
from regrain.quality.rules.model import Rule
from regrain.regular import (
    NOTHING,
    Expression,
    choice,
    exclude_words,
    is_visible,
    literal,
    to_regex,
)
from regrain.regular.examples import generate_examples

# Unlike `$`, this rejects a trailing newline in Python. Unlike `\Z`, JavaScript supports it.
_END_OF_INPUT = r"(?![\s\S])"
_BLANK_ROW_NOTE = (
    "Unlike regrain check, Frictionless reports a row of empty cells as blank-row, and does not "
    "check its cells."
)


def render_json_schema(context: ExportContext) -> str:
    """Render the schema of one row as an object of strings. An absent key is an empty cell."""
    context.warn_about_allowed_failures("JSON Schema")
    context.warn_about_settings("JSON Schema")
    rules = context.columns.items()
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$comment": " ".join(context.get_notes()),
        "title": context.table,
        "type": "object",
        "properties": {name: _build_property(context, name, rule) for name, rule in rules},
        "required": [name for name, rule in rules if not rule.allows_empty],
    }
    return _serialize_json(schema)


def _build_property(context: ExportContext, name: str, rule: Rule) -> dict[str, Any]:
    empty_values = [None, ""]
    schema: dict[str, Any] = {}
    if rule.examples and rule.expression is not None and name not in context.type_expressions:
        # The saved examples are cells, and version 1 does not record which columns are sensitive.
        excluded = {*rule.examples, *rule.failing_values}
        if examples := generate_examples(rule.expression, excluded=excluded):
            schema["examples"] = list(examples)
    padded_nulls = context.build_padded_nulls(name)
    text_schema: dict[str, Any] = {}
    if expressions := context.list_expressions(name):
        text_schema["pattern"] = f"^{_format_conjunction(expressions)}"
    if rule.allowed_values:
        text_schema["enum"] = list(rule.allowed_values)
    if padded_nulls != NOTHING and not rule.allows_empty:
        text_schema["allOf"] = [{"not": {"pattern": f"^{_format_full_match(padded_nulls)}"}}]
    if text_schema:
        options = [{"type": "string"} | text_schema]
        literals = [*(empty_values if rule.allows_empty else []), *sorted(rule.passing_values)]
        options += [{"enum": literals}] if literals else []
        if padded_nulls != NOTHING and rule.allows_empty:
            options.append({"type": "string", "pattern": f"^{_format_full_match(padded_nulls)}"})
        schema |= {"anyOf": options} if len(options) > 1 else options[0]
    if rejected := [*([] if rule.allows_empty else empty_values), *sorted(rule.failing_values)]:
        schema["not"] = {"enum": rejected}
    return schema


def render_table_schema(context: ExportContext) -> str:
    context.warn_about_allowed_failures("Frictionless")
    context.warn_about_settings("Frictionless", ("unique", "key"))
    fields = [_build_field(context, name, rule) for name, rule in context.columns.items()]
    schema: dict[str, Any] = {
        "description": " ".join([*context.get_notes(), _BLANK_ROW_NOTE]),
        "fields": fields,
    }
    schema |= {"primaryKey": list(context.table_rule.key)} if context.table_rule.key else {}
    return _serialize_json(schema | {"fieldsMatch": "subset", "missingValues": [""]})


def _build_field(context: ExportContext, name: str, rule: Rule) -> dict[str, Any]:
    """Build a field. Frictionless anchors a pattern without grouping it, and has no deny list."""
    if name != name.strip():
        message = "Frictionless trims the names in a header, so it will not find this one."
        context.add_warning(name, message)
    passing, failing = _build_exceptions(context, name, rule.failing_values)
    pattern = "" if failing == NOTHING else f"(?!{_format_full_match(failing)})"
    expressions = context.list_expressions(name)
    expressions += [_build_alternation(rule.allowed_values)] if rule.allowed_values else []
    if expressions:
        pattern += _format_conjunction([choice(item, passing) for item in expressions])
    elif pattern:
        pattern += r"[\s\S]*"
    constraints = {"required": not rule.allows_empty, **({"pattern": pattern} if pattern else {})}
    field: dict[str, Any] = {"name": name, "type": "string", "constraints": constraints}
    if rule.unique and rule.passing_values and not rule.allows_empty:
        context.add_warning(name, "Frictionless cannot express unique with accepted values.")
    elif rule.unique:  # missing values may repeat
        constraints["unique"] = True
        field["missingValues"] = ["", *sorted(rule.passing_values)]
    return field


def render_expectation_suite(context: ExportContext) -> str:
    """Render a suite for the pandas engine. Other engines use other regex dialects."""
    expectations = [_build_expectation("table_row_count_to_be_between", min_value=1)]
    context.warn_about_settings("Great Expectations", ("unique", "key"))
    if len(key := context.table_rule.key) > 1:
        expectations.append(_build_expectation("compound_columns_to_be_unique", column_list=key))
    for name, rule in context.columns.items():
        expectations.append(_build_expectation("column_to_exist", column=name))
        mostly = {"mostly": round(1 - rule.allowed_failures, 12)} if rule.allowed_failures else {}
        for kind, arguments in _iter_value_expectations(context, name, rule):
            expectations.append(_build_expectation(kind, column=name, **arguments, **mostly))
        if mostly:
            context.add_warning(
                name,
                "allowed_failures became `mostly`, which Great Expectations applies to each "
                "expectation by itself and without the null cells.",
            )
    notes = " ".join(context.get_notes())
    return _serialize_json({"name": context.table, "notes": notes, "expectations": expectations})


def _iter_value_expectations(
    context: ExportContext, name: str, rule: Rule
) -> Iterator[tuple[str, dict[str, Any]]]:
    if not rule.allows_empty:
        yield "column_values_to_not_be_null", {}
    if rejected := sorted(rule.failing_values | (set() if rule.allows_empty else {""})):
        yield "column_values_to_not_be_in_set", {"value_set": rejected}
    passing, failing = _build_exceptions(context, name, ())
    if failing != NOTHING:
        regex = to_regex(failing, PORTABLE_DIALECT, anchored=True)
        yield "column_values_to_not_match_regex", {"regex": regex}
    expressions = context.list_expressions(name)
    expressions += [_build_alternation(rule.allowed_values)] if rule.allowed_values else []
    if rule.unique and (rule.allows_empty or rule.passing_values):
        message = "Great Expectations cannot express unique with empty or accepted values."
        context.add_warning(name, message)
    elif rule.unique or context.table_rule.key == (name,):
        yield "column_values_to_be_unique", {}
    for expression in expressions:
        allowed = choice(expression, passing, literal(""))
        regex = to_regex(allowed, PORTABLE_DIALECT, anchored=True)
        yield "column_values_to_match_regex", {"regex": regex}


def _build_exceptions(
    context: ExportContext, name: str, failing_values: Iterable[str]
) -> tuple[Expression, Expression]:
    """Return the cells that pass, and those that fail, regardless of format and type."""
    rule, padded_nulls = context.columns[name], context.build_padded_nulls(name)
    passing, failing = map(_build_alternation, (rule.passing_values, failing_values))
    if rule.allows_empty:
        return choice(passing, padded_nulls), failing
    return passing, choice(failing, exclude_words(padded_nulls, rule.passing_values))


def _build_expectation(kind: str, **arguments: Any) -> dict[str, Any]:
    return {"type": f"expect_{kind}", "kwargs": arguments}


def _build_alternation(values: Iterable[str]) -> Expression:
    return choice(*map(literal, sorted(values)))


def _format_conjunction(expressions: list[Expression]) -> str:
    *leading, last = map(_format_full_match, expressions)
    return "".join(f"(?={regex})" for regex in leading) + last


def _format_full_match(expression: Expression) -> str:
    return f"(?:{to_regex(expression, PORTABLE_DIALECT)}){_END_OF_INPUT}"


def _serialize_json(document: dict[str, Any]) -> str:
    text = json.dumps(document, indent=2, ensure_ascii=False)
    return "".join(c if c == "\n" or is_visible(c) else json.dumps(c)[1:-1] for c in text) + "\n"
