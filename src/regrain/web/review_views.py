"""Renders the tabs of the review page, one page of each list at a time."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, NamedTuple

import polars as pl

from regrain.errors import InputError
from regrain.quality.review import Review, grid
from regrain.quality.review.decisions import list_decisions
from regrain.quality.review.outcomes import compute_value_changes
from regrain.quality.review.steps import StepEntry, iter_step_entries
from regrain.quality.rules.recipe import ConvertStep, MergeStep, ReplaceStep
from regrain.valuetypes.registry import VALUE_TYPES
from regrain.web.app import render_template

_PAGE_SIZE = 50

type _Data = dict[str, Any]


@dataclass(frozen=True)
class View:
    """What the page shows. The client sends it with each request."""

    tab: str = "findings"
    column: str | None = None
    page: int = 0
    search: str = ""
    reason: str | None = None  # restricts the findings
    is_reversed: bool = False  # lists the rarest values first
    has_finding: bool = False  # restricts the rows, and the recipe to its proposals
    value_row: int | None = None  # restricts the rows to this row's value of `column`
    row: int | None = None  # the row that is open in a dialog


class Page(NamedTuple):
    number: int  # from 0
    start: int
    stop: int
    item_count: int


def parse_view(text: str) -> View:
    """Return the view in the JSON object `text`."""
    try:
        view = View(**json.loads(text))
    except ValueError, TypeError:
        view = None
    if view is None or not all(isinstance(getattr(view, f.name), f.type) for f in fields(view)):  # type: ignore[arg-type]
        raise InputError("Request field 'view' is not a valid view.")
    return view


def render_state(review: Review, view: View, message: str = "") -> dict[str, object]:
    """Return the HTML of `view`, the view that it resolved to, and the status `message`."""
    table = review.build_view()
    names = [column.name for column in table.columns]
    if view.column not in names or view.tab not in _TAB_BUILDERS:
        view = View(view.tab if view.tab in _TAB_BUILDERS else "findings", names[0])
    if not all(0 <= (row or 0) < table.row_count for row in (view.row, view.value_row)):
        view = replace(view, row=None, value_row=None)
    assert view.column is not None
    entries = list(iter_step_entries(review.rules))
    own_entries = [entry for entry in entries if entry.step.column == view.column]
    data = _TAB_BUILDERS[view.tab](review, view, view.column)
    findings = review.state.findings.values()
    html = render_template(
        "review_state.html",
        review=review,
        view=view,
        table=table,
        index=names.index(view.column),
        rule=review.rules.columns[view.column],
        type_names=sorted(VALUE_TYPES),
        value_type=next(
            (
                e.step.type
                for e in own_entries
                if isinstance(e.step, ConvertStep) and e.step.approved
            ),
            None,
        ),
        proposed=[entry for entry in own_entries if entry.status == "proposed"],
        proposal_count=sum(entry.status == "proposed" for entry in entries),
        suggestion_count=sum(found.suggestion_count for found in findings),
        kept_count=sum(found.kept_count for found in findings),
        open_row=None
        if view.row is None
        else grid.build_rows(review.state, pl.Series([view.row]))[0],
        **data,
    )
    view = replace(view, page=data["page"].number) if "page" in data else view
    return {"view": asdict(view), "html": html, "message": message}


def list_clusters(review: Review, column: str) -> list[StepEntry]:
    entries = iter_step_entries(review.rules)
    return [e for e in entries if isinstance(e.step, MergeStep) and e.step.column == column]


def _select_page(view: View, item_count: int) -> Page:
    number = max(0, min(view.page, (item_count - 1) // _PAGE_SIZE))
    return Page(number, number * _PAGE_SIZE, min(item_count, (number + 1) * _PAGE_SIZE), item_count)


def _slice_page(view: View, items: Any) -> _Data:
    page = _select_page(view, len(items))
    return {"page": page, "items": items[page.start : page.stop]}


def _build_findings_tab(review: Review, view: View, column: str) -> _Data:
    findings = review.get_findings(column)
    reasons = findings.list_reasons()
    data = _slice_page(view, findings.group_cases(view.reason))
    return data | {"items": findings.build_cases(data["items"]), "reasons": reasons}


def _build_values_tab(review: Review, view: View, column: str) -> _Data:
    counts = review.get_values(column).search(view.search)
    data = _slice_page(view, counts.reverse() if view.is_reversed else counts)
    values = data["items"]["value"]
    cells = review.get_findings(column).cells
    return data | {
        "items": data["items"].rows(),
        "changes": compute_value_changes(review.rules, column, values),
        "kinds": dict(
            cells.filter(cells["value"].is_in(values.implode()))["value", "kind"].unique().rows()
        ),
    }


def _build_clusters_tab(review: Review, view: View, column: str) -> _Data:
    data = _slice_page(view, list_clusters(review, column))
    values = [value for entry in data["items"] for value in (entry.step.new, *entry.step.values)]
    return data | {"counts": review.get_values(column).count_trimmed(values)}


def _build_rewrite_tab(review: Review, view: View, column: str) -> _Data:
    return {"preview": review.preview_rewrite(column, {})}


def _build_decisions_tab(review: Review, view: View, column: str) -> _Data:
    return _slice_page(view, list_decisions(review.rules.columns[column]))


def _build_rows_tab(review: Review, view: View, column: str) -> _Data:
    equal_to = None if view.value_row is None else (view.value_row, column)
    data = _slice_page(
        view, grid.select_rows(review.state, view.search, view.has_finding, equal_to)
    )
    return data | {"items": grid.build_rows(review.state, data["items"])}


def _build_recipe_tab(review: Review, view: View, column: str) -> _Data:
    """List the columns' repairs, which `clean` applies first, and then the steps."""
    entries = list(iter_step_entries(review.rules))
    replacements = review.rules.recipe.get_approved(ReplaceStep)
    listed = {(step.column, old, step.new) for step in replacements for old in step.values}
    repairs = [
        (name, old, new)
        for name, rule in review.rules.columns.items()
        for old, new in rule.repairs.items()
        if (name, old, new) not in listed
    ]
    items: list[object] = [*repairs, *entries]
    if view.has_finding:
        items = [entry for entry in entries if entry.status == "proposed"]
    return _slice_page(view, items)


_TAB_BUILDERS: Mapping[str, Callable[[Review, View, str], _Data]] = frozendict(
    findings=_build_findings_tab,
    values=_build_values_tab,
    clusters=_build_clusters_tab,
    rewrite=_build_rewrite_tab,
    format=lambda review, view, column: {},
    decisions=_build_decisions_tab,
    rows=_build_rows_tab,
    recipe=_build_recipe_tab,
)
