"""The tolerant search: minimises the length of the automaton, the words and the exceptions.

Labels are evidence instead of constraints, so any two states may merge. Ruin-and-recreate local
search runs under each code of `description_length`, and the shorter description wins. Its length
depends on step counts alone.
"""

import random
from typing import NamedTuple

import numpy as np

from regrain.inference.sample import Sample
from regrain.inference.search.budget import SearchBudget, SlicedTask, StopReason
from regrain.inference.search.description_length import DescriptionLength, compute_entropy
from regrain.inference.search.edsm import EdsmSolver, MergeHeuristic
from regrain.inference.search.local_search import estimate_round_overhead, sample_edges
from regrain.inference.search.merge_scores import NAT
from regrain.inference.search.noise_model import find_noise
from regrain.inference.search.prefix_tree import (
    PrefixTree,
    Quotient,
    build_prefix_tree,
    build_quotient,
    relax_labels,
)
from regrain.inference.search.pruning import prune_automaton
from regrain.progress import Progress

_MAX_STEPS = 600_000_000
_MAX_SCORED_PAIRS = 1_000
_MIN_STALE_ROUNDS = 4
_STALE_ROUNDS_PER_ROUND = 4  # per round up to the last significant improvement
_STALE_STEPS_PER_NODE = 5_000
_MAX_STALE_STEPS = 40_000_000
_MAX_SPARSE_VISITS = 5  # mean visits per tree node
_MAX_RIVAL_LENGTH_RATIO = 1.05
_MIN_IMPROVEMENT = 0.001  # the fraction of the description length that is significant
_ROUNDS_PER_LEADER_TURN = 4


class TolerantResult(NamedTuple):
    automaton: Quotient
    outlier_indices: list[int]
    """Indices into the accepted words followed by the rejected words."""
    stopped: StopReason | None


def search_tolerantly(
    sample: Sample, degree: str, budget: SearchBudget, progress: Progress
) -> TolerantResult:
    """Search `sample` under the constraints of `degree`, until convergence or `budget` ends."""
    tree = relax_labels(build_prefix_tree(sample, degree), sample)
    scorer = DescriptionLength(tree)
    codes = (False, True) if sample.rejected else (True,)
    searches = [_LocalSearch(tree, budget, scorer, by_walks) for by_walks in codes]
    stopped: StopReason | None = None
    for _ in _interleave(searches, budget):
        progress("Merging states", budget.elapsed_seconds, budget.time_limit)
        reason = budget.get_stop_reason()
        if reason and (reason != "work_limit" or searches[0].round_count):
            stopped = reason  # `work_limit` does not apply to the first pass
            break
    best = min(searches, key=lambda search: search.length)
    dfa = best.automaton or build_quotient(tree, best.solver.get_colours())
    assert tree.margins is not None
    is_accepting = dfa.sum_by_state(tree.margins) > 0
    is_noise_edge = np.zeros(len(dfa.source), bool)
    if best.by_walks:
        is_noise_edge, is_noise_end = find_noise(tree, dfa)
        is_accepting &= ~is_noise_end
    return TolerantResult(*prune_automaton(tree, sample, dfa, is_noise_edge, is_accepting), stopped)


def _interleave(searches: list[_LocalSearch], budget: SearchBudget) -> SlicedTask:
    """Run most rounds of the leading search, until it and any close rival have converged."""
    while budget.steps < _MAX_STEPS:
        for search in searches:
            if not search.has_converged:
                yield from search.run_round()
        leader = min(searches, key=lambda search: search.length)
        for _ in range(_ROUNDS_PER_LEADER_TURN):
            if not leader.has_converged and budget.steps < _MAX_STEPS:
                yield from leader.run_round()
        max_length = _MAX_RIVAL_LENGTH_RATIO * leader.length
        if all(search.has_converged or search.length > max_length for search in searches):
            return


class _LocalSearch:
    """The best automaton under the walk code if `by_walks`, and otherwise under the label code."""

    def __init__(
        self, tree: PrefixTree, budget: SearchBudget, scorer: DescriptionLength, by_walks: bool
    ) -> None:
        self._tree, self._budget, self._scorer = tree, budget, scorer
        self._rng = random.Random(0)
        self._improved_round = self._stale_steps = 0
        # Greedy merges err where evidence is sparse, so a dense sample needs less refinement.
        sparsity = min(_MAX_SPARSE_VISITS / tree.visit_counts.mean(), 1) ** 2
        self._max_stale_steps = sparsity * min(_STALE_STEPS_PER_NODE * tree.size, _MAX_STALE_STEPS)
        self.by_walks = by_walks
        self.solver = EdsmSolver(tree, budget, by_walks)
        self.automaton: Quotient | None = None
        self.length = float("inf")
        self.round_count = 0

    @property
    def has_converged(self) -> bool:
        max_stale_rounds = _MIN_STALE_ROUNDS + _STALE_ROUNDS_PER_ROUND * self._improved_round
        stale_rounds = self.round_count - self._improved_round
        return stale_rounds > max_stale_rounds and self._stale_steps > self._max_stale_steps

    def run_round(self) -> SlicedTask:
        """Remove some edges of the best automaton, merge again, and keep a shorter result."""
        start_steps = self._budget.steps
        if self.automaton:
            self.solver.restart(sample_edges(self.automaton, self._rng, self.by_walks))
        yield from self.solver.finish(self._sample_heuristic())
        automaton = build_quotient(self._tree, self.solver.get_colours())
        length = self._compute_length(automaton)
        self._budget.steps += estimate_round_overhead(self._tree)
        self._stale_steps += self._budget.steps - start_steps
        if length < self.length * (1 - _MIN_IMPROVEMENT):
            self._improved_round, self._stale_steps = self.round_count, 0
        if length <= self.length:
            self.automaton, self.length = automaton, length
        self.round_count += 1
        yield

    def _sample_heuristic(self) -> MergeHeuristic:
        min_score = self._rng.uniform(-8, 3) if self.round_count else -2
        max_loss = self._rng.choice([4, 8, 16, 64]) if self.round_count else 8
        return MergeHeuristic(
            window=self._rng.choice([1, 1, 4]) if self.round_count else 1,
            min_score=int(min_score * NAT),
            cutoff=30 * NAT,
            max_pairs=0 if self._tree.matchers else _MAX_SCORED_PAIRS,
            max_loss=max_loss * NAT if self.by_walks else 0,
        )

    def _compute_length(self, dfa: Quotient) -> float:
        """Add the code length of the labels that differ from the majority in their state."""
        tree, lengths = self._tree, self._scorer.compute_lengths(dfa)
        assert tree.margins is not None
        word_count = int(tree.visit_counts[0])
        error_count = (word_count - np.abs(dfa.sum_by_state(tree.margins)).sum()) // 2
        exceptions = compute_entropy(np.array([error_count, word_count - error_count]))
        return exceptions + (lengths.by_walks if self.by_walks else lengths.by_labels)
