"""The proven lower bound on the state count and the best solutions, shared by all solvers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial

from regrain.inference.search.description_length import CodeLengths, DescriptionLength
from regrain.inference.search.prefix_tree import Array, PrefixTree, Quotient, build_quotient


@dataclass(frozen=True)
class Solution:
    automaton: Quotient
    get_scorer: Callable[[], DescriptionLength]

    @cached_property
    def length(self) -> CodeLengths:
        return self.get_scorer().compute_lengths(self.automaton)


class StateCountBounds:
    def __init__(self, tree: PrefixTree, initial_colours: Array) -> None:
        self._tree = tree
        self.get_scorer = cache(partial(DescriptionLength, tree))  # often never needed
        self.lower = tree.compute_lower_bound()
        self.smallest = self.mdl_best = self._build_solution(initial_colours)
        self.min_walk_length = math.inf

    @property
    def upper(self) -> int:
        return self.smallest.automaton.state_count

    @property
    def is_tight(self) -> bool:
        return self.lower >= self.upper

    def add_solution(self, colours: Array) -> Solution:
        solution = self._build_solution(colours)
        self.min_walk_length = min(self.min_walk_length, solution.length.by_walks)
        if solution.automaton.state_count < self.upper:
            self.smallest = solution
        if solution.length.total < self.mdl_best.length.total:
            self.mdl_best = solution
        return solution

    def record_infeasible(self, state_count: int) -> None:
        """Record the proof that no consistent DFA has at most `state_count` states."""
        self.lower = max(self.lower, state_count + 1)

    def _build_solution(self, colours: Array) -> Solution:
        return Solution(build_quotient(self._tree, colours), self.get_scorer)
