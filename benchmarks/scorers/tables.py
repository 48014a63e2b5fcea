"""Score `profile`, `fix` and `check` on labelled real tables.

Usage, in the project's environment:
    python tables.py detection repair next-load breakage [--show]

`--show` prints each incorrect result. The labels are model-generated and incomplete (see
docs/figures.md), so the measurable precision is at most about 0.9.
"""

import argparse
import gzip
import json
import random
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from bounds import Metric, report_metrics
from data import DATA_ROOT

import regrain

type Columns = dict[str, list[str]]
type Logger = Callable[..., None]
type Breakage = tuple[str, str | None, Columns]  # kind, affected column, corrupted batch

DATA_DIRECTORY = DATA_ROOT / "real"
MAX_COLUMN_WEIGHT = 20  # Each value weighs 1, scaled down so that no column exceeds this total.
WARNING_LEVEL_BREAKAGES = {
    "unit change", "case change", "constant value", "duplicate rows", "missing rows",
}  # fmt: skip


class Annotation(NamedTuple):
    label: str = "valid"  # The data files use "wrong", "variant" and "unsure".
    expected: str | None = None


@dataclass(frozen=True)
class Table:
    name: str
    columns: Columns
    annotations: dict[tuple[str, str], Annotation]  # keyed by (column, normalized value)

    @property
    def row_count(self) -> int:
        return len(next(iter(self.columns.values())))

    def get_annotation(self, column: str, value: str) -> Annotation:
        return self.annotations.get((column, normalize_whitespace(value)), Annotation())

    def is_valid(self, column: str, value: str) -> bool:
        return self.get_annotation(column, value).label == "valid"

    def split_rows(self, row_order: Iterable[int]) -> tuple[Columns, Columns]:
        """Return the first and second half of the rows, taken in `row_order`."""
        rows, midpoint = list(row_order), self.row_count // 2
        first_half, second_half = (
            {column: [cells[row] for row in half] for column, cells in self.columns.items()}
            for half in (rows[:midpoint], rows[midpoint:])
        )
        return first_half, second_half


def read_records(path: Path) -> list[Any]:
    """Parse the gzipped JSON Lines file at `path`."""
    with gzip.open(path, "rt", encoding="utf-8", newline="\n") as lines:
        return [json.loads(line) for line in lines]


def load_tables(data_directory: Path) -> list[Table]:
    tables = []
    for record in read_records(data_directory / "tables.jsonl.gz"):
        annotations = {
            (entry["column"], entry["value"]): Annotation(entry["label"], entry["expected"])
            for entry in record["labels"]
        }
        tables.append(Table(record["name"], record["columns"], annotations))
    return tables


def normalize_whitespace(value: str) -> str:
    return " ".join(value.split())


def normalize_spelling(value: str) -> str:
    """Remove case, accents, whitespace and any punctuation that is not between two digits."""
    decomposed = unicodedata.normalize("NFKD", value.casefold())
    return re.sub(r"\s|(?<![0-9])[\W_]|[\W_](?![0-9])", "", decomposed)


def extract_digits(value: str) -> str:
    return re.sub("[^0-9]", "", value)


def score_detection(tables: list[Table], log: Logger) -> list[Metric]:
    """Score findings per distinct value. Precision accepts variants; recall counts errors only."""
    incorrect_weight: Counter[str] = Counter()
    total_weight: Counter[str] = Counter()
    has_false_positive = []
    for table in tables:
        findings = regrain.profile(table.columns).findings
        flagged, errors = defaultdict(set), defaultdict(set)
        missing = set(findings.filter(kind="missing").select("column", "value").rows())
        for column, value in set(findings.select("column", "value").rows()) - missing:
            label = table.get_annotation(column, value).label
            # Whitespace errors are unlabelled, so their findings are not scored.
            is_whitespace_error = label == "valid" and value != normalize_whitespace(value)
            if label != "unsure" and not is_whitespace_error:
                flagged[column].add(normalize_whitespace(value))
        for (column, value), annotation in table.annotations.items():
            if annotation.label == "wrong":
                errors[column].add(value)
        for column in table.columns:
            false_positives = {value for value in flagged[column] if table.is_valid(column, value)}
            false_negatives = {
                value
                for value in errors[column] - flagged[column]
                if (column, value) not in missing
            }
            for outcome, incorrect_values, values in (
                ("false positive", false_positives, flagged[column]),
                ("false negative", false_negatives, errors[column]),
            ):
                weight = min(1, MAX_COLUMN_WEIGHT / max(1, len(values)))
                incorrect_weight[outcome] += weight * len(incorrect_values)
                total_weight[outcome] += weight * len(values)
                if incorrect_values:
                    log(outcome, table.name, column, sorted(incorrect_values)[:5])
            has_false_positive.append(bool(false_positives))
    precision = 1 - incorrect_weight["false positive"] / max(total_weight["false positive"], 1)
    recall = 1 - incorrect_weight["false negative"] / total_weight["false negative"]
    return [
        Metric("detection: precision", precision, minimum=0.75),
        Metric("detection: recall", recall, minimum=0.5),
        Metric("detection: columns with a false positive", mean(has_false_positive), maximum=0.07),
    ]


