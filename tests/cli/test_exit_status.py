"""Exit status 1 means that the data failed, so no other event may produce it."""

import os
import subprocess
import sys

import polars as pl
import pytest
from click.testing import CliRunner

from regrain.cli import export, main

COMMAND = [sys.executable, "-c", "from regrain.cli import main; main()"]


@pytest.fixture
def arguments(tmp_path):
    (tmp_path / "rules.toml").write_text("[columns.a]\nformat = '[0-9]+'\n")
    return ["export", str(tmp_path / "rules.toml"), "--to", "sql"]


@pytest.mark.parametrize(
    ("error", "expected_status"), [(KeyboardInterrupt, 130), (pl.exceptions.PanicException, 70)]
)
def test_base_exception_has_its_exit_status(arguments, monkeypatch, error, expected_status):
    def raise_error(**_):
        raise error("cause")

    monkeypatch.setattr(export.command, "callback", raise_error)
    assert CliRunner().invoke(main, arguments).exit_code == expected_status


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_full_disk_on_standard_output_exits_with_2(arguments):
    with os.fdopen(os.open("/dev/full", os.O_WRONLY), "w") as device:
        process = subprocess.run(COMMAND + arguments, stdout=device, stderr=subprocess.PIPE)
    expected_message = b"Error: The output could not be written: No space left on device.\n"
    assert (process.returncode, process.stderr) == (2, expected_message)


def test_closed_pipe_exits_silently_with_141(arguments):
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    with os.fdopen(write_descriptor, "w") as pipe:
        process = subprocess.run(COMMAND + arguments, stdout=pipe, stderr=subprocess.PIPE)
    assert (process.returncode, process.stderr) == (141, b"")


def test_summary_does_not_follow_a_table_on_standard_output(tmp_path):
    (tmp_path / "in.csv").write_text("zip\n10001\n10002\n")
    arguments = ["fix", "in.csv", "--output", "/dev/stdout"]
    process = subprocess.run(COMMAND + arguments, cwd=tmp_path, capture_output=True, text=True)
    assert process.stdout == "zip\n10001\n10002\n"
    assert "2 rows" in process.stderr
