"""Lists the recipe's steps with their status, and approves or disables them."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

from regrain.errors import InputError
from regrain.quality.review import decisions
from regrain.quality.rules.model import Rules
from regrain.quality.rules.recipe import Recipe, ReplaceStep, SetNullStep, Step

type StepStatus = Literal["applied", "proposed", "refused"]


class StepEntry(NamedTuple):
    number: int  # the index in `Recipe.steps`
    step: Step
    status: StepStatus


def iter_step_entries(rules: Rules) -> Iterator[StepEntry]:
    """Yield the steps of `rules`, except for a proposal whose values all have a repair."""
    refused = {name: {*rule.kept, *rule.accepted} for name, rule in rules.columns.items()}
    exclusive = {(step.action, step.column) for step in rules.recipe.steps if step.approved}
    for index, step in enumerate(rules.recipe.steps):
        if step.approved:
            yield StepEntry(index, step, "applied")
            continue
        is_refused = step.reason.startswith(decisions.REFUSED_PREFIX)
        if isinstance(step, ReplaceStep | SetNullStep) and step.column in refused:
            repairs = rules.columns[step.column].repairs
            if all(value in repairs for value in step.values):
                continue
            is_refused |= all(v in refused[step.column] or v in repairs for v in step.values)
        else:
            is_refused |= (step.action, step.column) in exclusive
        yield StepEntry(index, step, "refused" if is_refused else "proposed")


def set_approval(rules: Rules, indices: Collection[int], is_approved: bool) -> Rules:
    """Approve or refuse the steps at `indices`. One that replaces values also decides on them."""
    recipe = rules.recipe
    if unknown := [index for index in indices if not 0 <= index < len(recipe.steps)]:
        raise InputError(f"The recipe has no step {unknown[0]}.")
    steps, repairs = list(recipe.steps), dict[str, dict[str, str]]()
    for index in indices:
        step = steps[index]
        reason = step.reason.removeprefix(decisions.REFUSED_PREFIX)
        if not isinstance(step, ReplaceStep):
            reason = reason if is_approved else decisions.REFUSED_PREFIX + reason
            steps[index] = replace(step, reason=reason)
            steps = list(Recipe(tuple(steps)).set_approval(index, is_approved).steps)
            continue
        repairs.setdefault(step.column, {}).update(dict.fromkeys(step.values, step.new))
        if is_approved:
            steps[index] = replace(step, approved=True, reason=reason)
    rules = rules.with_recipe(Recipe(tuple(steps)))
    for column, column_repairs in repairs.items():
        rules = (
            decisions.add_repairs(rules, column, column_repairs)
            if is_approved
            else decisions.keep_values(rules, column, column_repairs)
        )
    return rules
