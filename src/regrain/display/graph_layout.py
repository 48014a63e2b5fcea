"""Sugiyama layout of an automaton, in columns from left to right.

An edge has a dummy node in every column that it crosses, one of which holds its label. Nodes of
a column never overlap, so no edge crosses a state and no labels collide.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from statistics import fmean
from typing import NamedTuple

type Point = complex  # x increases to the right and y downwards

_COLUMN_GAP = 24
_ROW_GAP = 12
_SWEEP_COUNT = 8


class LayoutEdge(NamedTuple):
    source: int
    target: int
    label_width: float
    label_height: float


class Layout(NamedTuple):
    centres: list[Point]
    routes: list[tuple[list[Point], Point]]
    """Per edge: its points from centre to centre, and the bottom centre of its label."""
    width: float
    height: float


@dataclass(eq=False)
class _Node:
    column: int
    width: float = 0
    above: float = 0
    below: float = 0
    x: float = 0
    y: float = 0
    left: list[_Node] = field(default_factory=list)
    right: list[_Node] = field(default_factory=list)


def compute_layout(
    boxes: Sequence[tuple[float, float]], edges: Sequence[LayoutEdge], radius: float
) -> Layout:
    """Position states of the given `radius`, and route `edges`, none of which is a self-loop.

    `boxes` holds the width of each state and its height above its centre.
    """
    ranks = _assign_ranks(len(boxes), edges)
    states = [_Node(2 * rank, *box, radius) for rank, box in zip(ranks, boxes, strict=True)]
    chains, labels = [], []
    for edge in edges:
        first, last = sorted((states[edge.source], states[edge.target]), key=lambda p: p.column)
        chain = [first, *map(_Node, range(first.column + 1, last.column)), last]
        for left_node, right_node in pairwise(chain):
            left_node.right.append(right_node)
            right_node.left.append(left_node)
        label = chain[(len(chain) - 2) // 2 | 1]
        label.width, label.above = edge.label_width, edge.label_height
        chains.append(chain if first is states[edge.source] else chain[::-1])
        labels.append(label)

    nodes = [*states, *(node for chain in chains for node in chain[1:-1])]
    columns: list[list[_Node]] = [[] for _ in range(2 * max(ranks) + 1)]
    for node in nodes:
        columns[node.column].append(node)
    _minimize_crossings(columns)
    _assign_y_coordinates(columns)
    width, half_widths = _assign_x_coordinates(columns)

    def build_route(chain: list[_Node]) -> list[Point]:
        """Return the points of `chain`, crossing each wide column horizontally."""
        direction = 1 if chain[0].column < chain[-1].column else -1
        inner = [
            complex(node.x + end * direction * half_widths[node.column], node.y)
            for node in chain[1:-1]
            for end in ((-1, 1) if half_widths[node.column] > radius else (0,))
        ]
        return [_get_point(chain[0]), *inner, _get_point(chain[-1])]

    routes = list(zip(map(build_route, chains), map(_get_point, labels), strict=True))
    height = max(node.y + node.below for node in nodes)
    return Layout([_get_point(state) for state in states], routes, width, height)


def _get_point(node: _Node) -> Point:
    return complex(node.x, node.y)


def _assign_ranks(state_count: int, edges: Sequence[LayoutEdge]) -> list[int]:
    """Rank states in reverse postorder, so that adjacent states have different ranks."""
    successors, neighbours = defaultdict(list), defaultdict(set)
    for source, target, *_ in edges:
        successors[source].append(target)
        neighbours[source].add(target)
        neighbours[target].add(source)
    postorder: list[int] = []
    visited = set()

    def visit(state: int) -> None:
        if state not in visited:
            visited.add(state)
            for target in successors[state]:
                visit(target)
            postorder.append(state)

    for state in range(state_count):
        visit(state)
    ranks: dict[int, int] = {}
    for state in reversed(postorder):
        ranked = neighbours[state] & ranks.keys()
        ranks[state] = max((ranks[other] + 1 for other in ranked), default=0)
    return [ranks[state] for state in range(state_count)]


def _minimize_crossings(columns: list[list[_Node]]) -> None:
    """Apply the barycentre heuristic in alternating sweeps, and keep the best order."""

    def assign_rows(column: list[_Node]) -> None:
        for row, node in enumerate(column):
            node.y = row - len(column) / 2

    def count_crossings(column: list[_Node]) -> int:
        ends = [y for node in column for y in sorted(other.y for other in node.right)]
        return sum(earlier > y for index, y in enumerate(ends) for earlier in ends[:index])

    for column in columns:
        assign_rows(column)
    orders = []
    for sweep in range(_SWEEP_COUNT):
        for column in columns[:: -1 if sweep % 2 else 1]:
            for node in column:
                if neighbours := node.right if sweep % 2 else node.left:
                    node.y = fmean(other.y for other in neighbours)
            column.sort(key=lambda node: node.y)
            assign_rows(column)
        orders.append((sum(map(count_crossings, columns)), [list(column) for column in columns]))
    columns[:] = min(orders, key=lambda order: order[0])[1]


def _assign_y_coordinates(columns: list[list[_Node]]) -> None:
    """Move nodes towards the mean y of their neighbours (pool adjacent violators)."""
    for sweep in range(3 * _SWEEP_COUNT):
        for column in filter(None, columns[:: -1 if sweep % 2 else 1]):
            gaps = (upper.below + _ROW_GAP + lower.above for upper, lower in pairwise(column))
            offsets = list(accumulate(gaps, initial=0.0))
            blocks: list[tuple[float, int]] = []  # (sum, count) of each run of touching nodes
            for node, offset in zip(column, offsets, strict=True):
                neighbour_ys = [other.y for other in node.left + node.right]
                total, count = fmean(neighbour_ys or [node.y]) - offset, 1
                while blocks and blocks[-1][0] / blocks[-1][1] > total / count:
                    total, count = total + blocks[-1][0], count + blocks.pop()[1]
                blocks.append((total, count))
            tops = (total / count for total, count in blocks for _ in range(count))
            for node, offset, top in zip(column, offsets, tops, strict=True):
                node.y = top + offset
    top = min(node.y - node.above for column in columns for node in column)
    for column in columns:
        for node in column:
            node.y -= top


def _assign_x_coordinates(columns: list[list[_Node]]) -> tuple[float, list[float]]:
    """Set each x, widening gaps for steep edges. Return the width and column half widths."""
    right, half_widths = 0.0, []
    for column in columns:
        half_width = max((node.width for node in column), default=0) / 2
        y_distances = [abs(node.y - other.y) for node in column for other in node.left]
        if y_distances:
            right += _COLUMN_GAP + max(y_distances) / 4
        for node in column:
            node.x = right + half_width
        right += 2 * half_width
        half_widths.append(half_width)
    return right, half_widths
