"""Draws a `ChartView` as inline SVG that columns.css colours.

Horizontal coordinates are percentages, so a chart fills its container and its text keeps its size.
"""

from collections.abc import Iterator

from markupsafe import Markup, escape

from regrain.display.text_formatting import build_excerpt, escape_text, format_percent
from regrain.display.view_models import ChartView

_LINE_HEIGHT = 19
_PLOT_HEIGHT = 64
_MAX_LABEL_LENGTH = 19
_BAR_START, _BAR_LENGTH = 52, 30  # percentages of the width


def draw_chart(chart: ChartView) -> Markup:
    """Return a figure of `chart`. Several series are drawn side by side, with a legend."""
    if chart.is_histogram:
        height, shapes = _PLOT_HEIGHT + _LINE_HEIGHT, _draw_histogram(chart)
    else:
        height, shapes = _LINE_HEIGHT * len(chart.labels), _draw_bars(chart)
    title = escape(escape_text(chart.title))
    legend = "".join(
        f' <span class="{_get_series_class(chart, index)}">{escape(series.name)}</span>'
        for index, series in enumerate(chart.series)
        if series.name
    )
    return Markup(
        f'<figure class="chart"><figcaption>{title}{legend}</figcaption>'
        f'<svg width="100%" height="{height}" role="group" aria-label="{title}">'
        f"{''.join(shapes)}</svg></figure>"
    )


def _draw_bars(chart: ChartView) -> Iterator[str]:
    thickness = 12 / len(chart.series)
    for index, label in enumerate(chart.labels):
        top = index * _LINE_HEIGHT
        text = build_excerpt(label, None, _MAX_LABEL_LENGTH).before
        yield f'<g>{_build_tooltip(chart, index)}<text y="{top + 13}">{escape(text)}</text>'
        for series_index, length in enumerate(_scale_fractions(chart, index, _BAR_LENGTH, 0.5)):
            yield (
                f'<rect class="{_get_series_class(chart, series_index)}" x="{_BAR_START}%" '
                f'y="{top + 3 + series_index * thickness:g}" width="{length:.1f}%" '
                f'height="{thickness:g}"/>'
            )
        percentage = escape(format_percent(chart.series[-1].fractions[index]))
        yield f'<text class="end" x="100%" y="{top + 13}">{percentage}</text></g>'


def _draw_histogram(chart: ChartView) -> Iterator[str]:
    bin_width = 100 / len(chart.labels)
    width = 0.88 * bin_width / len(chart.series)
    for index in range(len(chart.labels)):
        yield f"<g>{_build_tooltip(chart, index)}"
        for series_index, height in enumerate(_scale_fractions(chart, index, _PLOT_HEIGHT, 1.5)):
            yield (
                f'<rect class="{_get_series_class(chart, series_index)}" '
                f'x="{index * bin_width + series_index * width:.1f}%" '
                f'y="{_PLOT_HEIGHT - height:.1f}" width="{width:.1f}%" height="{height:.1f}"/>'
            )
        yield "</g>"
    first, last = (escape(escape_text(chart.labels[i], _MAX_LABEL_LENGTH)) for i in (0, -1))
    baseline = _PLOT_HEIGHT + 15
    yield (
        f'<line x2="100%" y1="{_PLOT_HEIGHT}" y2="{_PLOT_HEIGHT}"/>'
        f'<text y="{baseline}">{first}</text>'
        f'<text class="end" x="100%" y="{baseline}">{last}</text>'
    )


def _scale_fractions(chart: ChartView, index: int, maximum: float, minimum: float) -> list[float]:
    """Return the bar lengths at `index`. A non-zero fraction gets at least `minimum`."""
    max_fraction = max(max(series.fractions) for series in chart.series)
    fractions = (series.fractions[index] for series in chart.series)
    return [f and max(minimum, maximum * f / max_fraction) for f in fractions]


def _build_tooltip(chart: ChartView, index: int) -> str:
    fractions = ", ".join(
        f"{format_percent(series.fractions[index])} {series.name}".rstrip()
        for series in chart.series
    )
    return f"<title>{escape(f'{escape_text(chart.labels[index], 100)}: {fractions}')}</title>"


def _get_series_class(chart: ChartView, index: int) -> str:
    return "current" if index == len(chart.series) - 1 else "previous"
