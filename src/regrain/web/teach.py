"""The routes of `regrain teach`. A response holds the next HTML and the open document.

The text is sent as JSON, because HTML parsing would turn its CRLF into LF and shift every offset.
"""

from typing import Any

from flask import Flask, Response, request

from regrain.display.html import assign_hues
from regrain.display.text_formatting import escape_text, format_count
from regrain.errors import InputError
from regrain.extraction.teaching.lesson import Lesson
from regrain.extraction.teaching.lesson_table import PAGE_ROW_COUNT, TablePage
from regrain.extraction.teaching.slot_names import MAX_SLOT_NAME_LENGTH
from regrain.web.app import (
    build_download_response,
    create_local_app,
    get_request_field,
    render_template,
)

_SLOT_KEYS = "1234567890acefghilopqwyz"  # the other letters are commands
_MAX_LISTED_DOCUMENTS = 200


def create_teach_app(lesson: Lesson) -> Flask:
    """Return the app that labels the documents of `lesson`."""
    app = create_local_app(lesson.store.get_revision)
    stem = lesson.store.path.stem

    def render_state(message: str = "", table: TablePage | None = None) -> dict[str, Any]:
        """Return the view of `table` if it is given, else of the open document."""
        document, hues = None if table else lesson.sheet, assign_hues(lesson.slots)
        keys = dict(zip(lesson.slots, _SLOT_KEYS, strict=False))
        records = list(lesson.finished.values())
        html = render_template(
            "teach_state.html",
            lesson=lesson,
            document=document,
            table=table,
            page_row_count=PAGE_ROW_COUNT,
            accuracy=lesson.estimate_accuracy(),
            label_counts=lesson.count_labels(),
            recent=records[::-1][:_MAX_LISTED_DOCUMENTS],
            unmatched=[record for record in records if record.skipped][:_MAX_LISTED_DOCUMENTS],
            hues=hues,
            keys=keys,
        )
        return {
            "html": html,
            "message": message,
            "table": table and {"offset": table.offset, "unrankedCount": table.unranked_count},
            "hasLineItems": bool(lesson.extractor and lesson.extractor.line_item_types),
            "document": document
            and {
                "key": document.key,
                "text": document.text,
                "annotations": document.annotations,
                "words": document.get_token_offsets(),
            },
            "slots": [{"name": s, "hue": hues[s], "key": keys.get(s)} for s in lesson.slots],
        }

    @app.get("/")
    def get_page() -> str:
        title = lesson.store.path.name
        return render_template(
            "teach.html", title=title, slot_keys=_SLOT_KEYS, max_length=MAX_SLOT_NAME_LENGTH
        )

    @app.get("/state")
    def get_state() -> dict[str, Any]:
        lesson.refresh()
        return render_state()

    @app.get("/rows")
    def get_rows() -> dict[str, Any]:
        lesson.refresh()
        if lesson.extractor is None:
            return render_state("There is no table yet. Label a document and finish it first.")
        offset, query = request.args.get("offset", 0, int), request.args.get("query", "")
        return render_state(table=lesson.table.get_page(offset, query))

    @app.put("/decision")
    def put_decision() -> dict[str, Any]:
        lesson.refresh()
        slot_count, action = len(lesson.slots), get_request_field("action", str)
        message = _apply_action(lesson, action)
        if len(lesson.slots) > slot_count and lesson.finished and not message:
            message = "Finished documents lack this slot. If it is in them, go back and label it."
        return render_state(message)

    @app.get("/model")
    def download_model() -> Response:
        lesson.refresh()
        return build_download_response(f"{stem}.model", lesson.save_model)

    @app.get("/table")
    @app.get("/table/<any(csv, xlsx, parquet):extension>")
    def download_table(extension: str = "csv") -> Response:
        lesson.refresh()
        return build_download_response(f"{stem}.{extension}", lesson.write_table)

    @app.get("/line-items/<any(csv, xlsx, parquet):extension>")
    def download_line_items(extension: str) -> Response:
        lesson.refresh()
        return build_download_response(f"{stem}-line-items.{extension}", lesson.write_line_items)

    return app


def _apply_label(lesson: Lesson) -> str:
    """Apply the requested label, and return a message if it replaced a value elsewhere."""
    start, end = get_request_field("start", int), get_request_field("end", int)
    before = lesson.sheet
    lesson.label(start, end, get_request_field("slot", str), also=get_request_field("also", bool))
    assert before and lesson.sheet
    for old in before.annotations:
        if old not in lesson.sheet.annotations and not old.overlaps(start, end):
            value = escape_text(" ".join(before.text[old.start : old.end].split()), 40)
            return f"Replaced “{value}”. To keep both values, undo, and press + before the key."
    return ""


def _apply_action(lesson: Lesson, action: str) -> str:
    """Apply `action` and return a status message, or "" if the page shows the result."""
    match action:
        case "label":
            return _apply_label(lesson)
        case "remove":
            lesson.remove(
                get_request_field("start", int),
                get_request_field("end", int),
                get_request_field("slot", str) or None,
            )
        case "set value":
            lesson.set_value(get_request_field("slot", str), get_request_field("text", str))
        case "finish":
            lesson.finish()
            finished = format_count(len(lesson.finished), "document")
            return f"Saved. {escape_text(lesson.store.path.name)} has {finished} finished."
        case "skip":
            lesson.skip()
        case "restore skipped":
            lesson.restore_skipped()
        case "reopen":
            lesson.reopen(get_request_field("key", str))
        case "add slot":
            lesson.add_slot(get_request_field("slot", str))
        case "rename slot":
            lesson.rename_slot(get_request_field("old", str), get_request_field("slot", str))
            return "Renamed in every document."
        case "merge slot":
            lesson.merge_slot(get_request_field("old", str), get_request_field("slot", str))
            return "Merged in every document. Press u to undo."
        case "remove slot":
            lesson.remove_slot(get_request_field("slot", str))
            return "Dropped from every document. Press u to undo."
        case "undo":
            lesson.undo()
            return "Undone."
        case _:
            raise InputError(f"Unknown `action` {action!r}.")
    return ""
