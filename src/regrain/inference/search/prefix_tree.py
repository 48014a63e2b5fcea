"""The prefix tree acceptor of a sample, and its quotient automaton under a node colouring.

Nodes are numbered breadth first over the sorted symbols, so no result depends on the input order.
Node 0 is the root; any other index also identifies the node's incoming edge. No Python loop
iterates over depth, since a word may have a million symbols.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regrain.inference.gap_patterns import BitParallelMatcher, pack_patterns
from regrain.inference.sample import Sample
from regrain.jit import select_kernel

type Array = NDArray[Any]
ACCEPTED, REJECTED = 1, -1  # the label of any other node is 0


class WordPaths(NamedTuple):
    """The nodes that the words of a sample visit. Word indices follow `Sample.word_counts`."""

    nodes: Array
    """The concatenated paths, without the root."""
    order: Array
    """The word index of each path."""
    lengths: Array
    """The length of each path."""
    end_nodes: Array
    """The last node of each word."""

    def count_visits(self, weights: Array) -> Array:
        """Return, per node, the sum of the `weights` of the words that visit it."""
        symbol_weights = np.repeat(weights[self.order], self.lengths)
        visits = np.bincount(self.nodes, symbol_weights, minlength=1).astype(np.int64)
        visits[0] = weights.sum()
        return visits


@dataclass(frozen=True, eq=False)
class PrefixTree:
    """One array entry per node, and the constraints on merging nodes."""

    parent: Array
    symbol: Array
    label: Array
    accepted_visits: Array
    rejected_visits: Array
    level_starts: Array
    """The first node of each depth."""
    symbols: tuple[str, ...]
    matchers: tuple[BitParallelMatcher, ...]
    typed: bool
    """Nodes entered by different symbols never share a state."""
    strict: bool
    """No node shares the root's state."""
    paths: WordPaths
    accepted_ends: Array
    """The number of accepted words that end at each node."""
    margins: Array | None = None
    """If labels are evidence instead of constraints: accepted minus rejected ends at each node."""

    @property
    def size(self) -> int:
        return len(self.parent)

    @property
    def visit_counts(self) -> Array:
        return np.asarray(self.accepted_visits + self.rejected_visits)

    def propagate_to_descendants(self, mask: Array) -> Array:
        """Return whether `mask` is set at each node or at an ancestor, by pointer jumping."""
        ancestor = self.parent
        while ancestor.any():
            mask = mask | mask[ancestor]
            ancestor = ancestor[ancestor]
        return mask

    def compute_lower_bound(self) -> int:
        """Count one state per node type, and a second if it ends words with both labels."""
        types = self.symbol + 1 if self.typed else np.ones(self.size, np.int64)
        types[0] = 0 if self.typed else 1
        mixed = np.intersect1d(types[self.label == ACCEPTED], types[self.label == REJECTED])
        return max((len(self.symbols) if self.typed else 1) + self.strict + len(mixed), 1)

    @cached_property
    def matcher_positions(self) -> tuple[tuple[Array, Array], ...]:
        """Per matcher: the position mask of each symbol, and the positions reached at each node."""
        positions = []
        for matcher in self.matchers:
            masks = np.array([matcher.symbol_masks.get(s, 0) for s in self.symbols], np.int64)
            reached = np.full(self.size, matcher.starts)
            advance = select_kernel(_advance, 4 * self.size)
            advance(self.parent, self.symbol, masks, matcher.gaps, reached)
            positions.append((masks, reached))
        return tuple(positions)


def _advance(parent: Array, symbol: Array, masks: Array, gaps: int, reached: Array) -> None:
    for node in range(1, len(parent)):
        positions = reached[parent[node]]
        reached[node] = (positions & masks[symbol[node]]) << 1 | positions & gaps


def _prepend_zero(numbers: Array) -> Array:
    return np.concatenate(([0], numbers), dtype=np.int64)


def build_prefix_tree(sample: Sample, degree: str) -> PrefixTree:
    """Return the prefix tree of `sample` with the merge constraints of `degree`."""
    text, lengths, order = _sort_words(sample)
    starts = np.cumsum(lengths) - lengths
    depth = np.arange(len(text)) - np.repeat(starts, lengths)
    is_new = _find_new_symbols(text, lengths, depth)

    # Within one depth, each symbol reaches the node created by the latest new symbol.
    by_depth = np.argsort(depth.astype(np.min_scalar_type(lengths.max(initial=0))), kind="stable")
    visits = np.empty(len(text), np.int32)
    visits[by_depth] = np.cumsum(is_new[by_depth])
    creators = by_depth[is_new[by_depth]]
    parent = _prepend_zero(np.where(depth[creators] > 0, visits[creators - 1], 0))
    symbol = _prepend_zero(text[creators])
    level_starts = _prepend_zero(1 + np.flatnonzero(np.diff(depth[creators] + 1, prepend=0)))

    ends = np.empty(len(order), np.int64)
    ends[order] = np.where(lengths > 0, _prepend_zero(visits)[starts + lengths], 0)
    paths = WordPaths(visits, order, lengths, ends)
    is_accepted = np.arange(len(order)) < len(sample.accepted)
    label = np.zeros(len(parent), np.int8)
    label[ends] = np.where(is_accepted, ACCEPTED, REJECTED)
    accepted, rejected = paths.count_visits(is_accepted), paths.count_visits(~is_accepted)
    arrays = parent, symbol, label, accepted, rejected, level_starts
    constraints = pack_patterns(sample.gap_patterns), degree != "loose", degree == "strict"
    return PrefixTree(*arrays, sample.symbols, *constraints, paths, label == ACCEPTED)


