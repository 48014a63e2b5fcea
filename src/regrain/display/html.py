"""Renders view models with the Jinja templates. Every value that is not Markup is escaped.

Templates extend `page.html`, a standalone offline page, or `fragment.html`, a notebook output.
Both embed `style.css`, whose rules are scoped to `.regrain`.
"""

from bisect import bisect_right
from collections.abc import Iterable
from functools import cache
from pathlib import PurePath

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_environment
from markupsafe import Markup

from regrain.display import html_cells, text_formatting, view_models
from regrain.display.charts import draw_chart
from regrain.display.railroad_diagram import draw_diagram

_MAX_PAGE_FINDINGS = 6000
_MAX_FRAGMENT_FINDINGS = 1000  # a notebook file stores its outputs
_GOLDEN_ANGLE = 137.5  # in degrees; spreads any number of hues evenly


def render_view(
    view: view_models.TabularView | view_models.ExtractionView, page: bool = False
) -> str:
    """Render `view` as a notebook fragment. With `page`, a table view is a standalone page."""
    match view:
        case view_models.DocumentView():
            return render_template(
                "documents.html", kind="document", view=view, hues=assign_hues(view.slots)
            )
        case view_models.TrainingView():
            return render_template("documents.html", kind="training", view=view)
        case view_models.EvaluationView():
            return render_template("documents.html", kind="evaluation", view=view)
        case view_models.ColumnView():
            return render_template(
                "report.html", page=page, title=view.name, column=view, table=None
            )
    table = view.remaining if isinstance(view, view_models.FixView) else view
    fix = view if isinstance(view, view_models.FixView) else None
    columns = [*table.columns, *(fix.repaired.columns if fix else ())]
    path = PurePath(table.title)  # reports are shared, so an absolute path loses its directories
    return render_template(
        "report.html",
        page=page,
        title=path.name if path.is_absolute() else table.title,
        table=table,
        fix=fix,
        per_column=_compute_column_limit(
            [len(column.findings) for column in columns],
            _MAX_PAGE_FINDINGS if page else _MAX_FRAGMENT_FINDINGS,
        ),
    )


def _compute_column_limit(finding_counts: list[int], total_limit: int) -> int:
    """Return the greatest limit per column, at least 5, that keeps the sum in `total_limit`."""

    def count_listed(limit: int) -> int:
        return sum(min(count, limit) for count in finding_counts)

    return max(5, bisect_right(range(total_limit + 1), total_limit, key=count_listed) - 1)


def assign_hues(slots: Iterable[str]) -> dict[str, int]:
    """Map each of `slots` to a hue in degrees."""
    return {slot: round(175 + _GOLDEN_ANGLE * index) % 360 for index, slot in enumerate(slots)}


def render_template(template: str, **data: object) -> str:
    """Render the file `template` of display/templates/ with the variables `data`."""
    return get_environment().get_template(template).render(**data)


@cache
def get_environment() -> Environment:
    """Return the Jinja environment of display/templates/, with its filters and globals."""
    templates = Environment(
        loader=PackageLoader("regrain.display"),
        autoescape=True,
        undefined=StrictUndefined,
        optimized=False,  # constant folding costs more to compile than it saves in one render
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        visible=text_formatting.escape_text,
        value=html_cells.render_value,
        repair=html_cells.render_repair,
        finding_row=html_cells.render_finding_row,
        counted=text_formatting.format_count,
        percent=text_formatting.format_percent,
        number="{:,}".format,
        chart=draw_chart,
        diagram=draw_diagram,
        quotes=html_cells.render_sentence,
    )
    templates.globals.update(asset=_load_asset, KINDS=view_models.FINDING_KINDS)
    return templates


@pass_environment
def _load_asset(templates: Environment, name: str) -> Markup:
    """Return the packaged style sheet or script `name`, unescaped."""
    assert templates.loader is not None
    return Markup(templates.loader.get_source(templates, name)[0])
