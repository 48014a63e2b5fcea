"""Serves an application on the loopback interface only."""

import os
import socket

from flask import Flask
from werkzeug.serving import WSGIRequestHandler, make_server

from regrain.errors import InputError

_HOST = "127.0.0.1"


def open_listener(port: int = 0) -> socket.socket:
    """Bind `port`, or a free port for 0. Call this before slow work, so that errors come early."""
    try:
        return socket.create_server((_HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(f"Port {port} is unavailable: {cause}. Set another --port.") from None


class LocalServer:
    def __init__(self, app: Flask, listener: socket.socket) -> None:
        port = listener.getsockname()[1]
        self.url = f"http://{_HOST}:{port}/?token={app.config['TOKEN']}"
        self._server = make_server(
            _HOST,
            port,
            app,
            threaded=True,
            request_handler=_SilentRequestHandler,
            fd=listener.fileno(),
        )

    def run(self) -> None:
        """Serve until Ctrl+C, or until another thread calls `stop`."""
        self._server.serve_forever(poll_interval=0.05)

    def stop(self) -> None:
        self._server.shutdown()


class _SilentRequestHandler(WSGIRequestHandler):
    """Disables the request log, which would contain the token and the user's values."""

    def log(self, type: str, message: str, *args: object) -> None:
        pass
