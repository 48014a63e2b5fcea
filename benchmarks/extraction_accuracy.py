"""Accuracy of extraction: each slot in ten folds, an ablation study, and calibration.

    python benchmarks/extraction_accuracy.py DIRECTORY slots parts calibration

DIRECTORY holds corpora as doccano JSON Lines. The key patterns for NAME.jsonl, if any, are
in extraction_NAME.toml beside this script. Tables are printed as Markdown.
"""

import argparse
from collections.abc import Iterator
from functools import cache
from itertools import chain, pairwise
from pathlib import Path

from regrain.extraction.corpus import read_corpus
from regrain.extraction.evaluation import predict_folds, score_slots, split_folds, sum_scores
from regrain.extraction.expert_rules import read_expert_rules
from regrain.extraction.training import ALL_COMPONENTS, Components

FOLDS, SIZES = 10, (10, 300)
BIN_EDGES = (0.0, 0.5, 0.7, 0.9, 1.01)
read_cached_corpus = cache(read_corpus)


@cache
def predict_corpus(
    path: Path,
    size: int | None,
    components: Components = ALL_COMPONENTS,
    expert: Path | None = None,
) -> list:
    """Return cross-validated predictions, training on `size` documents of the other folds."""
    corpus = read_cached_corpus(path)
    rules = read_expert_rules(expert, corpus.slots)
    return list(chain(*predict_folds(corpus, split_folds(corpus, FOLDS), rules, size, components)))


def report_slots(paths: list[Path]) -> Iterator[list[str]]:
    yield ["Corpus", "Slot", "Fillers", "Precision", "Recall", "F"]
    for path in paths:
        by_slot = score_slots(predict_corpus(path, None), read_cached_corpus(path).slots)
        for slot, score in [*by_slot.items(), ("all", sum_scores(by_slot))]:
            percentages = (
                f"{100 * fraction:.1f}" for fraction in (score.precision, score.recall, score.f)
            )
            yield [path.stem, slot, f"{score.labelled:,}", *percentages]


def report_ablation(paths: list[Path]) -> Iterator[list[str]]:
    yield [
        "Corpus",
        "Documents",
        "F",
        "No Bayes evidence",
        "No grammars",
        "No structure",
        "With key patterns",
    ]
    for path in paths:
        expert = Path(__file__).with_name(f"extraction_{path.stem}.toml")
        variants = [(), (Components(naive_bayes=False),), (Components(grammars=False),)]
        variants += [(Components(structure=False),)]
        variants += [(ALL_COMPONENTS, expert)] * expert.exists()
        for size in SIZES:
            predictions = (predict_corpus(path, size, *variant) for variant in variants)
            baseline, *others = (
                100 * sum_scores(score_slots(f, read_cached_corpus(path).slots)).f
                for f in predictions
            )
            changes = [f"{other - baseline:+.1f}" for other in others]
            yield [path.stem, str(size), f"{baseline:.1f}", *changes, ""][:7]


def report_calibration(paths: list[Path]) -> Iterator[list[str]]:
    yield ["Corpus", "Documents", "Below 0.5", "0.5 to 0.7", "0.7 to 0.9", "0.9 or more"]
    for path in paths:
        for size in SIZES:
            outcomes = [
                (span.confidence, span[:3] in example.labels)
                for example, spans in predict_corpus(path, size)
                for span in spans
            ]
            bins = (
                [ok for c, ok in outcomes if low <= c < high] for low, high in pairwise(BIN_EDGES)
            )
            cells = (
                f"{sum(hits) / len(hits):.1%} of {len(hits):,}" if hits else "" for hits in bins
            )
            yield [path.stem, str(size), *cells]


def main() -> None:
    tasks = {"slots": report_slots, "parts": report_ablation, "calibration": report_calibration}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("tasks", nargs="+", choices=tasks)
    arguments = parser.parse_args()
    if not (paths := sorted(arguments.directory.glob("*.jsonl"))):
        parser.error(f"{arguments.directory} has no .jsonl files")
    for task in arguments.tasks:
        for number, row in enumerate(tasks[task](paths)):
            print("|", " | ".join(row), "|", flush=True)
            if number == 0:
                print("|" + " --- |" * len(row))
        print()


if __name__ == "__main__":
    main()
