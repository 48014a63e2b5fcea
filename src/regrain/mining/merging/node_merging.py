"""Best-first merging of similar nodes, with one step of backtracking.

A priority queue holds the score of every mergeable pair. A merge changes only the signatures of
its neighbours, so all other scores are reused.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from heapq import heappop, heappush
from itertools import count
from operator import attrgetter

from regrain.mining.merging.automaton import SymbolAutomaton, SymbolNode

DEFAULT_THRESHOLD = 0.45
_TYPE_WEIGHT, _JACCARD_WEIGHT = 0.1, 0.3

type _Signature = tuple[int, int, int]  # the symbols of the predecessors, the node, the successors
type _Pair = tuple[SymbolNode, SymbolNode]


def _compute_signature(node: SymbolNode) -> _Signature:
    left = right = 0
    for source in node.predecessors:
        left |= source.symbols
    for target in node.successors:
        right |= target.symbols
    return left, node.symbols, right


def _compute_similarity(first: _Signature, second: _Signature) -> float:
    """Return the paper's weighted sum of Jaccard indices, for two nodes of one type."""
    (left, symbols, right), (left2, symbols2, right2) = first, second
    return (
        _TYPE_WEIGHT
        + _JACCARD_WEIGHT * (left & left2).bit_count() / (left | left2).bit_count()
        + _JACCARD_WEIGHT * (symbols & symbols2).bit_count() / (symbols | symbols2).bit_count()
        + _JACCARD_WEIGHT * (right & right2).bit_count() / (right | right2).bit_count()
    )


class NodeMerger:
    def __init__(self, automaton: SymbolAutomaton, threshold: float = DEFAULT_THRESHOLD) -> None:
        self.step_counts: Counter[str] = Counter()  # backtracks, and generalisations by direction
        self._automaton = automaton
        self._threshold = threshold + 1e-9  # rejects an equal score despite rounding errors
        self._signatures: dict[Hashable, dict[SymbolNode, _Signature]] = defaultdict(dict)
        self._queue: list[tuple[float, int, SymbolNode, _Signature, SymbolNode, _Signature]] = []
        self._tie_breaker = count()
        self._update_scores(automaton.nodes)

    def merge_all(self, find_class: Callable[[int], int] | None = None) -> None:
        """Merge while any pair exceeds the threshold, and generalise only when none does.

        `find_class` maps symbols to the class of which they are a significant part, or to 0.
        """
        while True:
            if best := self._peek_best():
                heappop(self._queue)
                second = self._peek_best()
                # Swap the two merges if only that order keeps both possible.
                if second and not self._can_follow(second, best) and self._can_follow(best, second):
                    self.step_counts["backtracks"] += 1
                    self._merge_nodes(second)
                    self._enqueue_pairs(*(node for node in best if node in self._automaton))
                else:
                    self._merge_nodes(best)
            elif not (find_class and self._generalize_neighbours(find_class)):
                return

    def _peek_best(self) -> _Pair | None:
        """Return the first pair of the queue, after discarding stale entries."""
        while self._queue:
            _, _, node, signature, other, other_signature = self._queue[0]
            signatures = self._signatures[node.group]
            if signatures.get(node) is signature and signatures.get(other) is other_signature:
                return node, other
            heappop(self._queue)
        return None

    def _can_follow(self, pair: _Pair, earlier: _Pair) -> bool:
        """Return whether `pair` would still exceed the threshold after merging `earlier`."""
        near = (x is y or y in x.successors or y in x.predecessors for x in pair for y in earlier)
        if not any(near):
            return True
        merged = self._automaton.merge_nodes(earlier)
        first, second = (_compute_signature(merged if node in earlier else node) for node in pair)
        self._automaton.undo_merge(merged, earlier)
        return _compute_similarity(first, second) > self._threshold

    def _merge_nodes(self, parents: Sequence[SymbolNode], class_symbols: int = 0) -> None:
        merged = self._automaton.merge_nodes(parents)
        merged.symbols |= class_symbols
        merged.is_class |= bool(class_symbols)
        for parent in parents:
            del self._signatures[parent.group][parent]
        affected = {merged, *merged.predecessors, *merged.successors}
        self._update_scores(sorted(affected, key=attrgetter("id")))

    def _update_scores(self, nodes: Iterable[SymbolNode]) -> None:
        """Score each of `nodes` whose signature changed against the rest of its group."""
        signatures = {node: _compute_signature(node) for node in nodes if node in self._automaton}
        changed = [n for n, new in signatures.items() if self._signatures[n.group].get(n) != new]
        for node in changed:
            self._signatures[node.group].pop(node, None)
        # One Jaccard term cannot reach the usual thresholds, so bit tests exclude most pairs.
        one_term_suffices = self._threshold < _TYPE_WEIGHT + _JACCARD_WEIGHT
        for node in changed:
            group, (left, symbols, right) = self._signatures[node.group], signatures[node]
            candidates = [
                other
                for other, (left2, symbols2, right2) in group.items()
                if symbols & symbols2 or (left & left2 and right & right2) or one_term_suffices
            ]
            group[node] = signatures[node]
            self._enqueue_pairs(node, *candidates)

    def _enqueue_pairs(self, node: SymbolNode, *others: SymbolNode) -> None:
        group = self._signatures[node.group]
        signature = group[node]
        for other in others:
            if (score := _compute_similarity(signature, group[other])) > self._threshold:
                entry = -score, next(self._tie_breaker), other, group[other], node, signature
                heappush(self._queue, entry)

    def _generalize_neighbours(self, find_class: Callable[[int], int]) -> bool:
        """Merge the first set of successors or predecessors that covers much of one class."""
        automaton = self._automaton
        for direction in ("successors", "predecessors"):
            for node in (automaton.start, *automaton.nodes, automaton.end):
                groups = defaultdict(list)
                for neighbour in sorted(getattr(node, direction), key=attrgetter("id")):
                    if neighbour in automaton:
                        groups[neighbour.group].append(neighbour)
                for group in groups.values():
                    symbols = 0
                    for neighbour in group:
                        symbols |= neighbour.symbols
                    is_generalized = all(neighbour.is_class for neighbour in group)
                    if not is_generalized and (class_symbols := find_class(symbols)):
                        self.step_counts[direction] += 1
                        self._merge_nodes(group, class_symbols)
                        return True
        return False
