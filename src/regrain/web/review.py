"""The routes of `regrain review`. Each response contains the HTML to display next."""

from dataclasses import replace

from flask import Flask, Response, abort, request

from regrain.errors import InputError
from regrain.quality.output_names import get_fixed_file_name
from regrain.quality.review import Review
from regrain.web.app import (
    build_download_response,
    create_local_app,
    get_request_field,
    render_template,
)
from regrain.web.review_actions import apply_action, get_examples
from regrain.web.review_views import View, parse_view, render_state

_CLEAN_FORMATS = ("parquet", "xlsx", "csv")

type _Payload = dict[str, object]


def create_review_app(review: Review) -> Flask:
    app = create_local_app(review.get_revision)

    @app.get("/")
    def get_page() -> str:
        return render_template("review.html", title=review.table.name, formats=_CLEAN_FORMATS)

    @app.get("/state")
    def get_state() -> _Payload:
        try:
            review.refresh()
        except InputError as error:
            return {"html": render_template("review_error.html", message=str(error))}
        return render_state(review, parse_view(request.args.get("view", "{}")))

    @app.post("/source")
    def get_source_status() -> _Payload:
        return {"is_modified": review.is_source_modified}

    @app.put("/decision")
    def put_decision() -> _Payload:
        action, view = get_request_field("action", str), parse_view(get_request_field("view", str))
        if action != "restore":
            review.refresh()
        if action == "undo":
            column = review.undo()
            if column not in (None, view.column):
                view = View(view.tab, column)
            return render_state(review, view, "Undone.")
        message = apply_action(review, action, view)
        return render_state(
            review, replace(view, row=None) if action == "reload" else view, message
        )

    @app.post("/preview")
    def preview_formats() -> _Payload:
        result = review.preview(
            get_request_field("column", str), get_request_field("formats", list, str)
        )
        return {"html": render_template("review_preview.html", preview=result)}

    @app.post("/rewrite")
    def preview_rewrite() -> _Payload:
        result = review.preview_rewrite(get_request_field("column", str), get_examples())
        return {"html": render_template("review_rewrite.html", preview=result)}

    @app.get("/fixed")
    def download_fixed_table() -> Response:
        review.refresh()
        return build_download_response(get_fixed_file_name(review.table), review.write_fixed)

    @app.get("/clean/<extension>")
    def download_clean_table(extension: str) -> Response:
        if extension not in _CLEAN_FORMATS:
            abort(404, f"The format must be one of {', '.join(_CLEAN_FORMATS)}.")
        review.refresh()
        stem = get_fixed_file_name(review.table).rpartition(".fixed")[0]
        return build_download_response(f"{stem}.clean.{extension}", review.write_clean)

    return app
