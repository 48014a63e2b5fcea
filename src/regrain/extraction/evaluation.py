"""`evaluate`: k-fold precision, recall and F, and a learning curve.

No document is scored by a model that was trained on it or on a duplicate of it.
"""

import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from regrain.display.displayable import Displayable
from regrain.display.view_models import EvaluationView, Score
from regrain.errors import InputError
from regrain.extraction.corpus import Corpus, Example, LabelSource, read_corpus
from regrain.extraction.expert_rules import ExpertRules, ExpertSource, read_expert_rules
from regrain.extraction.extractor import Extractor
from regrain.extraction.spans import Span
from regrain.extraction.training import ALL_COMPONENTS, Components, fit_model
from regrain.progress import Progress, ignore_progress

type Predictions = list[tuple[Example, Sequence[Span]]]

_CURVE_POINTS, _SATURATED_F = 5, 0.99
_MIN_USEFUL_GAIN = 0.01  # in F, per doubling of the documents


class Evaluation(Displayable, EvaluationView):
    """`.overall` and each of `.slots` has `.precision`, `.recall` and `.f`."""

    def to_view(self) -> EvaluationView:
        return self


def evaluate(
    documents: LabelSource,
    *,
    folds: int = 10,
    expert: ExpertSource = None,
    progress: Progress = ignore_progress,
) -> Evaluation:
    """Cross-validate an extractor, and estimate whether more labels would improve it.

    `documents`, `expert` and `progress` are as for `train`. `folds` is the number of folds, capped
    at the number of distinct documents.
    """
    if not isinstance(folds, int) or folds < 2:
        raise InputError(f"`folds` must be an integer of 2 or more, got {folds!r}.")
    corpus = read_corpus(documents)
    rules = read_expert_rules(expert, corpus.slots)
    groups = split_folds(corpus, folds)
    max_size = len(corpus.examples) - max(map(len, groups))
    sizes = sorted({max(max_size >> halvings, 1) for halvings in range(_CURVE_POINTS)})
    sizes = [size for size in sizes if size > 1 or size == max_size]
    curve, completed = [], 0
    for size in sizes:
        results = []
        for fold in predict_folds(corpus, groups, rules, size if size < max_size else None):
            results += fold
            completed += size
            progress("Evaluating", completed, sum(sizes) * len(groups))
        by_slot = score_slots(results, corpus.slots)
        overall = sum_scores(by_slot)
        curve.append((size, overall.f))
    counts = len(corpus.examples), corpus.unlabelled_count, len(groups)
    return Evaluation(*counts, by_slot, overall, tuple(curve), _format_advice(curve, by_slot))


def _shuffle_texts(texts: Sequence[str], seed: int) -> list[str]:
    factor = 2 * seed + 0x9E3779B1
    return sorted(texts, key=lambda s: zlib.crc32(s.encode(errors="replace")) * factor % 2**32)


def split_folds(corpus: Corpus, fold_count: int) -> list[list[Example]]:
    """Split `corpus` into at most `fold_count` folds. Duplicate texts share a fold."""
    texts = _shuffle_texts(list(dict.fromkeys(example.text for example in corpus.examples)), 0)
    if len(texts) < 2:
        raise InputError("Evaluation requires at least 2 distinct labelled documents. Label more.")
    text_folds = {text: index % fold_count for index, text in enumerate(texts)}
    fold_indices = range(min(fold_count, len(texts)))
    return [[e for e in corpus.examples if text_folds[e.text] == fold] for fold in fold_indices]


def predict_folds(
    corpus: Corpus,
    folds: Sequence[Sequence[Example]],
    expert: ExpertRules,
    size: int | None = None,
    components: Components = ALL_COMPONENTS,
) -> Iterator[Predictions]:
    """Yield each fold's predictions after training on `size` documents of the other `folds`."""
    for fold_index, fold in enumerate(folds):
        others = [example for other in folds if other is not fold for example in other]
        texts = _shuffle_texts([example.text for example in others], 7919 * (fold_index + 1) ** 3)
        rank = {text: index for index, text in enumerate(texts)}
        sample = sorted(sorted(others, key=lambda example: rank[example.text])[:size])
        predicted: Sequence[Sequence[Span]] = [()] * len(fold)
        if any(example.labels for example in sample):
            extractor = Extractor(
                *fit_model(replace(corpus, examples=tuple(sample)), expert, components)
            )
            predicted = extractor.extract_all(example.text for example in fold)
        yield list(zip(fold, predicted, strict=True))


def score_slots(results: Predictions, slots: Sequence[str]) -> dict[str, Score]:
    labelled = Counter(slot for example, _ in results for _, _, slot in example.labels)
    predicted = Counter(span.slot for _, spans in results for span in spans)
    correct = Counter(s.slot for gold, spans in results for s in spans if s[:3] in gold.labels)
    return {slot: Score(correct[slot], predicted[slot], labelled[slot]) for slot in slots}


def sum_scores(by_slot: Mapping[str, Score]) -> Score:
    return Score(*map(sum, zip(*by_slot.values(), strict=True)))


def _format_advice(curve: Sequence[tuple[int, float]], by_slot: Mapping[str, Score]) -> str:
    if len(curve) < 2 or curve[-1][0] < 5:
        return "Label more: these are too few documents to tell how much it will help."
    (previous_size, previous_f), (size, f) = curve[-2:]
    step = f"going from {previous_size:,} to {size:,} documents"
    gain = f"{100 * (f - previous_f):+.1f} points of F"
    weakest = min(by_slot, key=lambda slot: by_slot[slot].f)
    if f >= _SATURATED_F:
        return f"More labels will add little: F is {f:.1%}. Label only new kinds of document."
    if f - previous_f >= _MIN_USEFUL_GAIN:
        return f"Label more: {step} gave {gain}. Documents with “{weakest}” will help most."
    if f >= 0.9:
        return f"More labels will add little: {step} gave {gain}."
    return (
        f"More labels may add little: {step} gave {gain}. Check that “{weakest}” is labelled "
        "the same way everywhere, or give it keywords in an expert file."
    )
