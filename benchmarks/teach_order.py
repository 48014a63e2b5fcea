"""Exact-span F1 after 10 and 20 documents, for each active learning strategy.

    python benchmarks/teach_order.py DIRECTORY [--draws 3]

DIRECTORY has corpora as doccano JSON Lines, of over 300 documents each, whose labels simulate the
user. Up to 500 documents of each are the test set, and the rest is the unlabelled pool.
"""

import argparse
import hashlib
import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import regrain
from regrain.extraction.teaching.active_learning import (
    MAX_CANDIDATES,
    compute_novelty,
    compute_uncertainty,
    select_next_document,
)

SIZES = (10, 20)
STRATEGIES = {
    "random": lambda texts, labelled, model: 0,
    "least sure": lambda texts, labelled, model: compute_uncertainty(texts, model()).argmax(),
    "representative": lambda texts, labelled, model: compute_novelty(texts, labelled).argmax(),
    "both": lambda texts, labelled, model: select_next_document(texts, labelled, model()),
}


def shuffle_documents(documents: list[dict], seed: int) -> list[dict]:
    return sorted(documents, key=lambda d: hashlib.sha256(f"{seed}:{d['text']}".encode()).digest())


def split_corpus(path: Path) -> tuple[list[dict], list[dict]]:
    with path.open(encoding="utf-8", newline="\n") as lines:
        documents = shuffle_documents([json.loads(line) | {"reviewed": True} for line in lines], 0)
    test_size = min(500, len(documents) - 300)
    return documents[test_size:], documents[:test_size]


def compute_f1(extractor: regrain.Extractor, test_set: list[dict]) -> float:
    predicted = [
        {s[:3] for s in spans} for spans in extractor.extract_all(d["text"] for d in test_set)
    ]
    gold = [set(map(tuple, document["label"])) for document in test_set]
    true_positives = sum(
        len(actual & expected) for actual, expected in zip(predicted, gold, strict=True)
    )
    return 200 * true_positives / (sum(map(len, predicted)) + sum(map(len, gold)))


def simulate_lesson(
    strategy: str, pool: list[dict], test_set: list[dict]
) -> Iterator[tuple[float, int]]:
    """At each of SIZES, yield the F1 and the number of labelled spans."""
    labelled: list[dict] = []

    def train_model() -> regrain.Extractor | None:
        return regrain.train(labelled) if any(document["label"] for document in labelled) else None

    while len(labelled) < SIZES[-1]:
        texts = [document["text"] for document in pool[:MAX_CANDIDATES]]
        labelled.append(
            pool.pop(STRATEGIES[strategy](texts, [d["text"] for d in labelled], train_model))
        )
        if len(labelled) in SIZES:
            yield (
                compute_f1(train_model(), test_set),
                sum(len(document["label"]) for document in labelled),
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--draws", type=int, default=3)
    arguments = parser.parse_args()
    if not (
        corpora := {
            path.stem: split_corpus(path) for path in sorted(arguments.directory.glob("*.jsonl"))
        }
    ):
        parser.error(f"{arguments.directory} has no .jsonl files")
    results = defaultdict(list)
    for seed in range(1, arguments.draws + 1):
        for name, (pool, test_set) in corpora.items():
            for strategy in STRATEGIES:
                steps = list(simulate_lesson(strategy, shuffle_documents(pool, seed), test_set))
                results[strategy, name].append(steps)
                results[strategy, "mean"].append(steps)
                print(seed, name, strategy, steps, sep="\t", file=sys.stderr)

    def format_cell(strategy: str, name: str, metric_index: int) -> str:
        by_size = zip(*results[strategy, name], strict=True)
        return " / ".join(f"{mean(step[metric_index] for step in steps):.1f}" for steps in by_size)

    names = [*corpora, "mean"]
    print("| Order |", " | ".join(names), "| Fillers labelled |")
    print("|" + " --- |" * (len(names) + 2))
    for strategy in STRATEGIES:
        cells = [
            strategy,
            *(format_cell(strategy, name, 0) for name in names),
            format_cell(strategy, "mean", 1),
        ]
        print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
