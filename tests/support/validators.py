"""Starts run_validators.py in the virtual environment of the real validators."""

import json
import os
import subprocess
from pathlib import Path

import pytest

import regrain

ROOT = Path(__file__).parents[2]
VALIDATOR_PYTHON = ROOT / ".venv" / "tools" / "bin" / "python"
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "GX_ANALYTICS_ENABLED": "false",
}


def run_validator(tool, rules, rows, directory, **options):
    if not VALIDATOR_PYTHON.exists():
        pytest.skip("the validators are not installed: see tests/tools-requirements.txt")
    (directory / "rows.json").write_text(json.dumps(rows))
    (directory / "export").write_bytes(
        regrain.export(rules, tool, table="orders", **options).encode()
    )
    command = [VALIDATOR_PYTHON, "-P", ROOT / "tests" / "support" / "run_validators.py", tool]
    environment = {**os.environ, **NO_TELEMETRY}
    process = subprocess.run(
        command, cwd=directory, env=environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stdout[-3000:] + process.stderr[-3000:]
    return {tuple(cell) for cell in json.loads(process.stdout.splitlines()[-1])}
