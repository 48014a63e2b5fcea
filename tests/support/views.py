"""Literal view models, so that display tests do not depend on higher layers."""

from collections import Counter

from regrain.display.view_models import (
    ChartSeries,
    ChartView,
    ColumnView,
    FindingView,
    FixView,
    TableView,
    VariantView,
)
from regrain.regular import describe, literal, parse


def make_variant(regex, share=1.0, *examples):
    expression = parse(regex)
    return VariantView(expression, regex, describe(expression), share, examples)


def make_column(name, variants=(), findings=(), counts=None, **fields):
    if counts is None:
        counts = Counter(finding.kind for finding in findings for _ in range(finding.cell_count))
    return ColumnView(
        name, tuple(variants), cell_count=300, counts=counts, findings=tuple(findings), **fields
    )


AMOUNT = make_column(
    "amount",
    [make_variant(r"\$[0-9]+\.[0-9]{2}", 0.98, "$40.68", "$317.21")],
    [
        FindingView("14", "$7l9.31", "invalid", "the letter l where a digit belongs", "$719.31", 2),
        FindingView("49", "$12.5", "invalid", "a digit is lacking at the end", None, 5),
        FindingView("104", "", "missing", "empty", cell_count=2, other_locations=["180"]),
        FindingView("285", "$89.15\xa0", "invalid", "a no-break space at the end", "$89.15", 6),
    ],
)
ORDERED = make_column(
    "ordered",
    [
        make_variant("[0-9]{4}-[0-9]{2}-[0-9]{2}", 0.7, "2025-01-08"),
        make_variant("[0-9]{2}/[0-9]{2}/[0-9]{4}", 0.3, "07/01/2025"),
    ],
)
CITY = make_column(
    "city",
    [make_variant("[A-Z][a-z]+( [A-Z][a-z]+)*", 1, "Ann Arbor")],
    [FindingView("141", "Austin", "suspect", "postcode 80205 goes with Denver in 17 other rows")],
    dependency="postcode determines city",
)
NOTE = make_column("note", note="no format: free text")
ORDERS = TableView("orders.csv", 300, ("comma-separated",), (ORDERED, CITY, AMOUNT, NOTE))

TOWN = make_column(
    "town",
    findings=[
        FindingView("7", "LEEDS", "variant", "upper case", "Leeds", probability=0.9),
        FindingView("9", "Yrok", "suspect", "misspelt", proposal="York", probability=0.6),
    ],
    value_type="category",
)
TOWNS = TableView("towns.csv", 300, (), (TOWN,))
_CHANGE = FindingView("7", "6O614", "invalid", "the letter O for a zero", "60614")
FIXED_ORDERS = FixView(
    TableView("orders.csv", 300, (), (make_column("postcode", (), [_CHANGE], {"invalid": 31}),)),
    ORDERS,
)


def make_table_with_text(text, offset=0):
    """Return a table view with `text` in every user-controlled field."""
    finding = FindingView(text, text, "invalid", text, text + "!", offset)
    formats = [VariantView(literal(text[:200]), text, text, 0.5, (text,))]
    chart = ChartView(text[:200], (text,), (ChartSeries((1.0,), text[:20]),))
    fields = dict.fromkeys(("note", "dependency", "value_type"), text)
    text_column = make_column(text, formats, [finding], remarks=(text,), chart=chart, **fields)
    return TableView(text, 2, (text,), (text_column,), False, (text,), text)


def make_wide_table(column_count, listed_count, total):
    """Return a table view whose column n has `total` + n findings and lists `listed_count`."""
    findings = [
        FindingView(str(row), f"A-{row}x", "invalid", "a stray letter", f"A-{row}", 3)
        for row in range(listed_count)
    ]
    formats = [make_variant("[A-Z]-[0-9]+", 0.9, "A-1")]
    column_views = [
        make_column(f"c{n}", formats, findings, {"invalid": total + n}) for n in range(column_count)
    ]
    return TableView("wide.csv", 10**6, (), tuple(column_views))
