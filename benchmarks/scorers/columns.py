"""Score pattern mining, error detection and repair on real columns with injected errors.

Usage, in the project's environment:
    python columns.py sample later detect gross repair proposals tables

`--system rexpy` (requires tdda) and `--system masks` run the same tasks on a baseline. The bounds
only detect regressions: tune on tables.py, never on the error generators in this module.
"""

import argparse
import csv
import math
import random
import re
from collections import Counter
from collections.abc import Callable, Container, Iterator
from itertools import islice
from pathlib import Path
from statistics import mean, quantiles

from bounds import Metric, report_metrics
from data import DATA_ROOT
from tables import Columns, read_records
lazy from tdda import rexpy

import regrain

type Datasets = dict[str, Columns]
type Location = tuple[str, int]  # (column, row)
type Findings = dict[Location, str | None]  # the suggested repair of each flagged cell
type ErrorGenerator = Callable[[str, set[str], random.Random], str]
type System = RegrainSystem | RexpyBaseline | MaskBaseline

DATA_DIRECTORY = DATA_ROOT
OCR_CONFUSIONS = {
    "0": "Oo", "1": "lI", "2": "Z", "5": "S", "6": "G", "8": "B", "9": "g", "O": "0",
    "o": "0", "l": "1", "I": "1", "S": "5", "B": "8", "Z": "2", "G": "6", "e": "c",
    ".": ",", ",": ".", ":": ";", "-": "_", "/": "1",
}  # fmt: skip
KEYBOARD_ROWS = ("1234567890", "qwertyuiop", "asdfghjkl", "zxcvbnm")
EDIT_WEIGHTS = {"ocr": 8, "substitution": 3, "deletion": 3, "insertion": 3, "transposition": 3}
# (minimum F1, maximum false positive rate) per dataset
DETECTION_BOUNDS = {"uniform": (0.85, 0.002), "mixed": (0.7, 0.006), "open_data": (0.9, 0.002)}
MIN_TABLE_F1 = {"hospital": 0.92}


def get_adjacent_keys(character: str) -> list[str]:
    for row in KEYBOARD_ROWS:
        if (index := row.find(character.lower())) >= 0:
            keys = row[max(0, index - 1) : index] + row[index + 1 : index + 2]
            return list(keys.upper() if character.isupper() else keys)
    return [character]


def generate_typo(value: str, valid_values: set[str], rng: random.Random) -> str:
    """Return `value` with one OCR or keyboard edit, such that it is not in `valid_values`.

    Some edits (a digit for a digit) preserve the format, so a recall of 1 is unattainable.
    """
    for _ in range(200):
        [edit] = rng.choices(list(EDIT_WEIGHTS), list(EDIT_WEIGHTS.values()))
        index = rng.randrange(len(value))
        prefix, character, suffix = value[:index], value[index], value[index + 1 :]
        if edit == "ocr":
            if not (indices := [i for i in range(len(value)) if value[i] in OCR_CONFUSIONS]):
                continue
            index = rng.choice(indices)
            typo = value[:index] + rng.choice(OCR_CONFUSIONS[value[index]]) + value[index + 1 :]
        elif edit == "substitution":
            typo = prefix + rng.choice(get_adjacent_keys(character)) + suffix
        elif edit == "deletion":
            typo = prefix + suffix
        elif edit == "insertion":
            typo = prefix + rng.choice([*get_adjacent_keys(character), character]) + value[index:]
        else:
            typo = prefix + suffix[:1] + character + suffix[1:]
        if typo.strip() and typo not in valid_values:
            return typo
    return value + "?"  # Every attempted edit was blank or in `valid_values`.


