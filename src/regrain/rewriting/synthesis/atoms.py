"""Atoms, the candidates for one part of an output, and the evidence that ranks them.

Costs are description lengths in arbitrary units: selecting the first word costs 1.
"""

from collections.abc import Hashable
from typing import NamedTuple

from regrain.rewriting.programs.step import Pipeline, Step

FAILURE_COST = 6.0
"""The cost of giving no result for any of the column's values."""


class Example(NamedTuple):
    value: str
    output: str


class Atom(NamedTuple):
    """A pipeline with its cost. Consecutive atoms pay once for a common prefix of `sources`."""

    steps: Pipeline
    cost: float
    sources: tuple[tuple[Hashable, float], ...] = ()
    span: tuple[int, int] | None = None  # of a slice, in its source

    @property
    def total_cost(self) -> float:
        return self.cost + sum(cost for _, cost in self.sources)

    def extend(self, cost: float, *steps: Step) -> Atom:
        return self._replace(steps=self.steps + steps, cost=self.cost + cost)


class Evaluator:
    """Runs pipelines on fixed `values`, and memoises the results of each prefix."""

    def __init__(self, values: list[str]) -> None:
        self.values = values
        self._results: dict[Pipeline, tuple[str | None, ...]] = {(): tuple(values)}

    def compute_results(self, steps: Pipeline) -> tuple[str | None, ...]:
        if (results := self._results.get(steps)) is None:
            inputs = self.compute_results(steps[:-1])
            results = self._results[steps] = tuple(
                [(text and steps[-1](text)) or None for text in inputs]
            )
        return results

    def compute_failure_cost(self, steps: Pipeline) -> float:
        return FAILURE_COST * self.compute_results(steps).count(None) / len(self.values)
