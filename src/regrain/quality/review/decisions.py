"""Applies a user's decisions on values to a column's rule and to the recipe.

`check` and `fix` read the rule and `clean` replays the recipe, so each decision updates both. A
value never has two contradictory decisions.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import polars as pl

from regrain.quality.cleaning.column_cleaner import build_pad_regex, trim_texts
from regrain.quality.rules.model import Rule, Rules
from regrain.quality.rules.recipe import PadStep, Recipe, ReplaceStep, SetNullStep, Step

REFUSED_PREFIX = "refused: "  # of the reason of a step that a decision on its value has disabled


@dataclass(frozen=True)
class Decision:
    """The decisions on one value. `is_valid` is None if the value is not labelled."""

    value: str
    is_valid: bool | None
    repair: str | None
    is_kept: bool


def list_decisions(rule: Rule) -> list[Decision]:
    labels = dict.fromkeys(rule.accepted, True) | dict.fromkeys(rule.rejected, False)
    kept = set(rule.kept)
    values = sorted({*labels, *rule.repairs, *kept})
    return [Decision(v, labels.get(v), rule.repairs.get(v), v in kept) for v in values]


def replace_rule(rules: Rules, column: str, rule: Rule) -> Rules:
    return rules.with_columns({**rules.columns, column: rule})


def strip_decisions(rule: Rule) -> Rule:
    return replace(rule, accepted=(), rejected=(), repairs={}, kept=())


def label_value(rules: Rules, column: str, value: str, is_valid: bool) -> Rules:
    """Accept or reject `value`. No other value of `column` passes or fails because of it."""
    repair = rules.columns[column].repairs.get(value)
    rules = clear_decisions(rules, column, [value])
    rule = rules.columns[column]
    if is_valid:
        rules = replace_rule(rules, column, replace(rule, accepted=(*rule.accepted, value)))
        return _disable_steps(rules, column, [value])
    rule = replace(
        rule,
        rejected=(*rule.rejected, value),
        allowed_values=_remove_values(rule.allowed_values, [value]),
        repairs={**rule.repairs, **({} if repair is None else {value: repair})},
    )
    return replace_rule(rules, column, rule)


def add_repairs(rules: Rules, column: str, repairs: Mapping[str, str]) -> Rules:
    rule = rules.columns[column]
    accepted, kept = _remove_values(rule.accepted, repairs), _remove_values(rule.kept, repairs)
    rule = replace(rule, repairs={**rule.repairs, **repairs}, accepted=accepted, kept=kept)
    return replace_rule(rules, column, rule)


def keep_values(rules: Rules, column: str, values: Collection[str]) -> Rules:
    rule, kept = rules.columns[column], set(values)
    repairs = {old: new for old, new in rule.repairs.items() if old not in kept}
    rule = replace(rule, repairs=repairs, kept=(*rule.kept, *sorted(kept.difference(rule.kept))))
    return _disable_steps(replace_rule(rules, column, rule), column, values)


def clear_decisions(rules: Rules, column: str, values: Collection[str]) -> Rules:
    rule, cleared, trimmed = rules.columns[column], set(values), _trim_values(values)
    rule = replace(
        rule,
        accepted=_remove_values(rule.accepted, cleared),
        rejected=_remove_values(rule.rejected, cleared),
        kept=_remove_values(rule.kept, cleared),
        repairs={old: new for old, new in rule.repairs.items() if old not in cleared},
    )
    still_refused = _trim_values([*rule.accepted, *rule.kept])
    steps = (
        replace(step, approved=True, reason=step.reason.removeprefix(REFUSED_PREFIX))
        if step.column == column
        and step.reason.startswith(REFUSED_PREFIX)
        and _is_applicable(step, trimmed)
        and not _is_applicable(step, still_refused)
        else step
        for step in rules.recipe.steps
    )
    return replace_rule(rules, column, rule).with_recipe(Recipe(tuple(steps)))


def _disable_steps(rules: Rules, column: str, values: Collection[str]) -> Rules:
    """Return `rules` in which no approved step replaces, pads or nulls `values` of `column`."""
    refused = _trim_values(values)

    def split_step(step: Step) -> Iterator[Step]:
        if not (step.approved and step.column in (None, column) and _is_applicable(step, refused)):
            yield step
            return
        disabled = replace(step, column=column, approved=False, reason=REFUSED_PREFIX + step.reason)
        if not isinstance(step, ReplaceStep | SetNullStep):
            yield disabled
            return
        assert isinstance(disabled, ReplaceStep | SetNullStep)
        listed = tuple(value for value in step.values if value in refused)
        if others := _remove_values(step.values, listed):
            yield replace(step, values=others)
        if step.column is None:
            yield from (
                replace(step, column=n, values=listed) for n in rules.columns if n != column
            )
        yield from (replace(disabled, values=(value,)) for value in listed)

    steps = (new for step in rules.recipe.steps for new in split_step(step))
    return rules.with_recipe(Recipe(tuple(steps)))


def _is_applicable(step: Step, values: set[str]) -> bool:
    if isinstance(step, PadStep):
        return any(map(re.compile(build_pad_regex(step)).fullmatch, values))
    return isinstance(step, ReplaceStep | SetNullStep) and not values.isdisjoint(step.values)


def _trim_values(values: Iterable[str]) -> set[str]:
    """Return `values` as the steps list them, with and without runs of inner spaces."""
    texts = pl.Series(list(values), dtype=pl.String)
    return {*trim_texts(texts), *trim_texts(texts, collapses_spaces=False)}


def _remove_values(values: tuple[str, ...], removed_values: Iterable[str]) -> tuple[str, ...]:
    removed = set(removed_values)
    return tuple(value for value in values if value not in removed)
