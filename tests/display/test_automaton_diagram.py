import random
import shutil
import subprocess
from itertools import combinations
from xml.etree import ElementTree

import pytest

from regrain.display.automaton_diagram import render_dot, render_svg
from regrain.display.graph_layout import LayoutEdge, compute_layout

HOSTILE_EDGES = [(0, '"];', 1, "s"), (1, "<b>&amp;\\N", 1, "sf"), (1, "\x00\n", 0, "f")]


def get_text_elements(svg):
    return [text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_svg_has_every_state_and_escapes_symbols():
    svg = render_svg(2, {1}, HOSTILE_EDGES)
    assert {"0", "1", '"];', "<b>&amp;\\N", "‹U+0000›‹LF›"} <= set(get_text_elements(svg))
    assert len(ElementTree.fromstring(svg).findall(".//{*}circle")) == 3


def test_parallel_edges_share_an_arrow():
    assert "0–9, x" in get_text_elements(
        render_svg(2, {1}, [(0, symbol, 1, "s") for symbol in "0123456789x"])
    )
    edges = [(0, f"token{number}", 0, "s") for number in range(100)]
    assert any(text.endswith(" more") for text in get_text_elements(render_svg(1, {0}, edges)))


def test_arrows_show_their_summed_use_counts():
    edges, counts = [(0, "a", 1, "s"), (0, "b", 1, "s"), (1, "c", 1, "s")], [1000, 200, 3]
    assert {"a, b ×1,200", "c ×3"} <= set(get_text_elements(render_svg(2, {1}, edges, counts)))
    assert 'label="a, b / s ×1,200", penwidth=3.2' in render_dot(2, {1}, edges, counts)


def test_long_diagram_runs_from_top_to_bottom():
    edges = [(state, f"approve request {state}", state + 1, "s") for state in range(39)]
    svg = ElementTree.fromstring(render_svg(40, {39}, edges))
    left, top, width, height = map(float, svg.get("viewBox").split())
    assert width < 400 < height
    for text in svg.iterfind(".//{*}text"):
        assert left < float(text.get("x")) < left + width
        assert top < float(text.get("y")) < top + height


def test_dot_has_edge_tags_and_escapes_symbols():
    dot = render_dot(2, {1}, HOSTILE_EDGES)
    assert "1 [shape=doublecircle]" in dot
    assert r'0 -> 1 [label="\"]; / s"]' in dot
    assert r'1 -> 1 [label="<b>&amp;amp;\\N / s,f"]' in dot


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_renders_symbols_literally():
    svg = subprocess.check_output(
        ["dot", "-Tsvg"], input=render_dot(2, {1}, HOSTILE_EDGES).encode()
    )
    assert {'"]; / s', "<b>&amp;\\N / s,f"} <= set(get_text_elements(svg))


@pytest.mark.parametrize("seed", range(20))
def test_states_and_labels_never_overlap(seed):
    rng = random.Random(seed)
    count = rng.randint(2, 14)
    pairs = [rng.sample(range(count), 2) for _ in range(2 * count)]
    edges = [LayoutEdge(*pair, rng.uniform(8, 90), 20) for pair in pairs]
    layout = compute_layout([(34, 17)] * count, edges, 17)
    boxes = [(centre, 34, 34) for centre in layout.centres]
    for edge, (points, anchor) in zip(edges, layout.routes, strict=True):
        assert (points[0], points[-1]) == (layout.centres[edge.source], layout.centres[edge.target])
        boxes.append((anchor - 10j, edge.label_width, 20))
    for (a, a_width, a_height), (b, b_width, b_height) in combinations(boxes, 2):
        distance = 2 * (a - b)
        assert abs(distance.real) >= a_width + b_width or abs(distance.imag) >= a_height + b_height
