"""Reduces a quotient automaton to the part that its accepted inliers use, and minimises it."""

from dataclasses import replace

import numpy as np

from regrain.inference.sample import Sample
from regrain.inference.search.prefix_tree import (
    Array,
    PrefixTree,
    Quotient,
    build_quotient,
    split_word_counts,
)

_MAX_MINIMISED_STATES = 1_000  # Moore's algorithm is quadratic; more remain only after a timeout


def prune_automaton(
    tree: PrefixTree, sample: Sample, dfa: Quotient, is_noise_edge: Array, is_accepting: Array
) -> tuple[Quotient, list[int]]:
    """Return `dfa` without its noise edges and dead states, and the indices of the outliers.

    `is_accepting` marks the accepting states. The counts of the result omit accepted outliers.
    """
    end_nodes = tree.paths.end_nodes

    def find_dead_nodes(is_removed_edge: Array) -> Array:
        return tree.propagate_to_descendants(np.r_[False, is_removed_edge[dfa.node_edges]])

    def classify_words(is_dead: Array) -> Array:
        return np.asarray((is_accepting[dfa.node_states] & ~is_dead)[end_nodes])

    accepted_counts, _ = split_word_counts(sample)
    inlier_counts = accepted_counts * classify_words(find_dead_nodes(is_noise_edge))
    inlier_tree = replace(
        tree,
        accepted_visits=tree.paths.count_visits(inlier_counts),
        accepted_ends=np.bincount(end_nodes, inlier_counts, tree.size),
    )
    is_live_edge = dfa.sum_by_edge(inlier_tree.accepted_visits) > 0
    is_accepting = dfa.sum_by_state(inlier_tree.accepted_ends) > 0
    is_dead = find_dead_nodes(~is_live_edge)
    outlier_indices = np.flatnonzero(classify_words(is_dead) != (accepted_counts > 0))

    blocks = _find_equivalent_states(tree, dfa, is_live_edge, is_accepting)
    colours = np.where(is_dead, dfa.state_count, blocks[dfa.node_states])
    return _remove_dead_state(build_quotient(inlier_tree, colours)), outlier_indices.tolist()


def _find_equivalent_states(
    tree: PrefixTree, dfa: Quotient, is_live_edge: Array, is_accepting: Array
) -> Array:
    """Return a block index per state, by Moore's algorithm under the degree of `tree`."""
    outgoing: dict[int, list[tuple[int, int]]] = {0: []}
    types = {0: -1}
    live_edges = np.stack([dfa.source, dfa.symbol, dfa.target], axis=1)[is_live_edge]
    for source, symbol, target in live_edges.tolist():
        outgoing.setdefault(source, []).append((symbol, target))
        outgoing.setdefault(target, [])
        types[target] = symbol if tree.typed else -1
    result = np.arange(dfa.state_count)
    if len(outgoing) > _MAX_MINIMISED_STATES:
        return result
    blocks, block_count = dict.fromkeys(outgoing, 0), 0
    while len(set(blocks.values())) > block_count:
        block_count = len(set(blocks.values()))
        representatives: dict[object, int] = {}
        blocks = {
            state: representatives.setdefault(
                (is_accepting[state], types[state], *((s, blocks[t]) for s, t in edges)), state
            )
            for state, edges in outgoing.items()
        }
    result[list(blocks)] = list(blocks.values())
    return result


def _remove_dead_state(dfa: Quotient) -> Quotient:
    """Keep the edges that accepted words use. The node arrays of the result are empty."""
    is_live = dfa.accepted_uses > 0
    states = np.union1d(dfa.target[is_live], 0)
    source, target = (np.searchsorted(states, ends[is_live]) for ends in (dfa.source, dfa.target))
    uses = dfa.accepted_uses[is_live], dfa.rejected_uses[is_live]
    no_nodes = np.zeros(0, np.int64)
    ends = dfa.accepted_ends[states]
    return Quotient(source, dfa.symbol[is_live], target, *uses, ends, no_nodes, no_nodes)
