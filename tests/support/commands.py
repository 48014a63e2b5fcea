"""Invokes the `regrain` command in a directory that holds a copy of the examples."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from click.testing import CliRunner

from regrain.cli import main

COMMAND = [sys.executable, "-c", "from regrain.cli import main; main()"]
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def examples_directory(tmp_path, monkeypatch):
    for name in ("orders.csv", "customers.csv", "amounts.txt"):
        shutil.copy(EXAMPLES / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COLUMNS", raising=False)


def run_command(*arguments, status=0, stdin=None):
    result = CliRunner().invoke(main, arguments, input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def run_in_terminal(*arguments):
    """Run the command in a pseudoterminal and return its output without ANSI escapes."""
    pty = pytest.importorskip("pty")
    controller, device = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "100"}
    streams = {"stdin": subprocess.DEVNULL, "stdout": device, "stderr": device}
    with subprocess.Popen([*COMMAND, *arguments], env=environment, **streams):
        os.close(device)
        output = b""
        with suppress(OSError):  # Linux signals the end of pseudoterminal output with EIO
            while chunk := os.read(controller, 1 << 16):
                output += chunk
    os.close(controller)
    return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", output.decode())


def run_json(*arguments, **options):
    return json.loads(run_command(*arguments, "--json", **options).stdout)


def run_expecting_error(*arguments, **options):
    """Assert exit status 2, empty stdout and no modified file, and return stderr."""
    before = _read_files()
    result = run_command(*arguments, status=2, **options)
    assert result.stdout == ""
    assert _read_files() == before
    return result.stderr


def write_lines(name, *lines):
    Path(name).write_bytes("".join(f"{line}\n" for line in lines).encode())
    return name


def make_codes(count=120):
    """Return `count` values such as "AB 12", nearly all distinct."""
    return [f"{chr(65 + n % 26)}{chr(65 + n * 7 % 23)} {10 + n * 37 % 90}" for n in range(count)]


def _read_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
