"""Renders cell values and findings as HTML. Templates are too slow for thousands of rows."""

import re

from markupsafe import Markup, escape

from regrain.display.text_formatting import Excerpt, compute_diff, escape_text, mark_error
from regrain.display.view_models import FindingView

_MAX_VALUE_LENGTH = 120
_MAX_LOCATION_LENGTH = 60
_MAX_SEARCH_LENGTH = 32_767  # the limit of a spreadsheet cell
_EMPTY = '<span class="soft">(empty)</span>'
_QUOTE = re.compile("“([^“”]+)”")


def render_value(value: str, offset: int | None = None) -> Markup:
    """Return `value`, truncated around the marked character at `offset`."""
    return Markup(_render_excerpt(mark_error(value, offset, None, _MAX_VALUE_LENGTH)))


def _render_excerpt(excerpt: Excerpt) -> str:
    if not any(excerpt):
        return _EMPTY
    mark = "" if excerpt.marked is None else f"<mark>{escape(excerpt.marked)}</mark>"
    return f"<code>{escape(excerpt.before)}{mark}{escape(excerpt.after)}</code>"


def render_repair(new: str, old: str, is_proposal: bool = False) -> Markup:
    """Return `new` with its differences from `old` marked, and a label if `is_proposal`."""
    segments = "".join(
        f"<mark>{escape(text)}</mark>" if is_changed else escape(text)
        for text, is_changed in compute_diff(new, old, _MAX_VALUE_LENGTH)
        if text
    )
    value = f"<code>{segments}</code>" if new else _EMPTY
    if is_proposal:
        return Markup(f'<span class="proposal">{value} <span class="pill">proposal</span></span>')
    return Markup(f'<span class="good">{value}</span>')


def render_sentence(sentence: str) -> Markup:
    """Return `sentence` with quoted text in <code>, whose font distinguishes l, I and 1."""
    return Markup(_QUOTE.sub(r"“<code>\1</code>”", str(escape(sentence))))


def render_finding_row(finding: FindingView, is_collapsed: bool) -> Markup:
    """Return the table row of `finding`. Data attributes hold the omitted text, for the search."""
    value, replacement = finding.value, finding.replacement
    excerpt = mark_error(value, finding.offset, replacement, _MAX_VALUE_LENGTH)
    classes = finding.kind + " proposed" * finding.is_proposal + " later" * is_collapsed
    attributes = f'class="{classes}"'
    visible_locations = escape_text(finding.location, _MAX_LOCATION_LENGTH)
    if finding.other_locations:
        visible_locations += f", {finding.format_other_locations(1)}"
    locations = " ".join([finding.location, *finding.other_locations, *finding.row_numbers])
    if locations != visible_locations:
        attributes += f' data-locations="{escape(locations)}"'
    if "".join(filter(None, excerpt)) != value:
        attributes += f' data-value="{escape(value[:_MAX_SEARCH_LENGTH])}"'
    count = f' <b class="count">×{finding.cell_count:,}</b>' if finding.cell_count > 1 else ""
    repair = "" if replacement is None else render_repair(replacement, value, finding.is_proposal)
    reason = render_sentence(escape_text(finding.reason, 300))
    return Markup(
        f"<tr {attributes}><td>{escape(visible_locations)}<td>{_render_excerpt(excerpt)}{count}"
        f'<td>{repair}<td><b class="kind">{finding.kind}</b> {reason}</tr>'
    )
