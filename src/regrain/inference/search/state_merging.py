"""State merging kernels shared by EDSM and branch and bound, over one int32 array: the arena.

Red nodes are DFA states. A blue node is a non-red child of a red node and the root of a tree, so
a merge is one traversal of that tree. Every write is logged on a trail, so that it can be undone.

The arena holds a header, a record per node (identified by its offset; 0 is null), edge rows indexed
by symbol, an end count and optionally a label margin per record, and the gap pattern matchers. A
record also represents its node's incoming edge. Edges are always in a linked list, and a row is
only an index: with a large alphabet just red and high-degree nodes get one, so memory is linear in
the number of edges.
"""

from typing import Any

import numpy as np

from regrain.inference.search.prefix_tree import ACCEPTED, Array, PrefixTree

# Arrays of node offsets are all int64, since Numba compiles `merge` once per argument type.
type Buffer = Any  # an array when compiled; otherwise a memoryview, which Python indexes faster

# Fields of the header.
TRAIL_TOP = 0  # the used length of the trail
STEPS = 1  # the steps taken since the caller last cleared it
PAIRS_TOP = 2  # the used length of `pairs`
RED_COUNT = 3
WIDTH = 4  # alphabet size
TYPED = 5
FREE_ROW = 6
MATCHERS = 7  # offset of the first matcher
MATCHER_SIZE = 8
END_COUNTS = 9  # offset of the per-record counts of accepted words that end there
MARGINS = 10  # offset of the per-record `PrefixTree.margins`, or 0
PAIRS_LIMIT = 11  # if not 0, `merge` stops at this length of `pairs`, and must be undone
ROOT = 16

# Fields of a record.
LABEL = 0
FIRST = 1  # the node's first edge
NEXT = 2  # the edge's next sibling
SYMBOL = 3
TARGET = 4  # the edge's own node, until that is merged into a red one
USES = 5  # the words that use the edge
VISITS = 6  # the words that reach the node
ROW = 7  # twice the offset of the node's row, or 0; plus 1 if it is red
RECORD_SIZE = 8

# The root's SYMBOL, until a typed merge gives it one.
ANY_SYMBOL, NO_SYMBOL = -1, -2

# A matcher: these two fields, the position mask of each symbol, and the positions at each record.
GAPS, ENDS, SYMBOL_MASKS = range(3)

CONFLICT = -1
_ROW_ENTRIES_PER_NODE = 4
_SPARE_ROWS = 64


