"""Groups examples by format, and learns one branch for each group."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from heapq import nsmallest
from itertools import chain
from typing import NamedTuple
from zlib import crc32

from regrain.errors import InputError
from regrain.rewriting.inputs import count_texts
from regrain.rewriting.programs.program import Branch, Condition, Part, compute_template
from regrain.rewriting.programs.rewrite import Rewrite
from regrain.rewriting.programs.settings import MAX_BRANCH_COUNT, MAX_PART_COUNT
from regrain.rewriting.programs.step import MAX_TEXT_LENGTH, require
from regrain.rewriting.programs.text_steps import Find, Keep
from regrain.rewriting.synthesis.atoms import FAILURE_COST, Atom, Evaluator, Example
from regrain.rewriting.synthesis.concatenation import AtomsByResults, find_cheapest_path
from regrain.rewriting.synthesis.conditions import (
    build_constant_guard,
    build_guard,
    restrict_branch,
)
from regrain.rewriting.synthesis.substrings import find_substrings
from regrain.rewriting.synthesis.text_atoms import enumerate_text_atoms
from regrain.rewriting.synthesis.typed_atoms import enumerate_date_atoms, enumerate_number_atoms

_SAMPLE_SIZE = 50
_MAX_SEED_COUNT = 3  # examples from which atoms are enumerated
_MAX_ATOM_COUNT = 16  # of those that agree on the examples
_MAX_JOIN_ATTEMPT_COUNT = 4  # groups that an example tries to join
_BRANCH_COST = 3.0
_NUMERIC_CODE = re.compile(r"\W*9(?:[-/: )]+9){2,}")  # the template of a date or phone number


class _Group(NamedTuple):
    """Examples, and the parts that give the output of each."""

    examples: list[Example]
    parts: tuple[Part, ...]
    cost: float

    @property
    def values(self) -> list[str]:
        return [example.value for example in self.examples]

    @property
    def is_constant(self) -> bool:
        return all(isinstance(part, str) for part in self.parts)


def learn_rewrite(
    examples: Mapping[str, str] | Iterable[tuple[str, str]], values: Iterable[str | None] = ()
) -> Rewrite:
    """Return the simplest program that rewrites each example's old value to its new value.

    Args:
        examples: A mapping from old to new values, or pairs of them. One example for each format
            is often enough. The limits are 100 examples and 1,000 characters in a value.
        values: The column's values. They decide between programs that agree on `examples`.

    Raises:
        InputError: If `examples` is empty, exceeds a limit, or gives one value two outputs.
    """
    validated = _validate_examples(examples)
    texts = (text for text in count_texts(values) if len(text) <= MAX_TEXT_LENGTH)
    # A hash orders the values, so that the sample does not depend on the order of the rows.
    sampled = nsmallest(_SAMPLE_SIZE, texts, key=lambda text: crc32(text.encode(errors="replace")))
    sample = Evaluator(list(dict.fromkeys([*(example.value for example in validated), *sampled])))
    groups: list[_Group] = []
    for example in validated:
        _add_example(groups, example, sample)
    groups = [_refine_group(group, sample) for group in groups]
    return Rewrite(_build_branches(groups, sample.values))


def _validate_examples(examples: Mapping[str, str] | Iterable[tuple[str, str]]) -> list[Example]:
    outputs: dict[str, str] = {}
    for pair in examples.items() if isinstance(examples, Mapping) else examples:
        is_pair = isinstance(pair, tuple | list) and len(pair) == 2
        if not (is_pair and all(isinstance(text, str) for text in pair)):
            raise InputError(f"An example must be two strings, old and new, got {pair!r}.")
        value, output = pair
        if max(len(value), len(output)) > MAX_TEXT_LENGTH:
            raise InputError(
                f"The example for {value[:40]!r} exceeds {MAX_TEXT_LENGTH} characters."
            )
        if outputs.setdefault(value, output) != output:
            raise InputError(
                f"Contradictory examples: {value!r} becomes both {outputs[value]!r} and "
                f"{output!r}. Remove one of them."
            )
    require(
        1 <= len(outputs) <= MAX_BRANCH_COUNT,
        f"`examples` must have 1 to {MAX_BRANCH_COUNT} entries, got {len(outputs)}.",
    )
    return [Example(*pair) for pair in outputs.items()]


def _add_example(groups: list[_Group], example: Example, sample: Evaluator) -> None:
    """Add `example` to the group that it makes least more costly, or to a new group."""
    for group in groups:
        if not group.is_constant and Branch(group.parts)(example.value) == example.output:
            group.examples.append(example)
            return
    single = _learn_group([example], sample) or _Group([example], (example.output,), 0)
    best_index, best_group, best_increase = len(groups), single, single.cost + _BRANCH_COST
    indices = sorted(range(len(groups)), key=lambda i: groups[i].parts != single.parts)
    for index in indices[:_MAX_JOIN_ATTEMPT_COUNT]:
        joined = _learn_group([example, *groups[index].examples], sample)
        if joined and (increase := joined.cost - groups[index].cost) < best_increase:
            best_index, best_group, best_increase = index, joined, increase
    groups[best_index : best_index + 1] = [best_group]


def _refine_group(group: _Group, sample: Evaluator) -> _Group:
    """Learn `group` again from only the values that pass its guard."""
    values = list(filter(build_guard(group.parts, group.values), sample.values))
    if len(values) == len(sample.values):
        return group
    return _learn_group(group.examples, Evaluator(values)) or group


def _learn_group(examples: list[Example], sample: Evaluator) -> _Group | None:
    """Return the cheapest parts that give the outputs of all `examples`, if there are any."""
    evaluator = Evaluator([example.value for example in examples])
    outputs, seeds = [example.output for example in examples], examples[:_MAX_SEED_COUNT]
    substrings = find_substrings(seeds, evaluator, sample)
    texts = [atom for seed in seeds for atom in enumerate_text_atoms(seed, substrings, sample)]
    numbers = [atom for seed in seeds for atom in enumerate_number_atoms(seed, sample)]
    dates = [atom for seed in seeds for atom in enumerate_date_atoms(seed, sample)]
    digits = [atom for atom in texts if Keep("digits") in atom.steps]
    phones = [atom for atom in digits if Find("phone") in atom.steps]
    candidates = []
    # The cost of the outputs is known only for a whole path, so the families compete as wholes too.
    for atoms in (chain(texts, numbers, dates), dates, digits, phones):
        path = find_cheapest_path(outputs, _group_atoms(atoms, evaluator, outputs))
        if path and len(path.parts) <= MAX_PART_COUNT:
            cost = path.cost + _compute_output_cost(path.parts, examples, sample.values)
            candidates.append(_Group(examples, path.parts, cost))
    return min(candidates, key=lambda group: group.cost, default=None)


def _compute_output_cost(
    parts: tuple[Part, ...], examples: list[Example], sample: list[str]
) -> float:
    """Return the cost of values that the guard rejects, or whose numeric output is malformed."""
    guard, branch = build_guard(parts, [example.value for example in examples]), Branch(parts)
    templates = {compute_template(example.output) for example in examples}
    is_numeric_code = all(_NUMERIC_CODE.fullmatch(template) for template in templates)
    cost = 0.0
    for value in sample:
        if not guard(value):
            cost += FAILURE_COST
        elif (
            is_numeric_code
            and (output := branch(value))
            and compute_template(output) not in templates
        ):
            cost += 2 * FAILURE_COST
    return cost / len(sample)


def _group_atoms(atoms: Iterable[Atom], examples: Evaluator, outputs: list[str]) -> AtomsByResults:
    """Return the cheapest of the `atoms` whose results occur in `outputs`, by their results."""
    groups = defaultdict(list)
    for atom in dict.fromkeys(atoms):
        results = tuple(text or "" for text in examples.compute_results(atom.steps))
        if all(results) and all(map(str.__contains__, outputs, results, strict=True)):
            groups[results].append(atom)
    return {
        results: nsmallest(_MAX_ATOM_COUNT, group, key=lambda atom: atom.total_cost)
        for results, group in groups.items()
    }


def _build_branches(groups: list[_Group], sample: list[str]) -> tuple[Branch, ...]:
    """Order the branches, most specific first, so that none takes the examples of a later one."""
    computed_values = [value for group in groups if not group.is_constant for value in group.values]
    remaining = []
    for group in groups:
        if group.is_constant:
            others = [value for other in groups if other is not group for value in other.values]
            guard = build_constant_guard(group.values, others, sample)
            if not computed_values and not guard.contains:
                guard = Condition(equals=tuple(group.values))
        else:
            guard = build_guard(group.parts, group.values)
        if not all(value.strip() for value in group.values):
            guard = Condition(equals=tuple(group.values))
        remaining.append((group, Branch(group.parts, guard)))
    branches = []
    while remaining:
        options: list[tuple[tuple[int, ...], int, Branch]] = []
        for group, branch in remaining:
            others = [v for other, _ in remaining if other is not group for v in other.values]
            restricted = restrict_branch(branch, group.values, others, sample)
            if restricted is branch:
                options = [((), remaining.index((group, branch)), branch)]
                break
            condition = restricted.condition
            is_narrow = bool(condition.templates or condition.length)
            # Of two groups that only their values separate, the larger one is the default.
            options.append(((len(condition.equals), is_narrow), len(options), restricted))
        _, index, branch = min(options)
        branches.append(branch)
        del remaining[index]
    return tuple(branches)
