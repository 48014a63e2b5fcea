from dataclasses import replace

import pytest
from support.browser import chromium, has_horizontal_overflow, page  # noqa: F401
from support.views import (
    AMOUNT,
    FIXED_ORDERS,
    ORDERS,
    TOWNS,
    make_column,
    make_table_with_text,
    make_variant,
    make_wide_table,
)

from regrain.display.html import render_view
from regrain.display.view_models import ChartSeries, ChartView, FindingView


@pytest.fixture
def open_report(page, tmp_path):  # noqa: F811
    def open_page(view=None, html=None):
        path = tmp_path / "report.html"
        path.write_text(html or render_view(view, page=True), encoding="utf-8")
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert requests == [path.as_uri()]
        return page

    return open_page


def get_visible_texts(tab, selector):
    return tab.locator(f"{selector}:visible").all_inner_texts()


def test_columns_formats_and_findings(open_report):
    tab = open_report(ORDERS)
    assert get_visible_texts(tab, "h2") == ["amount", "city", "ordered", "note"]
    assert tab.locator("#column-1 svg text").all_text_contents() == [
        "$",
        "1 or more digits",
        ".",
        "2 digits",
    ]
    assert get_visible_texts(tab, "#column-1 td:nth-child(2) mark") == ["l", "", "‹NBSP›"]
    wider, narrower = (
        bar.bounding_box()["width"] for bar in tab.locator("#column-3 .bar span").all()
    )
    assert wider / narrower == pytest.approx(7 / 3, rel=0.02)


def test_search(open_report):
    tab = open_report(ORDERS)
    tab.keyboard.press("/")
    tab.keyboard.type("7L9")
    assert (get_visible_texts(tab, "td:first-child"), get_visible_texts(tab, "output")) == (
        ["14"],
        ["1 match"],
    )
    tab.fill("input", "city denver")
    assert get_visible_texts(tab, "h2") == get_visible_texts(tab, "nav .name") == ["city"]
    tab.fill("input", "")
    tab.select_option("select", "missing")
    assert get_visible_texts(tab, "td:first-child") == ["104, 180"]


def test_search_covers_whole_values_row_numbers_and_keys(open_report):
    keys, rows = [f"K-{n}" for n in "bcdefgh"], [str(n) for n in range(140, 148)]
    findings = [
        FindingView("K-a", "x", "invalid", "short", None, None, None, None, 8, keys, rows),
        FindingView("K-z", "word " * 100 + "suffix", "invalid", "long", row_numbers=["14"]),
    ]
    tab = open_report(replace(ORDERS, columns=(make_column("c", findings=findings),)))
    for query, reason in ("suffix", "long"), ("14", "long"), ("147", "short"), ("k-h", "short"):
        tab.fill("input", query)
        assert get_visible_texts(tab, "td:last-child") == [f"invalid {reason}"]


def test_types_variants_and_proposals(open_report):
    tab = open_report(TOWNS)
    assert get_visible_texts(tab, ".type") == ["category"]
    assert "1 variant" in tab.inner_text(".tiles")
    assert get_visible_texts(tab, "td:nth-child(3)") == ["Leeds", "York proposal"]
    tab.select_option("select", "proposed")
    assert get_visible_texts(tab, "td:first-child") == ["9"]


@pytest.mark.parametrize(("is_histogram", "dimension"), [(False, "width"), (True, "height")])
def test_chart_draws_a_pair_to_scale(open_report, is_histogram, dimension):
    series = ChartSeries((0.8, 0.2), "before"), ChartSeries((0.4, 0.6), "after")
    chart = ChartView("Values", ("a", "b"), series, is_histogram)
    tab = open_report(replace(ORDERS, columns=(make_column("c", chart=chart),)))
    sizes = [bar.bounding_box()[dimension] for bar in tab.locator(".chart rect").all()]
    assert [0.8 * size / sizes[0] for size in sizes] == pytest.approx([0.8, 0.4, 0.2, 0.6], 0.02)
    assert tab.inner_text("figcaption") == "Values before after"


def test_collapsed_findings_expand_and_are_searchable(open_report):
    tab = open_report(make_wide_table(1, 40, 40))
    assert len(get_visible_texts(tab, "tbody tr")) == 6
    tab.fill("input", "A-39x")
    assert get_visible_texts(tab, "td:first-child") == ["39"]
    tab.fill("input", "")
    tab.get_by_text("Show 34 more").click()
    assert len(get_visible_texts(tab, "tbody tr")) == 40


