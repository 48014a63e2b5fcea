"""Terminal summary of a table, most probable errors first. Whatever it omits is counted."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from regrain.display.console import create_console
from regrain.display.terminal_layout import (
    KIND_COLOURS,
    PROPOSAL_ARROW,
    SUGGESTION_ARROW,
    CellEntry,
    LineBuffer,
)
from regrain.display.text_formatting import (
    SPACE_SYMBOL,
    escape_text,
    format_count,
    format_percent,
    mark_difference,
    mark_error,
)
from regrain.display.view_models import (
    FINDING_KINDS,
    ColumnView,
    FindingView,
    FixView,
    TableView,
    TabularView,
    WarningView,
)

type NextStep = tuple[str, str]  # label, command or path

_PLAIN_WIDTH = 100
_MAX_WIDTH = 140
_MAX_TABLE_FINDINGS = 30
_MAX_COLUMN_FINDINGS = 10
_MAX_FINDINGS_PER_REASON = 3
_MAX_DETAILED_COLUMNS = 10
_MAX_BRIEF_COLUMNS = 40
_MAX_BRIEF_REMARKS = 8
_MAX_WARNINGS = 20
_MAX_FORMATS = 3
_PERCENT_WIDTH = 8
_NO_FINDINGS = Text("no findings", "green")


def format_summary(view: TabularView) -> str:
    """Return the summary of `view` without colour."""
    console = Console(width=_PLAIN_WIDTH, color_system=None)
    return "\n".join(line.plain for line in _SummaryBuilder(console, False).build_lines(view))


def print_summary(
    view: TabularView, next_steps: Sequence[NextStep] = (), show_all: bool = False
) -> None:
    """Print the summary of `view`, then `next_steps`. With `show_all`, omit nothing."""
    console = create_console()
    if console.is_terminal:
        console.width = min(console.width, _MAX_WIDTH)
    elif "COLUMNS" not in os.environ:  # piped output is independent of the window size
        console.width = _PLAIN_WIDTH
    lines = _SummaryBuilder(console, show_all).build_lines(view)
    console.print(Text("\n").join(lines), soft_wrap=True)
    if not next_steps:
        return
    console.print()
    width = max(len(label) for label, _ in next_steps) + 2
    is_inline = all(width + cell_len(command) <= console.width for _, command in next_steps)
    for label, command in next_steps:  # not wrapped, so that `command` can be pasted
        prefix = label.ljust(width) if is_inline else f"{label}\n  "
        console.print(
            Text.assemble((prefix, "dim"), (escape_text(command), "cyan")), soft_wrap=True
        )


class _SummaryBuilder(LineBuffer):
    def __init__(self, console: Console, show_all: bool) -> None:
        super().__init__(console)
        self.show_all = show_all
        self.location_name = "row"
        self.has_proposals = False

    def build_lines(self, view: TabularView) -> list[Text]:
        if isinstance(view, ColumnView):
            self._add_column(view, view.select_findings(_MAX_COLUMN_FINDINGS))
            self._add_legend()
        elif isinstance(view, FixView):
            self._add_fix(view)
        else:
            self._add_title(view)
            self._add_columns_with_findings(view)
            if view.passed is None or self.show_all:
                self._add_other_columns([c for c in view.columns if not c.finding_count])
            self._add_legend()
            self._add_status(view)
        return self.lines

    def _add_title(self, view: TableView) -> None:
        self.location_name = escape_text(view.location_name, 12)
        size = (
            f"  {format_count(view.row_count, 'row')}, {format_count(len(view.columns), 'column')}"
        )
        self.add(Text.assemble((escape_text(view.title, 200), "bold"), size))
        for note in view.notes:
            self.add(escape_text(note, 400), style="dim")

    def _add_columns_with_findings(self, view: TableView, with_formats: bool = True) -> None:
        columns = [column for column in view.columns_by_severity if column.finding_count]
        if self.show_all:
            selected = {c.name: c.select_findings(len(c.findings)) for c in columns}
        else:
            selected = _select_top_findings(columns)
        for column in columns:
            if column.name in selected:
                self.add_blank_line()
                self._add_column(column, selected[column.name], with_formats)
        if rest := [column for column in columns if column.name not in selected]:
            self.add_blank_line()
            self.add_heading(f"{format_count(len(rest), 'more column')} with findings", Text())
            self._add_brief_table(rest)

    def _add_other_columns(self, columns: list[ColumnView]) -> None:
        if self.show_all:
            for column in columns:
                self.add_blank_line()
                self._add_column(column, [])
        elif columns:
            self.add_blank_line()
            self.add_heading(format_count(len(columns), "column"), _NO_FINDINGS)
            self._add_brief_table(columns)

    def _add_column(
        self, column: ColumnView, findings: list[FindingView], with_formats: bool = True
    ) -> None:
        status = _format_counts(column.counts, column.empty_count) or _NO_FINDINGS
        self.add_heading(column.name, status, column.value_type)
        if with_formats:
            self._add_formats(column)
        self.add_cells([self._build_entry(finding) for finding in findings])
        if omitted_count := column.finding_count - sum(finding.cell_count for finding in findings):
            self.add(f"and {format_count(omitted_count, 'more cell')}", "  ", "dim")

    def _add_formats(self, column: ColumnView) -> None:
        margin = " " * _PERCENT_WIDTH
        max_length = None if self.show_all else max(self.width - _PERCENT_WIDTH, 60)
        variants = column.variants if self.show_all else column.variants[:_MAX_FORMATS]
        for variant in variants:
            percentage = Text(f"{format_percent(variant.fraction)}  ".rjust(_PERCENT_WIDTH), "bold")
            self.add(escape_text(variant.description, max_length), percentage)
            regex = Text(escape_text(variant.regex, max_length), "cyan")
            if variant.examples:
                example = f"   e.g. {escape_text(variant.examples[0], 40)}"
                if regex.cell_len + cell_len(example) <= self.width - _PERCENT_WIDTH:
                    regex = Text.assemble(regex, (example, "dim"))
            self.add(regex, margin)
        if omitted_count := len(column.variants) - len(variants):
            self.add(f"and {format_count(omitted_count, 'more format')}", margin, "dim")
        for statement in column.statements:
            self.add(escape_text(statement, 400), margin if variants else "  ", "dim")

    def _build_entry(self, finding: FindingView) -> CellEntry:
        colour, width = KIND_COLOURS[finding.kind], self.value_width
        reason = Text.assemble((finding.kind, colour), "  ", escape_text(finding.reason, 300))
        if others := finding.format_other_locations(finding.cell_count if self.show_all else 2):
            reason.append(f" (also {others})", "dim")
        self.has_proposals |= finding.is_proposal
        return CellEntry(
            finding.location and f"{self.location_name} {finding.location}",
            mark_error(finding.value, finding.offset, finding.replacement, width),
            _format_replacement(finding, width),
            reason,
            colour,
            finding.cell_count,
        )

    def _add_brief_table(self, columns: list[ColumnView]) -> None:
        """Add a row with the type, counts and formats of each of the first `columns`."""
        listed = columns[:_MAX_BRIEF_COLUMNS]
        rows = [
            [
                Text(f"  {escape_text(column.name, self.value_width)}"),
                Text(escape_text(column.value_type, self.value_width)),
                _format_counts(column.counts, column.empty_count),
                _format_regexes(column),
            ]
            for column in listed
        ]
        filled_indices = [index for index in range(4) if any(row[index] for row in rows)]
        self.add_table([[row[index] for index in filled_indices] for row in rows], wrap=False)
        if omitted_count := len(columns) - len(rows):
            self.add(f"and {format_count(omitted_count, 'more column')}", "  ", "dim")
        remarks = [f"{column.name}: {remark}" for column in columns for remark in column.remarks]
        for remark in remarks[:_MAX_BRIEF_REMARKS]:
            self.add(escape_text(remark, 400), "  ", "dim")
        if omitted_count := len(remarks[_MAX_BRIEF_REMARKS:]):
            self.add(f"and {format_count(omitted_count, 'more remark')}", "  ", "dim")

    def _add_legend(self) -> None:
        if self.has_proposals:
            self.add_blank_line()
            legend = (
                " is a repair that `fix` applies. ",
                " is a proposal, which needs your approval.",
            )
            self.add(Text.assemble(SUGGESTION_ARROW, legend[0], PROPOSAL_ARROW, legend[1]))

    def _add_warnings(self, warnings: Sequence[WarningView]) -> None:
        if not warnings:
            return
        self.add_blank_line()
        listed = warnings if self.show_all else warnings[:_MAX_WARNINGS]
        for warning in listed:
            self.add(escape_text(str(warning), 400), Text("warning  ", "yellow"))
        if omitted_count := len(warnings) - len(listed):
            self.add(f"and {format_count(omitted_count, 'more warning')}", style="dim")

    def _add_problems(self, view: TableView) -> None:
        self.add_blank_line()
        for problem in view.problems:
            self.add(escape_text(problem, 400), style="red")

    def _add_status(self, view: TableView) -> None:
        self._add_warnings(view.warnings)
        self._add_problems(view)
        status = Text()
        if view.passed is not None:
            suffix = (
                f", with {format_count(len(view.warnings), 'warning')}" if view.warnings else ""
            )
            verdict, style = ("Passed", "bold green") if view.passed else ("Failed", "bold red")
            status.append(f"{verdict}{suffix}. ", style)
        if view.finding_count:
            column_count = sum(1 for column in view.columns if column.finding_count)
            findings = format_count(view.finding_count, "finding")
            status.append(f"{findings} in {format_count(column_count, 'column')}: ", "bold")
            status += _format_counts(view.counts)
        elif view.passed is None and not any(column.variants for column in view.columns):
            status.append("No findings, but no column has a format to hold its cells to.")
        elif view.passed is not False:
            status.append("No wrong cells." if view.empty_count else "No wrong or missing cells.")
        if view.empty_count:
            status.append(f" ({format_count(view.empty_count, 'empty cell')} not counted)", "dim")
        self.add(status)

    def _add_fix(self, view: FixView) -> None:
        self._add_title(view.remaining)
        for title, table in ("Repairs:", view.repaired), ("Left alone:", view.remaining):
            if table.finding_count:
                self.add_blank_line()
                self.add(title, style="bold underline")
                self._add_columns_with_findings(table, with_formats=False)
        self._add_legend()
        self._add_problems(view.remaining)
        repairs = format_count(view.repaired.finding_count, "repair")
        remaining = format_count(view.remaining.finding_count, "finding")
        self.add(Text.assemble((repairs, "bold green"), f", {remaining} left alone."))


def _select_top_findings(columns: list[ColumnView]) -> dict[str, list[FindingView]]:
    """Return the most probable findings of the first `columns`, at least one each, by name.

    Equally probable findings are taken from the columns in turn.
    """
    candidates = sorted(
        (rank > 0, finding.sort_key, rank, index, finding)
        for index, column in enumerate(columns[:_MAX_DETAILED_COLUMNS])
        for rank, finding in enumerate(_select_diverse_findings(column))
    )
    selected: dict[str, list[FindingView]] = {}
    for *_, index, finding in candidates[:_MAX_TABLE_FINDINGS]:
        selected.setdefault(columns[index].name, []).append(finding)
    return selected


def _select_diverse_findings(column: ColumnView) -> list[FindingView]:
    """Return the most probable findings of `column`, with few that have the same reason."""
    reason_counts: Counter[str] = Counter()
    selected = []
    for finding in column.select_findings(len(column.findings)):
        reason_counts[finding.reason] += 1
        if reason_counts[finding.reason] <= _MAX_FINDINGS_PER_REASON:
            selected.append(finding)
    return selected[:_MAX_COLUMN_FINDINGS]


def _format_replacement(finding: FindingView, width: int) -> Text | None:
    """Return the suggestion or proposal, truncated to `width` around its difference."""
    if finding.replacement is None:
        return None
    excerpt = mark_difference(finding.replacement, finding.value, width)
    text = "".join(filter(None, excerpt)).replace(SPACE_SYMBOL, " ") or "(empty)"
    if finding.is_proposal:
        return Text.assemble(PROPOSAL_ARROW, " ", (text, "italic yellow"))
    return Text.assemble(SUGGESTION_ARROW, " ", (text, "green"))


def _format_regexes(column: ColumnView) -> Text:
    """Return the regexes of `column`, with their fractions if there are several, or its note."""
    if not column.variants:
        return Text(escape_text(column.display_note, _MAX_WIDTH), "dim")
    return Text("  ").join(
        Text.assemble(
            f"{format_percent(variant.fraction)} " if len(column.variants) > 1 else "",
            (escape_text(variant.regex, _MAX_WIDTH), "cyan"),
        )
        for variant in column.variants
    )


def _format_counts(counts: Mapping[str, int], empty_count: int = 0) -> Text:
    kinds = filter(counts.get, FINDING_KINDS)
    parts = [Text(f"{counts[kind]:,} {kind}", KIND_COLOURS[kind]) for kind in kinds]
    return Text(", ").join(
        [*parts, Text(f"{empty_count:,} empty", "dim")] if empty_count else parts
    )
