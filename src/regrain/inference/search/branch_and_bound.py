"""Branch and bound: decides whether a consistent DFA with at most `max_states` states exists.

The search is complete: it branches on merging a blue node with each red node and on promoting it.
"""

import math
from collections.abc import Generator
from typing import Any

import numpy as np

from regrain.inference.search.budget import SearchBudget
from regrain.inference.search.prefix_tree import Array, PrefixTree
from regrain.inference.search.state_merging import (
    CONFLICT,
    RECORD_SIZE,
    RED_COUNT,
    ROOT,
    STEPS,
    TRAIL_TOP,
    VISITS,
    Buffer,
    allocate_pairs,
    build_arena,
    commit_merge,
    get_trail_capacity,
    merge,
    promote,
    select_blues,
    undo,
)

type DecisionTask = Generator[None, None, Array | None]
"""Yields between slices, and returns a node colouring, or None if the problem is infeasible."""

_PAUSED, _FOUND, _EXHAUSTED, _TRAIL_FULL = range(4)

# Field offsets of a stack frame; one frame per decision.
_BLUE = 0
_OPTION = 1  # the next red node's rank; one past the last means promotion
_CHECKPOINT = 2
_TIME = 3  # logical time at which the current option was taken
_MERGE_TIME = 4  # logical time of the last merge at or above this frame
_FRAME_SIZE = 5

# Frame 0 is a sentinel whose fields serve as registers.
_DEPTH, _BRANCHING, _CLOCK = range(3)

# A trial merge is cached as minus its time on success, and as (frame time, frame) on conflict.
_FRAME_BITS = 26
_MAX_TRIALS = 1 << 22
_MAX_SELECTION_STEPS = 5_000_000  # bounds a slice; any branching node is correct
_MAX_BLUES = 128
_SETUP_STEPS_PER_NODE = 10


def solve_branch_and_bound(tree: PrefixTree, max_states: int, budget: SearchBudget) -> DecisionTask:
    arena = build_arena(tree, tree.visit_counts)
    margin = get_trail_capacity(tree)
    trail, pairs = np.empty(2 * margin, np.int32), allocate_pairs(tree)
    reds = np.full(max_states, ROOT, np.int64)
    blues = np.empty(_MAX_BLUES, np.int64)
    stack = np.zeros(_FRAME_SIZE * (tree.size + 2), np.int64)
    stack[_BRANCHING:_FRAME_SIZE] = 1
    row_count = min(tree.size + ROOT // RECORD_SIZE, _MAX_TRIALS // max_states + 1)
    trials = np.zeros(row_count * max_states, np.int64)
    budget.steps += _SETUP_STEPS_PER_NODE * tree.size
    while True:
        steps = budget.get_slice_steps()
        arrays = arena, trail, pairs, reds, blues, trials, stack
        status = budget.run(_search, steps, *arrays, len(trail) - margin, steps)
        if status == _EXHAUSTED:
            return None
        if status == _FOUND:
            return budget.get_colours(tree, arena)
        if status == _TRAIL_FULL:
            trail, old_trail = np.empty(2 * len(trail), np.int32), trail
            trail[: arena[TRAIL_TOP]] = old_trail[: arena[TRAIL_TOP]]
        yield


def _search(
    arena: Buffer,
    trail: Buffer,
    pairs: Buffer,
    reds: Buffer,
    blues: Buffer,
    trials: Buffer,
    stack: Buffer,
    trail_limit: int,
    steps: int,
) -> int:
    while arena[STEPS] < steps:
        if arena[TRAIL_TOP] > trail_limit:
            return _TRAIL_FULL
        if stack[_BRANCHING] != 0:
            blue_count = select_blues(arena, reds, blues)
            if blue_count == 0:
                return _FOUND
            blue = _choose_blue(arena, trail, pairs, reds, blues, blue_count, trials, stack)
            stack[_BRANCHING] = 0
            if blue != 0:
                stack[_DEPTH] += _FRAME_SIZE
                frame = stack[_DEPTH]
                stack[frame + _BLUE], stack[frame + _OPTION] = blue, 0
                stack[frame + _CHECKPOINT] = arena[TRAIL_TOP]
        frame = stack[_DEPTH]
        if frame == 0:
            return _EXHAUSTED
        undo(arena, trail, stack[frame + _CHECKPOINT])
        blue, option = stack[frame + _BLUE], stack[frame + _OPTION]
        stack[frame + _OPTION] += 1
        stack[_CLOCK] += 1
        stack[frame + _TIME] = stack[frame + _MERGE_TIME] = stack[_CLOCK]
        if option < arena[RED_COUNT]:
            excluded = _is_conflict(trials[_get_row(trials, reds, blue) + option], stack)
            if not excluded and commit_merge(arena, trail, pairs, reds[option], blue):
                stack[_BRANCHING] = 1
        elif option == arena[RED_COUNT] and option < len(reds):
            promote(arena, trail, reds, blue)
            stack[frame + _MERGE_TIME] = stack[frame - _FRAME_SIZE + _MERGE_TIME]
            stack[_BRANCHING] = 1
        else:
            stack[_DEPTH] -= _FRAME_SIZE
    return _PAUSED


def _get_row(trials: Buffer, reds: Buffer, blue: int) -> int:
    """Return the offset of `blue` in the trial cache, or 0 (an empty row) if it is uncached."""
    row = (blue >> 3) * len(reds)
    return row if row < len(trials) else 0


def _is_conflict(trial: int, stack: Buffer) -> Any:
    """Return whether `trial` is a conflict whose decision frame is still on the stack."""
    frame = trial & ((1 << _FRAME_BITS) - 1)
    return trial > 0 and frame <= stack[_DEPTH] and stack[frame + _TIME] == trial >> _FRAME_BITS


def _choose_blue(
    arena: Buffer,
    trail: Buffer,
    pairs: Buffer,
    reds: Buffer,
    blues: Buffer,
    blue_count: int,
    trials: Buffer,
    stack: Buffer,
) -> Any:
    """Return the blue node with the fewest options per weight, or 0 if one has no option."""
    checkpoint, frame = arena[TRAIL_TOP], stack[_DEPTH]
    step_limit = arena[STEPS] + _MAX_SELECTION_STEPS
    best, best_score = blues[0], math.inf
    for index in range(blue_count):
        blue = blues[index]
        row, weight = _get_row(trials, reds, blue), math.sqrt(arena[blue + VISITS])
        option_count = 1 if arena[RED_COUNT] < len(reds) else 0
        # A trial that succeeded after the last committed merge is still valid.
        threshold = -stack[frame + _MERGE_TIME]
        for rank in range(arena[RED_COUNT]):
            option_count += trials[row + rank] <= threshold
        arena[STEPS] += arena[RED_COUNT] >> 2
        for rank in range(arena[RED_COUNT]):
            if option_count > 1 and option_count - 1 >= best_score * weight:
                break
            if trials[row + rank] <= threshold or _is_conflict(trials[row + rank], stack):
                continue
            if arena[STEPS] > step_limit:
                return best
            trial = stack[frame + _TIME] << _FRAME_BITS | frame
            if merge(arena, trail, pairs, reds[rank], blue) != CONFLICT:
                option_count += 1
                trial = -stack[_CLOCK]
            undo(arena, trail, checkpoint)
            if row != 0:
                trials[row + rank] = trial
        if option_count <= 1:
            return blue if option_count == 1 else 0
        if option_count - 1 < best_score * weight:
            best, best_score = blue, (option_count - 1) / weight
    return best
