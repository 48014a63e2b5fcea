"""Time and memory of large tables, and what the search for dependencies adds.

    python benchmarks/large_tables.py [POSTGRESQL_URL]

It writes about 2 GB to the temporary directory. With a URL it also creates, times and drops the
table `regrain_benchmark` there. Memory is the peak of anonymous resident pages, on Linux.
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import polars as pl
import shapes
from everything import COMMAND, best_of

import regrain

REGEXES = {"id": "ID-[0-9]{9}", "amount": r"[0-9]+\.[0-9]{2}", "town": "[A-Z][a-z]+"}
POLARS_SCRIPT = """
import sys, polars as pl
failing = [~pl.col(name).str.contains(f"^(?:{regex})$") for name, regex in %r.items()]
rows = pl.scan_csv(sys.argv[1], infer_schema=False)
rows.filter(pl.any_horizontal(failing)).collect(engine="streaming")
"""


def measure_command(*command: str) -> tuple[float, float]:
    """Run `command` and return its duration in seconds and peak memory in megabytes."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            match = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = max(peak, int(match[1]) if match else 0)
            time.sleep(0.02)
    assert process.returncode == 0
    return time.perf_counter() - start, peak / 1024


def build_ledger(row_count: int) -> pl.LazyFrame:
    """Build a unique column and two others, with one erroneous cell per 10,000 rows."""
    row, towns = (
        pl.col("row"),
        pl.Series(sorted(set(shapes.generate_values("recurring", 200)))[:40]),
    )
    ids = pl.format("ID-{}", (row * 7919 % 999_999_937).cast(pl.String).str.zfill(9))
    return pl.LazyFrame({"row": pl.int_range(row_count, eager=True)}).select(
        id=pl.when(row % 10_000 == 77).then(ids.str.replace("-", "_")).otherwise(ids),
        amount=pl.format("{}.{}", row.hash(1) % 5000, row.hash(2) % 90 + 10),
        town=pl.lit(towns.filter(~towns.str.contains(r"\?"))).gather(row.hash(3) % 35),
    )


def benchmark_files(path: str) -> None:
    for row_count in (100_000, 1_000_000):
        pl.DataFrame(shapes.generate_table(row_count, 10)[0]).write_csv(path)
        seconds, megabytes = measure_command(COMMAND, "profile", path)
        print(f"profile, {row_count:,} rows of 10 columns: {seconds:.1f} s, {megabytes:.0f} MB")
    for row_count in (2_000_000, 20_000_000):
        build_ledger(row_count).sink_csv(path)
        seconds, megabytes = measure_command(COMMAND, "profile", path)
        polars_seconds, _ = measure_command(sys.executable, "-c", POLARS_SCRIPT % REGEXES, path)
        print(
            f"profile, {row_count:,} rows of 3 columns: {seconds:.1f} s, {megabytes:.0f} MB, "
            f"{seconds / polars_seconds:.1f} times polars with the known regexes"
        )


def benchmark_dependencies() -> None:
    for width in (20, 200):
        columns, _ = shapes.generate_table(2000, width)
        for index in range(2, width, 4):  # a quarter of the columns depend on another
            columns[f"c{index}"] = [town.upper()[::-1] for town in columns[f"c{index - 1}"]]
        frame = pl.DataFrame(columns)
        total_seconds = best_of(lambda frame=frame: regrain.profile(frame).findings)
        with patch("regrain.quality.profiling.find_dependencies", return_value={}):
            baseline_seconds = best_of(lambda frame=frame: regrain.profile(frame).findings)
        ratio = total_seconds / baseline_seconds
        print(f"dependencies, {width} columns: {ratio:.2f} times the profile without them")


def benchmark_database(url: str) -> None:
    import psycopg

    predicate = " OR ".join(f"{name} !~ '^(?:{regex})$'" for name, regex in REGEXES.items())
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(
            "CREATE TABLE regrain_benchmark (n serial PRIMARY KEY, id text, amount text, town text)"
        )
        try:
            copy_sql = "COPY regrain_benchmark (id, amount, town) FROM STDIN (FORMAT csv)"
            with connection.cursor().copy(copy_sql) as copy:
                copy.write(build_ledger(1_000_000).collect().write_csv(include_header=False))
            connection.execute("VACUUM ANALYZE regrain_benchmark")
            query = f"SELECT * FROM regrain_benchmark WHERE {predicate}"
            query_seconds = best_of(lambda: connection.execute(query).fetchall())
            check_seconds = best_of(
                lambda: regrain.check(url, REGEXES, table="regrain_benchmark").findings
            )
        finally:
            connection.execute("DROP TABLE regrain_benchmark")
    ratio = check_seconds / query_seconds
    print(f"check, 1,000,000 rows in PostgreSQL: {ratio:.2f} times the query by hand")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        benchmark_files(f"{directory}/table.csv")
    benchmark_dependencies()
    for url in sys.argv[1:]:
        benchmark_database(url)
