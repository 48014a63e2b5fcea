"""Score `train` on ledger rows and `extract_table` on scanned receipts.

Usage, in the project's environment:
    python receipts.py

The ledger is unedited: some names differ from the OCR text, and dates and totals are typed values
whose format may differ from the receipt's.
"""

import argparse
import random
import re
from datetime import date
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import polars
from bounds import Metric, report_metrics
from rapidfuzz import fuzz
from tables import DATA_DIRECTORY, read_records

import regrain


class Experiment(NamedTuple):
    training_size: int
    seed_count: int
    min_cell_accuracy: float
    min_row_accuracy: float
    min_coverage: float  # fraction of rows whose confidence reaches CONFIDENCE_THRESHOLD


FIELDS = ("company", "date", "address", "total")
CONFIDENCE_THRESHOLD = 0.9
TRAINING_POOL_SIZE = 100
EXPERIMENTS = (Experiment(10, 5, 0.85, 0.55, 0.1), Experiment(100, 2, 0.96, 0.86, 0.6))


def normalize_text(value: Any) -> str:
    return re.sub(r"\W", "", str(value or "")).upper()


def matches_expected(actual: Any, expected: Any) -> bool:
    """Compare text at 95% similarity. Dates and totals must be typed and equal."""
    if isinstance(expected, str):
        return fuzz.ratio(normalize_text(actual), normalize_text(expected)) >= 95
    if isinstance(expected, date):
        return actual == expected
    return actual is not None and not isinstance(actual, str) and float(actual) == expected


def load_ledger(data_directory: Path) -> list[dict[str, Any]]:
    records = read_records(data_directory / "receipts.jsonl.gz")
    return [record | {"date": date.fromisoformat(record["date"])} for record in records]


def score_experiment(ledger: list[dict[str, Any]], experiment: Experiment) -> list[Metric]:
    """Train on a random sample of `ledger` per seed, and test on the rows outside the pool."""
    row_matches, is_confident_row_correct = [], []
    for seed in range(experiment.seed_count):
        shuffled_rows = random.Random(seed).sample(ledger, len(ledger))
        test_rows = shuffled_rows[TRAINING_POOL_SIZE:]
        extractor = regrain.train(polars.DataFrame(shuffled_rows[: experiment.training_size]))
        table = extractor.extract_table([row["text"] for row in test_rows])
        for actual, expected in zip(table.iter_rows(named=True), test_rows, strict=True):
            matches = {field: matches_expected(actual[field], expected[field]) for field in FIELDS}
            row_matches.append(matches)
            if actual["confidence"] >= CONFIDENCE_THRESHOLD:
                is_confident_row_correct.append(all(matches.values()))
    accuracies = {field: mean(matches[field] for matches in row_matches) for field in FIELDS}
    cell_accuracy = mean(accuracies.values())
    row_accuracy = mean(all(matches.values()) for matches in row_matches)
    coverage = len(is_confident_row_correct) / len(row_matches)
    precision = mean(is_confident_row_correct or [0])
    prefix = f"{experiment.training_size} receipts"
    return [
        *(Metric(f"{prefix}: {field} accuracy", value) for field, value in accuracies.items()),
        Metric(f"{prefix}: cell accuracy", cell_accuracy, minimum=experiment.min_cell_accuracy),
        Metric(f"{prefix}: row accuracy", row_accuracy, minimum=experiment.min_row_accuracy),
        Metric(f"{prefix}: high-confidence coverage", coverage, minimum=experiment.min_coverage),
        Metric(f"{prefix}: high-confidence precision", precision, minimum=CONFIDENCE_THRESHOLD),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA_DIRECTORY)
    ledger = load_ledger(parser.parse_args().data)
    return report_metrics([*score_experiment(ledger, experiment) for experiment in EXPERIMENTS])


if __name__ == "__main__":
    raise SystemExit(main())
