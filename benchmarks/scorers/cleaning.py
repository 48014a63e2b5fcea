"""Score `cluster_values`, `learn_rewrite` and `clean_table` on public data.

Usage, in the project's environment:
    python cleaning.py clustering rewriting typing [--show]

`--show` prints each incorrect result. `--system fingerprint` runs `clustering` with OpenRefine's
default method.
"""

import argparse
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import polars
from bounds import Metric, report_metrics
from tables import DATA_DIRECTORY, Logger, load_tables, read_records

import regrain

type Clusterer = Callable[[dict[str, int]], list[Merge]]

NUMBER_PATTERN = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")
TIMESTAMP_PATTERN = re.compile(r"[12][0-9]{3}-[0-9]{2}-[0-9]{2}(T[0-9:]{8}(\.[0-9]+)?)?")
MAX_EXAMPLE_COUNT = 3


class Merge(NamedTuple):
    canonical_value: str
    variant: str
    requires_approval: bool


def cluster_with_regrain(value_counts: dict[str, int]) -> list[Merge]:
    return [
        Merge(cluster.canonical_value, value, cluster.requires_approval)
        for cluster in regrain.cluster_values(value_counts)
        for value in cluster.values
        if value != cluster.canonical_value
    ]


def cluster_by_fingerprint(value_counts: dict[str, int]) -> list[Merge]:
    """Merge each value into the most frequent value that has the same set of ASCII tokens."""
    clusters = defaultdict(list)
    for value in sorted(value_counts, key=lambda value: (-value_counts[value], value)):
        ascii_text = unicodedata.normalize("NFKD", value).encode("ascii", "ignore").decode()
        tokens = set(re.sub(r"[^\w\s]", "", ascii_text.lower()).split())
        clusters[" ".join(sorted(tokens)) or value].append(value)
    return [
        Merge(canonical_value, variant, requires_approval=False)
        for canonical_value, *variants in clusters.values()
        for variant in variants
    ]


def normalize_formatting(value: str) -> str:
    """Remove case, whitespace and any punctuation that is not adjacent to a digit."""
    return re.sub(r"\s|(?<![0-9])[\W_](?![0-9])", "", value.casefold())


def score_clustering(
    data_directory: Path, log: Logger, cluster_values: Clusterer = cluster_with_regrain
) -> list[Metric]:
    """Score merges. A merge is correct if both values are labelled with the same entity ID."""
    f1_scores, automatic_recalls, is_automatic_correct, has_false_merge = [], [], [], []
    for column in read_records(data_directory / "spellings.jsonl.gz"):
        entity_ids = {value: entity_id for value, _, entity_id in column["values"]}
        merges = cluster_values({value: count for value, count, _ in column["values"]})
        correct_merges, incorrect_merges = [], []
        for merge in merges:
            is_correct = entity_ids[merge.canonical_value] == entity_ids[merge.variant]
            (correct_merges if is_correct else incorrect_merges).append(merge)
            if not merge.requires_approval:
                # The labels separate some values that differ only in formatting.
                is_automatic_correct.append(
                    is_correct
                    or normalize_formatting(merge.canonical_value)
                    == normalize_formatting(merge.variant)
                )
        if incorrect_merges:
            log("incorrect merge", column["name"], incorrect_merges[:5])
        if expected_count := len(entity_ids) - len(set(entity_ids.values())):
            automatic_count = sum(not merge.requires_approval for merge in correct_merges)
            f1_scores.append(2 * len(correct_merges) / (len(merges) + expected_count))
            automatic_recalls.append(automatic_count / expected_count)
        else:
            has_false_merge.append(bool(merges))
    automatic_precision = mean(is_automatic_correct or [0])
    min_f1 = 0.78 if data_directory == DATA_DIRECTORY else 0.7  # The other half is harder.
    return [
        Metric("clustering: F1 of all merges", mean(f1_scores), minimum=min_f1),
        Metric("clustering: clean columns with a merge", mean(has_false_merge), maximum=0.04),
        Metric("clustering: precision of automatic merges", automatic_precision, minimum=0.99),
        Metric("clustering: recall of automatic merges", mean(automatic_recalls), minimum=0.55),
    ]


