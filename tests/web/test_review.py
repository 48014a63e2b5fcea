import re
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import expect
from support.browser import chromium, has_horizontal_overflow, page  # noqa: F401
from support.commands import (
    examples_directory,  # noqa: F401
    make_codes,
    run_command,
    run_expecting_error,
    write_lines,
)
from support.serving import run_server_process, serve_app, wait_until_idle

from regrain import Rules
from regrain.quality.review import Review
from regrain.web.review import create_review_app

AMOUNTS = [f"${n * 37 % 900 + 10}.{n * 13 % 100:02}" for n in range(150)]
AMOUNTS += ["$7O9.31", "$2O.40", "see invoice"]


@pytest.fixture(autouse=True)
def table(examples_directory):  # noqa: F811
    write_lines("t.csv", "code,amount", *map(",".join, zip(make_codes(153), AMOUNTS, strict=True)))


@pytest.fixture
def tab(page, table):  # noqa: F811
    with serve_app(create_review_app(Review("t.csv"))) as url:
        yield wait_until_idle(page, url)


def press_keys(tab, *keys):
    for key in keys:
        tab.keyboard.press(key)
        wait_until_idle(tab)


def submit_text(tab, text):
    tab.keyboard.type(text)
    press_keys(tab, "Enter")


def download_file(tab, key):
    with tab.expect_download() as download:
        press_keys(tab, key)
    return Path(download.value.path())


def load_rule(column="amount"):
    return Rules.load("t.rules.toml").columns[column]


def test_keyboard_review_yields_the_table_of_clean(tab):
    assert tab.locator("nav .entry .name").all_inner_texts() == ["amount", "code"]
    press_keys(tab, "A")
    assert load_rule().repairs == {"$7O9.31": "$709.31", "$2O.40": "$20.40"}
    press_keys(tab, "w")
    assert tab.inner_text("#summary").strip() == "1 cell to decide."
    press_keys(tab, "x")
    assert "1 dismissed cell may still be wrong" in tab.inner_text("#summary")
    press_keys(tab, "u", "c")
    submit_text(tab, "$105.50")
    assert tab.inner_text("#summary").startswith("Done")

    press_keys(tab, "n", "4")
    code = tab.input_value("#example-0")
    tab.keyboard.type(code.lower())
    expect(tab.locator(".example .outcome").first).to_contain_text(code.lower())
    press_keys(tab, "Enter", "g", "j", "o", "Tab")
    tab.keyboard.press("ControlOrMeta+a")
    submit_text(tab, "$1.25")
    press_keys(tab, "Escape")
    assert tab.locator(".row.current ins").last.inner_text() == "$1.25"

    typed = pl.read_parquet(download_file(tab, "D"))
    assert typed["code"].to_list() == [code.lower() for code in make_codes(153)]
    assert [str(typed["amount"][row]) for row in (1, 150, 152)] == ["1.25", "709.31", "105.50"]
    run_command("clean", "t.csv", "--rules=t.rules.toml", "--output=t.parquet")
    assert typed.equals(pl.read_parquet("t.parquet"))
    assert download_file(tab, "d").read_text().endswith(",$105.50\n")

    press_keys(tab, "s")
    tab.locator(".row", has_text="$1.25").get_by_role("button", name="Undo").click()
    wait_until_idle(tab)
    assert "$1.25" not in download_file(tab, "d").read_text()


def test_values_format_and_type_in_narrow_viewport(tab):
    tab.set_viewport_size({"width": 360, "height": 700})
    press_keys(tab, "2", "]", "]", "]")
    assert "151 to 153 of 153 values" in tab.inner_text(".pager")
    press_keys(tab, "/")
    tab.keyboard.type("$47.13")
    expect(tab.locator("#results .row")).to_have_count(1)
    press_keys(tab, "Enter", "w")
    assert (load_rule().rejected, tab.input_value("#search")) == (("$47.13",), "$47.13")
    press_keys(tab, "e")
    submit_text(tab, r"\$[0-9")
    expect(tab.locator("#form-error")).to_contain_text("]")
    tab.fill("#regex", regex := r"\$[O0-9]{3}\.[0-9]{2}")
    expect(tab.locator("#entering li")).to_have_text(["$7O9.31"])
    assert not has_horizontal_overflow(tab)
    press_keys(tab, "Enter")
    assert load_rule().formats == (regex,)
    press_keys(tab, "y")
    submit_text(tab, "text")
    assert load_rule().value_type.name == "text"
    press_keys(tab, "g")
    assert not has_horizontal_overflow(tab)


