"""Fits a model (CRFs, confidence weights on held-out documents, grammars) and summarizes it."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from regrain.display.view_models import SlotSummary, TrainingView
from regrain.extraction import confidence, grammars
from regrain.extraction.augmentation import add_variants
from regrain.extraction.confidence import SlotStatistics
from regrain.extraction.corpus import Corpus, align_labels
from regrain.extraction.crf.linear_chain import CrfTrainer, partition_slots
from regrain.extraction.expert_rules import ExpertRules, SlotRules
from regrain.extraction.features.feature_index import FeatureIndex
from regrain.extraction.features.lexicon import ClassifiedTokens, Lexicon
from regrain.extraction.features.tokenizer import BOUNDARY, LINE, PUNCTUATION, Array, Tokens
from regrain.extraction.model import Model, select_spans
from regrain.extraction.number_spans import widen_to_numbers
from regrain.extraction.spans import SpanArrays, concatenate_spans
from regrain.extraction.tables.columns import (
    Column,
    infer_columns,
    mask_numeric_slots,
    mask_required_slots,
)
from regrain.extraction.tables.table_training import HeldOutDocument, fit_table_model
from regrain.jit import collect_startup_garbage, force_compilation
from regrain.progress import Progress, ignore_progress

_FOLD_COUNT, _MIN_HELD_OUT_DOCUMENTS = 4, 12  # reaching the minimum skips the remaining folds
_MIN_SLOT_SPANS, _MIN_SLOT_F = 5, 0.6  # below either, a slot is reported as needing more labels
_MAX_SUMMARIZED_SPANS, _MAX_EXAMPLE_LENGTH, _MAX_CONTEXT_LENGTH = 200, 80, 40


class Components(NamedTuple):
    """The model components that an ablation study can disable."""

    naive_bayes: bool = True
    grammars: bool = True
    structure: bool = True
    last_chance: bool = True


ALL_COMPONENTS = Components()


def fit_model(
    corpus: Corpus,
    expert: ExpertRules,
    components: Components = ALL_COMPONENTS,
    progress: Progress = ignore_progress,
) -> tuple[Model, TrainingView]:
    """Fit the enabled `components` to `corpus` under `expert`, reporting to `progress`."""
    slots, document_count = corpus.slots, len(corpus.examples)
    progress("Training", 0, 4)
    force_compilation(fit_model)
    columns = infer_columns(corpus.examples, slots)
    if not components.last_chance:
        columns = {slot: replace(column, is_required=False) for slot, column in columns.items()}
    augmented = add_variants(corpus, columns)
    batch = ClassifiedTokens(
        [example.text for example in augmented.examples], Lexicon(expert.classes)
    )
    tokens, features, labels = (
        batch.tokens,
        FeatureIndex(batch),
        align_labels(augmented, batch.tokens),
    )
    document, groups = tokens.document[labels.start], partition_slots(labels, len(slots))
    trainers = [CrfTrainer(tokens, features, labels, g, components.naive_bayes) for g in groups]

    def fit_statistics(is_training: Array) -> SlotStatistics:
        spans, automata = labels.select(is_training[document]), []
        positives = spans.select(np.full(spans.size, components.grammars))
        for index, slot in enumerate(slots):
            matches = batch.find_patterns(expert.slots.get(slot, SlotRules()).never)
            negatives = map(batch.get_symbols, *matches, strict=True)
            slot_spans = positives.select_slot(index)
            automata.append(grammars.infer_slot_grammar(batch, slot_spans, negatives))
        slot_grammars = grammars.SlotGrammars(automata, batch.lexicon)
        statistics = SlotStatistics.from_labels(batch, spans, is_training.sum(), slot_grammars)
        statistics.slot_bigrams[:] |= not components.structure
        return statistics

    progress("Training", 1, 4)
    weights, candidates, folds = (
        confidence.PRIOR_WEIGHTS,
        labels.select(np.zeros(0, int)),
        list[list[int]](),
    )
    if augmented is corpus and document_count > 1:  # a variant would leak its held-out original
        weights, candidates, folds = _calibrate_confidence(
            batch, labels, columns, trainers, fit_statistics
        )
    predicted = candidates.select(select_spans(candidates, groups)).sort_by_text()
    is_held_out = np.isin(np.arange(document_count), [*fold for fold in folds])
    held_out = zip(
        *(s.split_by_document(tokens, slots) for s in (predicted, candidates.sort_by_text())),
        strict=True,
    )
    held_out_documents = [HeldOutDocument(index, *spans) for index, spans in enumerate(held_out)]
    table = fit_table_model(
        corpus.examples, columns, expert, [[held_out_documents[i] for i in f] for f in folds]
    )
    progress("Training", 2, 4)
    crfs = tuple(trainer.fit_crf() for trainer in trainers)
    progress("Training", 3, 4)
    statistics = fit_statistics(np.ones(len(augmented.examples), bool))
    labels, document = labels.select(document < document_count), document[document < document_count]
    by_document = np.split(labels.slot, np.searchsorted(document, np.arange(1, document_count)))
    orders = Counter(grammars.collapse_slot_order(slots[i] for i in ids) for ids in by_document)
    structure = grammars.infer_structure_grammar(orders, expert.descriptions)
    model = Model(slots, expert, batch.lexicon, crfs, statistics, weights, structure, table)
    summaries = tuple(
        _summarize_slot(slot, tokens, labels.select_slot(i), predicted.select_slot(i), is_held_out)
        for i, slot in enumerate(slots)
    )
    collect_startup_garbage()
    [top_order] = orders.most_common(1)
    return model, TrainingView(document_count, corpus.unlabelled_count, summaries, *top_order)


def _calibrate_confidence(
    batch: ClassifiedTokens,
    labels: SpanArrays,
    columns: Mapping[str, Column],
    trainers: Sequence[CrfTrainer],
    fit_statistics: Callable[[Array], SlotStatistics],
) -> tuple[Array, SpanArrays, list[list[int]]]:
    """Cross-validate, and return the weights, the candidates and the held-out folds."""
    document_count = len(batch.tokens.texts)
    folds, fold_spans, fold_features = [], [], []
    for fold in range(min(_FOLD_COUNT, document_count)):
        in_fold = np.arange(document_count) % _FOLD_COUNT == fold
        parts = [t.predict_held_out(in_fold, mask_required_slots(columns)) for t in trainers]
        fold_spans.append(
            widen_to_numbers(batch.tokens, concatenate_spans(parts), mask_numeric_slots(columns))
        )
        fold_features.append(fit_statistics(~in_fold).compute_features(batch, fold_spans[-1]))
        folds.append(np.flatnonzero(in_fold).tolist())
        if sum(map(len, folds)) >= _MIN_HELD_OUT_DOCUMENTS:
            break
    spans, features = concatenate_spans(fold_spans), np.concatenate(fold_features, axis=1)
    weights = confidence.fit_logistic_weights(
        features, spans.is_in(labels), confidence.PRIOR_WEIGHTS, confidence.PRIOR_DEVIATIONS
    )
    spans = spans._replace(probability=confidence.compute_confidences(features, weights))
    return weights, spans, folds


def _summarize_slot(
    slot: str, tokens: Tokens, labels: SpanArrays, predicted: SpanArrays, is_held_out: Array
) -> SlotSummary:
    """Return the slot's most frequent values and left contexts, and the F of `predicted`."""
    document = tokens.document[labels.start]
    expected_count, correct_count = is_held_out[document].sum(), predicted.is_in(labels).sum()
    f = float(2 * correct_count / (predicted.size + expected_count)) if expected_count else None
    values, contexts = Counter[str](), Counter[str]()
    for start, end in zip(labels.start[:_MAX_SUMMARIZED_SPANS].tolist(), labels.end, strict=False):
        values[tokens.get_text(start, end)[:_MAX_EXAMPLE_LENGTH]] += 1
        context = start - 1 - int(tokens.kind[start - 1] == PUNCTUATION)
        if tokens.kind[context] != BOUNDARY and tokens.gap[context + 1 : start + 1].max() < LINE:
            contexts[tokens.get_text(context, start)[:_MAX_CONTEXT_LENGTH]] += 1
    return SlotSummary(
        slot,
        fillers=labels.size,
        documents=len(set(document.tolist())),
        examples=tuple(text for text, _ in values.most_common(3)),
        cues=tuple(text for text, count in contexts.most_common(2) if count > 1),
        held_out_f=f,
        needs_more=labels.size < _MIN_SLOT_SPANS or (f is not None and f < _MIN_SLOT_F),
    )