def score_rewriting(data_directory: Path, log: Logger) -> list[Metric]:
    """Add the first failing row as an example until none fails or MAX_EXAMPLE_COUNT is reached."""
    is_solved, is_solved_by_one_example, precisions = [], [], []
    for task in read_records(data_directory / "rewrites.jsonl.gz"):
        expected = dict(task["pairs"])
        examples, failures = {}, list(expected)
        while failures and len(examples) < MAX_EXAMPLE_COUNT:
            examples[failures[0]] = expected[failures[0]]
            rewrite = regrain.learn_rewrite(examples, list(expected))
            actual = {value: rewrite(value) for value in expected if value not in examples}
            failures = [value for value, output in actual.items() if output != expected[value]]
        is_solved.append(not failures)
        is_solved_by_one_example.append(not failures and len(examples) == 1)
        if is_correct := [output == expected[value] for value, output in actual.items() if output]:
            precisions.append(mean(is_correct))
        if failures:
            value = failures[0]
            log("unsolved", task["name"], value, "->", actual[value], "expected", expected[value])
    return [
        Metric("rewriting: solved with 1 example", mean(is_solved_by_one_example), minimum=0.4),
        Metric(f"rewriting: solved with up to {MAX_EXAMPLE_COUNT}", mean(is_solved), minimum=0.65),
        Metric("rewriting: precision of non-empty outputs", mean(precisions or [0]), minimum=0.9),
    ]


def is_value_preserved(cell: str, value: Any) -> bool:
    """Return whether the typed `value` represents the same value as the text in `cell`."""
    text = cell.strip()
    if value is None or isinstance(value, str):
        return text == (value or "").strip()
    if NUMBER_PATTERN.fullmatch(text) and not (isinstance(value, bool) or hasattr(value, "year")):
        return Decimal(text) == Decimal(str(value)) or float(text) == value
    if TIMESTAMP_PATTERN.fullmatch(text):
        return datetime.fromisoformat(text) == datetime.fromisoformat(str(value))
    return not re.fullmatch("0[0-9]+", text)  # Leading zeros are significant in a code.


def score_typing(data_directory: Path, log: Logger) -> list[Metric]:
    """Require typed amount and date columns, and an entry in `changes` for each changed value."""
    is_typed, preserved_fractions, unlogged_count = [], [], 0
    for table in load_tables(data_directory):
        result = regrain.clean_table(polars.DataFrame(table.columns))
        logged_cells = set(result.changes.select("column", "row").rows())
        assert result.table.height == table.row_count, (
            f"{table.name}: expected {table.row_count} rows, got {result.table.height}"
        )
        for column, cells in table.columns.items():
            series = result.table[column]
            unlogged_cells = [
                cell
                for row, (cell, value) in enumerate(zip(cells, series, strict=True))
                if (column, row) not in logged_cells and not is_value_preserved(cell, value)
            ]
            unlogged_count += len(unlogged_cells)
            if unlogged_cells:
                log("unlogged change", table.name, column, unlogged_cells[:5])
            non_empty_cells = [cell for cell in cells if cell]
            is_amount = all(map(NUMBER_PATTERN.fullmatch, non_empty_cells)) and any(
                "." in cell.rstrip("0").rstrip(".") for cell in non_empty_cells
            )
            is_date = all(map(TIMESTAMP_PATTERN.fullmatch, non_empty_cells))
            if len(non_empty_cells) >= 20 and (is_amount or is_date):
                dtype = series.dtype
                is_typed.append(dtype.is_numeric() if is_amount else dtype.is_temporal())
                preserved_fractions.append(
                    mean(map(is_value_preserved, cells, series, strict=True))
                )
                if not is_typed[-1]:
                    log("untyped column", table.name, column, non_empty_cells[:5])
    return [
        Metric("typing: amount and date columns typed", mean(is_typed), minimum=0.97),
        Metric("typing: their values preserved", mean(preserved_fractions), minimum=0.98),
        Metric("typing: unlogged cell changes", unlogged_count, maximum=0),
    ]


TASKS: dict[str, Callable[[Path, Logger], list[Metric]]] = {
    "clustering": score_clustering,
    "rewriting": score_rewriting,
    "typing": score_typing,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", choices=TASKS)
    parser.add_argument("--system", choices=["regrain", "fingerprint"], default="regrain")
    parser.add_argument("--data", type=Path, default=DATA_DIRECTORY)
    parser.add_argument("--show", action="store_true")
    arguments = parser.parse_args()
    log = print if arguments.show else lambda *_: None
    if arguments.system == "fingerprint":
        return report_metrics(score_clustering(arguments.data, log, cluster_by_fingerprint))
    return report_metrics([*TASKS[task](arguments.data, log) for task in arguments.tasks])


if __name__ == "__main__":
    raise SystemExit(main())