def split_word_counts(sample: Sample) -> tuple[Array, Array]:
    """Return the accepted and the rejected occurrences of each word of `sample`."""
    counts = np.array(sample.word_counts, np.int64)
    accepted_counts = np.where(np.arange(len(counts)) < len(sample.accepted), counts, 0)
    return accepted_counts, counts - accepted_counts


def relax_labels(tree: PrefixTree, sample: Sample) -> PrefixTree:
    """Return `tree` with the repeated words of `sample` counted, and no label conflicts."""
    accepted_counts, rejected_counts = split_word_counts(sample)
    accepted_ends, rejected_ends = (
        np.bincount(tree.paths.end_nodes, counts, tree.size).astype(np.int64)
        for counts in (accepted_counts, rejected_counts)
    )
    return replace(
        tree,
        label=np.where(accepted_ends > 0, ACCEPTED, 0),  # gap patterns remain constraints
        accepted_visits=tree.paths.count_visits(accepted_counts),
        rejected_visits=tree.paths.count_visits(rejected_counts),
        accepted_ends=accepted_ends,
        margins=accepted_ends - rejected_ends,
    )


def _sort_words(sample: Sample) -> tuple[Array, Array, Array]:
    """Return the concatenated symbols, lengths and indices of the words in lexicographic order."""
    words = sample.accepted + sample.rejected
    codes = {symbol: index for index, symbol in enumerate(sample.symbols)}
    lengths = np.fromiter(map(len, words), np.int64, len(words))
    # Big-endian bytes sort as the words do, and much faster.
    dtype = np.min_scalar_type(len(codes)).newbyteorder(">")
    packed = np.fromiter(map(codes.__getitem__, chain.from_iterable(words)), dtype).tobytes()
    offsets = _prepend_zero(np.cumsum(lengths)) * dtype.itemsize
    keys = [packed[start:end] for start, end in pairwise(offsets.tolist())]
    ranked = sorted(range(len(words)), key=keys.__getitem__)
    text = np.frombuffer(b"".join(map(keys.__getitem__, ranked)), dtype)
    order = np.array(ranked, np.int64)
    return text, lengths[order], order


def _find_new_symbols(text: Array, lengths: Array, depth: Array) -> Array:
    """Return whether each symbol lies beyond its word's common prefix with the previous word."""
    index = np.arange(len(text))
    previous_length = np.repeat(_prepend_zero(lengths)[:-1], lengths)
    differs = (depth >= previous_length) | (text != text[index - previous_length])
    latest_difference = np.maximum.accumulate(np.where(differs, index, -1))
    return np.asarray(latest_difference >= index - depth)


@dataclass(frozen=True, eq=False)
class Quotient:
    """A quotient automaton as arrays. States are numbered by their first tree node."""

    source: Array
    symbol: Array
    target: Array
    accepted_uses: Array
    rejected_uses: Array
    accepted_ends: Array
    """Per state, the number of accepted words that end there. The arrays above are per edge."""
    node_states: Array
    node_edges: Array
    """Per node except the root, the index of its incoming edge."""

    @property
    def state_count(self) -> int:
        return len(self.accepted_ends)

    def sum_by_edge(self, node_values: Array) -> Array:
        """Return, per edge, the sum of `node_values` over the nodes that it enters."""
        return np.bincount(self.node_edges, node_values[1:], len(self.source)).astype(np.int64)

    def sum_by_state(self, node_values: Array) -> Array:
        """Return, per state, the sum of `node_values` over its nodes."""
        return np.bincount(self.node_states, node_values, self.state_count).astype(np.int64)


def build_quotient(tree: PrefixTree, colours: Array) -> Quotient:
    """Return the automaton that merges the nodes of `tree` with equal `colours`."""
    first_nodes = np.full(int(colours.max()) + 1, tree.size)
    np.minimum.at(first_nodes, colours, np.arange(tree.size))
    representative = first_nodes[colours]
    state = (np.cumsum(representative == np.arange(tree.size)) - 1)[representative]
    width = max(len(tree.symbols), 1)
    keys, edge = np.unique(state[tree.parent[1:]] * width + tree.symbol[1:], return_inverse=True)
    target = np.empty(len(keys), np.int64)
    target[edge] = state[1:]
    accepted, rejected = (
        np.bincount(edge, visits[1:], len(keys)).astype(np.int64)
        for visits in (tree.accepted_visits, tree.rejected_visits)
    )
    ends = np.bincount(state, tree.accepted_ends).astype(np.int64)
    return Quotient(keys // width, keys % width, target, accepted, rejected, ends, state, edge)


def redirect_rejected_edges(tree: PrefixTree, dfa: Quotient) -> Quotient:
    """Redirect edges used only by rejected words to a dead state, if `dfa` already has one.

    The sample does not constrain such an edge, and a live target would accept words without
    evidence. A typed tree is left unchanged, since a typed state has one incoming symbol.
    """
    live = np.union1d(dfa.target[dfa.accepted_uses > 0], 0)
    if tree.typed or len(live) == dfa.state_count:
        return dfa
    is_dead = tree.propagate_to_descendants(np.r_[False, dfa.accepted_uses[dfa.node_edges] == 0])
    return build_quotient(tree, np.where(is_dead, dfa.state_count, dfa.node_states))
