"""Widens saved rules to a changed load. The constraints that only a user sets are never changed."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any

from regrain.errors import InputError
from regrain.quality.rules.model import Rule, Rules
from regrain.quality.rules.statistics import ColumnStatistics
from regrain.quality.rules.writer import format_settings
from regrain.regular import Matcher
from regrain.storage.table import format_names
from regrain.valuetypes.base import ValueType


def widen_rules(saved: Rules, learned: Rules, valid_values: Mapping[str, Collection[str]]) -> Rules:
    """Return `saved`, widened to a load with the rules `learned` and `valid_values` by column."""
    columns = dict(saved.columns)
    for name, rule in learned.columns.items():
        columns[name] = (
            _widen_rule(columns[name], rule, valid_values[name]) if name in columns else rule
        )
    statistics, limit = learned.table.statistics, saved.table.max_duplicates
    if statistics and limit is not None and statistics.duplicates > limit:
        limit = None
    return saved.with_columns(columns, max_duplicates=limit, statistics=statistics)


def _widen_rule(saved: Rule, learned: Rule, values: Collection[str]) -> Rule:
    exempt = saved.passing_values | saved.failing_values
    values = [value for value in values if value not in exempt]
    changes: dict[str, Any] = {
        "placeholders": tuple(dict.fromkeys([*saved.placeholders, *learned.placeholders])),
        "statistics": _merge_statistics(saved.statistics, learned.statistics),
    }
    if saved.value_type and not (learned.value_type or learned.expression):
        values = []  # too few to learn from
    if saved.value_type and learned.value_type:
        changes["value_type"] = _widen_type(saved.value_type, learned.value_type, values)
        if saved.value_type.is_sensitive and (statistics := changes["statistics"]):
            changes["statistics"] = replace(statistics, categories={}, numbers=(), dates=())
    if saved.expression is not None and not all(map(Matcher(saved.expression).matches, values)):
        formats = tuple(dict.fromkeys([*saved.formats, *learned.formats]))
        changes["formats"] = formats if learned.formats else ()
        if not learned.formats and saved.value_type is None:
            changes["value_type"] = learned.value_type
    if (
        saved.max_empty is not None
        and learned.statistics
        and learned.statistics.empty > saved.max_empty
    ):
        changes["max_empty"] = None
    return replace(saved, **changes)


def _widen_type(saved: ValueType, learned: ValueType, values: Collection[str]) -> ValueType:
    """Return `saved` if it accepts what `learned` does, else their union, or else `learned`."""
    values = list(set(values) - learned.find_violations(values).keys())
    candidates = [saved]
    if isinstance(learned, type(saved)) or isinstance(saved, type(learned)):
        wider = learned if isinstance(learned, type(saved)) else saved  # a timestamp covers dates
        lists = {
            field.name: tuple(
                dict.fromkeys(getattr(saved, field.name) + getattr(learned, field.name))
            )
            for field in fields(wider)
            if isinstance(field.default, tuple)
        }
        with suppress(InputError):  # dates do not combine with times of day
            candidates.append(replace(wider, **lists))  # type: ignore[arg-type]
    widened = next((item for item in candidates if not item.find_violations(values)), learned)
    return replace(widened, is_sensitive=saved.is_sensitive or widened.is_sensitive)


def _merge_statistics(
    saved: ColumnStatistics | None, learned: ColumnStatistics | None
) -> ColumnStatistics | None:
    """Return `learned`, in which the categories and series of `saved` remain known."""
    if saved is None or learned is None:
        return learned or saved
    merged: dict[str, Any] = {
        name: {**new, **{label: 0.0 for label in getattr(saved, name) if label not in new}}
        for name in ("categories", "series")
        if (new := getattr(learned, name))
    }
    if saved.dates and learned.dates:
        merged["dates"] = (min(saved.dates[0], learned.dates[0]), *learned.dates[1:])
    return replace(learned, **merged)


def describe_changes(saved: Rules, widened: Rules) -> Iterator[str]:
    """Yield a line for each difference between `saved` and its result of `widen_rules`."""
    for name, rule in widened.columns.items():
        if name not in saved.columns:
            yield f"{name}: a new column"
            continue
        old_rule = saved.columns[name]
        before, after = (
            format_settings(old_rule, is_inline=True),
            format_settings(rule, is_inline=True),
        )
        if "formats" in after and "format" in before:
            before["formats"] = before.pop("format")
        for key in dict.fromkeys([*before, *after]):
            if before.get(key) != after.get(key):
                yield f"{name}: {key}: {before.get(key, 'not set')} → {after.get(key, 'not set')}"
        for key in ("categories", "series"):
            old, new = (getattr(item.statistics, key, {}) for item in (old_rule, rule))
            if old and (added := [label for label in new if label not in old]):
                yield f"{name}: new {key}: {format_names(added)}"
    if saved.table.max_duplicates != widened.table.max_duplicates:
        yield f"max_duplicates: {saved.table.max_duplicates} → not set"
    if widened.table.statistics and saved != widened:
        yield f"statistics: now those of these {widened.table.statistics.rows:,} rows"
