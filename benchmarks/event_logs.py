"""Learning from a million events against AALpy's ALERGIA, and the memory of `classify`.

Run:  python benchmarks/event_logs.py
Both learners get the same lists of activities, after a warm-up call. Times are CPU seconds.
"""

import csv
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from itertools import batched
from pathlib import Path

from aalpy.learning_algs import run_Alergia

import regrain

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from support.processes import simulate_log

CASE_COUNT = 103_000
MIN_SPEEDUP = 2
MAX_MEMORY_RATIO = 1.5  # for three times the events

# A child inherits the peak memory of its parent, so a small process starts the command.
MEMORY_PROBE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def write_log(path: Path, log: list[tuple[str, ...]]) -> None:
    """Write `log` as CSV, with the events of each thousand cases interleaved."""
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["case", "activity", "time"])
        for cases in batched(enumerate(log), 1000, strict=False):
            events = [(i, case, step) for case, run in cases for i, step in enumerate(run)]
            writer.writerows(
                (case, step, datetime(2026, 1, 1) + timedelta(hours=index, seconds=case))
                for index, case, step in sorted(events)
            )


def measure_classify_megabytes(automaton_path: Path, log_path: Path) -> float:
    command = Path(sys.executable).with_name("regrain"), "classify", automaton_path, log_path
    peak = int(subprocess.check_output([sys.executable, "-c", MEMORY_PROBE, *command]))
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def main() -> int:
    log = simulate_log(CASE_COUNT)
    event_count = sum(map(len, log))
    regrain.infer(log[:5000])
    start_time = time.process_time()
    result = regrain.infer(log)
    seconds = time.process_time() - start_time
    sequences = [["start", *run, "end"] for run in log]  # ALERGIA needs one initial output
    start_time = time.process_time()
    run_Alergia(sequences, automaton_type="mc")
    peer_seconds = time.process_time() - start_time
    print(f"{event_count:,} events: {result.verdict}")
    print(f"regrain {seconds:.2f} s, ALERGIA {peer_seconds:.2f} s: {peer_seconds / seconds:.1f}×")

    peaks = []
    with tempfile.TemporaryDirectory() as directory:
        automaton_path, log_path = Path(directory, "process.json"), Path(directory, "log.csv")
        result.automaton.save(automaton_path)
        for factor in 1, 3:
            write_log(log_path, log * factor)
            peaks.append(measure_classify_megabytes(automaton_path, log_path))
            print(f"classify, {factor * event_count:,} events: {peaks[-1]:.0f} MB")
    return int(peer_seconds < MIN_SPEEDUP * seconds or peaks[1] > MAX_MEMORY_RATIO * peaks[0])


if __name__ == "__main__":
    raise SystemExit(main())
