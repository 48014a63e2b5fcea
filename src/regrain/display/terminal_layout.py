"""Lays out styled lines, tables and carets within the width of a console."""

import sys
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text
lazy from rich.table import Column, Table

from regrain.display.text_formatting import Excerpt, escape_text

KIND_COLOURS = {"invalid": "red", "suspect": "yellow", "variant": "magenta", "missing": "blue"}
SUGGESTION_ARROW, PROPOSAL_ARROW = Text("→", "green"), Text("?→", "bold yellow")
_MIN_REASON_WIDTH = 28


@dataclass(frozen=True)
class CellEntry:
    """`cell_count` equal cells, with their repair (an arrow and a value) and the reason."""

    location: str
    value: Excerpt
    repair: Text | None
    reason: Text
    colour: str
    cell_count: int


class LineBuffer:
    def __init__(self, console: Console) -> None:
        self.console = console
        self.width = console.width
        self.lines: list[Text] = []

    @property
    def value_width(self) -> int:
        """The maximum width of a value that shares a line with its repair and reason."""
        return max(16, self.width * 3 // 10)

    def add_blank_line(self) -> None:
        self.lines.append(Text())

    def add(self, text: Text | str, prefix: Text | str = "", style: str = "") -> None:
        """Add `text` in `style` after `prefix`, wrapped with a hanging indent."""
        prefix = Text.assemble(prefix)
        for line in self._wrap(Text.assemble(text, style=style), prefix.cell_len):
            self.lines.append(prefix + line)
            prefix = Text(" " * prefix.cell_len)

    def add_truncated(self, text: Text) -> None:
        text.truncate(self.width, overflow="ellipsis")
        self.lines.append(text)

    def add_heading(self, name: str, status: Text, subtitle: str = "") -> None:
        title = Text.assemble((escape_text(name, 80), "bold"))
        if subtitle:
            title.append(f"  {escape_text(subtitle, 80)}")
        rule_width = self.width - title.cell_len - status.cell_len - 2
        rule = f" {'─' * rule_width} " if rule_width > 0 else "  "
        self.add(Text.assemble(title, (rule, "dim"), status))

    def add_table(
        self, rows: Sequence[Sequence[Text]], numeric: Container[int] = (), wrap: bool = True
    ) -> None:
        """Add `rows` as a borderless table, right-aligning the column indices in `numeric`.

        The last column wraps if `wrap` is true. Otherwise long lines are truncated.
        """
        columns = [
            Column(justify="right" if index in numeric else "left", no_wrap=True, overflow="fold")
            for index in range(len(rows[0]))
        ]
        columns[-1].no_wrap = not wrap
        table = Table.grid(*columns, padding=(0, 2))
        for row in rows:
            table.add_row(*row)
        options = self.console.options.update_width(self.width if wrap else sys.maxsize)
        for segments in self.console.render_lines(table, options, pad=False):
            line = Text.assemble(*((text, style or "") for text, style, _ in segments))
            line.rstrip()
            self.add_truncated(line)

    def add_cells(self, entries: Sequence[CellEntry]) -> None:
        """Add aligned `entries`. Without colour, carets underline the marked characters."""
        locations = [escape_text(cell.location, self.value_width + 8) for cell in entries]
        values = [self._format_value(cell) for cell in entries]
        indent = max(map(cell_len, locations), default=0) + 4
        reason_offset = indent + max((value.cell_len for value in values), default=0) + 2
        for cell, location, value in zip(entries, locations, values, strict=True):
            prefix = Text.assemble((set_cell_size(f"  {location}", indent), "dim"))
            if self.width - reason_offset < _MIN_REASON_WIDTH:
                self._add_stacked_cell(cell, prefix)
                continue
            first, *rest = self._wrap(cell.reason, reason_offset)
            value.pad_right(reason_offset - indent - value.cell_len)
            self.lines.append(prefix + value + first)
            caret = self._format_caret(cell, indent)
            if caret and not rest:
                self.lines.append(Text(caret))
            for line in rest:
                self.lines.append(Text(caret.ljust(reason_offset)) + line)
                caret = ""

    def _add_stacked_cell(self, cell: CellEntry, prefix: Text) -> None:
        """Add `cell` with its reason, and its repair if that is too wide, on separate lines."""
        if prefix.cell_len > self.width // 3:
            self.add_truncated(prefix)
            prefix = Text("    ")
        margin = " " * prefix.cell_len
        wraps_repair = cell.repair and (prefix + self._format_value(cell)).cell_len > self.width
        value = self._format_value(replace(cell, repair=None) if wraps_repair else cell)
        self.add_truncated(prefix + value)
        if 0 < len(caret := self._format_caret(cell, len(margin))) <= self.width:
            self.lines.append(Text(caret))
        if cell.repair and wraps_repair:
            self.add(cell.repair, margin)
        self.add(cell.reason, margin)

    def _format_value(self, cell: CellEntry) -> Text:
        before, marked, after = cell.value
        text = Text(before)
        if marked is not None:
            text.append(marked or " " * self._has_colour, f"bold reverse {cell.colour}")
        text.append(after)
        if not text:
            text.append("(empty)", "dim")
        if cell.repair is not None:
            text.append(" ").append(cell.repair)
        if cell.cell_count > 1:
            text.append(f"  ×{cell.cell_count:,}", "bold")
        return text

    def _format_caret(self, cell: CellEntry, indent: int) -> str:
        before, marked, _ = cell.value
        if marked is None or self._has_colour:
            return ""
        return " " * (indent + cell_len(before)) + "^" * max(cell_len(marked), 1)

    @property
    def _has_colour(self) -> bool:
        return self.console.color_system is not None and not self.console.no_color

    def _wrap(self, text: Text, indent: int) -> list[Text]:
        lines = list(text.wrap(self.console, max(self.width - indent, 8), overflow="fold"))
        for line in lines:
            line.rstrip()
        return lines
