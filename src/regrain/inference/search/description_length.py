"""Minimum description length (MDL) scores of automata, apart from their exceptions.

A score is the code length of the automaton's live part plus that of the words under the shorter of
two codes: words drawn independently and labelled by the automaton, or accepted words drawn as
random walks through it. Lengths are in nats and omit the terms common to both codes.
"""

import math
from typing import NamedTuple

import numpy as np

from regrain.inference.search.prefix_tree import Array, PrefixTree, Quotient

_PSEUDOCOUNT = 1  # Dirichlet pseudocount of each outcome (an edge or the end of the word)


class CodeLengths(NamedTuple):
    automaton: float
    by_labels: float
    by_walks: float

    @property
    def total(self) -> float:
        return min(self.by_labels, self.by_walks)


class DescriptionLength:
    def __init__(self, tree: PrefixTree) -> None:
        self._alphabet_size = len(tree.symbols)
        max_count = int(tree.accepted_visits.sum()) + _PSEUDOCOUNT * (self._alphabet_size + 2)
        self._log_factorial = np.r_[0, np.cumsum(np.log(np.arange(1, max_count + 1)))]
        label_counts = np.array([tree.accepted_visits[0], tree.rejected_visits[0]])
        self.label_length = compute_entropy(label_counts)
        """Code length of the labels without an automaton."""
        ends = np.add.reduceat(tree.accepted_ends, tree.level_starts, dtype=np.int64)
        symbols = np.bincount(tree.symbol[1:], tree.accepted_visits[1:])
        self._unigram_length = compute_entropy(ends) + compute_entropy(symbols)

    def compute_lengths(self, dfa: Quotient) -> CodeLengths:
        log_fact = self._log_factorial
        live = dfa.accepted_uses > 0
        uses, source, ends = dfa.accepted_uses[live], dfa.source[live], dfa.accepted_ends
        visits = np.bincount(source, uses, len(ends)).astype(np.int64) + ends
        degrees = (np.bincount(source, minlength=len(ends)) + (ends > 0))[visits > 0]
        visits, state_count = visits[visits > 0], max(len(degrees), 1)

        max_degree = self._alphabet_size + 1
        subsets = log_fact[max_degree] - log_fact[degrees] - log_fact[max_degree - degrees]
        targets = len(uses) * math.log(state_count) - log_fact[state_count - 1]
        degree_entropy = compute_entropy(np.bincount(degrees))
        model = float(subsets.sum() + targets + state_count + degree_entropy)

        counts = np.r_[uses, ends[ends > 0]]
        prior = degrees * _PSEUDOCOUNT - 1
        state_terms = log_fact[visits + prior] - log_fact[prior]
        outcome_terms = log_fact[counts + _PSEUDOCOUNT - 1] - log_fact[_PSEUDOCOUNT - 1]
        walk = float(state_terms.sum() - outcome_terms.sum())
        return CodeLengths(model, model + self._unigram_length, model + self.label_length + walk)


def compute_entropy(counts: Array) -> float:
    """Return the code length of a sequence whose outcomes have these `counts`."""
    counts = counts[counts > 0]
    return float((counts * np.log(counts.sum() / counts)).sum())
