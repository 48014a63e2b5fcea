"""Enumerates the pipelines that select a substring, and ranks them as BlinkFill does.

A good pipeline selects, in the column's other values, text between the same kinds of neighbours.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from heapq import nsmallest

from regrain.rewriting.programs.step import Step
from regrain.rewriting.programs.text_steps import (
    TOKEN_REGEXES,
    After,
    Before,
    Find,
    From,
    Locator,
    Split,
    Through,
)
from regrain.rewriting.synthesis.atoms import Atom, Evaluator, Example

_TOKEN_COSTS = frozendict(
    word=1.0,
    digits=1.05,
    name=1.05,
    letters=1.1,
    alphanumeric=1.15,
    number=1.0,
    email=0.9,
    phone=0.9,
    gap=1.1,
)
_DEFAULT_TOKEN_COST = 1.35
_DELIMITER_COST, _KEYWORD_COST = 0.9, 1.0
_DELIMITER_TOKENS = ("space", "gap", "punctuation")
_MAX_INDEX = 12
_MAX_PREFIX_COUNT = 100  # distinct results of a first step that get a second
_MAX_SHORT_LENGTH = 70  # in a longer value, a second step finds only first and last occurrences
_MAX_CANDIDATE_COUNT = 24  # of the pipelines that agree on the examples
_CONTEXT_COST, _CONTENT_COST = 4.0, 2.0
_DELIMITERS = (r"[^\w\s]|[_\t\n]", r"(?:[^\w\s]|_){2,}", r" ?[^\w\s]+ ", r" [^\w\s]+")
_KEYWORDS = (r"[^\W\d_]+", r"[^\W\d_]+ ?[^\w\s]+", r"[^\w\s][^\W\d_]+")


def list_literals(value: str, sample: list[str]) -> dict[str, float]:
    """Return the cost of each delimiter in `value`, and of each word that recurs in `sample`."""
    costs = {}
    for regex in _KEYWORDS:
        for text in re.findall(regex, value):
            support = sum(text in other for other in sample)
            if support >= max(2, len(sample) / 4) and (len(text) > 1 or support == len(sample)):
                costs[text] = _KEYWORD_COST + 0.1 * (not text.isalpha())
    for regex in _DELIMITERS:
        costs |= {text: _DELIMITER_COST + 0.02 * len(text) for text in re.findall(regex, value)}
    return costs


def _list_indices(count: int, max_index: int) -> Iterator[tuple[int, float]]:
    for index in range(1, min(count, max_index) + 1):
        cost = 0.35 * min(index - 1, 2) + 0.1 * max(index - 3, 0)
        yield from ((index, cost), (-index, cost + 0.2))


@lru_cache(maxsize=8192)
def _build_steps(token: str, text: str, count: int, max_index: int) -> list[tuple[Step, float]]:
    """Return the steps for a token or literal that occurs `count` times, with their extra cost."""
    is_delimiter = token in _DELIMITER_TOKENS or bool(text)
    step_costs: dict[type[Locator], float] = {After: 0, Before: 0, From: 0.3, Through: 0.3}
    if not is_delimiter:
        step_costs = {Find: 0} | dict.fromkeys(step_costs, 0.5)
    steps: list[tuple[Step, float]] = [
        (step_type(token, text, index), cost + index_cost)
        for step_type, cost in step_costs.items()
        for index, index_cost in _list_indices(
            count, max_index if step_type is Find or is_delimiter else min(max_index, 3)
        )
    ]
    if is_delimiter:
        steps += [
            (Split(token, text, i), cost + 0.03) for i, cost in _list_indices(count + 1, max_index)
        ]
    return steps


def _list_steps(
    text: str, literals: dict[str, float], max_index: int
) -> Iterator[tuple[Step, float]]:
    targets = [
        (token, "", len(re.findall(regex, text)), _TOKEN_COSTS.get(token, _DEFAULT_TOKEN_COST))
        for token, regex in TOKEN_REGEXES.items()
    ] + [("", literal, text.count(literal), cost) for literal, cost in literals.items()]
    for token, literal, count, cost in targets:
        if count:
            for step, extra_cost in _build_steps(token, literal, count, max_index):
                yield step, cost + extra_cost


def _enumerate_substrings(example: Example, sample: list[str]) -> Iterator[Atom]:
    """Yield all pipelines of one step, and those of two whose result occurs in the output."""
    literals, output = list_literals(example.value, sample), example.output.casefold()
    prefixes = defaultdict(list)
    yield Atom((), 0.5)
    for step, cost in _list_steps(example.value, literals, _MAX_INDEX):
        if text := step(example.value):
            yield (atom := Atom((step,), cost))
            if text != example.value and not text.isalpha() and not text.isdigit():
                prefixes[text].append(atom)
    output_tokens = set(re.findall(r"[^\W_]+", output))
    for text in nsmallest(
        _MAX_PREFIX_COUNT, prefixes, key=lambda text: min(atom.cost for atom in prefixes[text])
    ):
        atoms = prefixes[text]
        tokens = re.findall(r"[^\W\d_]+|\d+", text.casefold())
        if not any(
            len(token) > 1 or token in output_tokens
            for token in tokens[:2] + tokens[-2:]
            if token in output
        ):
            continue
        for step, cost in _list_steps(
            text, literals, 2 if len(example.value) <= _MAX_SHORT_LENGTH else 1
        ):
            if (result := step(text)) and result != text and result.casefold() in output:
                for atom in nsmallest(4, atoms, key=lambda atom: atom.cost):
                    yield atom.extend(cost - 0.3, step)


def find_substrings(seeds: list[Example], examples: Evaluator, sample: Evaluator) -> list[Atom]:
    """Return the best pipeline for each distinct tuple of results on `examples`."""
    groups = defaultdict(list)
    atoms = {
        atom.steps: atom for seed in seeds for atom in _enumerate_substrings(seed, sample.values)
    }
    for atom in atoms.values():
        if all(results := examples.compute_results(atom.steps)):
            groups[results].append(atom)
    best_atoms = []
    for results, group in groups.items():
        pairs = list(zip(examples.values, map(str, results), strict=True))
        contexts = {context for pair in pairs for context in _list_contexts(*pair)}
        contents = {_classify_content(result) for _, result in pairs}
        best = group[0]._replace(cost=float("inf"))
        for atom in nsmallest(_MAX_CANDIDATE_COUNT, group, key=lambda atom: atom.cost):
            if atom.cost >= best.cost:
                break
            cost = atom.cost + sample.compute_failure_cost(atom.steps)
            for value, result in zip(
                sample.values, sample.compute_results(atom.steps), strict=True
            ):
                if result:
                    penalty = _CONTEXT_COST * contexts.isdisjoint(_list_contexts(value, result))
                    penalty += _CONTENT_COST * (_classify_content(result) not in contents)
                    cost += penalty / len(sample.values)
            if cost < best.cost:
                best = atom._replace(cost=cost)
        best_atoms.append(best)
    return best_atoms


def _list_contexts(value: str, substring: str) -> Iterator[tuple[str, str]]:
    """Yield the classes of the characters around each occurrence of `substring` in `value`."""
    start = value.find(substring)
    while start >= 0:
        end = start + len(substring)
        yield (
            _classify_neighbour(value[start - 1 : start]),
            _classify_neighbour(value[end : end + 1]),
        )
        start = value.find(substring, end)


def _classify_neighbour(char: str) -> str:
    return "9" if char.isdigit() else "a" if char.isalpha() else char.strip()


@lru_cache(maxsize=8192)
def _classify_content(text: str) -> tuple[bool, bool]:
    return any(map(str.isdigit, text)), any(map(str.isalpha, text))
