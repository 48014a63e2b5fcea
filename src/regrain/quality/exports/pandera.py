"""Rules as a Python module with a pandera schema for pandas.

pandera's `str_matches` anchors only the start, and its checks cannot share a failure
threshold, so each column gets one check that implements its entire rule.
"""

import math
from collections.abc import Iterator
from pathlib import Path

from regrain.quality.exports.comparisons import (
    build_compared_numbers,
    get_compared_type,
    get_min_failing_rows,
    has_other_units,
)
from regrain.quality.exports.context import ExportContext
from regrain.quality.rules.model import Rule
from regrain.regular import NOTHING, Expression, choice, literal, to_regex
lazy from regrain.valuetypes.accepted_texts import (
    get_group_separator,
    list_affixes,
)
lazy from regrain.valuetypes.numbers import NumberType

_RUNTIME = Path(__file__).with_name("pandera_runtime.py.txt")  # the functions that a schema calls


def render_module(context: ExportContext) -> str:
    columns = "".join(
        f"        {name!r}: column({', '.join(_format_arguments(context, name, rule))}),\n"
        for name, rule in context.columns.items()
    )
    table_checks = "".join(f"        {check},\n" for check in _iter_table_checks(context))
    # The declaration keeps Python from taking a column named "Encoding: x" in a comment for one.
    return (
        "# coding: utf-8\n"
        f"{context.format_comments('#')}\n{_RUNTIME.read_text('utf-8')}\n\n"
        "schema = pa.DataFrameSchema(\n"
        f"    {{\n{columns}    }},\n"
        f"    checks=[\n{table_checks}    ],\n"
        f"    name={context.table!r},\n)\n"
    )


def _format_regex(expression: Expression) -> str:
    regex = to_regex(expression) or "()"
    return repr(regex) if "'" in regex else f"r'{regex}'"


def _format_arguments(context: ExportContext, name: str, rule: Rule) -> list[str]:
    arguments = list(map(_format_regex, context.list_expressions(name)))
    has_bounds = rule.min is not None or rule.max is not None
    parser = _format_parser(context, name) if has_bounds or rule.max_age is not None else None
    arguments += [f"parse={parser}"] if parser else []
    if (padded_nulls := context.build_padded_nulls(name)) != NOTHING:
        arguments.append(f"null_regex={_format_regex(padded_nulls)}")
    settings = {
        "accepted": sorted(rule.passing_values) or None,
        "rejected": sorted(rule.failing_values) or None,
        "allowed_values": list(rule.allowed_values) or None,
        "may_be_empty": None if rule.allows_empty else False,
        "unique": rule.unique or None,
        "allowed_failures": float(rule.allowed_failures) or None,
        "max_empty": None if rule.max_empty is None else _build_limit(rule.max_empty),
        "null_values": None if rule.max_empty is None else sorted(rule.null_values),
    }
    if parser:
        low, high = (limit if math.isfinite(limit) else None for limit in rule.limits)
        settings |= {"low": low, "high": high}
        if has_bounds and not has_other_units(rule):
            settings["labels"] = list(rule.ordered_type.labels)
        settings["max_age"] = None if rule.max_age is None else rule.max_age.total_seconds()
    return arguments + [f"{key}={value!r}" for key, value in settings.items() if value is not None]


def _build_limit(fraction: float) -> tuple[float, int]:
    return fraction, get_min_failing_rows(fraction)


def _format_parser(context: ExportContext, name: str) -> str | None:
    value_type = get_compared_type(context, name)
    if value_type is None:
        return None
    if isinstance(value_type, NumberType):
        deleted = [*list_affixes(value_type), get_group_separator(value_type)]
        regex = _format_regex(build_compared_numbers(context.columns[name], value_type))
        return f"build_number_parser({regex}, {deleted!r})"
    regexes = [layout.value_regex for layout in value_type.layouts]
    has_names = any("%b" in text.lower() for text in value_type.date_formats)
    months = value_type.layouts[0].month_numbers if has_names else {}
    return f"build_date_parser({regexes!r}, {months!r})"


def _iter_table_checks(context: ExportContext) -> Iterator[str]:
    def format_exemptions(*names: str, exempts_labels: bool = False) -> str:
        items = []
        for name in names:
            rule = context.columns[name]
            labels = rule.ordered_type.labels if exempts_labels else ()
            values = map(literal, sorted({"", *rule.null_values, *rule.accepted, *labels}))
            nulls = context.build_padded_nulls(name) if rule.value_type else NOTHING
            items.append(f"{name!r}: {_format_regex(choice(nulls, *values))}")
        return f"{{{', '.join(items)}}}"

    yield "pa.Check(lambda table: len(table) > 0, name='has_rows', ignore_na=False)"
    for name, rule in context.columns.items():
        if rule.allowed_failures and (rule.determined_by or rule.not_before):
            context.add_warning(name, "pandera allows no failures of determined_by or not_before.")
        if rule.determined_by is not None:
            yield f"require_dependency({format_exemptions(rule.determined_by, name)})"
        if rule.not_before is not None:
            earlier, later = (_format_parser(context, item) for item in (rule.not_before, name))
            if earlier and later:
                exemptions = format_exemptions(rule.not_before, name, exempts_labels=True)
                is_strict = not any(
                    has_other_units(context.columns[n]) for n in (rule.not_before, name)
                )
                yield f"require_order({exemptions}, {earlier}, {later}, {is_strict})"
    if key := context.table_rule.key:
        yield f"require_key({format_exemptions(key[0])}, {list(key)!r})"
    if (limit := context.table_rule.max_duplicates) is not None:
        yield f"limit_duplicates{_build_limit(limit)!r}"
