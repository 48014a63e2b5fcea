"""An automaton whose nodes emit symbols, and whose edges record the words that traverse them.

Merging only adds paths, so the automaton always accepts the words that it was built from. Sets of
symbols and of words are bitsets.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, pairwise
from operator import attrgetter

from regrain.mining.merging.position_constraints import Position, Word
from regrain.regular import (
    EMPTY,
    Expression,
    ExpressionTooLargeError,
    eliminate_states,
    repeat,
    to_regex,
)

_MAX_EXPRESSION_SIZE = 400


@dataclass(slots=True, eq=False)
class SymbolNode:
    id: int
    group: Hashable  # position and symbol type; only nodes of one group may merge
    symbols: int
    is_class: bool = False  # it emits the whole character class of its symbols
    predecessors: dict[SymbolNode, int] = field(default_factory=dict)  # with each edge's words
    successors: dict[SymbolNode, int] = field(default_factory=dict)


def iter_bits(bitset: int) -> Iterator[int]:
    """Yield the indices of the set bits of `bitset`, in ascending order."""
    while bitset:
        yield (bitset & -bitset).bit_length() - 1
        bitset &= bitset - 1


class SymbolAutomaton:
    def __init__(
        self, words: list[Word], positions: dict[Word, list[Position]], types: Sequence[Hashable]
    ) -> None:
        """Build one path per word, given the `positions` and `types` of its symbols.

        Nodes with the same trigram score 1, so they would merge first, without changing any other
        score. They are therefore created as one node.
        """
        self._ids = count()
        self.start = SymbolNode(next(self._ids), "start", 1 << len(types))
        self.end = SymbolNode(next(self._ids), "end", 2 << len(types))
        nodes: dict[Hashable, SymbolNode] = {}
        for word_index, word in enumerate(words):
            path, padded = [self.start], (-1, *word, -1)
            for index, (symbol, position) in enumerate(zip(word, positions[word], strict=True)):
                if (key := (position, padded[index : index + 3])) not in nodes:
                    nodes[key] = SymbolNode(next(self._ids), (position, types[symbol]), 1 << symbol)
                path.append(nodes[key])
            for source, target in pairwise([*path, self.end]):
                _add_edge(source, target, 1 << word_index)
        self._nodes = {node.id: node for node in nodes.values()}

    @property
    def nodes(self) -> list[SymbolNode]:
        """The emitting nodes, in creation order."""
        return [self._nodes[node_id] for node_id in sorted(self._nodes)]

    def __contains__(self, node: SymbolNode) -> bool:
        return node.id in self._nodes

    def merge_nodes(self, parents: Sequence[SymbolNode]) -> SymbolNode:
        """Replace `parents` by their union. They keep their own edges, for `undo_merge`."""
        merged = SymbolNode(next(self._ids), parents[0].group, 0)
        for parent in parents:
            merged.symbols |= parent.symbols
            merged.is_class |= parent.is_class
            for source, words in parent.predecessors.items():
                if source not in parents:
                    del source.successors[parent]
                    _add_edge(source, merged, words)
            for target, words in parent.successors.items():
                if target not in parents:
                    del target.predecessors[parent]
                _add_edge(merged, merged if target in parents else target, words)
            del self._nodes[parent.id]
        self._nodes[merged.id] = merged
        return merged

    def undo_merge(self, merged: SymbolNode, parents: Sequence[SymbolNode]) -> None:
        """Replace `merged`, the result of the latest merge, by its `parents`."""
        for source in merged.predecessors:
            del source.successors[merged]
        for target in merged.successors:
            del target.predecessors[merged]
        del self._nodes[merged.id]
        for parent in parents:
            self._nodes[parent.id] = parent
            for source, words in parent.predecessors.items():
                source.successors[parent] = words
            for target, words in parent.successors.items():
                target.predecessors[parent] = words

    def to_expression(self, get_label: Callable[[SymbolNode], Expression]) -> Expression | None:
        """Return the shorter of two state eliminations, or None if both are too large.

        One has a state per successor set, the other per predecessor set. `get_label` returns the
        expression that a node emits.
        """
        nodes = [self.start, *self.nodes, self.end]
        labels = {node: get_label(node) if node in self else EMPTY for node in nodes}
        # As in the paper's figure 3, a node with a self-loop emits s+.
        labels |= {node: repeat(labels[node], 1, None) for node in nodes if node in node.successors}
        order = attrgetter("symbols", "id")
        edges = [(n, to) for n in nodes for to in sorted(n.successors, key=order) if to is not n]
        by_successors = {node: frozenset(node.successors) - {node} for node in nodes}
        by_predecessors = {node: frozenset(node.predecessors) - {node} for node in nodes}
        results = []
        for states, side in ((by_successors, 1), (by_predecessors, 0)):
            moves = dict.fromkeys((states[e[0]], labels[e[side]], states[e[1]]) for e in edges)
            start, finals = states[self.start], [states[self.end]]
            with suppress(ExpressionTooLargeError):
                results.append(eliminate_states(moves, start, finals, _MAX_EXPRESSION_SIZE))
        return min(results, key=lambda expression: len(to_regex(expression)), default=None)


def _add_edge(source: SymbolNode, target: SymbolNode, words: int) -> None:
    words |= source.successors.get(target, 0)
    source.successors[target] = target.predecessors[source] = words