def score_repair(tables: list[Table], log: Logger) -> list[Metric]:
    """Score the distinct changes of `fix`. One that `normalize_spelling` erases is harmless."""
    change_count = harmful_count = repaired_count = repairable_count = 0
    for table in tables:
        repairable_count += sum(
            label == "wrong" and bool(expected) for label, expected in table.annotations.values()
        )
        changes = regrain.fix(table.columns).changes.select("column", "old", "new").rows()
        distinct_changes = {
            (column, normalize_whitespace(old), normalize_whitespace(new))
            for column, old, new in changes
        }
        for column, old, new in distinct_changes:
            label, expected = table.get_annotation(column, old)
            if expected is None and old.replace(" ", "") == new.replace(" ", ""):
                continue
            # A labelled value without an expected value is scored only if its digits change.
            if expected is None and label != "valid" and extract_digits(old) == extract_digits(new):
                continue
            new_spelling = normalize_spelling(new)
            is_correct = expected is not None and new_spelling == normalize_spelling(expected)
            change_count += 1
            repaired_count += is_correct and label == "wrong"
            if not is_correct and new_spelling != normalize_spelling(old):
                harmful_count += 1
                log("harmful change", table.name, column, old, "->", new)
    return [
        Metric("repair: harmful change rate", harmful_count / max(change_count, 1), maximum=0.02),
        Metric("repair: recall", repaired_count / repairable_count, minimum=0.2),
    ]


def get_warning_columns(result: Any) -> set[str | None]:
    """Return the columns with a warning in `result`. None denotes a table-level warning."""
    return set(result.warnings["column"]) if hasattr(result, "warnings") else set()


def score_next_load(tables: list[Table], log: Logger) -> list[Metric]:
    """Learn rules from the first half of each table, in file order, and check the second half."""
    has_false_failure, has_warning, is_table_correct = [], [], []
    for table in tables:
        training_batch, test_batch = table.split_rows(range(table.row_count))
        result = regrain.check(test_batch, regrain.profile(training_batch).rules)
        rejected_values = defaultdict(set)
        for column, value, kind in result.findings.select("column", "value", "kind").rows():
            if kind in ("invalid", "missing"):
                rejected_values[column].add(value)
        false_failures = {
            column
            for column in result.failed_columns
            if all(
                table.is_valid(column, value) and value == normalize_whitespace(value)
                for value in rejected_values[column]
            )
        }
        for column in sorted(false_failures):
            log("false failure", table.name, column, sorted(rejected_values[column])[:5])
        has_false_failure += [column in false_failures for column in table.columns]
        has_warning += [column in get_warning_columns(result) for column in table.columns]
        has_table_level_failure = not result.passed and not result.failed_columns
        is_table_correct.append(not false_failures and not has_table_level_failure)
    return [
        Metric("next-load: columns with a false failure", mean(has_false_failure), maximum=0.01),
        Metric("next-load: tables without a false failure", mean(is_table_correct), minimum=0.88),
        Metric("next-load: columns with a warning", mean(has_warning), maximum=0.2),
    ]


