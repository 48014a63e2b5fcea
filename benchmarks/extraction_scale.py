"""How `regrain extract` grows: memory with the number of documents, time with a document's length.

    python benchmarks/extraction_scale.py

Each figure is that of one whole run of the command, on copies of the example marine bulletins.
"""

import os
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples" / "documents"
COMMAND = [sys.executable, "-c", "from regrain.cli import main; main()"]


def measure_command(*options: object) -> str:
    discard_stdout = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    arguments = [*COMMAND, *map(str, options)]
    process = os.posix_spawn(sys.executable, arguments, os.environ, file_actions=discard_stdout)
    _, status, usage = os.wait4(process, 0)
    if status:
        raise SystemExit(f"regrain {options[0]} failed")
    return f"{usage.ru_utime + usage.ru_stime:.1f} | {usage.ru_maxrss / 1024:,.0f}"


def main() -> None:
    bulletins = (EXAMPLES / "marine-new.txt").read_text().splitlines(keepends=True)
    with tempfile.TemporaryDirectory() as directory:
        model, text, output = (Path(directory, name) for name in ("model", "in.txt", "out.csv"))
        measure_command("train", EXAMPLES / "marine.csv", "--output", model)
        print("| Input | CPU seconds | Peak MB |\n| --- | --- | --- |")
        for count, lines in (100_000, True), (1_000_000, True), (16_000, False), (160_000, False):
            with text.open("w") as file:
                file.writelines(islice(cycle(bulletins), count))
            size = text.stat().st_size / 1e6
            name = f"{count:,} documents" if lines else f"one document of {size:.0f} MB"
            measurements = measure_command(
                "extract", model, text, "--output", output, *["--lines"] * lines
            )
            print(f"| {name} | {measurements} |", flush=True)


if __name__ == "__main__":
    main()
