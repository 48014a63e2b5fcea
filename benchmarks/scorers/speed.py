"""Time mining, checking, profiling and cleaning against rexpy, pandera, Polars and skrub.

Usage, in the project's environment with tdda, pandera, pandas, pyarrow and skrub installed:
    python speed.py million real check start report clean cold-start

Each ratio compares the minimum wall-clock times of three interleaved runs. Tasks import their
peers locally, so that the peers are optional and their import time is not measured.
"""

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import columns
import polars
import tables
from bounds import Metric, report_metrics

import regrain

FORMAT_REGEXES = {
    "invoice": r"INV-[0-9]{4}-[0-9]{6}",
    "amount": r"\$[0-9]+\.[0-9]{2}",
    "postcode": r"[A-Z][0-9][A-Z] [0-9][A-Z][0-9]",
}


def measure_min_seconds(*functions: Callable[[], object], run_count: int = 3) -> list[float]:
    """Return the minimum wall-clock time of each of `functions` over `run_count` rounds."""
    durations: list[list[float]] = [[] for _ in functions]
    for _ in range(run_count):
        for function, seconds in zip(functions, durations, strict=True):
            start_time = time.perf_counter()
            function()
            seconds.append(time.perf_counter() - start_time)
    return [min(seconds) for seconds in durations]


def build_command(program: str, *arguments: str | Path, **environment: str) -> Callable[[], object]:
    """Return a function that runs `program` from the current interpreter's directory."""
    command = [Path(sys.executable).parent / program, *arguments]
    return partial(
        subprocess.run, command, check=True, capture_output=True, env=os.environ | environment
    )


def generate_values(format_name: str, value_count: int, seed: int) -> list[str]:
    """Generate values of `format_name`. Every 1,000th has `?` as its second-last character."""
    randrange = random.Random(f"{format_name}:{seed}").randrange
    generate_value = {
        "invoice": lambda: f"INV-{randrange(1990, 2027)}-{randrange(10**6):06}",
        "amount": lambda: f"${randrange(10 ** randrange(1, 6))}.{randrange(100):02}",
        "postcode": lambda: "{}{}{} {}{}{}".format(
            *[*(chr(ord("A") + randrange(26)), randrange(10)) for _ in range(3)]
        ),
    }[format_name]
    values = [generate_value() for _ in range(value_count)]
    values[::1000] = [f"{value[:-2]}?{value[-1]}" for value in values[::1000]]
    return values


def write_csv_inputs(output_directory: Path, seed: int) -> dict[str, Path]:
    """Write a real table of about 1,000 rows, and a million-row resample with a key column."""
    candidates = [
        table
        for table in tables.load_tables(tables.DATA_DIRECTORY)
        if 12 <= len(table.columns) <= 20
    ]
    small_frame = polars.DataFrame(random.Random(seed).choice(candidates).columns)
    large_frame = small_frame.sample(1_000_000, with_replacement=True, seed=seed)
    frames = {"small": small_frame, "large": large_frame.with_row_index("row_key")}
    paths = {size: output_directory / f"{size}.csv" for size in frames}
    for size, frame in frames.items():
        frame.write_csv(paths[size], quote_style="necessary")
    return paths


def score_million_values(seed: int) -> list[Metric]:
    """Mine a regex from a million values of each format in FORMAT_REGEXES."""
    from tdda import rexpy

    speedups, misclassified_count = [], 0
    for format_name, expected_regex in FORMAT_REGEXES.items():
        values = generate_values(format_name, 1_000_000, seed)
        regrain_seconds, peer_seconds = measure_min_seconds(
            lambda values=values: regrain.mine(values).regex, partial(rexpy.extract, values, seed=0)
        )
        speedups.append(peer_seconds / regrain_seconds)
        mined_pattern = re.compile(regrain.mine(values).regex or ".*")
        misclassified_count += sum(
            bool(mined_pattern.fullmatch(value)) != bool(re.fullmatch(expected_regex, value))
            for value in values
        )
    return [
        Metric("million: misclassified values", misclassified_count, maximum=0),
        Metric("million: speedup over rexpy", min(speedups), minimum=10),
    ]


def score_real_columns(_seed: int) -> list[Metric]:
    """Mine a regex from each unmodified open_data column. rexpy does no error detection."""
    from tdda import rexpy

    dataset = columns.load_columns(columns.DATA_DIRECTORY / "columns/open_data.jsonl.gz")
    regrain_seconds, peer_seconds = measure_min_seconds(
        lambda: [regrain.mine(values).regex for values in dataset.values()],
        lambda: [rexpy.extract(values, seed=0) for values in dataset.values()],
    )
    return [Metric("real: speedup over rexpy", peer_seconds / regrain_seconds, minimum=2)]