def test_a_million_findings_in_200_columns_make_a_small_page(open_report):
    html = render_view(make_wide_table(200, 500, 5000), page=True)
    assert len(html) < 2_500_000
    tab = open_report(html=html)
    assert "1,019,900 invalid" in tab.inner_text(".tiles")
    assert "lists 30 of 5,199 findings" in tab.inner_text("#column-1")
    tab.click("nav a:last-child")
    assert tab.inner_text("#column-200 h2") == "c0"


def test_html_in_any_field_is_escaped(open_report):
    text = "\"'></title></script><img src=x onerror=alert(1)>{{7*7}}"
    tab = open_report(make_table_with_text(text))
    assert tab.locator("img").count() == 0
    assert tab.inner_text("h2") == tab.inner_text("td:nth-child(2)") == text
    assert tab.title().startswith(text)


@pytest.mark.parametrize("view", [ORDERS, make_table_with_text("x" * 5000, 2500)])
def test_narrow_viewport_has_no_horizontal_scroll(open_report, view):
    tab = open_report(view)
    tab.set_viewport_size({"width": 360, "height": 700})
    assert not has_horizontal_overflow(tab)


def test_colour_scheme_follows_the_system(open_report):
    tab = open_report(ORDERS)
    red = "parseInt(getComputedStyle(document.documentElement).backgroundColor.slice(4))"
    assert tab.evaluate(red) > 200
    tab.emulate_media(color_scheme="dark")
    assert tab.evaluate(red) < 50


def test_notebook_fragments_are_isolated(open_report):
    notebook = """<!doctype html><meta charset=utf-8>
        <div id=own><h2>a</h2><p class=card><mark>b</mark><table><tr><td>c</table></div>"""
    styles = """[document.body, ...document.querySelectorAll("#own *")].map((element) => {
        const style = getComputedStyle(element);
        return [...style].filter((name) => !/size|height|origin/.test(name))
            .map((name) => style.getPropertyValue(name)).join();
    })"""
    baseline_styles = open_report(html=notebook).evaluate(styles)
    tab = open_report(
        html=notebook + 2 * render_view(ORDERS, page=False) + render_view(AMOUNT, page=False)
    )
    assert tab.evaluate(styles) == baseline_styles
    tab.locator("input").first.fill("7l9")
    assert [
        len(get_visible_texts(fragment, "tbody tr")) for fragment in tab.locator(".fragment").all()
    ] == [1, 5, 4]


def test_notebook_styles_do_not_affect_a_fragment(open_report):
    notebook = """<!doctype html><meta charset=utf-8><style>
        .output.html.rendered :is(td, code) { text-align: right; background: red }
        </style><div class="output html rendered">"""
    tab = open_report(html=notebook + render_view(AMOUNT, page=False))
    style = "(e) => [getComputedStyle(e).textAlign, getComputedStyle(e).backgroundColor]"
    for element in "td", "td code":
        assert tab.locator(element).first.evaluate(style) == ["left", "rgba(0, 0, 0, 0)"]


def test_a_fix_and_a_failed_check(open_report):
    tab = open_report(FIXED_ORDERS)
    assert get_visible_texts(tab.locator(".column").first, "mark") == ["O", "0"]
    tab = open_report(
        replace(ORDERS, columns=(), passed=False, problems=("The table has no rows.",))
    )
    assert "Failed" in tab.inner_text("h1")
    assert get_visible_texts(tab, ".notice") == ["The table has no rows."]


def test_only_repaired_characters_are_marked(open_report):
    finding = FindingView("2", "mxrshxll", "suspect", "misspelt", "marshall", 1)
    tab = open_report(replace(ORDERS, columns=(make_column("c", findings=[finding]),)))
    assert get_visible_texts(tab, "td:nth-child(3)") == ["marshall"]
    assert get_visible_texts(tab, "td:nth-child(3) mark") == ["a", "a"]


def test_title_omits_absolute_directories():
    assert "/home/ada" not in render_view(replace(ORDERS, title="/home/ada/orders.csv"), page=True)


def test_diagram_size_is_bounded(open_report):
    words = make_variant("|".join(f"{letter}word" for letter in "abcdefghijklmnopqrst"))
    long = make_variant("-".join(["[0-9]{4}"] * 20))
    oversized = make_variant("[a-z][0-9]" * 100)
    tab = open_report(replace(ORDERS, columns=(make_column("c", [words, long, oversized]),)))
    first, second = tab.locator("svg").all()
    assert first.locator("text").all_text_contents().count("15 more") == 1
    assert second.bounding_box()["width"] < 900
