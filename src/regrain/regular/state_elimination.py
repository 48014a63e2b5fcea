"""State elimination: converts an automaton to an expression.

Throughout, the labels on the paths from the entry to the exit spell the automaton's language. The
state whose deletion adds min_count goes first (Delgado and Morais), and ties go by the order of the
edges, so the same edges always give the same expression.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from heapq import heapify, heappop, heappush

from regrain.regular.simplifier import simplify
from regrain.regular.syntax_tree import (
    EMPTY,
    MAX_DEPTH,
    NOTHING,
    Expression,
    ExpressionTooLargeError,
    choice,
    repeat,
    sequence,
)

type Edge = tuple[Hashable, Expression, Hashable]
_ENTRY, _EXIT = -1, -2


def eliminate_states(
    edges: Iterable[Edge], start: Hashable, finals: Iterable[Hashable], limit: int = 5000
) -> Expression:
    """Convert the automaton of `edges`, `start` and `finals`. Raises TooLarge past size `limit`."""
    indices = {start: 0}
    indexed_edges = [
        (indices.setdefault(source, len(indices)), label, indices.setdefault(target, len(indices)))
        for source, label, target in edges
        if label != NOTHING
    ]
    indexed_edges.append((_ENTRY, EMPTY, 0))
    final_indices = sorted(indices[state] for state in finals if state in indices)
    indexed_edges.extend((state, EMPTY, _EXIT) for state in final_indices)
    graph = _GeneralizedNfa(_remove_dead_edges(indexed_edges), limit)

    costs = {state: graph.compute_cost(state) for state in list(graph.outgoing) if state >= 0}
    queue = [(state_cost, -state) for state, state_cost in costs.items()]
    heapify(queue)
    while queue:
        state_cost, negated = heappop(queue)
        if costs.get(-negated) == state_cost:
            del costs[-negated]
            for neighbour in graph.delete(-negated):
                if neighbour in costs:
                    costs[neighbour] = graph.compute_cost(neighbour)
                    heappush(queue, (costs[neighbour], -neighbour))
    return simplify(graph.outgoing[_ENTRY].get(_EXIT, NOTHING))


def find_reachable(start: int, neighbours: Mapping[int, Iterable[int]]) -> set[int]:
    visited, pending = {start}, [start]
    while pending:
        for neighbour in neighbours.get(pending.pop(), ()):
            if neighbour not in visited:
                visited.add(neighbour)
                pending.append(neighbour)
    return visited


def _remove_dead_edges(
    edges: list[tuple[int, Expression, int]],
) -> list[tuple[int, Expression, int]]:
    """Return the edges that lie on a path from the entry to the exit."""
    forward, backward = defaultdict(list), defaultdict(list)
    for source, _, target in edges:
        forward[source].append(target)
        backward[target].append(source)
    live = find_reachable(_ENTRY, forward) & find_reachable(_EXIT, backward)
    return [edge for edge in edges if edge[0] in live and edge[2] in live]


class _GeneralizedNfa:
    """At most one edge joins two states. A state's edge to itself is kept apart, as its loop."""

    def __init__(self, edges: list[tuple[int, Expression, int]], limit: int) -> None:
        self.outgoing: dict[int, dict[int, Expression]] = defaultdict(dict)
        self._incoming: dict[int, dict[int, Expression]] = defaultdict(dict)
        self._loops: dict[int, Expression] = {}
        self._limit = limit
        self._size = 0
        for edge in edges:
            self._add_edge(*edge)

    def compute_cost(self, state: int) -> tuple[int, int]:
        """Return the label growth that deleting `state` causes, and its labels' size."""
        incoming, outgoing = self._incoming[state], self.outgoing[state]
        before = sum(label.size for label in incoming.values())
        after = sum(label.size for label in outgoing.values())
        loop = self._loops[state].size if state in self._loops else 0
        path_count = len(incoming) * len(outgoing)
        growth = (
            before * (len(outgoing) - 1) + after * (len(incoming) - 1) + loop * (path_count - 1)
        )
        return growth, before + after

    def delete(self, state: int) -> list[int]:
        """Join each incoming edge to each outgoing one. Return the state's neighbours."""
        incoming, outgoing = self._incoming.pop(state), self.outgoing.pop(state)
        loop = self._loops.pop(state, EMPTY)
        self._size -= sum(label.size for label in (loop, *incoming.values(), *outgoing.values()))
        loop = repeat(loop, 0, None)
        for target in outgoing:
            del self._incoming[target][state]
        for source, before in incoming.items():
            del self.outgoing[source][state]
            for target, after in outgoing.items():
                self._add_edge(source, sequence(before, loop, after), target)
        return [*incoming, *outgoing]

    def _add_edge(self, source: int, label: Expression, target: int) -> None:
        labels = self._loops if source == target else self.outgoing[source]
        if target in labels:
            self._size -= labels[target].size
            label = choice(labels[target], label)
        self._size += label.size
        # Every label ends up in the result, so their sum tells early that it will be too large.
        if self._size > self._limit or label.depth > MAX_DEPTH:
            raise ExpressionTooLargeError(
                f"The regex would have over {self._limit:,} symbols or {MAX_DEPTH} levels of "
                "nesting. Use the automaton itself."
            )
        labels[target] = label
        if source != target:
            self._incoming[target][source] = label
