import csv
import json
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pytest
from support.browser import chromium, has_horizontal_overflow, page  # noqa: F401
from support.commands import write_lines
from support.documents import documents_directory  # noqa: F401
from support.lessons import create_invoice_lesson, read_records
from support.serving import run_server_process, serve_app, wait_until_idle

from regrain import Extractor
from regrain.extraction.teaching import Lesson, lesson_table
from regrain.web.teach import create_teach_app


@pytest.fixture
def tab(page):  # noqa: F811
    page.set_default_timeout(60_000)  # the first training may compile the kernels
    return page


def press_keys(tab, *keys):
    """Press `keys`. A preceding Shift ends the debounce interval, as any other key would."""
    for key in keys:
        if key in ("Enter", "s"):
            tab.keyboard.press("Shift")
        tab.keyboard.press(key)
        wait_until_idle(tab)


def submit_slot_name(tab, key, name):
    press_keys(tab, key)
    tab.keyboard.insert_text(name)
    press_keys(tab, "Enter")


def get_text_box(tab, word):
    return tab.evaluate(
        """(word) => {
          const walker = document.createTreeWalker(document.querySelector("#text"), 4);
          const [range, nodes] = [new Range(), []];
          while (walker.nextNode()) nodes.push(walker.currentNode);
          const positions = nodes.flatMap((node) => node.data.split("").map((_, i) => [node, i]));
          const start = nodes.map((node) => node.data).join("").indexOf(word);
          const [endNode, endOffset] = positions[start + word.length - 1];
          range.setStart(...positions[start]);
          range.setEnd(endNode, endOffset + 1);
          return range.getBoundingClientRect().toJSON();
        }""",
        word,
    )


def select_by_dragging(tab, words):
    box = get_text_box(tab, words)
    tab.mouse.move(box["left"] + 1, box["y"] + 8)
    tab.mouse.down()
    tab.mouse.move(box["right"] - 1, box["y"] + 8, steps=3)
    tab.mouse.up()


def read_annotations(tab):
    texts, slots = (
        tab.locator(f".annotations {part}").all_inner_texts() for part in ("bdi", ".slot")
    )
    return list(zip(texts, slots, strict=True))


def download_file(tab, key):
    with tab.expect_download() as download:
        press_keys(tab, key)
    download.value.save_as(name := f"downloaded-{download.value.suggested_filename}")
    return name


def read_table(tab):
    return [row.split("\t") for row in tab.locator(".rows tbody tr").all_inner_texts()]


@contextmanager
def serve_invoice_lesson(tab, *extra_texts):
    with serve_app(create_teach_app(create_invoice_lesson(*extra_texts))) as url:
        yield wait_until_idle(tab, url)


@contextmanager
def serve_lesson(tab, *texts):
    write_lines("d.jsonl", *(json.dumps({"text": text}) for text in texts))
    with serve_app(create_teach_app(Lesson(["d.jsonl"], "l.jsonl"))) as url:
        wait_until_idle(tab, url)
        yield url


def test_keyboard_only_session_produces_model_and_table(tab):
    names = ["Ann Lee", "Bo Chen", "Cy Diaz", "Di Evans", "Ed Fox"]
    with serve_lesson(tab, *(f"Speaker: {name}\nRoom {n + 10}" for n, name in enumerate(names))):
        press_keys(tab, *["ArrowRight"] * 3, "Shift+ArrowRight")
        submit_slot_name(tab, "n", "who")
        press_keys(tab, "ArrowDown")
        submit_slot_name(tab, "n", "room")
        assert [slot for _, slot in read_annotations(tab)] == ["who", "room"]
        press_keys(tab, "Enter")
        press_keys(tab, *["ArrowRight"] * 3, "Shift+ArrowRight", "1", "ArrowDown", "2", "Enter")
        assert tab.locator("mark.suggested").count() == 2

        press_keys(tab, "j", "x")
        assert len(read_annotations(tab)) == 1
        press_keys(tab, "u", "2")
        assert "Replaced" in tab.inner_text("#status")
        press_keys(tab, "u", "+", "2")
        assert [slot for _, slot in read_annotations(tab)] == ["room", "who", "room"]
        press_keys(tab, "u", "1")
        submit_slot_name(tab, "r", "speaker")
        press_keys(tab, *["Enter"] * 3)
        assert "No document is waiting" in tab.inner_text("main")
        assert re.fullmatch(
            r"\d+% of cells right, likely \d+% to \d+%", tab.inner_text("#accuracy")
        )
        model_path, table_path = download_file(tab, "m"), download_file(tab, "d")
    assert [record["reviewed"] for record in read_records()] == [True] * 5
    fields = Extractor.load(model_path).extract("Speaker: Jo King\nRoom 77").fields()
    assert fields == {"speaker": ["Jo King"], "room": ["77"]}
    table = csv.DictReader(Path(table_path).read_text("utf-8-sig").splitlines())
    assert [row["speaker"] for row in table] == names