def test_external_changes_are_reported_and_recoverable(tab):
    second = wait_until_idle(tab.context.new_page(), tab.url)
    tab.locator(".row", has_text="$709.31").get_by_role("button", name="Accept").click()
    wait_until_idle(tab)
    press_keys(second, "x")
    assert "not saved" in second.inner_text("#status")
    second.close()
    press_keys(tab, "A")  # with one suggestion
    saved = load_rule()
    assert (len(saved.repairs), saved.kept) == (2, ())

    write_lines("t.rules.toml", "[x")
    assert "t.rules.toml" in wait_until_idle(tab, tab.url).inner_text(".failure")
    tab.get_by_role("button", name="Restore").click()
    wait_until_idle(tab)
    assert (load_rule(), Path("t.rules.toml.1.bak").read_text()) == (saved, "[x\n")

    Path("t.csv").write_text(Path("t.csv").read_text().replace("see invoice", "$3O.00"))
    press_keys(tab, "D")
    assert "changed after it was read" in tab.inner_text("#status")
    tab.get_by_role("button", name="Reload the table").click()
    assert "$3O.00" in wait_until_idle(tab).inner_text(".row.current")
    assert tab.locator("#stale").is_hidden()


def test_markup_line_endings_and_long_values_are_preserved(page):  # noqa: F811
    name, value = "^<b>'x'</b>$", "</script><img src=x>'\"\r\n🙂\n" + "long " * 60 + "end"
    review = Review({name: [*make_codes(), value]}, "t.rules.toml")
    with serve_app(create_review_app(review)) as url:
        assert wait_until_idle(page, url).inner_text("main h2") == name
        assert re.search("<img src=x.* end", page.inner_text(".row.current"))
        for keys in ["2", "]", "]"], ["g", "]", "]", "o"], ["Escape", "n", "4"]:
            press_keys(page, *keys)
            assert page.locator("img, b b").count() == 0
        press_keys(page, "Escape", "1", "c", "ControlOrMeta+End")
        submit_text(page, "!")
    assert load_rule(name).repairs == {value: value + "!"}


def test_killed_server_resumes_without_data_loss(page):  # noqa: F811
    with run_server_process("review", "t.csv") as url:
        press_keys(wait_until_idle(page, url), "X")
    press_keys(page, "u")
    assert "regrain has stopped" in page.inner_text("#status")
    assert Review("t.csv").cases("amount") == []
    run_command("fix", "t.csv", "--rules=t.rules.toml", "--output=f.csv")
    assert "$7O9.31" in Path("f.csv").read_text()


def test_every_route_checks_token_host_and_origin():
    app = create_review_app(Review("t.csv"))
    client, token = app.test_client(), app.config["TOKEN"]
    for route in app.url_map.iter_rules():
        path = route.rule.replace("<extension>", "csv")
        method = min(route.methods - {"HEAD", "OPTIONS"})
        for query, headers, cause in [
            ("", {}, "token"),
            (token, {"Host": "example.invalid"}, "Host"),
            (token, {"Origin": "http://example.invalid"}, "Cross-origin"),
        ]:
            response = client.open(f"{path}?token={query}", method=method, headers=headers)
            assert (response.status_code, cause in response.text) == (403, True)
    for view in '{"page": "1"}', "[]", '{"other": 1}':
        assert client.get("/state", query_string={"token": token, "view": view}).status_code == 400


def test_invalid_rules_file_is_rejected():
    assert "t.rules.toml" in run_expecting_error(
        "review", "t.csv", "--no-browser", "--rules", write_lines("t.rules.toml", "[x")
    )
