"""The peak memory of `regrain profile` on a CSV file of 3 rows and 10,000 columns.

Run:  python benchmarks/wide_table_memory.py
"""

import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

MAX_MEGABYTES = 1000
ROW_COUNT, COLUMN_COUNT = 3, 10_000
CELL_TEMPLATES = ["{0}", "{0}.{1:02}", "AB-{0:05}", "2024-03-{1:02}", "user{0}@example.com", "Oslo"]


def write_table(path: Path) -> None:
    generator = random.Random(0)
    templates = generator.choices(CELL_TEMPLATES, k=COLUMN_COUNT)
    rows = [[f"field_{index}" for index in range(COLUMN_COUNT)]]
    for _ in range(ROW_COUNT):
        rows.append(
            [t.format(generator.randrange(100_000), generator.randint(1, 28)) for t in templates]
        )
    path.write_text("".join(",".join(row) + "\n" for row in rows))


def main() -> int:
    with tempfile.TemporaryDirectory() as directory:
        write_table(path := Path(directory, "wide.csv"))
        command = [sys.executable, "-c", "from regrain.cli import main; main()", "profile", path]
        output = subprocess.check_output(command, text=True)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(output.partition("\n")[0].removeprefix(directory + "/"))
    print(f"CPU time: {usage.ru_utime + usage.ru_stime:.0f} s")
    print(f"Peak memory: {megabytes:.0f} MB (at most {MAX_MEGABYTES})")
    return int(megabytes > MAX_MEGABYTES)


if __name__ == "__main__":
    raise SystemExit(main())
