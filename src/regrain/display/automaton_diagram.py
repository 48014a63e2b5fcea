"""Renders an automaton as Graphviz DOT or as standalone SVG. Symbols are escaped in both."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from html import escape
from itertools import groupby, pairwise
from typing import NamedTuple
from unicodedata import east_asian_width

from regrain.display.graph_layout import Layout, LayoutEdge, Point, compute_layout
from regrain.display.text_formatting import SPACE_SYMBOL, escape_text
from regrain.errors import InputError

_MAX_STATES = 100
_MAX_ARROWS = 400
_MAX_HORIZONTAL_WIDTH = 1_400  # a wider diagram runs from top to bottom, if that is narrower

_RADIUS = 17
_LINE_HEIGHT = 16
_LOOP_HEIGHT = 26
_CHARACTER_WIDTH = 7.9
_MAX_LABEL_LENGTH = 28
_MAX_LABEL_LINES = 4
_LABEL_GAP = 5
_MARGIN = 20
_LINE_WIDTH = 1.3
_MIN_LINE_WIDTH = 0.6
_LINE_WIDTH_RANGE = 2.6
_START_ARROW_LENGTH = 30
_DEFAULT_COLOUR = "#1f2933"


class _ArrowStyle(NamedTuple):
    colour: str
    dashed: bool
    legend: str


_STYLES = {
    "s": _ArrowStyle("#147a4b", False, "s: accepted words"),
    "sf": _ArrowStyle(_DEFAULT_COLOUR, False, "s,f: both"),
    "f": _ArrowStyle("#b0413e", True, "f: rejected words"),
}


class _Arrow(NamedTuple):
    source: int
    target: int
    tag: str
    symbols: list[str]
    use_count: int | None
    line_width: float


type Edges = Iterable[tuple[int, str, int, str]]  # source, symbol, target, tag


def render_dot(
    state_count: int, accepting: Collection[int], edges: Edges, edge_counts: Sequence[int] = ()
) -> str:
    """Return DOT for `state_count` states and their `edges`, marking the `accepting` states.

    `edge_counts` is empty, or holds how often each edge is used.
    """
    lines = ["rankdir=LR", "node [shape=circle]", "start [shape=point]", "start -> 0"]
    lines += [f"{state} [shape=doublecircle]" for state in range(state_count) if state in accepting]
    for arrow in _group_edges(edges, edge_counts):
        label = _describe_arrow(arrow)
        label = label.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        style = ", style=dashed" * _STYLES[arrow.tag].dashed
        if arrow.use_count is not None:
            style += f", penwidth={arrow.line_width}"
        lines.append(f'{arrow.source} -> {arrow.target} [label="{label}"{style}]')
    return "digraph automaton {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def render_svg(
    state_count: int, accepting: Collection[int], edges: Edges, edge_counts: Sequence[int] = ()
) -> str:
    """Return SVG for the same parameters as `render_dot`. Raise `InputError` if it is too large."""
    arrows = _group_edges(edges, edge_counts) if state_count <= _MAX_STATES else []
    if state_count > _MAX_STATES or len(arrows) > _MAX_ARROWS:
        raise InputError(
            f"A picture is limited to {_MAX_STATES} states and {_MAX_ARROWS} arrows. "
            "Ask for dot, grammar or json instead."
        )
    loops = defaultdict(list)
    for arrow in arrows:
        if arrow.source == arrow.target:
            loops[arrow.source].append(arrow)
    # The layout follows the first edges of a state, so the most used path runs forwards.
    non_loops = [arrow for arrow in arrows if arrow.source != arrow.target]
    non_loops.sort(key=lambda arrow: -(arrow.use_count or 0))

    def lay_out(is_vertical: bool) -> Layout:
        boxes = [_measure_state(loops[state], is_vertical) for state in range(state_count)]
        sizes = (_measure_label(_wrap_label(arrow), is_vertical) for arrow in non_loops)
        specs = [
            LayoutEdge(a.source, a.target, *size) for a, size in zip(non_loops, sizes, strict=True)
        ]
        return compute_layout(boxes, specs, _RADIUS)

    layout, is_vertical = lay_out(is_vertical=False), False
    if layout.width > _MAX_HORIZONTAL_WIDTH and (rotated := lay_out(True)).height < layout.width:
        layout, is_vertical = rotated, True
    canvas = _Canvas(is_vertical)
    for arrow, route in zip(non_loops, layout.routes, strict=True):
        canvas.draw_arrow(arrow, *route)
    for state, centre in enumerate(layout.centres):
        canvas.draw_loops(centre, loops[state])
        canvas.draw_state(state, centre, state in accepting)
    canvas.draw_start_arrow(layout.centres[0])
    return canvas.to_svg(layout, {arrow.tag for arrow in arrows}, state_count)


def _group_edges(edges: Edges, edge_counts: Sequence[int]) -> list[_Arrow]:
    """Return an arrow per source, target and tag, whose line width grows with its use count."""
    symbols: dict[tuple[int, int, str], list[str]] = defaultdict(list)
    counts: dict[tuple[int, int, str], int] = defaultdict(int)
    for index, (source, symbol, target, tag) in enumerate(edges):
        symbols[source, target, tag].append(symbol)
        if edge_counts:
            counts[source, target, tag] += edge_counts[index]
    max_count = max([*counts.values(), 1])
    arrows = []
    for key, names in symbols.items():
        count, width = counts.get(key), _LINE_WIDTH
        if count is not None:
            width = round(_MIN_LINE_WIDTH + _LINE_WIDTH_RANGE * math.sqrt(count / max_count), 1)
        arrows.append(_Arrow(*key, _format_symbols(names), count, width))
    return arrows


def _describe_arrow(arrow: _Arrow) -> str:
    return f"{', '.join(arrow.symbols)} / {','.join(arrow.tag)}{_format_use_count(arrow)}"


def _format_use_count(arrow: _Arrow) -> str:
    return "" if arrow.use_count is None else f" ×{arrow.use_count:,}"


def _format_symbols(symbols: list[str]) -> list[str]:
    """Format `symbols`, collapsing runs of four or more letters or digits into ranges."""

    def get_run_key(item: tuple[int, str]) -> object:
        index, symbol = item
        return ord(symbol) - index if len(symbol) == 1 and symbol.isalnum() else symbol

    labels = []
    for _, items in groupby(enumerate(symbols), get_run_key):
        names = [SPACE_SYMBOL if symbol == " " else escape_text(symbol) for _, symbol in items]
        labels += [f"{names[0]}–{names[-1]}"] if len(names) > 3 else names
    return [f"“{name}”" if "," in name else name for name in labels]


def _wrap_label(arrow: _Arrow) -> list[str]:
    lines: list[str] = []
    for index, symbol in enumerate(arrow.symbols):
        symbol = escape_text(symbol, _MAX_LABEL_LENGTH)
        if lines and len(lines[-1]) + len(symbol) + 2 <= _MAX_LABEL_LENGTH:
            lines[-1] += f", {symbol}"
        elif len(lines) < _MAX_LABEL_LINES:
            lines.append(symbol)
        else:
            lines.append(f"and {len(arrow.symbols) - index:,} more")
            break
    lines[-1] += _format_use_count(arrow)
    return lines


def _measure_text(lines: list[str]) -> tuple[float, float]:
    cell_count = max(sum(1 + (east_asian_width(c) in "WF") for c in line) for line in lines)
    return cell_count * _CHARACTER_WIDTH, len(lines) * _LINE_HEIGHT + 4


def _measure_label(lines: list[str], is_vertical: bool) -> tuple[float, float]:
    """Return the size of a label along and across the direction of the diagram."""
    width, height = _measure_text(lines)
    # Edges pass straight through a column that is wider than a state, and so clear their labels.
    return (max(height, 2 * _RADIUS + 2), width + _LABEL_GAP) if is_vertical else (width, height)


def _measure_state(loops: list[_Arrow], is_vertical: bool) -> tuple[float, float]:
    """Return the width of a state with its `loops`, and their height above its centre."""
    if not loops:
        return 2 * _RADIUS, _RADIUS
    lines = [line for loop in loops for line in _wrap_label(loop)]
    width, height = _measure_label(lines, is_vertical)
    return max(width, 2 * _RADIUS), _RADIUS + _LOOP_HEIGHT + height


class _Canvas:
    """Draws in layout coordinates, turned clockwise if `is_vertical`. Text stays horizontal."""

    def __init__(self, is_vertical: bool) -> None:
        self._is_vertical, self._rotation = is_vertical, 1j if is_vertical else 1
        self._parts: list[str] = []

    def draw_state(self, state: int, centre: Point, accepting: bool) -> None:
        centre *= self._rotation
        circle = f'<circle cx="{centre.real:.1f}" cy="{centre.imag:.1f}" stroke="{_DEFAULT_COLOUR}"'
        rings = f'{circle} r="{_RADIUS}" fill="{"#e3f5ea" if accepting else "#f5f7fa"}"/>'
        if accepting:
            rings += f'{circle} r="{_RADIUS - 3.5}" fill="none"/>'
        self._parts.append(rings + _draw_text([str(state)], centre + 10j, _DEFAULT_COLOUR))

    def draw_start_arrow(self, centre: Point) -> None:
        tip = centre - _RADIUS
        path = f"M{_format_xy(tip - _START_ARROW_LENGTH)}L"
        self._parts.append(self._rotate(_draw_directed_path(path, tip, 1, _STYLES["sf"])))

    def draw_loops(self, centre: Point, loops: list[_Arrow]) -> None:
        """Draw one curve for all of the self-loops, with one label per tag."""
        if not loops:
            return
        start, end = (centre + _RADIUS * complex(side * 0.5, -0.87) for side in (-1, 1))
        rise = -1.35j * _LOOP_HEIGHT
        path = (
            f"M{_format_xy(start)}C{_format_xy(start + rise - 14)} {_format_xy(end + rise + 14)} "
        )
        style = _STYLES[loops[0].tag if len(loops) == 1 else "sf"]
        width = max(loop.line_width for loop in loops)
        self._parts.append(self._rotate(_draw_directed_path(path, end, -(rise + 14), style, width)))
        lines = [line for loop in loops for line in _wrap_label(loop)]
        anchor = self._position_label(lines, centre - 1j * (_RADIUS + _LOOP_HEIGHT))
        for loop in reversed(loops):
            label = _wrap_label(loop)
            self._parts.append(
                _add_tooltip(loop, _draw_text(label, anchor, _STYLES[loop.tag].colour))
            )
            anchor -= 1j * _LINE_HEIGHT * len(label)

    def draw_arrow(self, arrow: _Arrow, points: list[Point], label_anchor: Point) -> None:
        lines = _wrap_label(arrow)
        label = _draw_text(
            lines, self._position_label(lines, label_anchor), _STYLES[arrow.tag].colour
        )
        self._parts.append(_add_tooltip(arrow, self._rotate(_draw_spline(arrow, points)) + label))

    def to_svg(self, layout: Layout, tags: set[str], state_count: int) -> str:
        """Return the drawing of `layout`, with a legend of `tags` below it."""
        left, top, right, bottom = -_START_ARROW_LENGTH, 0, layout.width, layout.height
        if self._is_vertical:
            return _build_svg(self._parts, (-bottom, left, top, right), tags, state_count)
        return _build_svg(self._parts, (left, top, right, bottom), tags, state_count)

    def _rotate(self, drawing: str) -> str:
        return f'<g transform="rotate(90)">{drawing}</g>' if self._is_vertical else drawing

    def _position_label(self, lines: list[str], anchor: Point) -> Point:
        """Return the bottom centre of `lines`, above `anchor` or, if vertical, to its right."""
        if not self._is_vertical:
            return anchor
        width, height = _measure_text(lines)
        return anchor * self._rotation + complex(width / 2 + _LABEL_GAP, height / 2)


def _draw_spline(arrow: _Arrow, points: list[Point]) -> str:
    """Draw a monotone cubic spline through `points` that meets each state radially."""
    direction = math.copysign(1, (points[-1] - points[0]).real)

    def compute_end_tangent(delta: Point) -> Point:
        slope = complex(direction, max(min(delta.imag / abs(delta.real), 1.6), -1.6))
        return slope / abs(slope)

    def compute_tangent(previous: Point, point: Point, following: Point) -> Point:
        slopes = [delta.imag / abs(delta.real) for delta in (point - previous, following - point)]
        product = math.prod(slopes)
        return complex(direction, 2 * product / sum(slopes) if product > 0 else 0)

    first, last = map(compute_end_tangent, (points[1] - points[0], points[-1] - points[-2]))
    points = [points[0] + first * _RADIUS, *points[1:-1], points[-1] - last * _RADIUS]
    tangents = [first, *map(compute_tangent, points, points[1:], points[2:], strict=False), last]
    path = f"M{_format_xy(points[0])}"
    for (start, start_tangent), (end, end_tangent) in pairwise(zip(points, tangents, strict=True)):
        distance = abs((end - start).real) * 0.4
        controls = start + start_tangent * distance, end - end_tangent * distance
        path += "C" + " ".join(map(_format_xy, (*controls, end)))
    path = path.removesuffix(_format_xy(points[-1]))
    return _draw_directed_path(path, points[-1], last, _STYLES[arrow.tag], arrow.line_width)


def _draw_directed_path(
    path: str, tip: Point, tangent: Point, style: _ArrowStyle, width: float = _LINE_WIDTH
) -> str:
    """Draw `path`, which omits its last point, ending in an arrowhead at `tip`."""
    head = tangent / abs(tangent) * (6 + 1.6 * width)
    corners = "L".join(map(_format_xy, (tip, tip - head * (1 + 0.42j), tip - head * (1 - 0.42j))))
    line = _draw_path(path + _format_xy(tip - head / 2), style, width)
    return f'{line}<path d="M{corners}z" fill="{style.colour}"/>'


def _draw_path(path: str, style: _ArrowStyle, width: float = _LINE_WIDTH) -> str:
    dashes = ' stroke-dasharray="5 3"' * style.dashed
    return f'<path d="{path}" fill="none" stroke="{style.colour}" stroke-width="{width}"{dashes}/>'


def _draw_text(lines: list[str], anchor: Point, colour: str) -> str:
    return "".join(
        f'<text x="{anchor.real:.1f}" y="{anchor.imag - 5 - _LINE_HEIGHT * index:.1f}" '
        f'fill="{colour}">{escape(line)}</text>'
        for index, line in enumerate(reversed(lines))
    )


def _add_tooltip(arrow: _Arrow, drawing: str) -> str:
    title = f"{arrow.source} → {arrow.target}: {_describe_arrow(arrow)}"
    return f"<g><title>{escape(title)}</title>{drawing}</g>"


def _build_svg(
    parts: list[str], box: tuple[float, float, float, float], tags: set[str], state_count: int
) -> str:
    left, top, right, bottom = box
    x, y = left, bottom + 28
    for style in (style for tag, style in _STYLES.items() if tag in tags):
        legend_width, _ = _measure_text([style.legend])
        parts.append(_draw_path(f"M{x:.1f} {y:.1f}h22", style))
        anchor = complex(x + 28 + legend_width / 2, y + 9)
        parts.append(_draw_text([style.legend], anchor, style.colour))
        x += legend_width + 48
    width = math.ceil(max(right, x - 20) - left + 2 * _MARGIN)
    height = math.ceil(y - top + 2 * _MARGIN)
    corner = f"{left - _MARGIN:.1f} {top - _MARGIN:.1f}"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="{corner} {width} {height}" role="img" '
        f'aria-label="An automaton of {state_count} states" stroke-width="1.3" '
        'font-family="ui-monospace, Menlo, Consolas, monospace" font-size="13" '
        'text-anchor="middle">\n'
        f'<path d="M{corner}h{width}v{height}h-{width}z" fill="#fff"/>\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )


def _format_xy(point: Point) -> str:
    return f"{point.real:.1f} {point.imag:.1f}"
