"""The Flask application factory and request helpers shared by the local pages.

A page's template extends shell.html, and its script calls the functions of common.js. A failed
request gets a plain-text message that the page displays verbatim.
"""

import tempfile
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from flask import Flask, Response, abort, g, request
from jinja2 import ChoiceLoader, Environment, PackageLoader
from werkzeug.exceptions import HTTPException

from regrain.display import html
from regrain.errors import InputError
from regrain.web.access_control import install_access_control
from regrain.web.revision import track_revisions

_MAX_REQUEST_BYTES = 8 << 20


def create_local_app(get_revision: Callable[[], str]) -> Flask:
    """Create an application with access control, and optimistic locking on `get_revision`."""
    app = Flask("regrain", static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = _MAX_REQUEST_BYTES
    install_access_control(app)
    track_revisions(app, get_revision)

    @app.errorhandler(InputError)
    def handle_input_error(error: InputError) -> Response:
        return Response(str(error).encode(errors="replace"), 400, mimetype="text/plain")

    @app.errorhandler(HTTPException)
    def handle_http_error(error: HTTPException) -> Response:
        return Response(error.description, error.code, mimetype="text/plain")

    return app


def render_template(template: str, **data: object) -> str:
    """Render `template` with `data`. It may extend and import the templates of `display`."""
    return _get_environment().get_template(template).render(nonce=g.nonce, **data)


def get_request_field[T](name: str, field_type: type[T], item_type: type = object) -> T:
    """Return the JSON request field `name`, validating `field_type` and a list's `item_type`."""
    body: Any = request.get_json()
    value = body.get(name) if isinstance(body, dict) else None
    items = value if isinstance(value, list) else ()
    if not isinstance(value, field_type) or not all(isinstance(item, item_type) for item in items):
        abort(400, f"Request field {name!r} is missing or is not a valid {field_type.__name__}.")
    return value


@cache
def _get_environment() -> Environment:
    loaders = [PackageLoader("regrain.web"), PackageLoader("regrain.display")]
    return html.get_environment().overlay(loader=ChoiceLoader(loaders))


def build_download_response(name: str, write: Callable[[Path], object]) -> Response:
    """Stream the file `name`, which `write` creates at a temporary path, as a download."""
    directory = tempfile.TemporaryDirectory(prefix="regrain-")
    path = Path(directory.name, name)
    write(path)

    def iter_chunks() -> Iterator[bytes]:
        with directory, path.open("rb") as file:
            yield from iter(lambda: file.read(1 << 20), b"")

    headers = {"X-File-Name": quote(name), "Content-Disposition": "attachment"}
    return Response(iter_chunks(), mimetype="application/octet-stream", headers=headers)
