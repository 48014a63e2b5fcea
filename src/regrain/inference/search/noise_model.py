"""Separates the edges of a process from those that random edits of its words create.

An outcome is a state with a next symbol or the end of the word. Four kinds of edit create outcomes:
a skipped or swapped step, a repeated step, a truncation and an arbitrary symbol. Each kind has one
rate for the whole sample, estimated from the outcomes that are noise and those that never occur.
An outcome is noise if these rates code its count more briefly than an edge of its own does. So a
rare branch is kept in a clean log, and a frequent deviation is removed from a large noisy one.
The more rare branches the process has, the shorter is the code of another one.
"""

import math

import numpy as np

from regrain.inference.search.prefix_tree import Array, PrefixTree, Quotient

_INITIAL_NOISE_FRACTION = 0.04  # of the visits of an outcome's state
_MAX_NOISE_FRACTION = 0.2
_RARE_FRACTION = 0.1
_DISPERSION = 4.0  # shape of the negative binomial: edit rates vary between states
_MAX_ROUNDS = 8
_RATE_ITERATIONS = 20
_MAX_STATES = 1_000  # only the most visited states are analysed, which bounds the matrices
_MAX_OUTCOMES = 1_000_000

_log_gamma = np.vectorize(math.lgamma, otypes=[float])


def find_noise(tree: PrefixTree, dfa: Quotient) -> tuple[Array, Array]:
    """Return whether each edge of `dfa` is noise, and whether each state's word ends are."""
    outcomes = _OutcomeTable(tree, dfa)
    counts = outcomes.count_until_deviation(np.zeros(outcomes.shape, bool))
    is_noise = counts < _INITIAL_NOISE_FRACTION * counts.sum(axis=1, keepdims=True)
    for _ in range(_MAX_ROUNDS):
        counts = outcomes.count_until_deviation(is_noise)
        is_noise |= counts == 0
        exposures = outcomes.compute_exposures(np.where(is_noise, 0, counts))
        rates = _estimate_rates(counts[is_noise], exposures[is_noise])
        previous, is_noise = is_noise, _classify_outcomes(counts, exposures @ rates, is_noise)
        if np.array_equal(previous, is_noise):
            break
    return outcomes.get_masks(is_noise)


class _OutcomeTable:
    """Matrices with a row per analysed state, and a column per symbol and for the word's end."""

    def __init__(self, tree: PrefixTree, dfa: Quotient) -> None:
        self._tree, self._dfa = tree, dfa
        width = len(tree.symbols) + 1
        by_visits = np.argsort(-dfa.sum_by_state(tree.accepted_visits), kind="stable")
        self._states = by_visits[: min(_MAX_STATES, _MAX_OUTCOMES // width + 1)]
        rows = np.full(dfa.state_count, -1)
        rows[self._states] = np.arange(len(self._states))
        self._edges = np.flatnonzero(rows[dfa.source] >= 0)
        self._cells = rows[dfa.source[self._edges]], dfa.symbol[self._edges]
        self._target_rows = rows[dfa.target[self._edges]]
        self.shape = len(self._states), width

    def get_masks(self, is_noise: Array) -> tuple[Array, Array]:
        """Convert the matrix `is_noise` to a mask of edges and a mask of states."""
        edge_mask = np.zeros(len(self._dfa.source), bool)
        end_mask = np.zeros(self._dfa.state_count, bool)
        edge_mask[self._edges], end_mask[self._states] = is_noise[self._cells], is_noise[:, -1]
        return edge_mask, end_mask

    def count_until_deviation(self, is_noise: Array) -> Array:
        """Count the outcomes of each accepted word, up to and including its first noise edge."""
        tree, dfa = self._tree, self._dfa
        edge_mask, _ = self.get_masks(is_noise)
        is_valid = ~tree.propagate_to_descendants(np.r_[False, edge_mask[dfa.node_edges]])
        uses = dfa.sum_by_edge(tree.accepted_visits * is_valid[tree.parent])
        counts = np.zeros(self.shape)
        counts[self._cells] = uses[self._edges]
        counts[:, -1] = dfa.sum_by_state(tree.accepted_ends * is_valid)[self._states]
        return counts

    def compute_exposures(self, counts: Array) -> Array:
        """Return, per outcome and kind of edit, its expected count at a rate of 1."""
        visits = counts.sum(axis=1, keepdims=True)
        is_analysed = self._target_rows >= 0
        sources, symbols = (indices[is_analysed] for indices in self._cells)
        targets, uses = self._target_rows[is_analysed], counts[sources, symbols]
        flows = np.zeros((len(counts), len(counts)))
        np.add.at(flows, (sources, targets), uses)
        skipped = flows @ (counts / np.maximum(visits, 1))
        repeated, truncated, arbitrary = np.zeros((3, *self.shape))
        np.add.at(repeated, (targets, symbols), uses)
        truncated[:, -1:] = visits
        arbitrary[:, :-1] = visits / self.shape[1]
        return np.stack([skipped, repeated, truncated, arbitrary], axis=-1)


def _estimate_rates(counts: Array, exposures: Array) -> Array:
    """Fit `counts` as Poisson variables with mean `exposures @ rates`, by EM."""
    totals = np.maximum(exposures.sum(axis=0), 1)
    counts, exposures = counts[counts > 0], exposures[counts > 0]
    rates = np.ones(exposures.shape[1])
    for _ in range(_RATE_ITERATIONS):
        rates *= (counts / np.maximum(exposures @ rates, 1e-12)) @ exposures / totals
    return rates


def _classify_outcomes(counts: Array, expected_counts: Array, was_noise: Array) -> Array:
    """Return whether each of `counts` has a shorter code as noise than as an edge."""
    visits = np.broadcast_to(counts.sum(axis=1, keepdims=True), counts.shape)
    is_candidate = (counts > 0) & (counts <= _MAX_NOISE_FRACTION * visits)
    count, mean = counts[is_candidate], np.maximum(expected_counts[is_candidate], 1e-12)
    noise_length = (
        _log_gamma(count + 1)
        + math.lgamma(_DISPERSION)
        - _log_gamma(count + _DISPERSION)
        + count * np.log1p(_DISPERSION / mean)
        + _DISPERSION * np.log1p(mean / _DISPERSION)
    )
    odds_against_edge = ((was_noise & (visits > 0)).sum() + 1) / ((~was_noise).sum() + 1)
    rare_weight = _estimate_rare_weight(counts[~was_noise], visits[~was_noise])
    edge_length = math.log(odds_against_edge) - np.log(
        _compute_count_prior(count, visits[is_candidate], rare_weight)
    )
    is_noise = np.asarray(counts == 0)
    is_noise[is_candidate] = (noise_length < edge_length) | (count <= mean)
    return is_noise


def _estimate_rare_weight(counts: Array, visits: Array) -> float:
    """Return the fraction of rare edges, beyond what a uniform prior of `counts` predicts."""
    rare_fraction = (counts < _RARE_FRACTION * visits).sum() / max(len(counts), 1)
    return max(float(rare_fraction) - _RARE_FRACTION, 0) / (1 - _RARE_FRACTION)


def _compute_count_prior(counts: Array, visits: Array, rare_weight: float) -> Array:
    """Return the probability of each edge's count: uniform, or Zipfian with `rare_weight`."""
    max_rare_counts = np.maximum(_RARE_FRACTION * visits, 1)
    zipfian = (counts <= max_rare_counts) / (counts * (1 + np.log(max_rare_counts)))
    return np.asarray((1 - rare_weight) / visits + rare_weight * zipfian)
