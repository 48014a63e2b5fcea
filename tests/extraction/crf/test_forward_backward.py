"""Span probabilities, compared with a brute-force sum over all segmentations."""

from collections import Counter

import numpy as np
import pytest

from regrain import jit
from regrain.extraction.crf import forward_backward
from regrain.extraction.crf.forward_backward import (
    BEGINS,
    CONTINUES,
    ENDS,
    INSIDE,
    MAX_SCORE,
    MIN_PROBABILITY,
    MIN_SCORE,
    allocate_workspace,
    find_probable_spans,
    run_forward_backward,
)


def iter_segmentations(start, length, size):
    if start >= length:
        yield ()
        return
    yield from iter_segmentations(start + 1, length, size)
    for end in range(start + 1, length + 1):
        for slot in range(1, size):
            for rest in iter_segmentations(end, length, size):
                yield ((start, end, slot), *rest)


def compute_weight(segmentation, scores, transitions):
    total, previous = 0.0, 0
    for start, end, slot in segmentation:
        total += transitions[previous, slot] + scores[start, BEGINS, [0, slot]].sum()
        total += (scores[start:end, INSIDE, slot] - scores[start:end, INSIDE, 0]).sum()
        total += scores[start + 1 : end, CONTINUES, [0, slot]].sum()
        total += scores[end, ENDS, [0, slot]].sum()
        previous = slot
    return np.exp(total + transitions[previous, 0])


@pytest.mark.parametrize(
    "select_kernel", [lambda kernel, _: kernel, lambda k, _: jit.compile_kernel(k)]
)
@pytest.mark.parametrize(("length", "size"), [(1, 2), (4, 3), (5, 2), (3, 5)])
def test_span_probabilities_match_brute_force(length, size, select_kernel, monkeypatch):
    monkeypatch.setattr(forward_backward, "select_kernel", select_kernel)
    rng = np.random.default_rng(length)
    scores = rng.normal(size=(length + 1, 4, size)).astype(np.float32)
    transitions = rng.normal(size=(size, size))
    weights = {
        spans: compute_weight(spans, scores, transitions)
        for spans in iter_segmentations(0, length, size)
    }
    expected = Counter()
    for segmentation, weight in weights.items():
        expected.update(dict.fromkeys(segmentation, weight / sum(weights.values())))

    rows, probabilities = find_probable_spans(
        scores.reshape(length + 1, -1),
        transitions,
        np.array([-1, length]),
        np.zeros(len(transitions), bool),
    )

    actual = dict(zip(map(tuple, rows.tolist()), probabilities, strict=True))
    assert actual == pytest.approx(
        {k: v for k, v in expected.items() if v >= MIN_PROBABILITY}, abs=1e-5
    )


def test_extreme_scores_give_finite_marginals():
    scores = np.random.default_rng(0).choice([MIN_SCORE, MAX_SCORE], (300, 12))
    probabilities = np.zeros((300, 12))
    no_counts, workspace = np.zeros((0, 0)), allocate_workspace(300, 3)
    run_forward_backward(np.exp(scores), np.ones((3, 3)), probabilities, no_counts, workspace)
    assert ((probabilities > -1e-6) & (probabilities < 1 + 1e-6)).all()
