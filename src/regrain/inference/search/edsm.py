"""Evidence-driven state merging (EDSM) in the red-blue framework.

Each round scores the most visited blue nodes against every red node and commits the best merge.
Only conflict-free merges are committed, so a pass is consistent wherever it is stopped.
"""

from typing import NamedTuple

import numpy as np

from regrain.inference.search.budget import SearchBudget, SlicedTask
from regrain.inference.search.merge_scores import (
    NAT,
    build_margin_scores,
    build_walk_costs,
    compute_label_gain,
    compute_walk_gain,
    has_distinct_pair,
)
from regrain.inference.search.prefix_tree import Array, PrefixTree
from regrain.inference.search.state_merging import (
    CONFLICT,
    MARGINS,
    PAIRS_LIMIT,
    PAIRS_TOP,
    RED_COUNT,
    ROOT,
    STEPS,
    TRAIL_TOP,
    VISITS,
    Buffer,
    allocate_pairs,
    build_arena,
    commit_merge,
    find_edge,
    get_trail_capacity,
    is_blue,
    merge,
    promote,
    select_blues,
    undo,
)

# Indices of the registers from which a pass resumes after a slice.
_POOL_COUNT = 0  # blue nodes in the pool
_SLOT = 1  # pool index of the blue node being scored
_RANK = 2  # rank of the next red node to score it against
_SLOT_SCORE, _SLOT_RED = 3, 4  # best merge of that blue node
_BEST_SCORE, _BEST_RED, _BEST_SLOT = 5, 6, 7  # best merge of the round
_SCAN_CREDIT = 8  # negative until the cost of the last pool scan is amortised
_ROUNDS = 9
_WINDOW, _MIN_SCORE, _CUTOFF, _NOISE, _SEED, _MAX_PAIRS, _MAX_LOSS = range(10, 17)  # the heuristic

_POOL_SIZE = 64
_MAX_WINDOWED_ROUNDS = 2_000  # after this many rounds a wider window no longer improves the result
_STEPS_PER_NODE = 30  # underestimate for a whole pass, so that a large tree is compiled at once


class MergeHeuristic(NamedTuple):
    """Parameters of an EDSM pass. One agreeing label scores `NAT`."""

    window: int
    """Number of blue nodes scored per round."""
    min_score: int
    """A blue node whose best merge scores less is promoted."""
    cutoff: int
    """A merge with at least this score is committed without scoring other blue nodes."""
    noise: int = 0
    """Maximum random reduction of each score, in percent."""
    seed: int = 1
    max_pairs: int = 0
    """If not 0, a merge is scored by this many node pairs. Requires that no fold can conflict."""
    max_loss: int = 0
    """If not 0, no merge pools two nodes whose walk gain is below minus this value."""


LABEL_HEURISTIC = MergeHeuristic(window=24, min_score=0, cutoff=24 * NAT)


class EdsmSolver:
    """The buffers of an EDSM pass, reusable through `restart`."""

    def __init__(self, tree: PrefixTree, budget: SearchBudget, by_walks: bool) -> None:
        self._tree, self._budget = tree, budget
        counts = tree.accepted_visits if by_walks else tree.visit_counts
        self._initial_arena = build_arena(tree, counts)
        self._costs = build_walk_costs(tree) if by_walks else np.zeros(0, np.int64)
        self._margin_scores = build_margin_scores(by_walks)
        self._trail = np.empty(get_trail_capacity(tree), np.int32)
        self._pairs = allocate_pairs(tree)
        self._reds = np.full(tree.size, ROOT, np.int64)
        self._arena = self._initial_arena.copy()

    def restart(self, edges: Array) -> None:
        """Reset, then replay the (source, symbol, target) rows of `edges` that do not conflict."""
        self._arena[:] = self._initial_arena
        nodes = np.zeros(int(edges.max(initial=0)) + 1, np.int64)
        arrays = self._arena, self._trail, self._pairs, self._reds, edges.ravel(), nodes
        self._budget.run(_replay, self._tree.size * 4, *arrays)

    def finish(self, heuristic: MergeHeuristic) -> SlicedTask:
        """Merge according to `heuristic` until no blue node remains, yielding after each slice."""
        pool = np.zeros(_POOL_SIZE, np.int64)
        conflicts = np.zeros(1 << min(self._tree.size.bit_length() + 2, 18), np.int64)
        registers = np.zeros(_MAX_LOSS + 1, np.int64)
        registers[_WINDOW:] = heuristic
        tables = self._costs, self._margin_scores
        arrays = self._trail, self._pairs, self._reds, pool, conflicts, *tables, registers
        step_estimate = self._tree.size * _STEPS_PER_NODE
        while True:
            steps = self._budget.get_slice_steps()
            if self._budget.run(_merge_greedily, step_estimate, self._arena, *arrays, steps):
                return
            step_estimate = steps
            yield

    def get_colours(self) -> Array:
        return self._budget.get_colours(self._tree, self._arena)