def score_check(seed: int) -> list[Metric]:
    """Validate two million in-memory rows of three columns, and collect the invalid cells."""
    import pandera.pandas
    import pandera.polars

    polars_frame = polars.DataFrame(
        {name: generate_values(name, 2_000_000, seed) for name in FORMAT_REGEXES}
    )
    pandas_frame = polars_frame.to_pandas()
    rules = regrain.Rules(FORMAT_REGEXES)
    anchored_regexes = {name: f"^(?:{regex})$" for name, regex in FORMAT_REGEXES.items()}
    expected_count = 6000

    def validate_with_pandera(backend: Any, frame: object) -> None:
        schema = {
            name: backend.Column(str, backend.Check.str_matches(regex))
            for name, regex in anchored_regexes.items()
        }
        try:
            backend.DataFrameSchema(schema).validate(frame, lazy=True)
        except pandera.errors.SchemaErrors as errors:
            failure_count = len(errors.failure_cases)
            assert failure_count == expected_count, (
                f"expected {expected_count} pandera failure cases, got {failure_count}"
            )

    def validate_with_polars() -> object:
        rows = polars_frame.lazy().with_row_index()
        return polars.collect_all(
            rows.select("index", name).filter(~polars.col(name).str.contains(regex))
            for name, regex in anchored_regexes.items()
        )

    regrain_seconds, peer_seconds, polars_seconds, regrain_pandas_seconds, peer_pandas_seconds = (
        measure_min_seconds(
            lambda: regrain.check(polars_frame, rules).findings,
            lambda: validate_with_pandera(pandera.polars, polars_frame),
            validate_with_polars,
            lambda: regrain.check(pandas_frame, rules).findings,
            lambda: validate_with_pandera(pandera.pandas, pandas_frame),
        )
    )
    finding_count = len(regrain.check(polars_frame, rules).findings)
    time_ratio = regrain_seconds / polars_seconds
    pandas_speedup = peer_pandas_seconds / regrain_pandas_seconds
    return [
        Metric("check: findings", finding_count, minimum=expected_count, maximum=expected_count),
        Metric("check polars: time relative to a Polars expression", time_ratio, maximum=1.3),
        Metric("check polars: speedup over pandera", peer_seconds / regrain_seconds),
        Metric("check pandas: speedup over pandera", pandas_speedup, minimum=2),
    ]


def score_startup(seed: int) -> list[Metric]:
    """Time the `mine` command on 50 values, including interpreter startup."""
    with tempfile.TemporaryDirectory() as directory:
        input_path = Path(directory, "amounts.txt")
        input_path.write_text("\n".join(generate_values("amount", 50, seed)) + "\n")
        regrain_seconds, peer_seconds = measure_min_seconds(
            build_command("regrain", "mine", input_path), build_command("rexpy", input_path)
        )
    return [Metric("start: speedup over the rexpy CLI", peer_seconds / regrain_seconds, minimum=2)]


def compare_with_skrub(
    task: str,
    seed: int,
    regrain_arguments: tuple[str, str, str],
    peer_code: str,
    min_speedup: float,
) -> list[Metric]:
    """Time a regrain command against `peer_code` on each file from `write_csv_inputs`.

    `regrain_arguments` is (subcommand, output option, output file name). `peer_code` may use
    `polars`, `skrub`, `input_path` and `output_path`.
    """
    subcommand, output_option, output_name = regrain_arguments
    script = f"import sys, polars, skrub; input_path, output_path = sys.argv[1:]; {peer_code}"
    metrics = []
    with tempfile.TemporaryDirectory() as directory:
        output_path = Path(directory, output_name)
        for size, input_path in write_csv_inputs(Path(directory), seed).items():
            regrain_seconds, peer_seconds = measure_min_seconds(
                build_command("regrain", subcommand, input_path, output_option, output_path),
                build_command("python", "-c", script, input_path, output_path),
            )
            name = f"{task} {size}: speedup over skrub"
            metrics.append(Metric(name, peer_seconds / regrain_seconds, minimum=min_speedup))
    return metrics


def score_report(seed: int) -> list[Metric]:
    """Time CSV to HTML report. skrub's TableReport does no error detection."""
    frame_code = "polars.read_csv(input_path, infer_schema_length=None)"
    peer_code = f"open(output_path, 'w').write(skrub.TableReport({frame_code}, verbose=0).html())"
    regrain_arguments = ("profile", "--report", "report.html")
    return compare_with_skrub("report", seed, regrain_arguments, peer_code, min_speedup=3)


def score_clean(seed: int) -> list[Metric]:
    """Time CSV to typed Parquet. skrub's Cleaner infers types and nulls but repairs no values."""
    frame_code = "polars.read_csv(input_path, infer_schema=False)"
    peer_code = f"skrub.Cleaner().fit_transform({frame_code}).write_parquet(output_path)"
    regrain_arguments = ("clean", "--output", "clean.parquet")
    return compare_with_skrub("clean", seed, regrain_arguments, peer_code, min_speedup=1.5)


def score_cold_start(seed: int) -> list[Metric]:
    """Time each command with an empty Numba cache, relative to the same command with a warm one."""
    metrics = []
    corpus = (columns.DATA_DIRECTORY / "documents/seminars.jsonl").read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as directory:
        training_path = Path(directory, "training.jsonl")
        training_path.write_text("\n".join(corpus.split("\n")[:10]), encoding="utf-8")
        for subcommand, arguments, max_ratio in (
            ("profile", [write_csv_inputs(Path(directory), seed)["small"]], 2.5),
            ("train", [training_path, "--output", Path(directory, "model")], 4),
        ):
            cache_directory = str(Path(directory, subcommand))
            run = build_command("regrain", subcommand, *arguments, NUMBA_CACHE_DIR=cache_directory)
            [cold_seconds] = measure_min_seconds(run, run_count=1)
            [warm_seconds] = measure_min_seconds(run)
            name = f"cold-start {subcommand}: time relative to a warm start"
            metrics.append(Metric(name, cold_seconds / warm_seconds, maximum=max_ratio))
    return metrics


TASKS = {
    "million": score_million_values,
    "real": score_real_columns,
    "check": score_check,
    "start": score_startup,
    "report": score_report,
    "clean": score_clean,
    "cold-start": score_cold_start,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", choices=TASKS)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    return report_metrics([*TASKS[task](arguments.seed) for task in arguments.tasks])


if __name__ == "__main__":
    raise SystemExit(main())
