"""Serves a local page until it is interrupted."""

import socket
import threading
import webbrowser

import click
from flask import Flask

from regrain.display.text_formatting import escape_text
from regrain.web.server import LocalServer


def serve_app(app: Flask, listener: socket.socket, message: str, open_browser: bool) -> None:
    """Print `message`, then serve `app` on `listener`. With `open_browser`, open its URL."""
    server = LocalServer(app, listener)
    click.echo(f"{escape_text(message)}\n\n    {server.url}\n\nPress Ctrl+C to stop.")
    if open_browser:  # a text-mode browser blocks its caller until it exits
        threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
    server.run()
