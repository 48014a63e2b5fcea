"""Renders an expression as a railroad diagram.

Terminals (round) hold literal text, and non-terminals (square) describe a character class.
"""

from itertools import groupby
from typing import Any

import railroad
from markupsafe import Markup
from rich.cells import cell_len

from regrain.display.text_formatting import build_excerpt, escape_text
from regrain.regular import (
    Characters,
    Choice,
    Expression,
    Repeat,
    describe,
    get_literal_text,
    sequence,
)
from regrain.regular.syntax_tree import get_parts

_MAX_OPTIONS = 6
_MAX_BOXES = 60
_MAX_LABEL_LENGTH = 44
_MAX_ROW_WIDTH = 680  # a row fits beside a chart
_MIN_SCALE = 0.75  # below this scale, a diagram scrolls instead of shrinking
_SCALE = 0.9  # the library's boxes are made for 14px type, which is larger than the page's


def draw_diagram(expression: Expression) -> Markup:
    """Return `expression` as SVG that style.css colours, or nothing above `_MAX_BOXES` boxes."""
    if _count_boxes(expression) > _MAX_BOXES:
        return Markup()
    rows = _wrap_rows(_build_items(expression))
    drawing = railroad.Diagram(railroad.Stack(*rows) if len(rows) > 1 else rows[0], type="complex")
    drawing.format(paddingTop=4, paddingRight=2)
    for dimension in ("width", "height"):
        drawing.attrs[dimension] = f"{float(drawing.attrs[dimension]) * _SCALE:.0f}"
    drawing.attrs["style"] = f"min-width: {float(drawing.attrs['width']) * _MIN_SCALE:.0f}px"
    drawing.attrs.update({"role": "img", "aria-label": escape_text(describe(expression), 300)})
    parts: list[str] = []
    drawing.writeSvg(parts.append)  # escapes text and attributes
    return Markup("".join(parts))


def _wrap_rows(items: list[Any]) -> list[Any]:
    rows: list[list[Any]] = [[]]
    for item in items:
        if rows[-1] and sum(box.width + 20 for box in (*rows[-1], item)) > _MAX_ROW_WIDTH:
            rows.append([])
        rows[-1].append(item)
    return [railroad.Sequence(*row) for row in rows]


def _build_items(expression: Expression) -> list[Any]:
    """Return the items of a sequence, merging each run of literal characters into one box."""
    items = []
    for is_literal, run in groupby(get_parts(expression), key=_is_literal):
        if is_literal:
            text = get_literal_text(sequence(*run)) or ""
            if text == " ":
                items.append(_build_box(railroad.NonTerminal, "space"))
            else:
                items.append(_build_box(railroad.Terminal, build_excerpt(text, None, 400).before))
        else:
            items.extend(map(_build_item, run))
    return items or [railroad.Skip()]


def _build_item(expression: Expression) -> Any:
    if isinstance(expression, Choice) and expression.options:
        selected = _select_options(expression)
        options = [_build_sequence(option) for option in selected]
        if omitted_count := len(expression.options) - len(selected):
            options.append(railroad.Comment(f"{omitted_count} more"))
        return railroad.Choice((len(options) - 1) // 2, *options)
    if isinstance(expression, Repeat) and not _is_class_repeat(expression):
        body = _build_sequence(expression.body)
        if expression.max_count != 1:
            body = railroad.OneOrMore(body, _build_repeat_comment(expression))
        return body if expression.min_count else railroad.Optional(body)
    return _build_box(railroad.NonTerminal, describe(expression))


def _build_sequence(expression: Expression) -> Any:
    items = _build_items(expression)
    return railroad.Sequence(*items) if len(items) > 1 else items[0]


def _build_repeat_comment(repeat: Repeat) -> Any:
    if repeat.max_count is None:
        return railroad.Comment(f"{repeat.min_count}+ times") if repeat.min_count > 1 else None
    lower_bound = "" if repeat.min_count == repeat.max_count else f"{max(repeat.min_count, 1)} to "
    return railroad.Comment(f"{lower_bound}{repeat.max_count} times")


def _build_box(box_class: Any, label: str) -> Any:
    text = escape_text(label, _MAX_LABEL_LENGTH)
    box = box_class(text, title=escape_text(label, 400) if text.endswith("…") else None)
    box.width += (cell_len(text) - len(text)) * railroad.CHAR_WIDTH  # East Asian text is wider
    return box


def _count_boxes(expression: Expression) -> int:
    count = 0
    for is_literal, run in groupby(get_parts(expression), key=_is_literal):
        count += 1 if is_literal else sum(map(_count_part_boxes, run))
    return count


def _count_part_boxes(part: Expression) -> int:
    if isinstance(part, Choice):
        return sum(map(_count_boxes, _select_options(part)))
    return _count_boxes(part.body) if isinstance(part, Repeat) else 1


def _select_options(choice: Choice) -> tuple[Expression, ...]:
    options = choice.options
    return options if len(options) <= _MAX_OPTIONS else options[: _MAX_OPTIONS - 1]


def _is_literal(part: Expression) -> bool:
    return isinstance(part, Characters) and part.single_character is not None


def _is_class_repeat(repeat: Repeat) -> bool:
    """Return whether `repeat` is drawn as one box, such as "2 digits", instead of a loop."""
    return (
        isinstance(repeat.body, Characters)
        and repeat.max_count != 1
        and not _is_literal(repeat.body)
    )
