"""The accuracy estimate of `teach` beside the true accuracy, as documents are finished.

    python benchmarks/teach_estimate.py LEDGER [--draws 5]

LEDGER is a table with a column `text` and a column for each slot, whose values simulate the user.
Each draw teaches a random half of it, and scores the cells of the unfinished documents in that
half. Fails if the mean absolute error after ten documents exceeds 10 points.
"""

import argparse
import json
import random
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from rapidfuzz import fuzz

from regrain.extraction.tables.accuracy import Estimate
from regrain.extraction.teaching import Lesson
from regrain.storage.labels import read_labels

SIZES = (3, 5, 10, 15, 20)
MAX_ERROR, MIN_TEXT_SIMILARITY = 0.1, 95


def is_correct(actual: object, expected: list) -> bool:
    if actual is None or not expected:
        return actual is None and not expected
    if not isinstance(actual, str):
        return actual == expected[0] or str(actual) == str(expected[0])
    texts = (re.sub(r"\W", "", str(value)).casefold() for value in (actual, expected[0]))
    return fuzz.ratio(*texts) >= MIN_TEXT_SIMILARITY


def compute_accuracy(lesson: Lesson, records: dict[str, dict]) -> float:
    texts = sorted(records.keys() - {record.text for record in lesson.finished.values()})
    return fmean(
        is_correct(row.values.get(slot), expected)
        for spans, row in lesson.extractor.stream_rows(texts)
        for slot, expected in records[spans.text]["cells"].items()
    )


def simulate_lesson(records: dict[str, dict], directory: Path) -> Iterator[tuple[Estimate, float]]:
    """At each of SIZES, yield the estimate and the true accuracy."""
    documents = directory / "documents.jsonl"
    documents.write_text("".join(json.dumps({"text": text}) + "\n" for text in records))
    lesson = Lesson([documents], directory / "labels.jsonl")
    while len(lesson.finished) < SIZES[-1]:
        while lesson.sheet.annotations:
            lesson.remove(0, len(lesson.sheet.text))
        for span in records[lesson.sheet.text]["label"]:
            lesson.label(*span, also=True)
        lesson.finish()
        if len(lesson.finished) in SIZES:
            yield lesson.estimate_accuracy().overall, compute_accuracy(lesson, records)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ledger", type=Path)
    parser.add_argument("--draws", type=int, default=5)
    arguments = parser.parse_args()
    ledger, results = read_labels([arguments.ledger], warn=print), defaultdict(list)
    for seed in range(arguments.draws):
        records = {r["text"]: r for r in random.Random(seed).sample(ledger, len(ledger) // 2)}
        with tempfile.TemporaryDirectory() as directory:
            for size, result in zip(SIZES, simulate_lesson(records, Path(directory)), strict=True):
                results[size].append(result)
    errors = {n: [abs(e.value - truth) for e, truth in pairs] for n, pairs in results.items()}
    print("| Documents | Estimate | True | Mean error | Largest error | Within the range |")
    print("|" + " --- |" * 6)
    for size, pairs in results.items():
        figures = (
            fmean(estimate.value for estimate, _ in pairs),
            fmean(truth for _, truth in pairs),
            fmean(errors[size]),
            max(errors[size]),
            fmean(estimate.lower <= truth <= estimate.upper for estimate, truth in pairs),
        )
        print(f"| {size} |", " | ".join(f"{figure:.0%}" for figure in figures), "|")
    sys.exit(fmean(errors[10]) > MAX_ERROR)


if __name__ == "__main__":
    main()
