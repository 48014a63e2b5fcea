"""DFA identification as graph colouring in SAT, solved by CaDiCaL.

Clause learning helps on large, sparse alphabets, where a merge compares few labels. Symmetry
breaking fixes the colours of a clique of conflicting nodes and orders the remaining colours.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, combinations, islice, product

import numpy as np
lazy from pysat.solvers import Cadical195

from regrain.inference.search.branch_and_bound import DecisionTask
from regrain.inference.search.budget import SearchBudget
from regrain.inference.search.prefix_tree import ACCEPTED, PrefixTree

type Clauses = Iterator[list[int]]

# Cost of the solver's operations, in steps of the other solvers.
_STEPS_PER_CLAUSE = 150
_STEPS_PER_COMPARISON = 150
_STEPS_PER_PROPAGATION = 40
_STEPS_PER_CONFLICT = 4_000

_CLAUSES_PER_BATCH = 200
_MIN_CONFLICTS = 50
_SLICES_PER_CALL = 4  # each call restarts the solver, so it gets longer slices
_MAX_COMPARISONS = 300
_MAX_CLIQUE_CANDIDATES = 150
_MAX_ORDERED_NODES = 200
_MAX_CLAUSES = 2_000_000


def estimate_encoding_steps(tree: PrefixTree, max_states: int) -> float:
    """Return the steps needed to encode `tree`, or infinity above `_MAX_CLAUSES`."""
    positions = sum(matcher.width for matcher in tree.matchers)
    row_count = tree.size + len(tree.symbols) * (max_states // 2 + 2 * positions)
    clause_count = 2 * row_count * max_states * max_states
    return clause_count * _STEPS_PER_CLAUSE if clause_count <= _MAX_CLAUSES else float("inf")


def solve_sat(tree: PrefixTree, max_states: int, budget: SearchBudget) -> DecisionTask:
    encoding = _SatEncoding(tree, max_states, budget)
    slice_end = budget.steps + budget.get_slice_steps()
    clique: list[int] = []
    for node in encoding.nodes_by_visits[:_MAX_CLIQUE_CANDIDATES]:
        if all(encoding.has_conflict(node, member) for member in clique):
            clique.append(node)
        if len(clique) > max_states:
            return None
        if budget.steps >= slice_end:
            yield
            slice_end = budget.steps + budget.get_slice_steps()
    # On the main thread CaDiCaL replaces the SIGINT handler and does not restore it.
    with Cadical195() as solver, ThreadPoolExecutor(1) as executor:
        clauses = encoding.generate_clauses(clique)
        while batch := list(islice(clauses, _CLAUSES_PER_BATCH)):
            solver.append_formula(batch)
            budget.steps += len(batch) * _STEPS_PER_CLAUSE
            if budget.steps >= slice_end:
                yield
                slice_end = budget.steps + budget.get_slice_steps()
        spent, conflicts = 0, _MIN_CONFLICTS
        while True:
            solver.conf_budget(conflicts)
            satisfiable = executor.submit(solver.solve_limited).result()
            stats = solver.accum_stats()
            previous, spent = spent, stats["conflicts"] * _STEPS_PER_CONFLICT
            spent += stats["propagations"] * _STEPS_PER_PROPAGATION
            budget.steps += spent - previous
            target_steps = _SLICES_PER_CALL * budget.get_slice_steps()
            estimate = conflicts * target_steps // (spent - previous + 1)
            conflicts = max(min(estimate, 2 * conflicts), _MIN_CONFLICTS)
            if satisfiable:
                assignment = np.array(solver.get_model()[: tree.size * max_states]) > 0
                return np.asarray(assignment.reshape(tree.size, max_states).argmax(axis=1))
            if satisfiable is not None:
                return None
            yield


class _SatEncoding:
    """CNF encoding. One root colour and deterministic transitions imply one colour per node."""

    def __init__(self, tree: PrefixTree, max_states: int, budget: SearchBudget) -> None:
        self._budget = budget
        self._tree, self._states, self._variable_count = tree, range(max_states), 0
        self._parent, self._symbol = tree.parent.tolist(), tree.symbol.tolist()
        self._label = tree.label.tolist()
        self._children: list[dict[int, int]] = [{} for _ in range(tree.size)]
        for node in range(1, tree.size):
            self._children[self._parent[node]][self._symbol[node]] = node
        self.nodes_by_visits = np.argsort(-tree.visit_counts, kind="stable").tolist()
        self._colour = self._allocate(tree.size)
        self._accepting = self._allocate(1)[0]
        self._transitions = [self._allocate(max_states) for _ in tree.symbols]

    def has_conflict(self, first: int, second: int) -> bool:
        """Return whether a bounded comparison proves that two nodes cannot share a state."""
        if 0 in (first, second):
            if self._tree.strict:
                return True
        elif self._tree.typed and self._symbol[first] != self._symbol[second]:
            return True
        queue = [(first, second)]
        for first, second in islice(queue, _MAX_COMPARISONS):
            self._budget.steps += _STEPS_PER_COMPARISON
            if self._label[first] * self._label[second] < 0:
                return True
            left, right = self._children[first], self._children[second]
            queue += [(left[symbol], right[symbol]) for symbol in left.keys() & right.keys()]
        return False

    def generate_clauses(self, clique: list[int]) -> Clauses:
        allowed = []
        for node, colours in enumerate(self._colour):
            if node in clique:
                excluded = set(self._states) - {clique.index(node)}
            else:
                excluded = {i for i, other in enumerate(clique) if self.has_conflict(node, other)}
            allowed.append([state for state in self._states if state not in excluded])
            yield from ([-colours[state]] for state in sorted(excluded))
            yield colours
            if sign := self._label[node] * ACCEPTED:
                yield from ([-colours[s], sign * self._accepting[s]] for s in allowed[node])
            if node:
                yield from self._encode_transition(node, allowed[self._parent[node]], allowed[node])
        yield from _encode_at_most_one(self._colour[0])
        for row in chain.from_iterable(self._transitions):
            yield from _encode_at_most_one(row)
        yield from self._encode_colour_order(len(clique))
        yield from self._encode_types()
        yield from self._encode_gap_patterns()

    def _allocate(self, row_count: int) -> list[list[int]]:
        """Allocate `row_count` rows of variables, with one variable per state in each."""
        width, first = len(self._states), self._variable_count + 1
        self._variable_count += row_count * width
        return [list(range(v, v + width)) for v in range(first, self._variable_count + 1, width)]

    def _encode_transition(self, node: int, sources: list[int], targets: list[int]) -> Clauses:
        parent, child = self._colour[self._parent[node]], self._colour[node]
        for source in sources:
            transition, not_source = self._transitions[self._symbol[node]][source], -parent[source]
            for target in targets:
                yield [not_source, -child[target], transition[target]]
                yield [not_source, -transition[target], child[target]]

    def _encode_colour_order(self, clique_size: int) -> Clauses:
        """A node may take a free colour only if a more visited node has the preceding colour."""
        nodes = self.nodes_by_visits[:_MAX_ORDERED_NODES]
        used = self._allocate(len(nodes) + 1)
        for state in self._states[clique_size:-1]:
            yield [-used[0][state]]
            for index, node in enumerate(nodes):
                yield [-self._colour[node][state + 1], used[index][state]]
                yield [-used[index + 1][state], used[index][state], self._colour[node][state]]

    def _encode_types(self) -> Clauses:
        if not self._tree.typed:
            return
        incoming = self._allocate(len(self._tree.symbols))
        for node, state in product(range(1, self._tree.size), self._states):
            yield [-self._colour[node][state], incoming[self._symbol[node]][state]]
        if self._tree.strict:
            incoming.append(self._colour[0])
        earlier = self._allocate(len(incoming) + 1)
        for (index, row), state in product(enumerate(incoming), self._states):
            yield [-row[state], -earlier[index][state]]
            yield [-row[state], earlier[index + 1][state]]
            yield [-earlier[index][state], earlier[index + 1][state]]

    def _encode_gap_patterns(self) -> Clauses:
        """No accepting state is reached at the final position of a gap pattern."""
        for matcher in self._tree.matchers:
            reached = self._allocate(matcher.width)
            for position, state in product(range(matcher.width), self._states):
                unreached = -reached[position][state]
                if matcher.starts >> position & 1:
                    yield [-self._colour[0][state], -unreached]
                if matcher.ends >> position & 1:
                    yield [unreached, -self._accepting[state]]
                for symbol, transition in zip(self._tree.symbols, self._transitions, strict=True):
                    next_mask = matcher.step(1 << position, symbol)
                    for successor in (p for p in (position, position + 1) if next_mask >> p & 1):
                        for edge, target in zip(transition[state], reached[successor], strict=True):
                            yield [unreached, -edge, target]


def _encode_at_most_one(variables: list[int]) -> Clauses:
    return ([-first, -second] for first, second in combinations(variables, 2))