def build_arena(tree: PrefixTree, counts: Array) -> Array:
    """Return the arena of `tree` with only the root red and `counts` as node visit counts."""
    size, width = tree.size, len(tree.symbols)
    node = ROOT + RECORD_SIZE * np.arange(size)
    indexed = np.argsort(-np.bincount(tree.parent, minlength=size), kind="stable")
    indexed = np.sort(indexed[: _ROW_ENTRIES_PER_NODE * size // max(width, 1)])
    row_count = min(size, 2 * len(indexed) + _SPARE_ROWS)
    rows_start = ROOT + RECORD_SIZE * size
    ends_start = rows_start + row_count * width
    record_count = rows_start // RECORD_SIZE
    margins_start, stride = ends_start + record_count, SYMBOL_MASKS + width + record_count
    matchers_start = margins_start + (0 if tree.margins is None else record_count)
    arena = np.zeros(matchers_start + len(tree.matchers) * stride, np.int32)
    arena[[RED_COUNT, WIDTH, TYPED, END_COUNTS]] = 1, width, tree.typed, ends_start
    arena[[MATCHERS, MATCHER_SIZE]] = matchers_start, stride
    arena[FREE_ROW] = rows_start + len(indexed) * width
    arena[margins_start - size : margins_start] = tree.accepted_ends
    if tree.margins is not None:
        arena[MARGINS] = margins_start
        arena[matchers_start - size : matchers_start] = tree.margins

    records = arena[ROOT:rows_start].reshape(size, RECORD_SIZE)
    records[:, LABEL], records[:, SYMBOL], records[:, TARGET] = tree.label, tree.symbol, node
    records[:, USES] = records[:, VISITS] = counts
    records[indexed, ROW] = 2 * (rows_start + width * np.arange(len(indexed)))
    records[0, SYMBOL] = NO_SYMBOL if tree.strict else ANY_SYMBOL
    records[0, ROW] += 1
    parent, child = tree.parent[1:], node[1:]
    is_first = np.diff(parent, prepend=-1) != 0
    records[parent[is_first], FIRST] = child[is_first]
    records[1:-1, NEXT] = np.where(is_first[1:], 0, child[1:])
    row = records[parent, ROW] >> 1
    arena[(row + tree.symbol[1:])[row > 0]] = child[row > 0]

    for index, matcher in enumerate(tree.matchers):
        masks, reached = tree.matcher_positions[index]
        header = np.zeros(ROOT // RECORD_SIZE, np.int64)
        offset = matchers_start + index * stride
        arena[offset : offset + stride] = np.r_[matcher.gaps, matcher.ends, masks, header, reached]
    return arena


def get_trail_capacity(tree: PrefixTree) -> int:
    """Bound the trail of one merge: per node, four writes, its margin and its matcher positions."""
    write_count = 4 + (tree.margins is not None) + sum(matcher.width for matcher in tree.matchers)
    return 2 * (tree.size + 2) * write_count


def allocate_pairs(tree: PrefixTree) -> Array:
    """Allocate the node pairs of one merge, followed by the stack of `propagate_positions`."""
    max_width = max((matcher.width + 1 for matcher in tree.matchers), default=0)
    return np.empty((tree.size + 1) * (2 + max_width), np.int32)


def write(arena: Buffer, trail: Buffer, offset: int, value: int) -> None:
    top = arena[TRAIL_TOP]
    trail[top], trail[top + 1] = offset, arena[offset]
    arena[TRAIL_TOP] = top + 2
    arena[offset] = value


def undo(arena: Buffer, trail: Buffer, checkpoint: int) -> None:
    top = arena[TRAIL_TOP]
    while top > checkpoint:
        top -= 2
        arena[trail[top]] = trail[top + 1]
    arena[TRAIL_TOP] = checkpoint


def find_edge(arena: Buffer, node: int, symbol: int) -> Any:
    row = arena[node + ROW] >> 1
    if row != 0:
        return arena[row + symbol]
    edge = arena[node + FIRST]
    while edge != 0 and arena[edge + SYMBOL] != symbol:
        edge = arena[edge + NEXT]
        arena[STEPS] += 1
    return edge


def is_blue(arena: Buffer, edge: int) -> Any:
    """Return whether `edge`, which must leave a red node, has a blue target."""
    return arena[arena[edge + TARGET] + ROW] & 1 == 0


def select_blues(arena: Buffer, reds: Buffer, pool: Buffer) -> int:
    """Fill `pool` with the most visited blue nodes in descending order; return their count."""
    count = 0
    for rank in range(arena[RED_COUNT]):
        edge = arena[reds[rank] + FIRST]
        while edge != 0:
            arena[STEPS] += 1
            if is_blue(arena, edge):
                index = count
                while index > 0 and arena[pool[index - 1] + VISITS] < arena[edge + VISITS]:
                    if index < len(pool):
                        pool[index] = pool[index - 1]
                    index -= 1
                if index < len(pool):
                    pool[index] = edge
                    count = min(count + 1, len(pool))
            edge = arena[edge + NEXT]
    return count


def promote(arena: Buffer, trail: Buffer, reds: Buffer, blue: int) -> None:
    reds[arena[RED_COUNT]] = blue
    write(arena, trail, RED_COUNT, arena[RED_COUNT] + 1)
    row = arena[blue + ROW] >> 1
    if row == 0 and arena[FREE_ROW] < arena[END_COUNTS]:
        row = arena[FREE_ROW]
        write(arena, trail, FREE_ROW, row + arena[WIDTH])
        for symbol in range(arena[WIDTH]):
            arena[row + symbol] = 0
        edge = arena[blue + FIRST]
        while edge != 0:
            arena[row + arena[edge + SYMBOL]] = edge
            edge = arena[edge + NEXT]
        arena[STEPS] += arena[WIDTH] >> 3
    write(arena, trail, blue + ROW, 2 * row + 1)


def merge(arena: Buffer, trail: Buffer, pairs: Buffer, red: int, blue: int) -> int:
    """Fold the subtree of `blue` into `red`; return the number of agreeing labels, or CONFLICT.

    `pairs` receives (edge to kept node, folded node) pairs. After CONFLICT the caller must undo.
    """
    arena[STEPS] += 2
    if arena[TYPED] != 0 and arena[red + SYMBOL] != arena[blue + SYMBOL]:
        if arena[red + SYMBOL] != ANY_SYMBOL:
            return CONFLICT
        write(arena, trail, red + SYMBOL, arena[blue + SYMBOL])
    write(arena, trail, blue + TARGET, red)
    pairs[0] = pairs[1] = blue
    head, tail, score, limit = 0, 2, 0, arena[PAIRS_LIMIT]
    while head < tail:
        kept = arena[pairs[head] + TARGET]
        folded = pairs[head + 1]
        head += 2
        label = arena[folded + LABEL]
        if label != 0:
            if arena[kept + LABEL] == 0:
                write(arena, trail, kept + LABEL, label)
            elif arena[kept + LABEL] == label:
                score += 1
            else:
                score = CONFLICT
                break
        child = arena[folded + FIRST]
        while child != 0:
            sibling = arena[child + NEXT]
            symbol = arena[child + SYMBOL]
            edge = find_edge(arena, kept, symbol)
            if edge != 0:
                pairs[tail], pairs[tail + 1] = edge, child
                tail += 2
            else:
                arena[STEPS] += 2
                write(arena, trail, child + NEXT, arena[kept + FIRST])
                write(arena, trail, kept + FIRST, child)
                if arena[kept + ROW] > 1:
                    write(arena, trail, (arena[kept + ROW] >> 1) + symbol, child)
            child = sibling
        if head == limit:
            tail = head
    arena[STEPS] += tail
    arena[PAIRS_TOP] = tail
    matcher = arena[MATCHERS]
    while matcher < len(arena) and score != CONFLICT:
        if not propagate_positions(arena, trail, pairs, matcher):
            score = CONFLICT
        matcher += arena[MATCHER_SIZE]
    return score


def propagate_positions(arena: Buffer, trail: Buffer, pairs: Buffer, matcher: int) -> bool:
    """Propagate `matcher` positions after a merge; return False if a match is now accepted."""
    reached = matcher + SYMBOL_MASKS + arena[WIDTH]
    bottom = top = arena[PAIRS_TOP]
    for offset in range(0, bottom, 2):
        kept = arena[pairs[offset] + TARGET]
        kept_mask = arena[reached + (kept >> 3)]
        folded_mask = arena[reached + (pairs[offset + 1] >> 3)]
        if kept_mask != folded_mask:
            if folded_mask & ~kept_mask != 0:
                write(arena, trail, reached + (kept >> 3), kept_mask | folded_mask)
            pairs[top] = kept
            top += 1
    while top > bottom:
        top -= 1
        node = pairs[top]
        positions = arena[reached + (node >> 3)]
        if arena[node + LABEL] == ACCEPTED and positions & arena[matcher + ENDS] != 0:
            return False
        edge = arena[node + FIRST]
        while edge != 0:
            arena[STEPS] += 2
            advanced = (positions & arena[matcher + SYMBOL_MASKS + arena[edge + SYMBOL]]) << 1
            advanced |= positions & arena[matcher + GAPS]
            offset = reached + (arena[edge + TARGET] >> 3)
            if advanced & ~arena[offset] != 0:
                write(arena, trail, offset, arena[offset] | advanced)
                pairs[top] = arena[edge + TARGET]
                top += 1
            edge = arena[edge + NEXT]
    return True


def add_counts(arena: Buffer, trail: Buffer, pairs: Buffer, offset: int) -> None:
    """Add the counts of the folded node of the pair at `offset` to its kept node."""
    edge, folded = pairs[offset], pairs[offset + 1]
    kept, visit_count = arena[edge + TARGET], arena[folded + VISITS]
    write(arena, trail, kept + VISITS, arena[kept + VISITS] + visit_count)
    if offset > 0:
        write(arena, trail, edge + USES, arena[edge + USES] + visit_count)
    end_count = arena[arena[END_COUNTS] + (folded >> 3)]
    if end_count != 0:
        end_offset = arena[END_COUNTS] + (kept >> 3)
        write(arena, trail, end_offset, arena[end_offset] + end_count)
    arena[STEPS] += 2


def add_margin(arena: Buffer, trail: Buffer, pairs: Buffer, offset: int) -> None:
    """Add the margin of the folded node of the pair at `offset` to its kept node."""
    margin = arena[arena[MARGINS] + (pairs[offset + 1] >> 3)]
    if margin != 0:
        kept_offset = arena[MARGINS] + (arena[pairs[offset] + TARGET] >> 3)
        write(arena, trail, kept_offset, arena[kept_offset] + margin)


def commit_merge(arena: Buffer, trail: Buffer, pairs: Buffer, red: int, blue: int) -> bool:
    """Merge `blue` into `red` and add the counts. On conflict, undo and return False."""
    checkpoint = arena[TRAIL_TOP]
    if merge(arena, trail, pairs, red, blue) == CONFLICT:
        undo(arena, trail, checkpoint)
        return False
    for offset in range(0, arena[PAIRS_TOP], 2):
        add_counts(arena, trail, pairs, offset)
        if arena[MARGINS] != 0:
            add_margin(arena, trail, pairs, offset)
    return True


def compute_colours(arena: Buffer, parents: Buffer, symbols: Buffer, colours: Buffer) -> None:
    """Write into `colours` the record that each tree node was merged into."""
    colours[0] = ROOT
    for node in range(1, len(colours)):
        colours[node] = arena[find_edge(arena, colours[parents[node]], symbols[node]) + TARGET]
