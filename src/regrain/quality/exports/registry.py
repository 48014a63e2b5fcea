"""`export` and its targets. Each export fails the same cells as `check`."""

import warnings

from regrain.errors import InputError
from regrain.quality.exports import json_schemas, pandera, sql
from regrain.quality.exports.context import ExportContext
from regrain.quality.exports.sql_dialects import DIALECTS
from regrain.quality.rules.model import Rules, RulesSource

_RENDERERS = {
    "pandera": pandera.render_module,
    "great-expectations": json_schemas.render_expectation_suite,
    "dbt": sql.render_dbt_test,
    "json-schema": json_schemas.render_json_schema,
    "frictionless": json_schemas.render_table_schema,
    "sql": sql.render_script,
}
_DIALECTS = {"sql": tuple(DIALECTS), "dbt": tuple(name for name in DIALECTS if name != "sqlite")}


def export(
    rules: RulesSource,
    to: str,
    *,
    table: str = "data",
    dialect: str | None = None,
    part: str | None = None,
) -> str:
    """Render `rules` for `to`: pandera, great-expectations, dbt, json-schema, frictionless or sql.

    `table` names the table, model or suite. `dialect` is the database of sql and dbt: postgresql
    (the default), duckdb, snowflake, bigquery, spark or (for sql) sqlite. `part` selects the
    "query" or the "constraint" of sql.
    Each rule that the target cannot express emits a warning and is listed in the export.
    """
    text, messages = export_with_warnings(rules, to, table, dialect, part)
    for message in messages:
        warnings.warn(message, stacklevel=2)
    return text


def export_with_warnings(
    rules: RulesSource, to: str, table: str, dialect: str | None, part: str | None
) -> tuple[str, list[str]]:
    """Like `export`, but return the warning messages instead of emitting them."""
    _validate_choice("--to", to, tuple(_RENDERERS))
    if dialect is not None:
        if to not in _DIALECTS:
            raise InputError(f"--dialect is only valid for sql and dbt, got --to {to}.")
        _validate_choice("--dialect", dialect, _DIALECTS[to])
    if part is not None:
        if to != "sql":
            raise InputError(f"--part is only valid for sql, got --to {to}.")
        _validate_choice("--part", part, ("query", "constraint"))
    if not table.strip():
        raise InputError(f"--table must not be blank, got {table!r}.")
    context = ExportContext(Rules.from_source(rules), table, dialect or "postgresql", part)
    return _RENDERERS[to](context), context.warnings


def _validate_choice(option: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{option} must be one of {', '.join(choices)}, got {value!r}.")
