"""Optimistic locking: a mutation is accepted only from a client that has the current revision.

Every response and every mutating request carries a revision. Requests are serialised, so the
library behind a page needs no locks.
"""

import threading
from collections.abc import Callable

from flask import Flask, Response, abort, g, request

_REVISION_HEADER = "X-Revision"
_MUTATING_METHODS = ("PUT", "PATCH", "DELETE")  # POST is for read-only queries with a body


def track_revisions(app: Flask, get_revision: Callable[[], str]) -> None:
    """Install the revision checks on `app`. `get_revision` must change with every mutation."""
    lock = threading.Lock()

    @app.before_request
    def acquire_lock() -> None:
        request.get_data()  # before locking, so that a slow client blocks no other
        g.holds_lock = lock.acquire()
        if (
            request.method in _MUTATING_METHODS
            and request.headers.get(_REVISION_HEADER) != get_revision()
        ):
            abort(409, "The file was changed elsewhere, so that was not saved. Showing the latest.")

    @app.after_request
    def add_revision_header(response: Response) -> Response:
        if "holds_lock" in g and response.status_code == 200:
            response.headers[_REVISION_HEADER] = get_revision()
        return response

    @app.teardown_request
    def release_lock(error: BaseException | None) -> None:
        if g.pop("holds_lock", False):
            lock.release()