def test_selection_offsets_are_correct_after_emoji_and_crlf(tab):
    text = "\r\n😀👩‍👩‍👧 hi\r\n\r\n𝒳 \0 by Zoë Müller at\rRoom 4 🎉\r\nlast words"
    with serve_lesson(tab, text):
        select_by_dragging(tab, "Zoë Müller")
        submit_slot_name(tab, "n", "a")
        select_by_dragging(tab, "Room 4")
        tab.click("[data-label]")
        box = get_text_box(wait_until_idle(tab), "last")
        tab.mouse.dblclick(box["x"] + 5, box["y"] + 8)
        press_keys(tab, "ArrowRight", "1")
        assert tab.locator("#text mark").all_inner_texts() == ["Zoë Müller", "Room 4", "words"]
        press_keys(tab, "Enter")
    [record] = read_records()
    assert record["text"] == text
    assert [text[a:b] for a, b, _ in record["label"]] == ["Zoë Müller", "Room 4", "words"]


def test_html_is_rendered_as_text(tab):
    text, slot = "<img src=x onerror=alert(1)></script><b>bold</b> &amp;", '"><img src=x>'
    with serve_lesson(tab, text):
        press_keys(tab, "ArrowRight", *["Shift+ArrowRight"] * 12)
        submit_slot_name(tab, "n", slot)
        press_keys(tab, "Enter", "b")
        assert tab.text_content("#text") == text
        assert (read_annotations(tab)[0][1], tab.locator("img").count()) == (slot, 0)


def test_duplicate_slot_name_shows_inline_error(tab):
    with serve_lesson(tab, "Ann speaks"):
        submit_slot_name(tab, "n", "who")
        submit_slot_name(tab, "n", "who")
        assert "already" in tab.inner_text("#name-error")


def test_next_action_clears_error_message(tab):
    with serve_lesson(tab, "Ann speaks"):
        press_keys(tab, "d")
        assert "no model yet" in tab.inner_text("#status")
        press_keys(tab, "s")
        assert tab.inner_text("#status") == ""


def test_new_slot_warns_about_finished_documents(tab):
    with serve_lesson(tab, "Dear all, Ann speaks", "Dear all, Ann sings"):
        select_by_dragging(tab, "Ann")
        submit_slot_name(tab, "n", "who")
        assert tab.inner_text("#status") == ""
        press_keys(tab, "Enter")
        submit_slot_name(tab, "n", "what")
        assert "Finished documents lack this slot" in tab.inner_text("#status")
        assert tab.locator(".recent button").all_inner_texts() == ["Ann"]


def test_stale_tab_cannot_overwrite_changes(tab):
    with serve_lesson(tab, "Ann speaks") as url:
        other = wait_until_idle(tab.context.new_page(), url)
        press_keys(tab, "ArrowRight")
        submit_slot_name(tab, "n", "who")
        press_keys(other, "Enter")
        assert "changed elsewhere" in other.inner_text("#status")
        assert (read_annotations(other), read_records()) == ([("Ann", "who")], [])


def test_repeated_enter_finishes_only_the_visible_document(tab):
    with serve_lesson(tab, "Ann speaks", "Bo speaks"):
        enter = "new KeyboardEvent('keydown', {key: 'Enter', bubbles: true})"
        tab.evaluate(f"for (const _ of [1, 2]) document.body.dispatchEvent({enter})")
        assert wait_until_idle(tab).inner_text("#finished") == "1"


@pytest.mark.parametrize("key", ["Enter", "s"])
def test_key_repeated_after_300_ms_does_not_close_the_next_document(tab, key):
    with serve_lesson(tab, "Ann speaks", "Bo speaks", "Cy speaks"):
        tab.evaluate("window.now = 0; performance.now = () => window.now; null")
        waiting_counts = []
        for milliseconds in 0, 300, 600, 2000:
            tab.evaluate(f"window.now = {milliseconds}")
            tab.keyboard.press(key)
            waiting_counts.append(wait_until_idle(tab).locator(".counts b").last.inner_text())
    assert waiting_counts == ["2", "2", "2", "1"]


def test_repeated_enter_in_the_dialog_or_on_a_row_finishes_nothing(tab):
    with serve_invoice_lesson(tab):
        tab.evaluate("performance.now = () => 0; null")
        submit_slot_name(tab, "n", "note")
        tab.keyboard.press("Enter")
        press_keys(wait_until_idle(tab), "t", "Enter")
        tab.keyboard.press("Enter")
        assert wait_until_idle(tab).inner_text("#finished") == "6"
        assert tab.is_visible("#text")


def test_slot_names_that_differ_in_case_are_one_slot(tab):
    with serve_lesson(tab, "Monday and Friday") as url:
        for word, name in ("Monday", "date"), ("Friday", "Date"):
            select_by_dragging(tab, word)
            submit_slot_name(tab, "n", name)
        press_keys(tab, "Enter")
        table = pl.read_csv(download_file(wait_until_idle(tab, url), "d"))
    assert table.columns == ["document", "text", "date", "confidence", "unusual"]
    assert table["date"].to_list() == ["Monday | Friday"]


