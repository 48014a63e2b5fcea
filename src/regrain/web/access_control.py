"""Restricts a local page to the user who started it.

Other local users can reach its port, and any site open in the browser can send requests to it, so
every request needs the token, this server's Host, and no foreign Origin. The token is not a cookie,
because browsers send cookies to every port of a host.
"""

import secrets

from flask import Flask, Response, abort, g, request

_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'unsafe-inline'; img-src data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def install_access_control(app: Flask) -> None:
    """Generate a token for `app`, and reject requests with a bad Host, Origin or token."""
    token = app.config["TOKEN"] = secrets.token_urlsafe(24)

    @app.before_request
    def authorize_request() -> None:
        g.nonce = secrets.token_urlsafe(16)
        host, port = request.headers.get("Host", ""), request.environ["SERVER_PORT"]
        port_suffix = "" if port == "80" else f":{port}"
        if host not in (f"127.0.0.1{port_suffix}", f"localhost{port_suffix}"):
            abort(403, "Invalid Host header. Open the URL that regrain printed.")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            abort(403, "Cross-origin requests are not allowed.")
        if not secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
            abort(403, "Invalid token. Open the full URL that regrain printed at this start.")

    @app.after_request
    def add_security_headers(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = _CONTENT_SECURITY_POLICY.format(nonce=g.nonce)
        response.headers["Cache-Control"] = "no-store"
        response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response
