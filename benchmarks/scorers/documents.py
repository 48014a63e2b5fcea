"""Score slot extraction (exact-span micro F1) against a tuned CRFsuite baseline.

Usage, in the project's environment:
    python documents.py few many speed

`speed` and `--system crf` require python-crfsuite.
"""

import argparse
import hashlib
import json
import re
import tempfile
import time
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from pathlib import Path
from statistics import mean
from typing import Any

from bounds import Metric, report_metrics
from data import DATA_ROOT
lazy import pycrfsuite

import regrain

type Document = dict[str, Any]  # {"text": str, "label": [[start, end, slot], ...]}
type Spans = set[tuple[int, int, str]]
type Extractor = Callable[[list[str]], list[Spans]]
type Trainer = Callable[[list[Document]], Extractor]

DATA_DIRECTORY = DATA_ROOT / "documents"
TOKEN_PATTERN = re.compile(r"[^\W\d_]+|\d+|\S")


def train_regrain(documents: list[Document]) -> Extractor:
    extractor = regrain.train(documents)
    return lambda texts: [
        {(span.start, span.end, span.slot) for span in spans}
        for spans in extractor.extract_all(texts)
    ]


@cache
def compute_token_features(token: str) -> tuple[str, str, list[str]]:
    """Return the lowercase form, word shape and context-independent features of `token`."""
    mask = "".join(
        "X" if char.isupper() else "x" if char.isalpha() else "d" if char.isdigit() else char
        for char in token
    )
    lowercase = token.lower()
    long_shape = re.sub(r"(.)\1{4,}", r"\1\1\1\1\1", mask)
    shape = re.sub(r"(.)\1+", r"\1", mask) + ("1" if len(token) == 1 and token.isalpha() else "")
    features = ["b", "w=" + lowercase, "S=" + long_shape, "s=" + shape]
    for length in (2, 3):
        if len(lowercase) > length:
            features += [f"p{length}={lowercase[:length]}", f"x{length}={lowercase[-length:]}"]
    return lowercase, mask if token.isdigit() and len(token) < 6 else shape, features


def classify_gap(gap: str) -> str:
    """Return P (paragraph break), N (newline), W (wide), _ (one space) or 0 (empty) for `gap`."""
    if newline_count := gap.count("\n"):
        return "P" if newline_count > 1 else "N"
    return "W" if len(gap) > 1 else "_" if gap else "0"


def compute_crf_features(text: str) -> tuple[list[tuple[int, int]], list[list[str]]]:
    """Return the (start, end) offsets and the CRF features of each token in `text`."""
    offsets = [match.span() for match in TOKEN_PATTERN.finditer(text)]
    tokens = [compute_token_features(text[start:end]) for start, end in offsets]
    gaps = [
        "^",
        *(classify_gap(text[end:start]) for (_, end), (start, _) in pairwise(offsets)),
        "$",
    ]
    words = ["<s>", "<s>", *(word for word, _, _ in tokens), "</s>", "</s>"]
    shapes = ["<s>", "<s>", *(shape for _, shape, _ in tokens), "</s>", "</s>"]
    features, line, column, first_word, previous_first_word = [], -1, 0, "", ""
    for i, (_, _, token_features) in enumerate(tokens):
        j = i + 2  # index into the padded `words` and `shapes`
        if gaps[i] in "^PN":
            line, column = line + 1, 0
            previous_first_word, first_word = first_word, words[j]
        features.append([
            *token_features,
            "w-1=" + words[j - 1], "w-2=" + words[j - 2], "w+1=" + words[j + 1],
            "w+2=" + words[j + 2], "s-1=" + shapes[j - 1], "s-2=" + shapes[j - 2],
            "s+1=" + shapes[j + 1], "s+2=" + shapes[j + 2], f"ww-={words[j - 2]}|{words[j - 1]}",
            f"ss-={shapes[j - 1]}{gaps[i]}{shapes[j]}",
            f"ss+={shapes[j]}{gaps[i + 1]}{shapes[j + 1]}",
            "g-=" + gaps[i], "g+=" + gaps[i + 1],
            "head=" + first_word, "phead=" + previous_first_word,
            f"col={min(column, 5)}", f"line={line if line < 6 else 3 + line.bit_length()}",
            f"pos={8 * i // len(offsets)}",
        ])  # fmt: skip
        column += 1
    return offsets, features


def train_crf(documents: list[Document]) -> Extractor:
    """Train a BIO tagger with the best of nine hyperparameter sets tried on the training pool."""
    trainer = pycrfsuite.Trainer(verbose=False)
    for document in documents:
        offsets, features = compute_crf_features(document["text"])
        tags = ["O"] * len(offsets)
        for span_start, span_end, slot in document["label"]:
            indices = [
                i for i, (start, end) in enumerate(offsets) if start < span_end and end > span_start
            ]
            for index in indices:
                tags[index] = ("B" if index == indices[0] else "I") + slot
        trainer.append(features, tags)
    trainer.set_params({
        "c1": 0, "c2": 0.003, "max_iterations": 100,
        "feature.possible_transitions": True, "feature.possible_states": True,
    })  # fmt: skip
    tagger = pycrfsuite.Tagger()
    with tempfile.TemporaryDirectory() as model_directory:
        trainer.train(f"{model_directory}/model")
        tagger.open(f"{model_directory}/model")

    def extract_spans(text: str) -> Spans:
        offsets, features = compute_crf_features(text)
        spans: list[tuple[int, int, str]] = []
        previous_tag = "O"
        for (start, end), tag in zip(offsets, tagger.tag(features), strict=True):
            if tag[0] == "I" and previous_tag[1:] == tag[1:]:
                spans[-1] = (spans[-1][0], end, tag[1:])
            elif tag != "O":
                spans.append((start, end, tag[1:]))
            previous_tag = tag
        return set(spans)

    return lambda texts: [extract_spans(text) for text in texts]


