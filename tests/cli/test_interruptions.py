"""Every command that writes is interrupted mid-write by a file size limit."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support.commands import EXAMPLES, examples_directory, write_lines  # noqa: F401

pytest.importorskip("resource", reason="this system cannot limit a file's size")

# Once a file in the working directory is opened for writing, RLIMIT_FSIZE is 40 bytes. Exceeding
# it raises SIGXFSZ, which kills the process or, if ignored, fails the write like a full disk.
PROGRAM = """
import os, resource, signal, sys
from regrain.cli import main

def limit_once_writing(event, arguments):
    if event == "open" and not isinstance(arguments[0], int) and arguments[2] & os.O_CREAT:
        if os.path.dirname(os.path.realpath(arguments[0])) == os.getcwd():
            resource.setrlimit(resource.RLIMIT_FSIZE, (40, 40))

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv.pop(1)))
sys.addaudithook(limit_once_writing)
main()
"""
MODEL = Path(__file__).parents[1] / "fixtures" / "extractor-version-1.model"


def run_interrupted(command, signal_handler):
    """Assert that the old output is intact, and return the process and the new file sizes."""
    shutil.copytree(EXAMPLES, "examples")
    shutil.copy(MODEL, "saved.model")
    shutil.copy(MODEL, "out.model")
    write_lines("rules.toml", "[columns.postcode]", "format = '[0-9]{5}'")
    if not (output := Path(command.split()[-1])).exists():
        write_lines(output, "# old")
    before, old = set(Path().iterdir()), output.read_bytes()
    arguments = [sys.executable, "-B", "-c", PROGRAM, signal_handler, *command.split()]
    process = subprocess.run(arguments, capture_output=True, text=True)
    assert output.read_bytes() == old
    return process, [path.stat().st_size for path in set(Path().iterdir()) - before]


@pytest.mark.parametrize(
    "command",
    [
        "profile orders.csv --force --save-rules out.toml",
        "check orders.csv --rules rules.toml --report out.html",
        "check orders.csv --rules rules.toml --findings out.parquet",
        "fix orders.csv --rules rules.toml --output out.csv",
        "export rules.toml --to sql --output out.sql",
        "infer examples/automata/reports.rules --output out.json",
        "train examples/documents/seminars.txt --output out.model",
        "extract saved.model examples/documents/seminars-new --output out.csv",
    ],
)
def test_killed_command_preserves_the_old_output(command):
    process, file_sizes = run_interrupted(command, "SIG_DFL")
    assert (process.returncode, file_sizes) == (-signal.SIGXFSZ, [40]), process.stderr


@pytest.mark.parametrize("output", ["out.csv.gz", "out.parquet", "out.xlsx"])
def test_write_error_preserves_the_old_output_and_leaves_no_file(output):
    process, file_sizes = run_interrupted(
        f"fix orders.csv --rules rules.toml --output {output}", "SIG_IGN"
    )
    assert (process.returncode, file_sizes) == (2, []), process.stderr
    assert process.stderr == f"Error: {output} could not be written: File too large.\n"