def _replay(
    arena: Buffer, trail: Buffer, pairs: Buffer, reds: Buffer, edges: Buffer, nodes: Buffer
) -> None:
    """Repeatedly apply the first of `edges` whose source state is already red."""
    nodes[0] = ROOT
    offset = 0
    while offset < len(edges):
        arena[STEPS] += 1
        source, target = nodes[edges[offset]], edges[offset + 2]
        blue = find_edge(arena, source, edges[offset + 1]) if source != 0 else 0
        offset += 3
        if blue != 0 and is_blue(arena, blue):
            if nodes[target] == 0:
                nodes[target] = blue
                promote(arena, trail, reds, blue)
                offset = 0
            elif commit_merge(arena, trail, pairs, nodes[target], blue):
                offset = 0
            arena[TRAIL_TOP] = 0


def _merge_greedily(
    arena: Buffer,
    trail: Buffer,
    pairs: Buffer,
    reds: Buffer,
    pool: Buffer,
    conflicts: Buffer,
    costs: Buffer,
    margin_scores: Buffer,
    registers: Buffer,
    steps: int,
) -> bool:
    """Run about `steps` steps; return whether the pass ended. Empty `costs` scores by labels."""
    while arena[STEPS] < steps:
        start_steps = arena[STEPS]
        slot, rank = registers[_SLOT], registers[_RANK]
        if rank == 0:
            registers[_SLOT_RED] = 0
        if rank == 0 and slot == 0:
            registers[_BEST_RED] = 0
            if registers[_POOL_COUNT] == 0 or registers[_SCAN_CREDIT] >= 0:
                registers[_POOL_COUNT] = select_blues(arena, reds, pool)
                cost = arena[STEPS] - start_steps
                registers[_SCAN_CREDIT] = -cost * (2 + cost // 2_000)  # long scans miss the cache
                if registers[_POOL_COUNT] == 0:
                    return True

        blue = pool[slot]
        while rank < arena[RED_COUNT] and (arena[STEPS] < steps or rank == registers[_RANK]):
            red = reds[rank]
            rank += 1
            arena[STEPS] += 1
            # Merges only add constraints, so a cached conflict stays valid.
            key, bucket = blue * len(arena) + red, (blue * 131 + rank) & (len(conflicts) - 1)
            # When scoring by walks, nodes of rejected words alone never merge with live nodes.
            is_dead = arena[blue + VISITS] == 0
            if conflicts[bucket] == key or is_dead != (arena[red + VISITS] == 0):
                continue
            max_loss = registers[_MAX_LOSS]
            if max_loss != 0 and has_distinct_pair(arena, pairs, costs, red, blue, max_loss):
                continue
            arena[PAIRS_LIMIT] = 2 * registers[_MAX_PAIRS]
            score = merge(arena, trail, pairs, red, blue)
            arena[PAIRS_LIMIT] = 0
            if score == CONFLICT:
                conflicts[bucket] = key
            else:
                if len(costs) != 0 and is_dead:
                    score = registers[_MIN_SCORE]
                elif arena[MARGINS] != 0:
                    score = compute_label_gain(arena, trail, pairs, margin_scores)
                    if len(costs) != 0:
                        score += compute_walk_gain(arena, trail, pairs, costs)
                elif len(costs) != 0:
                    score = compute_walk_gain(arena, trail, pairs, costs)
                else:
                    score = score * NAT + min(arena[PAIRS_TOP] >> 1, NAT - 1)
                if score > 0:
                    registers[_SEED] = registers[_SEED] * 48_271 % 2_147_483_647
                    score -= score * (registers[_SEED] & 1023) * registers[_NOISE] // 102_400
                if registers[_SLOT_RED] == 0 or score > registers[_SLOT_SCORE]:
                    registers[_SLOT_SCORE], registers[_SLOT_RED] = score, red
            undo(arena, trail, 0)
        registers[_SCAN_CREDIT] += arena[STEPS] - start_steps
        registers[_RANK] = rank
        if rank == arena[RED_COUNT]:
            _advance_round(arena, trail, pairs, reds, pool, registers)
    return False


def _advance_round(
    arena: Buffer, trail: Buffer, pairs: Buffer, reds: Buffer, pool: Buffer, registers: Buffer
) -> None:
    """Promote the scored blue node, commit the best merge, or advance to the next blue node."""
    slot, score = registers[_SLOT], registers[_SLOT_SCORE]
    registers[_RANK] = 0
    if registers[_SLOT_RED] == 0 or score < registers[_MIN_SCORE]:
        promote(arena, trail, reds, pool[slot])
    else:
        if registers[_BEST_RED] == 0 or score > registers[_BEST_SCORE]:
            registers[_BEST_SCORE], registers[_BEST_SLOT] = score, slot
            registers[_BEST_RED] = registers[_SLOT_RED]
        window = min(registers[_POOL_COUNT], registers[_WINDOW])
        if score < registers[_CUTOFF] and slot + 1 < window:
            registers[_SLOT] = slot + 1
            return
        slot = registers[_BEST_SLOT]
        commit_merge(arena, trail, pairs, registers[_BEST_RED], pool[slot])
    arena[TRAIL_TOP] = 0
    registers[_SLOT] = 0
    registers[_ROUNDS] += 1
    if registers[_ROUNDS] == _MAX_WINDOWED_ROUNDS:
        registers[_WINDOW] = 1
    registers[_POOL_COUNT] -= 1
    for index in range(slot, registers[_POOL_COUNT]):
        pool[index] = pool[index + 1]
