"""Rules as SQL: a query for the failing cells, CHECK constraints, and the query as a dbt test."""

import re
from itertools import batched

from regrain.errors import InputError
from regrain.quality.exports.context import ExportContext
from regrain.quality.exports.sql_cells import SqlColumn
from regrain.quality.exports.sql_conditions import (
    build_fraction,
    build_row_condition,
    iter_table_failures,
    list_cell_failures,
)
from regrain.quality.exports.sql_dialects import DIALECTS
from regrain.storage.sql_quoting import quote_literal, quote_name

_JINJA_SYNTAX = re.compile(r"\{(?=[{%#])|\r")  # tag openers, and CR, which Jinja turns into LF
_MAX_UNION_TERMS = 400  # SQLite allows 500 in one compound SELECT
_TYPED_COLUMNS_NOTE = (
    "-- Trailing zeros aside, a format is matched with a number, date or boolean as the database\n"
    "-- prints it, whereas regrain check tries every spelling of its value.\n"
)


def render_script(context: ExportContext) -> str:
    has_constraints = DIALECTS[context.dialect].constraint_statement is not None
    if context.part == "constraint" and not has_constraints:
        raise InputError(f"--dialect {context.dialect} has no CHECK constraints. Use --part query.")
    statements = []
    if context.dialect == "sqlite":
        statements.append("-- Needs REGEXP: the sqlite3 shell has it, and re.search serves too.")
    if context.part != "constraint":
        query = _build_query(context, _quote_table(context), allows_failures=False)
        statements.append(f"-- One row for each failing cell.\n{query};")
    if context.part != "query" and has_constraints:
        context.warn_about_allowed_failures("a CHECK constraint")
        context.warn_about_settings("a CHECK constraint", ("min", "max", "not_before"))
        statements.append(_build_constraints(context))
    return "\n".join(
        [context.format_comments("--") + _TYPED_COLUMNS_NOTE, "\n\n".join(statements), ""]
    )


def render_dbt_test(context: ExportContext) -> str:
    """Render a singular test, which needs no dbt package and fails if it selects any row."""
    model = "regrain_model"
    query = _build_query(context, model, allows_failures=True)
    source = f"WITH {model} AS (SELECT * FROM {{{{ ref({context.table!r}) }}}})"
    comments = context.format_comments("--")
    return f"{_escape_jinja(comments)}{_TYPED_COLUMNS_NOTE}\n{source}\n{_escape_jinja(query)}\n"


def _quote_table(context: ExportContext, suffix: str = "") -> str:
    names = (context.table + suffix).split(".")
    return ".".join(quote_name(name, context.dialect) for name in names)


def _escape_jinja(text: str) -> str:
    return _JINJA_SYNTAX.sub(lambda match: f"{{{{ {match[0]!r} }}}}", text)


def _build_query(context: ExportContext, table: str, allows_failures: bool) -> str:
    """Select the failing cells. If `allows_failures`, omit the columns within their threshold."""
    failures = []
    for name, rule in context.columns.items():
        conditions = list_cell_failures(context, name, table)
        if allows_failures and rule.allowed_failures:
            fraction = build_fraction(SqlColumn(context, name), conditions, table)
            is_exceeded = f"{fraction} > {float(rule.allowed_failures)!r}"
            conditions = [f"{condition}\n  AND {is_exceeded}" for condition in conditions]
        failures += [(name, condition) for condition in conditions]
    selects = [
        f"SELECT {quote_literal(label, context.dialect)} AS failed_column, * FROM {table}\n"
        f"WHERE {condition}"
        for label, condition in (*failures, *iter_table_failures(context, table))
    ]
    return _join_with_union(selects, table)


def _join_with_union(selects: list[str], table: str) -> str:
    if len(selects) > _MAX_UNION_TERMS:
        groups = batched(selects, _MAX_UNION_TERMS, strict=False)
        selects = [f"SELECT * FROM ({_join_with_union(list(g), table)}) AS part" for g in groups]
    empty_query = f"SELECT '' AS failed_column, * FROM {table} WHERE 1 = 0"
    return "\nUNION ALL\n".join(selects) or empty_query


def _build_constraints(context: ExportContext) -> str:
    alters_table = DIALECTS[context.dialect].constraint_statement == "ALTER"
    conditions = {
        name: build_row_condition(context, name, may_be_typed=alters_table)
        for name in context.columns
    }
    if not any(conditions.values()):
        return "-- No rule restricts any cell, so there is no constraint."
    checks = [f"CHECK ({condition})" for condition in conditions.values() if condition]
    if alters_table:
        actions = ",\n".join(f"  ADD {check}" for check in checks)
        return (
            f"-- Refuses such cells from now on.\nALTER TABLE {_quote_table(context)}\n{actions};"
        )
    columns = [f"{quote_name(name, context.dialect)} TEXT" for name in context.columns]
    body = ",\n  ".join(columns + checks)
    table = _quote_table(context, "_checked")
    return f"-- A new table that refuses such cells.\nCREATE TABLE {table} (\n  {body}\n);"