def generate_breakages(batch: Columns, rng: random.Random) -> Iterator[Breakage]:
    """Yield a corrupted copy of `batch` for each applicable kind of upstream fault."""

    def find_columns(regex: str) -> list[str]:
        return [
            column
            for column, cells in batch.items()
            if all(re.fullmatch(regex, cell) for cell in cells)
        ]

    def write_invalid_month(cell: str) -> str:
        return f"{cell[:5]}{13 + int(cell[8:10]) % 15}-{cell[5:7]}{cell[10:]}"

    def scale_amount(cell: str) -> str:
        return f"{float(cell) * 1000:.{len(cell.split('.')[1])}f}"

    dates, amounts = find_columns(r"\d{4}-\d\d-\d\d.*"), find_columns(r"-?\d+\.\d+")
    categories = [
        column for column in find_columns("[A-Za-z ]{4,}") if 2 <= len(set(batch[column])) <= 20
    ]
    high_cardinality = [column for column, cells in batch.items() if len(set(cells)) > 100]
    codes = [
        column
        for column in find_columns(r"\S{5,}")
        if column in high_cardinality
        and len({re.sub("[0-9]", "9", cell) for cell in batch[column]}) == 1
    ]
    corruptions: list[tuple[str, list[str], Callable[[str], str]]] = [
        ("empty column", find_columns(r"\S.*"), lambda _: ""),
        ("date format change", dates, lambda cell: f"{cell[5:7]}/{cell[8:10]}/{cell[:4]}"),
        ("day-month swap", dates, write_invalid_month),
        ("decimal comma", amounts, lambda cell: cell.replace(".", ",")),
        ("unit change", amounts, scale_amount),
        ("case change", categories, str.swapcase),
        ("truncation", codes, lambda cell: cell[:-2]),
        ("free text", codes, lambda cell: "see note" if rng.random() < 0.03 else cell),
        ("OCR error", codes, lambda cell: cell.replace("1", "l", rng.random() < 0.03)),
        ("constant value", high_cardinality, lambda _: "0"),
    ]
    for kind, candidates, corrupt_cell in corruptions:
        if candidates:
            column = rng.choice(candidates)
            yield kind, column, batch | {column: list(map(corrupt_cell, batch[column]))}
    if categories and (dates or amounts):
        left, right = rng.choice(categories), rng.choice(dates + amounts)
        yield "column swap", left, batch | {left: batch[right], right: batch[left]}
    yield "duplicate rows", None, {column: cells * 2 for column, cells in batch.items()}
    yield "missing rows", None, {column: cells[:10] for column, cells in batch.items()}


def score_breakage(tables: list[Table], log: Logger) -> list[Metric]:
    """Learn rules from a random half. Corrupting the other half must add a failure or warning."""
    detections, has_failure, has_baseline_warning = defaultdict(list), [], []
    for table in tables:
        rng = random.Random(table.name)
        row_order = rng.sample(range(table.row_count), table.row_count)
        training_batch, test_batch = table.split_rows(row_order)
        rules = regrain.profile(training_batch).rules
        baseline = regrain.check(test_batch, rules)
        has_baseline_warning += [column in get_warning_columns(baseline) for column in test_batch]
        for kind, column, corrupted_batch in generate_breakages(test_batch, rng):
            result = regrain.check(corrupted_batch, rules)
            if column in baseline.failed_columns:
                continue
            new_failures = set(result.failed_columns) - set(baseline.failed_columns)
            new_alerts = new_failures | get_warning_columns(result) - get_warning_columns(baseline)
            has_new_failure = baseline.passed and not result.passed
            is_detected = column in new_alerts if column else has_new_failure or bool(new_alerts)
            detections[kind].append(is_detected)
            if kind not in WARNING_LEVEL_BREAKAGES:
                has_failure.append(column in result.failed_columns)
            if not is_detected:
                log("undetected", table.name, column, kind)
    recalls = {kind: mean(outcomes) for kind, outcomes in detections.items()}
    return [
        *(Metric(f"breakage {kind}: recall", recall) for kind, recall in recalls.items()),
        Metric("breakage: mean recall", mean(recalls.values()), minimum=0.97),
        Metric("breakage: failure rate on error-level faults", mean(has_failure), minimum=0.95),
        Metric("breakage: intact columns with a warning", mean(has_baseline_warning), maximum=0.03),
    ]


TASKS = {
    "detection": score_detection,
    "repair": score_repair,
    "next-load": score_next_load,
    "breakage": score_breakage,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", choices=TASKS)
    parser.add_argument("--data", type=Path, default=DATA_DIRECTORY)
    parser.add_argument("--show", action="store_true")
    arguments = parser.parse_args()
    tables = load_tables(arguments.data)
    log = print if arguments.show else lambda *_: None
    return report_metrics([*TASKS[task](tables, log) for task in arguments.tasks])


if __name__ == "__main__":
    raise SystemExit(main())
