"""Learns which values a branch applies to."""

import re
from collections.abc import Iterator
from dataclasses import replace

from regrain.rewriting.programs.date_steps import FormatDate
from regrain.rewriting.programs.number_steps import Multiply, ParseNumber
from regrain.rewriting.programs.program import Branch, Condition, Part, compute_template
from regrain.rewriting.programs.step import Pipeline
from regrain.rewriting.programs.text_steps import Find, Keep, Slice
from regrain.rewriting.synthesis.substrings import list_literals

_COUNTED_TOKENS = ("digits", "letters", "word", "capitals", "lowercase", "punctuation")
_MAX_TOKEN_COUNT = 8
_MAX_DELIMITER_COUNT = 2
_PUNCTUATION = re.compile(r"[^\w\s'’]")
_UNIT = re.compile(r"(?<=[0-9])\s?[^\W\d_]+")


def build_guard(parts: tuple[Part, ...], values: list[str]) -> Condition:
    """Return the condition that keeps `parts`, learned from `values`, off values of other formats.

    A program that rearranges fields needs their delimiters: `Lee, Ann` says nothing of `Ann Lee`.
    A value with the punctuation that the program adds may already have the new format.
    A scale factor holds for one unit: `2 kg` says nothing of `2 lb`.
    """
    if any(isinstance(step, Multiply) for part in parts for step in part):
        units = {tuple(_UNIT.findall(value)) for value in values}
        if len(units) == 1 and (shared_units := units.pop()):
            return Condition(contains=shared_units)
    pipelines = [part for part in parts if not isinstance(part, str) and not _is_typed(part)]
    if any(part[:1] == (Keep("digits"),) and len(part) > 1 for part in pipelines):
        return Condition(digit_counts=tuple(sorted({sum(map(str.isdigit, v)) for v in values})))
    constants = "".join(part for part in parts if isinstance(part, str))
    added = dict.fromkeys(_PUNCTUATION.findall(constants))
    excludes = tuple(text for text in added if not any(text in value for value in values))
    if len(pipelines) < 2:
        return Condition(excludes=excludes if pipelines == [()] else ())
    if all(len(part) == 1 and isinstance(part[0], Slice) for part in pipelines):
        is_fixed_width = len(set(map(len, values))) == 1 and " " not in values[0]
        return Condition(excludes=excludes, length=len(values[0]) * is_fixed_width)
    delimiters = dict.fromkeys(_PUNCTUATION.findall(values[0].strip()[1:-1]))
    shared = [text for text in delimiters if all(text in value for value in values)]
    if not shared and all(" " in value.strip() for value in values):
        shared = [" "]
    if len(shared) > _MAX_DELIMITER_COUNT:  # free text, in which punctuation is incidental
        return Condition()
    return Condition(contains=tuple(shared), excludes=excludes)


def _is_typed(steps: Pipeline) -> bool:
    return any(
        isinstance(step, FormatDate | ParseNumber) or step == Find("phone") for step in steps
    )


def restrict_branch(
    branch: Branch, values: list[str], others: list[str], sample: list[str]
) -> Branch:
    """Return `branch` with the simplest condition that accepts `values` and none of `others`."""
    if all(branch(other) is None for other in others):
        return branch
    for condition in _enumerate_conditions(branch.condition, values, sample):
        restricted = replace(branch, condition=condition)
        if all(map(condition, values)) and all(restricted(other) is None for other in others):
            return restricted
    return replace(branch, condition=Condition(equals=tuple(values)))


def _enumerate_conditions(
    guard: Condition, values: list[str], sample: list[str]
) -> Iterator[Condition]:
    """Yield stricter forms of `guard`, the most general first."""
    literals = list_literals(values[0], sample)
    by_support = sorted(
        literals, key=lambda text: (-sum(text in value for value in sample), -len(text))
    )
    for text in by_support:
        if not any(map(str.isalpha, text)):
            yield replace(guard, contains=(*guard.contains, text))
    for token in _COUNTED_TOKENS[:2]:
        yield replace(guard, has=(Find(token),))
    for text in by_support:
        yield replace(guard, contains=(*guard.contains, text))
    for count in range(1, _MAX_TOKEN_COUNT + 1):
        for token in _COUNTED_TOKENS:
            yield replace(guard, has=(Find(token, index=count),))
    yield replace(guard, templates=_list_templates(values))
    yield replace(guard, length=len(values[0]))


def _list_templates(values: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(compute_template, values)))


def build_constant_guard(values: list[str], others: list[str], sample: list[str]) -> Condition:
    """Return the condition of a constant output: a recurring word, or else the values' format."""
    words = [
        word
        for word in re.findall(r"[^\W\d_]{2,}", values[0])
        if all(word in value for value in values)
        and not any(word in other for other in others)
        and sum(word in value for value in sample) > 1
    ]
    if words:
        return Condition(contains=(max(words, key=len),))
    templates = _list_templates(values)
    if others and set(templates).isdisjoint(_list_templates(others)):
        return Condition(templates=templates)
    return Condition(equals=tuple(values))
