"""The view model and the text of a cleaning run."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from operator import eq

from regrain.display.text_formatting import escape_text, format_count

_ACTION_LABELS = frozendict(
    trim="respaced",
    correct="corrected",
    set_null="set to null",
    replace="repaired",
    merge="merged",
    pad="padded",
    rewrite="rewritten",
    convert_units="converted",
    convert="reformatted",
    unparsed="moved to _unparsed",
)
_MAX_PROPOSALS, _MAX_COLUMN_PROPOSALS = 20, 3
_MAX_NAME_WIDTH, _MAX_VALUE_WIDTH = 30, 28
_CONTEXT_WIDTH = 10  # the characters that are shown before a difference in a long value


@dataclass(frozen=True)
class ActionView:
    """The cells of a column that one action changed last, with an example."""

    action: str
    cell_count: int
    old: str | None
    new: str | None


@dataclass(frozen=True)
class CleanColumnView:
    name: str
    type_description: str
    unit_column: str
    program: str  # the rewrite, in words
    actions: tuple[ActionView, ...]


@dataclass(frozen=True)
class ProposalView:
    column: str | None
    description: str
    reason: str


@dataclass(frozen=True)
class CleanView:
    source: str
    row_count: int  # of the source
    dropped_row_count: int
    notes: tuple[str, ...]
    columns: tuple[CleanColumnView, ...]
    proposals: tuple[ProposalView, ...]


def format_clean_summary(view: CleanView, show_all: bool = False) -> str:
    """Return the text of `view`. Unless `show_all` is set, long lists of proposals are cut."""
    change_count = sum(action.cell_count for column in view.columns for action in column.actions)
    totals = [format_count(view.row_count, "row"), format_count(len(view.columns), "column")]
    totals.append(f"{format_count(change_count, 'cell')} changed")
    if view.dropped_row_count:
        totals.append(f"{format_count(view.dropped_row_count, 'duplicate row')} dropped")
    lines = [f"{escape_text(view.source)}: {', '.join(totals)}", *map(escape_text, view.notes), ""]
    width = max((len(escape_text(c.name, _MAX_NAME_WIDTH)) for c in view.columns), default=0)
    for column in view.columns:
        units = f"; see {column.unit_column}" if column.unit_column else ""
        name = escape_text(column.name, _MAX_NAME_WIDTH)
        lines.append(f"{name:{width}}  {escape_text(column.type_description + units)}")
        details = [
            *map(escape_text, column.program.splitlines()),
            *map(_format_action, column.actions),
        ]
        lines += (f"{'':{width}}    {detail}" for detail in details)
    if view.proposals:
        lines += ["", f"{format_count(len(view.proposals), 'proposal')}, not applied:"]
        lines += _format_proposals(view.proposals, show_all)
    return "\n".join(lines)


def _format_action(action: ActionView) -> str:
    texts = [action.old or "", action.new or ""]
    prefix_length = sum(takewhile(bool, map(eq, *texts, strict=False)))
    if prefix_length > _MAX_VALUE_WIDTH - _CONTEXT_WIDTH and len(texts[0]) > _MAX_VALUE_WIDTH:
        texts = [f"…{text[prefix_length - _CONTEXT_WIDTH :]}" for text in texts]
    old, new = (f"“{escape_text(text, _MAX_VALUE_WIDTH)}”" for text in texts)
    example = old if action.new is None else f"{old} → {new}"
    separator = ":" if action.cell_count == 1 else ", such as"
    return f"{action.cell_count:,} {_ACTION_LABELS[action.action]}{separator} {example}"


def _format_proposals(proposals: tuple[ProposalView, ...], show_all: bool) -> Iterator[str]:
    shown: Counter[str | None] = Counter()
    for proposal in proposals:
        if show_all or (
            shown.total() < _MAX_PROPOSALS and shown[proposal.column] < _MAX_COLUMN_PROPOSALS
        ):
            shown[proposal.column] += 1
            scope = "" if proposal.column is None else f"{proposal.column}: "
            reason = f" ({proposal.reason})" if proposal.reason else ""
            yield f"  {escape_text(scope + proposal.description, 120)}{escape_text(reason, 120)}"
    if hidden_count := len(proposals) - shown.total():
        yield f"  and {hidden_count:,} more, which --all lists"
