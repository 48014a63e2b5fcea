"""Runs a local page's application on a loopback port for the duration of a test."""

import subprocess
import threading
from contextlib import contextmanager

from support.commands import COMMAND

from regrain.web.server import LocalServer, open_listener


@contextmanager
def serve_app(app):
    """Serve `app` in a thread, and yield its URL with the token."""
    with open_listener() as listener:
        server = LocalServer(app, listener)
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            yield server.url
        finally:
            server.stop()
            thread.join()


@contextmanager
def run_server_process(*arguments):
    """Run regrain with `arguments`, yield the URL that it prints, and kill it on exit."""
    command = [*COMMAND, *arguments, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(line.strip() for line in server.stdout if "http://127.0.0.1:" in line)
        finally:
            server.kill()


def wait_until_idle(tab, url=None):
    """Navigate to `url` if given, and return `tab` once its task queue is empty."""
    if url:
        tab.goto(url)
    tab.wait_for_selector("html[aria-busy=false]")
    return tab