def shuffle_documents(documents: list[Document], seed: int) -> list[Document]:
    """Return `documents` sorted by the SHA-256 hash of `seed` and their text."""
    return sorted(
        documents,
        key=lambda document: hashlib.sha256(f"{seed}:{document['text']}".encode()).digest(),
    )


def split_corpus(path: Path) -> tuple[list[Document], list[Document]]:
    """Return the training pool and test set of the corpus at `path`. Tune on the pool only."""
    with path.open(encoding="utf-8", newline="\n") as lines:
        documents = shuffle_documents([json.loads(line) for line in lines], 0)
    test_size = min(500, len(documents) - 300)
    return documents[test_size:], documents[:test_size]


def compute_f1(extract: Extractor, test_set: list[Document]) -> float:
    """Return the exact-span micro F1 of `extract` on `test_set`, as a percentage."""
    actual = extract([document["text"] for document in test_set])
    expected = [{tuple(span) for span in document["label"]} for document in test_set]
    true_positive_count = sum(map(len, map(set.intersection, actual, expected, strict=True)))
    return 200 * true_positive_count / (sum(map(len, actual)) + sum(map(len, expected)))


def score_corpora(
    train: Trainer, corpus_directory: Path, *, training_size: int, seed_count: int, min_f1: float
) -> list[Metric]:
    """Average each corpus's F1 over `seed_count` samples of `training_size` documents."""
    f1_scores = {}
    for path in sorted(corpus_directory.glob("*.jsonl")):
        pool, test_set = split_corpus(path)
        f1_scores[path.stem] = mean(
            compute_f1(train(shuffle_documents(pool, seed)[:training_size]), test_set)
            for seed in range(1, seed_count + 1)
        )
    prefix = f"{training_size} documents"
    return [
        *(Metric(f"{prefix}: {corpus} F1", f1) for corpus, f1 in f1_scores.items()),
        Metric(f"{prefix}: mean F1", mean(f1_scores.values()), minimum=min_f1),
    ]


def score_few_shot(train: Trainer, corpus_directory: Path) -> list[Metric]:
    """Train on 10 documents. The bound exceeds the baseline's F1 with 20."""
    return score_corpora(train, corpus_directory, training_size=10, seed_count=5, min_f1=77)


def score_many_shot(train: Trainer, corpus_directory: Path) -> list[Metric]:
    """Train on 300 documents, the training size in the seminar paper."""
    return score_corpora(train, corpus_directory, training_size=300, seed_count=1, min_f1=92)


def measure_cpu_seconds(
    train: Trainer, training_set: list[Document], texts: list[str]
) -> tuple[float, float]:
    """Return the CPU seconds to train on `training_set` and to extract spans from `texts`."""
    start_time = time.process_time()
    extract = train(training_set)
    training_end_time = time.process_time()
    extract(texts)
    return training_end_time - start_time, time.process_time() - training_end_time


def score_speed(train: Trainer, corpus_directory: Path) -> list[Metric]:
    """Report the minimum speedup over the baseline across corpora, including tokenization."""
    training_speedups, extraction_speedups = [], []
    for path in sorted(corpus_directory.glob("*.jsonl")):
        pool, test_set = split_corpus(path)
        texts = [document["text"] for document in test_set]
        train(pool[:5])(texts[:5])  # warm-up
        system_seconds = measure_cpu_seconds(train, pool[:100], texts)
        peer_seconds = measure_cpu_seconds(train_crf, pool[:100], texts)
        training_speedups.append(peer_seconds[0] / system_seconds[0])
        extraction_speedups.append(peer_seconds[1] / system_seconds[1])
    return [
        Metric("training: speedup over CRFsuite", min(training_speedups), minimum=2),
        Metric("extraction: speedup over CRFsuite", min(extraction_speedups), minimum=3),
    ]


TASKS = {"few": score_few_shot, "many": score_many_shot, "speed": score_speed}
SYSTEMS: dict[str, Trainer] = {"regrain": train_regrain, "crf": train_crf}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", choices=TASKS)
    parser.add_argument("--system", choices=SYSTEMS, default="regrain")
    parser.add_argument("--corpora", type=Path, default=DATA_DIRECTORY)
    arguments = parser.parse_args()
    train = SYSTEMS[arguments.system]
    return report_metrics([*TASKS[task](train, arguments.corpora) for task in arguments.tasks])


if __name__ == "__main__":
    raise SystemExit(main())
