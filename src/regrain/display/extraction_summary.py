"""Terminal output for extracted documents, training results and evaluations."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from regrain.display.console import create_console
from regrain.display.terminal_layout import LineBuffer
from regrain.display.text_formatting import escape_text, format_count
from regrain.display.view_models import DocumentView, EvaluationView, ExtractionView, TrainingView

_COLOURS = (
    *("cyan", "yellow", "green", "magenta", "blue", "red"),
    *("dark_orange", "medium_purple", "dark_sea_green", "hot_pink", "steel_blue1", "tan"),
)
_PLAIN_WIDTH, _MAX_RULES, _BAR_WIDTH = 100, 24, 30


def format_summary(view: ExtractionView) -> str:
    """Return the summary of `view` without colour."""
    console = Console(width=_PLAIN_WIDTH, color_system=None)
    return Text("\n").join(_build_lines(view, console)).plain


def print_views(views: Iterable[ExtractionView]) -> None:
    """Print each of `views` as soon as it is produced."""
    console = create_console()
    console.width = min(console.width, 120) if console.is_terminal else _PLAIN_WIDTH
    for index, view in enumerate(views):
        lines = [Text()] * bool(index) + _build_lines(view, console)
        console.print(Text("\n").join(lines), soft_wrap=True)


def _build_lines(view: ExtractionView, console: Console) -> list[Text]:
    buffer = LineBuffer(console)
    if isinstance(view, DocumentView):
        _add_document(view, buffer)
    elif isinstance(view, TrainingView):
        _add_training(view, buffer)
    else:
        _add_evaluation(view, buffer)
    return buffer.lines


def _add_document(view: DocumentView, buffer: LineBuffer) -> None:
    colours = {slot: _COLOURS[index % len(_COLOURS)] for index, slot in enumerate(view.slots)}
    status = Text(format_count(len(view.spans), "filler"), "dim")
    if view.unusual:
        status.append(", ").append("unusual order of slots", "not dim yellow")
    buffer.add_heading(view.name or "document", status)
    body = Text()
    for text, slot, _ in view.iter_segments():
        body.append(text, f"bold underline {colours[slot]}" if slot else "")
    body.rstrip()
    for line in body.split():
        buffer.add(line, Text("│ ", "dim"))
    width = max(cell_len(escape_text(slot, 30)) for slot in view.slots) + 4
    for index, span in enumerate(view.spans):
        prefix = Text()
        prefix.append(set_cell_size(f"  {escape_text(span.slot, 30)}", width), colours[span.slot])
        style = "dim" if span.confidence >= 0.7 else "yellow"
        prefix.append(f"{min(span.confidence, 0.99):>3.0%}  ", style)
        buffer.add(
            escape_text(" ".join(span.text.split()), 300), prefix, "bold" if view.reasons else ""
        )
        for text, weight in view.reasons[index] if view.reasons else ():
            sign = "" if weight is None else f"{weight:+.1f}"
            colour = "red" if sign.startswith("-") else "green"
            buffer.add(escape_text(text), Text(f"{sign:>{width + 10}}  ", colour))
    if view.empty_slots:
        buffer.add(escape_text(", ".join(view.empty_slots)), Text("  Not found: ", "dim"), "dim")


def _add_skipped_note(count: int, buffer: LineBuffer) -> None:
    if count:
        note = (
            f"Skipped {format_count(count, 'document')} with no spans and not marked as reviewed."
        )
        buffer.add(note, style="yellow")


def _quote_texts(texts: Sequence[str], limit: int) -> str:
    return ", ".join(f"“{escape_text(text, limit)}”" for text in texts)


def _build_row(style: str, *cells: str) -> list[Text]:
    return [Text(cell, style) for cell in cells]


def _add_training(view: TrainingView, buffer: LineBuffer) -> None:
    summary = (
        f"{format_count(len(view.slots), 'slot')} from {format_count(view.documents, 'document')}"
    )
    buffer.add(f"Learned {summary}.", style="bold")
    _add_skipped_note(view.unlabelled, buffer)
    buffer.add_blank_line()
    rows = [_build_row("dim", "slot", "fillers", "held-out F", "such as")]
    for slot in view.slots:
        score = "" if slot.held_out_f is None else f"{slot.held_out_f:.0%}"
        metrics = _build_row("yellow" if slot.needs_more else "", f"{slot.fillers:,}", score)
        cues = f" after {_quote_texts(slot.cues, 20)}" if slot.cues else ""
        examples = Text.assemble(_quote_texts(slot.examples[:2], 28), (cues, "dim"))
        rows.append([Text(escape_text(slot.name, 30), "bold"), *metrics, examples])
    buffer.add_table(rows, numeric=(1, 2))
    if weak_slots := [slot.name for slot in view.slots if slot.needs_more]:
        buffer.add_blank_line()
        buffer.add(escape_text(", ".join(weak_slots)), Text("Label more examples of: ", "yellow"))
    buffer.add_blank_line()
    buffer.add("The order of slots", style="bold")
    if view.commonest_count > 1:
        prefix = Text(f"  {view.commonest_count:,} documents have: ", "dim")
        buffer.add(escape_text(", ".join(view.commonest_order) or "no slot", 300), prefix)
    rules = view.structure.splitlines()
    for rule in rules[:_MAX_RULES]:
        buffer.add(escape_text(rule), "  ")
    if len(rules) > _MAX_RULES:
        omitted = format_count(len(rules) - _MAX_RULES, "more rule")
        buffer.add(f"and {omitted}; `regrain train --grammars` prints them all", "  ", "dim")


def _add_evaluation(view: EvaluationView, buffer: LineBuffer) -> None:
    buffer.add(f"{format_count(view.documents, 'document')} in {view.folds} folds.", style="bold")
    _add_skipped_note(view.unlabelled, buffer)
    buffer.add_blank_line()
    rows = [_build_row("dim", "slot", "fillers", "precision", "recall", "F")]
    for name, score in [*view.slots.items(), ("all slots", view.overall)]:
        metrics = (f"{metric:.1%}" for metric in (score.precision, score.recall, score.f))
        style = "bold" if score is view.overall else ""
        rows.append(_build_row(style, escape_text(name, 30), f"{score.labelled:,}", *metrics))
    buffer.add_table(rows, numeric=range(1, 5))
    buffer.add_blank_line()
    rows = [_build_row("dim", "documents", "F", "")]
    for size, f in view.curve:
        rows.append(
            [Text(f"{size:,}"), Text(f"{f:.1%}"), Text("█" * round(f * _BAR_WIDTH), "cyan")]
        )
    buffer.add_table(rows, numeric=(0, 1), wrap=False)
    buffer.add_blank_line()
    buffer.add(escape_text(view.advice))
