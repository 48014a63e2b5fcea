"""Likelihood gains of a merge: the log Bayes factor of one state against two.

When the accepted words are random walks, as in logs and traces, each state has a Dirichlet process
over its next symbol. When labels may be wrong, each state has one true label, which each word
reports with a fixed error rate. Costs are integers, so interpreted and compiled kernels agree.
"""

from typing import Any

import numpy as np

from regrain.inference.search.prefix_tree import ACCEPTED, Array, PrefixTree
from regrain.inference.search.state_merging import (
    END_COUNTS,
    FIRST,
    MARGINS,
    NEXT,
    PAIRS_TOP,
    RECORD_SIZE,
    ROOT,
    STEPS,
    SYMBOL,
    TARGET,
    USES,
    VISITS,
    Buffer,
    add_counts,
    add_margin,
    find_edge,
)

NAT = 1024  # fixed-point scale: one nat

# Columns of the cost table. The first two are indexed by count, the others by record.
_STATE, _OUTCOME, _EDGE, _END = range(4)

_CONCENTRATION = 1.0
_SMOOTHING = 4.0
_MIN_COMPARED_VISITS = 8
_MAX_COMPARED_PAIRS = 200

_LABEL_LOG_ODDS = 3.0  # of a correct label: an error rate of about 5%
_MAX_TABULATED_MARGIN = 4  # the evidence is linear in larger margins


def build_walk_costs(tree: PrefixTree) -> Array:
    """Return the flattened cost table for `tree`."""
    max_count = max(int(tree.accepted_visits.sum()) + 1, ROOT // RECORD_SIZE + tree.size)
    costs = np.zeros((max_count + 1, 4), np.int64)
    costs[1:, _STATE] = _to_fixed_point(np.cumsum(np.log(np.arange(max_count) + _CONCENTRATION)))
    costs[2:, _OUTCOME] = _to_fixed_point(np.cumsum(np.log(np.arange(1, max_count))))

    # The base distribution is a smoothed bigram model of the whole sample.
    end = len(tree.symbols)
    incoming = np.r_[end, tree.symbol[1:]]
    context = np.r_[incoming[tree.parent], incoming]
    outcome = np.r_[tree.symbol, np.full(tree.size, end)]
    seen = np.r_[False, tree.accepted_visits[1:] > 0, tree.label == ACCEPTED]
    _, pair = np.unique(context * (end + 1) + outcome, return_inverse=True)
    unigram = (np.bincount(outcome, seen) + 1) / (seen.sum() + end + 1)
    probability = (np.bincount(pair, seen)[pair] + _SMOOTHING * unigram[outcome]) / (
        np.bincount(context, seen)[context] + _SMOOTHING
    )
    records = costs[ROOT // RECORD_SIZE :][: tree.size]
    records[:, [_EDGE, _END]] = (
        _to_fixed_point(-np.log(_CONCENTRATION * probability)).reshape(2, -1).T
    )
    return costs.ravel()


def _to_fixed_point(nats: Array) -> Array:
    return np.asarray(np.rint(nats * NAT), np.int64)


def build_margin_scores(by_walks: bool) -> Array:
    """Return the log evidence of a state by absolute margin, up to a term that merges preserve.

    Labels that agree are no evidence if `by_walks`, since the walk gain already counts them.
    """
    scores = _LABEL_LOG_ODDS / 2 * np.arange(_MAX_TABULATED_MARGIN + 1)
    return _to_fixed_point(scores if by_walks else np.log(np.cosh(scores)))


def _score_margin(scores: Buffer, margin: int) -> Any:
    excess = abs(margin) - _MAX_TABULATED_MARGIN
    if excess <= 0:
        return scores[abs(margin)]
    return scores[_MAX_TABULATED_MARGIN] + excess * int(_LABEL_LOG_ODDS / 2 * NAT)


def compute_label_gain(arena: Buffer, trail: Buffer, pairs: Buffer, scores: Buffer) -> int:
    """Return the gain of the last merge under the `scores` of `build_margin_scores`."""
    gain = 0
    for offset in range(0, arena[PAIRS_TOP], 2):
        folded = arena[arena[MARGINS] + (pairs[offset + 1] >> 3)]
        if folded != 0:
            kept = arena[arena[MARGINS] + (arena[pairs[offset] + TARGET] >> 3)]
            gain += _score_margin(scores, kept + folded)
            gain -= _score_margin(scores, kept) + _score_margin(scores, folded)
            add_margin(arena, trail, pairs, offset)
    return gain


def _compute_pooling_cost(costs: Buffer, kind: int, left: int, right: int) -> Any:
    return costs[4 * (left + right) + kind] - costs[4 * left + kind] - costs[4 * right + kind]


def _compute_end_gain(arena: Buffer, costs: Buffer, kept: int, folded: int) -> Any:
    kept_ends = arena[arena[END_COUNTS] + (kept >> 3)]
    folded_ends = arena[arena[END_COUNTS] + (folded >> 3)]
    if kept_ends == 0 or folded_ends == 0:
        return 0
    pooling_gain = _compute_pooling_cost(costs, _OUTCOME, kept_ends, folded_ends)
    return pooling_gain + costs[4 * (folded >> 3) + _END]


def has_distinct_pair(
    arena: Buffer, pairs: Buffer, costs: Buffer, red: int, blue: int, max_loss: int
) -> bool:
    """Return whether merging `blue` into `red` would pool two nodes at a loss above `max_loss`.

    The gain of a whole merge can hide such a loss behind the gains of a large common suffix, which
    later merges would realise anyway. `pairs` is used as a queue.
    """
    pairs[0], pairs[1] = red, blue
    head, tail = 0, 2
    while head < min(tail, 2 * _MAX_COMPARED_PAIRS):
        kept, folded = pairs[head], pairs[head + 1]
        head += 2
        gain = _compute_end_gain(arena, costs, kept, folded)
        gain -= _compute_pooling_cost(costs, _STATE, arena[kept + VISITS], arena[folded + VISITS])
        child = arena[folded + FIRST]
        while child != 0:
            arena[STEPS] += 3
            edge, use_count = find_edge(arena, kept, arena[child + SYMBOL]), arena[child + VISITS]
            if edge != 0 and use_count > 0 and arena[edge + USES] > 0:
                gain += _compute_pooling_cost(costs, _OUTCOME, arena[edge + USES], use_count)
                gain += costs[4 * (child >> 3) + _EDGE]
                if use_count >= _MIN_COMPARED_VISITS:
                    pairs[tail], pairs[tail + 1] = arena[edge + TARGET], child
                    tail += 2
            child = arena[child + NEXT]
        if gain < -max_loss:
            return True
    return False


def compute_walk_gain(arena: Buffer, trail: Buffer, pairs: Buffer, costs: Buffer) -> int:
    """Return the gain of the last merge. `arena` must count accepted words only."""
    gain = 0
    for offset in range(0, arena[PAIRS_TOP], 2):
        edge, folded = pairs[offset], pairs[offset + 1]
        visit_count = arena[folded + VISITS]
        if visit_count == 0:
            continue
        kept, record = arena[edge + TARGET], folded >> 3
        gain -= _compute_pooling_cost(costs, _STATE, arena[kept + VISITS], visit_count)
        if offset > 0 and arena[edge + USES] > 0:
            gain += _compute_pooling_cost(costs, _OUTCOME, arena[edge + USES], visit_count)
            gain += costs[4 * record + _EDGE]
        gain += _compute_end_gain(arena, costs, kept, folded)
        add_counts(arena, trail, pairs, offset)
    return gain
