"""Score automaton inference on published benchmarks and generated target automata.

Usage, in the project's environment:
    python automata.py exact reach large sparse noisy positive-only speed

`speed` requires aalpy. Times are CPU seconds, measured after one warm-up call.
"""

import argparse
import csv
import gzip
import math
import random
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from typing import Any

from bounds import Metric, report_metrics
from data import DATA_ROOT

import regrain

type Sample = list[tuple[tuple[str, ...], bool]]  # (word, is_accepted) pairs

DATA_DIRECTORY = DATA_ROOT / "automata"
STAMINA_DATASETS = ("stamina_1", "stamina_11", "stamina_26", "stamina_41", "stamina_81")
TIMEOUT_SECONDS = 10


def read_sample(path: Path) -> Sample:
    """Parse the Abbadingo format: a header line, then `label length symbols...` per line."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        rows = [line.split() for line in file][1:]
    return [(tuple(row[2:]), row[0] == "1") for row in rows if row]


def split_dataset(name: str, test_fraction: float) -> tuple[Sample, Sample]:
    """Return the training and test samples of the distinct words in dataset `name`."""
    sample = sorted(set(read_sample(DATA_DIRECTORY / f"large/{name}.txt.gz")))
    random.Random(0).shuffle(sample)
    test_size = int(len(sample) * test_fraction)
    return sample[test_size:], sample[:test_size]


def generate_sample(state_count: int, word_count: int, seed: int) -> Sample:
    """Label distinct binary words with a random DFA that has `state_count` reachable states."""
    rng = random.Random(f"{state_count}:{seed}")
    total_state_count = round(state_count * 1.25)
    while True:
        transitions = [
            (rng.randrange(total_state_count), rng.randrange(total_state_count))
            for _ in range(total_state_count)
        ]
        is_accepting = [rng.random() < 0.5 for _ in range(total_state_count)]
        reachable = [0]
        for state in reachable:
            reachable += set(transitions[state]) - set(reachable)
        if len(reachable) == state_count and len({is_accepting[state] for state in reachable}) == 2:
            break
    max_word_length = round(2 * math.log2(state_count)) + 3
    sample = []
    for encoded_word in rng.sample(range(1, 2 ** (max_word_length + 1)), word_count):
        word, state = tuple(f"{encoded_word:b}"[1:]), 0  # The leading 1 bit encodes the length.
        for symbol in word:
            state = transitions[state][int(symbol)]
        sample.append((word, is_accepting[state]))
    return sample


def infer_automaton(sample: Sample, **options: Any) -> Any:
    """Return the result of `regrain.infer` on `sample` with `options`."""
    accepted_words = [word for word, label in sample if label]
    rejected_words = [word for word, label in sample if not label]
    return regrain.infer(accepted_words, rejected_words, **options)


def is_consistent(automaton: Any, sample: Sample) -> bool:
    return all(automaton.accepts(word) == label for word, label in sample)


def compute_balanced_accuracy(automaton: Any, sample: Sample) -> float:
    """Return the mean of the true positive and true negative rates on `sample`."""
    return mean(
        mean(automaton.accepts(word) == expected for word, label in sample if label == expected)
        for expected in (True, False)
    )


def measure_test_accuracy(name: str, test_fraction: float) -> float:
    training_sample, test_sample = split_dataset(name, test_fraction)
    result = infer_automaton(training_sample, time_limit=TIMEOUT_SECONDS)
    return compute_balanced_accuracy(result.automaton, test_sample)


def score_exact(_seed: int, sample_directory: Path = DATA_DIRECTORY / "exact") -> list[Metric]:
    """Require a consistent, proven minimal DFA of the published size for each DFAMiner sample."""
    with (sample_directory / "minima.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    failure_count, total_seconds = 0, 0.0
    for row in rows:
        sample = read_sample(sample_directory / row["file"])
        start_time = time.process_time()
        result = infer_automaton(sample, time_limit=TIMEOUT_SECONDS)
        total_seconds += time.process_time() - start_time
        failure_count += not (
            result.is_minimal
            and is_consistent(result.automaton, sample)
            and row["states"] in ("", str(result.automaton.state_count))
        )
    return [
        Metric(f"exact: incorrect or unproven of {len(rows)}", failure_count, maximum=0),
        Metric("exact: total seconds", total_seconds),
    ]


def score_reach(seed: int) -> list[Metric]:
    """Prove minimality at twice the size at which SAT-based tools time out; 50 words per state."""
    proven_count = 0
    for offset in range(5):
        sample = generate_sample(state_count=32, word_count=1600, seed=seed + offset)
        result = infer_automaton(sample, time_limit=TIMEOUT_SECONDS)
        proven_count += (
            is_consistent(result.automaton, sample)
            and result.is_minimal
            and result.automaton.state_count <= 32
        )
    return [Metric("reach: 32-state targets proven minimal of 5", proven_count, minimum=4)]


def score_large(_seed: int) -> list[Metric]:
    """Score the Abbadingo One training sets, with 5% of the distinct words held out."""
    return [
        Metric(f"large {name}: accuracy", measure_test_accuracy(name, 0.05), minimum=0.99)
        for name in ("abbadingo_A", "abbadingo_2", "abbadingo_S")
    ]


def score_sparse(_seed: int) -> list[Metric]:
    """Score the StaMinA sets (2 to 50 symbols), with 20% of the distinct words held out."""
    accuracies = {name: measure_test_accuracy(name, 0.2) for name in STAMINA_DATASETS}
    return [
        *(Metric(f"sparse {name}: accuracy", accuracy) for name, accuracy in accuracies.items()),
        Metric("sparse: mean accuracy", mean(accuracies.values()), minimum=0.96),
    ]


def score_noisy(seed: int) -> list[Metric]:
    """Flip 5% of the training labels, and test against the correct labels."""
    rng, accuracies, f1_scores = random.Random(seed), [], []
    samples = [generate_sample(count, 100 * count + 200, seed) for count in (8, 16, 32)]
    splits = [(sample[200:], sample[:200]) for sample in samples]
    for training_sample, test_sample in [*splits, split_dataset("stamina_1", 0.2)]:
        flipped = {word for word, _ in rng.sample(training_sample, len(training_sample) // 20)}
        noisy_sample = [(word, label != (word in flipped)) for word, label in training_sample]
        result = infer_automaton(noisy_sample, method="tolerant", time_limit=TIMEOUT_SECONDS)
        outliers = set(map(tuple, result.outliers))
        accuracies.append(compute_balanced_accuracy(result.automaton, test_sample))
        f1_scores.append(2 * len(outliers & flipped) / (len(outliers) + len(flipped)))
    return [
        Metric("noisy: mean accuracy", mean(accuracies), minimum=0.96),
        Metric("noisy: outlier F1", mean(f1_scores), minimum=0.8),
    ]


def score_positive_only(_seed: int) -> list[Metric]:
    """Score the StaMinA sets after training on their accepted words only."""
    accuracies = []
    for name in STAMINA_DATASETS:
        training_sample, test_sample = split_dataset(name, 0.2)
        positive_sample = [(word, label) for word, label in training_sample if label]
        result = infer_automaton(positive_sample, time_limit=TIMEOUT_SECONDS)
        accuracies.append(compute_balanced_accuracy(result.automaton, test_sample))
    return [Metric("positive-only: mean accuracy", mean(accuracies), minimum=0.78)]


def score_speed(seed: int) -> list[Metric]:
    """Time one greedy pass on a 256-state target against RPNI, AALpy's fastest learner."""
    from aalpy.learning_algs import run_RPNI  # A lazy import would add to `peer_seconds`.

    sample = generate_sample(state_count=256, word_count=38_800, seed=seed)
    training_sample, test_sample = sample[1800:], sample[:1800]
    start_time = time.process_time()
    result = infer_automaton(training_sample, method="greedy")
    regrain_seconds = time.process_time() - start_time
    start_time = time.process_time()
    run_RPNI(training_sample, "dfa", print_info=False)
    peer_seconds = time.process_time() - start_time
    accuracy = compute_balanced_accuracy(result.automaton, test_sample)
    return [
        Metric("speed: accuracy", accuracy, minimum=0.99),
        Metric("speed: speedup over AALpy RPNI", peer_seconds / regrain_seconds, minimum=25),
    ]


TASKS: dict[str, Callable[[int], list[Metric]]] = {
    "exact": score_exact,
    "reach": score_reach,
    "large": score_large,
    "sparse": score_sparse,
    "noisy": score_noisy,
    "positive-only": score_positive_only,
    "speed": score_speed,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", choices=TASKS)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    infer_automaton(generate_sample(state_count=8, word_count=400, seed=0))  # warm-up
    return report_metrics([*TASKS[task](arguments.seed) for task in arguments.tasks])


if __name__ == "__main__":
    raise SystemExit(main())