def test_least_confident_row_is_corrected_and_downloaded_without_enter(tab):
    with serve_invoice_lesson(tab, "Reminder: <img src=x> owes 77.50 or 12.25"):
        press_keys(tab, "t")
        percentages = [int(row[0].strip().rstrip("%")) for row in read_table(tab)]
        assert (percentages, len(percentages)) == (sorted(percentages), 5)
        press_keys(tab, "j", "k", "Enter")
        for word, key in ("12.25", "4"), ("<img src=x>", "3"):
            press_keys(tab, "Escape")
            select_by_dragging(tab, word)
            press_keys(tab, key)
        tab.select_option("#format", "parquet")
        row = pl.read_parquet(download_file(tab, "d")).row(-1, named=True)
        assert (row["total"], row["customer"]) == (12.25, "<img src=x>")
        download_file(tab, "m")
        assert "without your unfinished edits" in tab.inner_text("#status")

        press_keys(tab, "Enter", "/")
        tab.keyboard.insert_text("REMINDER")
        press_keys(tab, "Enter")
        [row] = read_table(tab)
        assert (row[0].strip(), row[4], tab.locator("img").count()) == (
            "finished",
            "<img src=x>",
            0,
        )
        tab.set_viewport_size({"width": 360, "height": 700})
        assert not has_horizontal_overflow(tab)


def test_typed_value_is_validated_and_shown_in_the_table(tab):
    with serve_invoice_lesson(tab):
        press_keys(tab, "k")
        submit_slot_name(tab, "v", "<b>")
        assert "unambiguous number" in tab.inner_text("#value-error")
        tab.fill("#value", "4321.5")
        press_keys(tab, "Enter")
        assert tab.inner_text("#given-values bdi") == "4321.5"
        press_keys(tab, "t")
        assert [row[-1] for row in read_table(tab) if "unfinished" in row[0]] == ["4321.50"]


def test_table_is_paged_and_ranked_incrementally(tab, monkeypatch):
    monkeypatch.setattr(lesson_table, "_MAX_RANKED_PER_CALL", 20)
    with serve_invoice_lesson(tab, *(f"Total {number}.50" for number in range(50))):
        press_keys(tab, "t")
        tab.wait_for_selector("#unranked", state="detached")
        press_keys(tab, "]")
        assert tab.inner_text("#row-range") == "Rows 51 to 54 of 54"
        press_keys(tab, "[", "t")
        assert tab.is_visible("#text")


def test_slots_are_merged_and_dropped_by_keyboard(tab):
    with serve_invoice_lesson(tab):
        press_keys(tab, "t", "r", "Enter", *["Tab"] * 4, "c", "Tab", "Enter")
        assert tab.locator("#metrics .name").all_inner_texts() == ["issued", "customer", "total"]
        press_keys(tab, "r", "Enter", *["Tab"] * 3, "Enter")
        assert tab.locator("th bdi").all_inner_texts() == ["customer", "total"]
    assert [slot for _, _, slot in read_records()[0]["label"]] == ["customer", "customer", "total"]


def test_narrow_viewport_has_no_horizontal_overflow(tab):
    shutil.copy("jobs.jsonl", "l.jsonl")
    tab.set_viewport_size({"width": 360, "height": 700})
    with serve_lesson(tab, "Fenwick is hiring a Data Engineer in Leeds. " + "x" * 300):
        submit_slot_name(tab, "n", "w" * 60)
        assert read_annotations(tab)
        assert not has_horizontal_overflow(tab)


@pytest.mark.parametrize(
    "path", ["/", "/state", "/rows", "/model", "/table", "/table/xlsx", "/line-items/csv"]
)
def test_requests_without_token_or_from_other_origin_are_forbidden(path):
    app = create_teach_app(create_invoice_lesson(with_items=True))
    get, query = app.test_client().get, f"{path}?token={app.config['TOKEN']}"
    others = ({name: "other.invalid"} for name in ("Host", "Origin"))
    responses = [get(query), get(path), *(get(query, headers=headers) for headers in others)]
    assert [response.status_code for response in responses if response.data] == [200, 403, 403, 403]


def test_killed_server_resumes_without_data_loss(tab):
    with run_server_process("teach", "seminars-new", "--labels=l.jsonl") as url:
        press_keys(wait_until_idle(tab, url), "Enter", "ArrowRight")
        submit_slot_name(tab, "n", "first word")
        before = tab.inner_text("#text"), read_annotations(tab)
    press_keys(tab, "Enter")
    assert "regrain has stopped" in tab.inner_text("#status")
    with run_server_process("teach", "seminars-new", "--labels=l.jsonl") as url:
        wait_until_idle(tab, url)
        assert (tab.inner_text("#text"), read_annotations(tab)) == before
        assert (tab.inner_text("#finished"), len(before[1])) == ("1", 1)
