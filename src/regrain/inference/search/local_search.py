"""Ruin-and-recreate local search: removes edges of a solution and reruns EDSM on the remainder.

EDSM errs most in its early merges, which are decided again here with the other edges fixed.
"""

import random

import numpy as np

from regrain.inference.search.bounds import Solution, StateCountBounds
from regrain.inference.search.budget import SearchBudget, SlicedTask
from regrain.inference.search.edsm import LABEL_HEURISTIC, EdsmSolver, MergeHeuristic
from regrain.inference.search.merge_scores import NAT
from regrain.inference.search.prefix_tree import Array, PrefixTree, Quotient

_STEPS_PER_ROUND = 30_000  # cost outside the kernels
_STEPS_PER_NODE = 10
_MAX_KEPT_EDGES = 4_000  # replaying them is one slice of quadratic cost
_MAX_STALE_ROUNDS = 200  # rounds without improvement before a restart


def run_local_search(
    tree: PrefixTree, bounds: StateCountBounds, budget: SearchBudget, by_walks: bool
) -> SlicedTask:
    """Add solutions to `bounds` indefinitely, scored by walks if `by_walks`, else by labels."""

    def get_cost(solution: Solution) -> float:
        return solution.length.by_walks if by_walks else solution.automaton.state_count

    rng = random.Random(0)
    solver = EdsmSolver(tree, budget, by_walks)
    current, stale_count = bounds.smallest, _MAX_STALE_ROUNDS if by_walks else 0
    while True:
        restart = stale_count >= _MAX_STALE_ROUNDS
        edges = sample_edges(current.automaton, rng, by_walks)
        solver.restart(edges[:0] if restart else edges)
        yield from solver.finish(_sample_heuristic(rng, by_walks))
        solution = bounds.add_solution(solver.get_colours())
        budget.steps += estimate_round_overhead(tree)
        cost_change = get_cost(solution) - get_cost(current)
        stale_count = 0 if restart or cost_change < 0 else stale_count + 1
        if restart or cost_change <= 0:
            current = solution
        yield


def estimate_round_overhead(tree: PrefixTree) -> int:
    """Return the steps that one round on `tree` takes outside the kernels."""
    return _STEPS_PER_ROUND + _STEPS_PER_NODE * tree.size


def _sample_heuristic(rng: random.Random, by_walks: bool) -> MergeHeuristic:
    if by_walks:
        min_score = int(rng.uniform(-6, 4) * NAT)
        return MergeHeuristic(window=rng.choice([1, 1, 1, 4]), min_score=min_score, cutoff=30 * NAT)
    return LABEL_HEURISTIC._replace(
        window=rng.choice([1, 4, LABEL_HEURISTIC.window]),
        noise=rng.choice([0, 30, 70]),
        seed=rng.randrange(1, 1 << 30),
    )


def sample_edges(automaton: Quotient, rng: random.Random, by_walks: bool) -> Array:
    """Return a random subset of the (source, symbol, target) rows, most used first."""
    uses = automaton.accepted_uses + (0 if by_walks else automaton.rejected_uses)
    order = np.argsort(-uses, kind="stable")[: min(np.count_nonzero(uses), _MAX_KEPT_EDGES)]
    edges = np.stack([automaton.source, automaton.symbol, automaton.target], axis=1)[order]
    numpy_rng = np.random.default_rng(rng.getrandbits(32))
    kept = numpy_rng.random(len(edges)) > rng.choice([0.01, 0.05, 0.15, 0.3])
    for _ in range(rng.choice([0, 1, 2, 4]) if len(edges) else 0):
        kept &= edges[:, 2] != edges[rng.randrange(len(edges)), 2]
    if not by_walks and rng.random() < 0.5:
        # With label scores, an early wrong merge invalidates all later ones.
        kept[int(len(edges) ** rng.random()) - 1 :] = False
    return np.ascontiguousarray(edges[kept])
