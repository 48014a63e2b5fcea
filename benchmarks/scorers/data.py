"""The location of the public benchmark data. docs/figures.md lists its contents."""

import os
from pathlib import Path

if "REGRAIN_DATA" not in os.environ:
    raise SystemExit("Set REGRAIN_DATA to the directory of benchmark data (see docs/figures.md).")
DATA_ROOT = Path(os.environ["REGRAIN_DATA"])