def generate_gross_error(value: str, valid_values: set[str], rng: random.Random) -> str:
    """Return `value` with an export or copy error, usually at an edit distance above 1."""
    index = rng.randrange(len(value))
    errors = [
        value.lower(), value.upper(), value[: len(value) // 2], value[2:], f" {value}",
        f'"{value}"', f"{value} (old)", f"{value[:index]}\u00c3\u00a9{value[index + 1 :]}",
        f"{value[:index]}\u00a0{value[index:]}", "see note", "1.23E+11", "12-Mar",
    ]  # fmt: skip
    return rng.choice([error for error in errors if error.strip() and error not in valid_values])


def inject_errors(
    name: str, values: list[str], generate_error: ErrorGenerator
) -> Iterator[tuple[list[str], dict[int, str]]]:
    """Yield the first 1,000 `values` with 2% corrupted, and the original value by corrupted row.

    Trials are seeded by `name`, and repeat until they total at least 40 errors.
    """
    valid_values, error_count = set(values), len(values[:1000]) // 50
    for seed in range(math.ceil(40 / error_count) if error_count else 0):
        rng, cells = random.Random(f"{name}:{seed}"), values[:1000]
        originals = {row: cells[row] for row in rng.sample(range(len(cells)), error_count)}
        for row, value in originals.items():
            cells[row] = generate_error(value, valid_values, rng)
        yield cells, originals


class RegrainSystem:
    def __init__(self, include_proposals: bool = False) -> None:
        self.include_proposals = include_proposals

    def mine_regex(self, values: list[str]) -> str | None:
        return regrain.mine(values).regex

    def detect_errors(self, table: Columns, known_errors: Container[Location] = ()) -> Findings:
        """Omit `variant` findings outside `known_errors`: real columns have unlabelled variants."""
        findings: Findings = {}
        for finding in regrain.profile(table).findings.iter_rows(named=True):
            location, kind = (finding["column"], finding["row"]), finding["kind"]
            if kind != "missing" and (kind != "variant" or location in known_errors):
                proposal = finding.get("proposal") if self.include_proposals else None
                findings[location] = finding["suggestion"] or proposal
        return findings


class RexpyBaseline:
    """tdda's rexpy. It covers every input, so patterns below 5% frequency are treated as errors."""

    def mine_regex(self, values: list[str]) -> str | None:
        return "(?s)" + "|".join(rexpy.extract(values, seed=0))

    def detect_errors(self, table: Columns, _known_errors: Container[Location] = ()) -> Findings:
        findings: Findings = {}
        for column, cells in table.items():
            counts = Counter(filter(None, cells))
            valid_values: set[str] = set()
            for pattern in rexpy.extract(list(counts), seed=0):
                matches = [value for value in counts if re.fullmatch(pattern, value, re.DOTALL)]
                if sum(counts[value] for value in matches) >= 0.05 * counts.total():
                    valid_values.update(matches)
            for row, cell in enumerate(cells):
                if cell and cell not in valid_values:
                    findings[column, row] = None
        return findings


class MaskBaseline:
    """The usual profiler method: one class per character; masks below 1% frequency are errors."""

    def compute_mask(self, value: str) -> str:
        classes = ("[0-9]", "[A-Z]", "[a-z]")
        return "".join(
            next((regex for regex in classes if re.match(regex, character)), re.escape(character))
            for character in value
        )

    def find_frequent_masks(self, values: list[str]) -> set[str]:
        counts = Counter(map(self.compute_mask, values))
        return {mask for mask, count in counts.items() if count >= max(2, 0.01 * len(values))}

    def mine_regex(self, values: list[str]) -> str | None:
        return "|".join(sorted(self.find_frequent_masks(values))) or None

    def detect_errors(self, table: Columns, _known_errors: Container[Location] = ()) -> Findings:
        findings: Findings = {}
        for column, cells in table.items():
            frequent_masks = self.find_frequent_masks([cell for cell in cells if cell])
            for row, cell in enumerate(cells):
                if cell and self.compute_mask(cell) not in frequent_masks:
                    findings[column, row] = None
        return findings


def load_columns(path: Path) -> Columns:
    """Return the non-blank values of each column in the dataset at `path`."""
    return {
        record["name"]: [value for value in record["values"] if value.strip()]
        for record in read_records(path)
    }


def read_csv_columns(path: Path) -> Columns:
    """Return the columns of the CSV file at `path`, named by index instead of by header."""
    with path.open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    return {f"c{index}": list(cells) for index, cells in enumerate(zip(*rows, strict=True))}


def compute_match_rate(regex: str | None, values: list[str]) -> float:
    """Return the fraction of `values` that match `regex`. None matches every value."""
    return 1.0 if regex is None else mean(bool(re.fullmatch(regex, value)) for value in values)


def compute_f1(true_positive_count: int, finding_count: int, error_count: int) -> float:
    return 2 * true_positive_count / max(finding_count + error_count, 1)


def score_small_sample(system: System, datasets: Datasets) -> list[Metric]:
    """Mine a regex from 50 values with 5% typos, and test it on held-out values."""
    acceptance_rates, rejection_rates, regex_lengths = [], [], []
    for name, values in datasets["uniform"].items():
        valid_values, sample_size = set(values), min(50, len(values) // 2)
        for seed in range(5):
            rng = random.Random(f"{name}:{seed}")
            shuffled = rng.sample(values, len(values))
            training_values, test_values = shuffled[:sample_size], shuffled[sample_size:][:500]
            typo_count = max(1, int(0.05 * sample_size + rng.random()))
            for row in rng.sample(range(sample_size), typo_count):
                training_values[row] = generate_typo(training_values[row], valid_values, rng)
            typos = [generate_typo(rng.choice(test_values), valid_values, rng) for _ in range(200)]
            regex = system.mine_regex(training_values)
            acceptance_rates.append(compute_match_rate(regex, test_values))
            rejection_rates.append(1 - compute_match_rate(regex, typos))
            if regex:
                regex_lengths.append(len(regex))
    return [
        Metric("sample: valid values accepted", mean(acceptance_rates), minimum=0.99),
        Metric("sample: typos rejected", mean(rejection_rates), minimum=0.78),
        Metric("sample: p90 regex length", quantiles(regex_lengths, n=10)[-1], maximum=130),
    ]


def score_later_rows(system: System, datasets: Datasets) -> list[Metric]:
    """Mine a regex from the first 20% of a column, in file order, and test it on later rows."""
    acceptance_rates, rejection_rates = [], []
    for name, values in (datasets["uniform"] | datasets["open_data"]).items():
        if len(values) < 250:
            continue
        rng, valid_values = random.Random(name), set(values)
        training_size = min(len(values) // 5, 2000)
        test_values = rng.sample(values[training_size:], min(500, len(values) - training_size))
        typos = [generate_typo(value, valid_values, rng) for value in test_values[:200]]
        regex = system.mine_regex(values[:training_size])
        acceptance_rates.append(compute_match_rate(regex, test_values))
        rejection_rates.append(1 - compute_match_rate(regex, typos))
    return [
        Metric("later: valid values accepted", mean(acceptance_rates), minimum=0.98),
        Metric("later: typos rejected", mean(rejection_rates), minimum=0.75),
    ]


def score_detection(
    system: System, datasets: Datasets, generate_error: ErrorGenerator = generate_typo
) -> list[Metric]:
    """Detect injected errors. Findings on pre-existing errors count as false positives."""
    metrics = []
    for dataset, columns in datasets.items():
        f1_scores, false_positive_rates = [], []
        for name, values in columns.items():
            true_positive_count = finding_count = error_count = cell_count = 0
            for cells, originals in inject_errors(name, values, generate_error):
                errors = {("value", row) for row in originals}
                findings = system.detect_errors({"value": cells}, errors)
                true_positive_count += len(findings.keys() & errors)
                finding_count += len(findings)
                error_count += len(errors)
                cell_count += len(cells)
            if cell_count:
                f1_scores.append(compute_f1(true_positive_count, finding_count, error_count))
                false_positive_rates.append((finding_count - true_positive_count) / cell_count)
        min_f1, max_rate = DETECTION_BOUNDS[dataset]
        prefix = f"detect {dataset}"
        metrics += [
            Metric(f"{prefix}: F1", mean(f1_scores), minimum=min_f1),
            Metric(f"{prefix}: false positive rate", mean(false_positive_rates), maximum=max_rate),
        ]
    return metrics


def score_gross_errors(system: System, datasets: Datasets) -> list[Metric]:
    """Run `score_detection` on the open_data columns with `generate_gross_error`."""
    f1, _ = score_detection(system, {"open_data": datasets["open_data"]}, generate_gross_error)
    return [Metric("gross: F1", f1.value, minimum=0.9)]


def score_repair(
    system: System, datasets: Datasets, generate_error: ErrorGenerator = generate_typo
) -> list[Metric]:
    """Score the suggested repairs on the first two `inject_errors` trials of each column."""
    repaired_count = suggestion_count = error_count = harmful_count = intact_count = 0
    trials = (
        *islice(inject_errors(name, values, generate_error), 2)
        for columns in datasets.values()
        for name, values in columns.items()
    )
    for cells, originals in trials:
        error_count += len(originals)
        intact_count += len(cells) - len(originals)
        findings = system.detect_errors({"value": cells}, {("value", row) for row in originals})
        for (_, row), suggestion in findings.items():
            if suggestion is None:
                continue
            if row in originals:
                suggestion_count += 1
                repaired_count += suggestion == originals[row]
            else:
                harmful_count += suggestion.strip() != cells[row].strip()
    return [
        Metric("repair: precision", repaired_count / max(suggestion_count, 1), minimum=0.995),
        Metric("repair: recall", repaired_count / error_count, minimum=0.55),
        Metric("repair: intact cells modified", harmful_count / intact_count, maximum=0.0005),
    ]


def score_proposals(_system: System, datasets: Datasets) -> list[Metric]:
    """Score regrain's suggestions and proposals together, so that a guard loses no repair."""
    _, recall, _ = score_repair(RegrainSystem(include_proposals=True), datasets)
    return [Metric("proposals: recall with suggestions", recall.value, minimum=0.72)]


def score_raha_tables(
    system: System, _datasets: Datasets, tables_directory: Path = DATA_DIRECTORY / "tables"
) -> list[Metric]:
    """Run the Raha benchmark unsupervised. Errors are non-empty cells that differ in clean.csv."""
    metrics, false_positive_rates, is_repair_correct = [], [], []
    for directory in sorted(tables_directory.iterdir()):
        dirty_table = read_csv_columns(directory / "dirty.csv")
        clean_table = read_csv_columns(directory / "clean.csv")
        errors = {
            (column, row)
            for column, cells in dirty_table.items()
            for row, cell in enumerate(cells)
            if cell and cell != clean_table[column][row]
        }
        findings = system.detect_errors(dirty_table, errors)
        f1 = compute_f1(len(findings.keys() & errors), len(findings), len(errors))
        min_f1 = MIN_TABLE_F1.get(directory.name)
        metrics.append(Metric(f"tables {directory.name}: F1", f1, minimum=min_f1))
        cell_count = sum(map(len, clean_table.values()))
        false_positive_rates.append(len(system.detect_errors(clean_table)) / cell_count)
        if directory.name != "beers":  # Its clean.csv also removes the units.
            is_repair_correct += [
                suggestion == clean_table[column][row]
                for (column, row), suggestion in findings.items()
                if suggestion
            ]
    return [
        *metrics,
        Metric("tables: repair precision", mean(is_repair_correct or [0]), minimum=0.98),
        Metric("tables: clean.csv false positive rate", mean(false_positive_rates), maximum=0.0025),
    ]


TASKS: dict[str, Callable[[System, Datasets], list[Metric]]] = {
    "sample": score_small_sample,
    "later": score_later_rows,
    "detect": score_detection,
    "gross": score_gross_errors,
    "repair": score_repair,
    "proposals": score_proposals,
    "tables": score_raha_tables,
}
SYSTEMS = {"regrain": RegrainSystem, "rexpy": RexpyBaseline, "masks": MaskBaseline}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", choices=TASKS)
    parser.add_argument("--system", choices=SYSTEMS, default="regrain")
    arguments = parser.parse_args()
    datasets = {
        name: load_columns(DATA_DIRECTORY / f"columns/{name}.jsonl.gz") for name in DETECTION_BOUNDS
    }
    system = SYSTEMS[arguments.system]()
    return report_metrics([*TASKS[task](system, datasets) for task in arguments.tasks])


if __name__ == "__main__":
    raise SystemExit(main())
