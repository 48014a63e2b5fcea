"""The solver portfolio: one EDSM pass, then all solvers interleaved until the bounds meet.

Stride scheduling runs the solver with the fewest steps per weight. Weights depend on the phase.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from regrain.inference.search.bounds import StateCountBounds
from regrain.inference.search.branch_and_bound import DecisionTask, solve_branch_and_bound
from regrain.inference.search.budget import SearchBudget, SlicedTask, StopReason
from regrain.inference.search.edsm import LABEL_HEURISTIC, EdsmSolver
from regrain.inference.search.local_search import run_local_search
from regrain.inference.search.prefix_tree import PrefixTree, Quotient, redirect_rejected_edges
from regrain.inference.search.sat_encoding import estimate_encoding_steps, solve_sat
from regrain.progress import Progress

type Decide = Callable[[PrefixTree, int, SearchBudget], DecisionTask]
type Report = Callable[[str], StopReason | None]
"""Reports a task name as progress, and returns the stop reason, if any."""

# Weights per phase: branch and bound at the lower and at the upper bound, SAT likewise, and local
# search by labels and by walks.
_WEIGHTS = {
    "small": (6, 3, 6, 8, 4, 1),
    "improving": (10, 5, 1, 1, 8, 0.5),
    "proving": (5, 28, 0.5, 1, 3, 0.5),
    "walks": (1, 1, 0.5, 0.5, 1, 30),
    "wide_gap": (3, 1, 2, 2, 8, 4),
}
_MIN_STALE_STEPS = 50_000_000
_MAX_WALK_LENGTH_RATIO = 1.1
_MAX_SMALL_TREE_SIZE = 2_000  # up to this size a proof may be feasible for any sample


class PortfolioResult(NamedTuple):
    automaton: Quotient
    lower_bound: int
    upper_bound: int
    stopped: StopReason | None


@dataclass
class _Solver:
    task: SlicedTask
    is_ready: Callable[[], bool]
    """Defers a costly start, so that a small sample completes first."""
    virtual_time: float = 0


def search_automaton(
    tree: PrefixTree, budget: SearchBudget, progress: Progress, exact: bool, fewest_states: bool
) -> PortfolioResult:
    """Search `tree` within `budget`: EDSM only unless `exact`; see `infer` for `fewest_states`."""

    def report(task: str) -> StopReason | None:
        progress(task, budget.elapsed_seconds, budget.time_limit)
        return budget.get_stop_reason()

    stopped: StopReason | None = None
    solver = EdsmSolver(tree, budget, by_walks=False)
    for _ in solver.finish(LABEL_HEURISTIC):
        if (reason := report("Merging states")) not in (None, "work_limit"):
            stopped = reason  # `work_limit` does not apply to the first pass
            break
    bounds = StateCountBounds(tree, solver.get_colours())
    del solver  # frees its buffers
    if exact and not stopped:
        stopped = _Portfolio(tree, bounds, budget, fewest_states).run(report)
    if bounds.is_tight and stopped != "interrupt":
        stopped = None
    solution = bounds.smallest if bounds.is_tight or fewest_states else bounds.mdl_best
    dfa = redirect_rejected_edges(tree, solution.automaton)
    return PortfolioResult(dfa, bounds.lower, min(bounds.upper, dfa.state_count), stopped)


@dataclass
class _Portfolio:
    tree: PrefixTree
    bounds: StateCountBounds
    budget: SearchBudget
    fewest_states: bool

    def run(self, report: Report) -> StopReason | None:
        """Run the solvers until the bounds meet, or return the reason for stopping earlier."""
        bounds, budget, solvers = self.bounds, self.budget, self._create_solvers()
        budget.steps = 0
        upper, improved_step, stopped = bounds.upper, 0, None
        while not bounds.is_tight:
            if bounds.upper < upper:
                upper, improved_step = bounds.upper, budget.steps
            if stopped := report(f"Between {bounds.lower} and {bounds.upper} states"):
                break
            self._run_slice(solvers, _WEIGHTS[self._get_phase(budget.steps - improved_step)])
        for solver in solvers:
            solver.task.close()
        return stopped

    def _run_slice(self, solvers: list[_Solver], weights: tuple[float, ...]) -> None:
        ready = [pair for pair in zip(solvers, weights, strict=True) if pair[0].is_ready()]
        solver, weight = min(ready, key=lambda pair: pair[0].virtual_time)
        now, start_steps = solver.virtual_time, self.budget.steps
        next(solver.task)
        solver.virtual_time += (self.budget.steps - start_steps + 1) / weight
        for other in solvers:
            other.virtual_time = max(other.virtual_time, now)  # an idle solver gains no credit

    def _create_solvers(self) -> list[_Solver]:
        tree, bounds, budget = self.tree, self.bounds, self.budget

        def has_gap() -> bool:
            return bounds.lower < bounds.upper - 1

        def can_encode(state_count: int) -> bool:
            return estimate_encoding_steps(tree, state_count) <= 4 * budget.steps

        from_below = partial(self._run_exact, at_lower_bound=True)
        from_above = partial(self._run_exact, at_lower_bound=False)
        local_search = partial(run_local_search, tree, bounds, budget)
        return [
            _Solver(from_below(solve_branch_and_bound), has_gap),
            _Solver(from_above(solve_branch_and_bound), lambda: True),
            _Solver(from_below(solve_sat), lambda: has_gap() and can_encode(bounds.lower)),
            _Solver(from_above(solve_sat), lambda: can_encode(bounds.upper - 1)),
            _Solver(local_search(by_walks=False), lambda: budget.steps >= 100_000),
            _Solver(local_search(by_walks=True), lambda: budget.steps >= 1_000_000),
        ]

    def _get_phase(self, stale_steps: int) -> str:
        """Return the key of `_WEIGHTS`. The upper bound last improved `stale_steps` steps ago."""
        bounds, is_large = self.bounds, self.tree.size > _MAX_SMALL_TREE_SIZE
        length, allows_walks = bounds.mdl_best.length, is_large and not self.fewest_states
        if allows_walks and length.by_walks < length.by_labels:
            return "walks"  # the walk model fits, so local search by walks is most useful
        if 2 * bounds.smallest.length.automaton < bounds.get_scorer().label_length:
            # Such compression is not random, but a nearly correct automaton can have twice the
            # necessary states. Prioritise the proof only once the upper bound is stable.
            return "proving" if stale_steps > _MIN_STALE_STEPS else "improving"
        if allows_walks and bounds.min_walk_length < _MAX_WALK_LENGTH_RATIO * length.total:
            return "walks"
        return "wide_gap" if bounds.upper > 2 * bounds.lower and is_large else "small"

    def _run_exact(self, decide: Decide, at_lower_bound: bool) -> SlicedTask:
        """Run `decide` on successive state counts, abandoning one that another solver resolved."""
        bounds = self.bounds
        while True:
            max_states = bounds.lower if at_lower_bound else bounds.upper - 1
            decision = decide(self.tree, max_states, self.budget)
            try:
                while bounds.lower <= max_states < bounds.upper:
                    next(decision)
                    yield
            except StopIteration as stop:
                if stop.value is None:
                    bounds.record_infeasible(max_states)
                else:
                    bounds.add_solution(stop.value)
                yield
            finally:
                decision.close()
