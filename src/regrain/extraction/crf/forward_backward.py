"""The forward-backward algorithm: from token scores to the probability of each span.

A token has a score for each *role* and slot: it is INSIDE a span, BEGINS one, CONTINUES one, or
directly follows where one ENDS. Slots count from 1. Column 0 is the background for INSIDE, and "any
slot" for the other roles, which shares parameters between slots. `transitions[j, k]` scores a span
of slot k after one of slot j at any distance; there, 0 is the document boundary.

Marginals have the layout of the scores, so marginals minus targets is the gradient.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from regrain.extraction.features.tokenizer import Array
from regrain.jit import select_kernel

type Workspace = tuple[Array, ...]

INSIDE, BEGINS, CONTINUES, ENDS = range(4)
MIN_PROBABILITY = 0.02
_MIN_PRESENCE = 0.001  # bounds how far the threshold of a required slot is lowered
FORBIDDEN = -1e4  # outweighs any sum of feature scores
MIN_SCORE, MAX_SCORE = -80.0, 55.0  # clipping prevents floating-point overflow
_WINDOW_TOKENS, _OVERLAP = 16_000, 1_000  # longer documents use overlapping windows


def allocate_workspace(token_count: int, size: int) -> Workspace:
    """Return reusable buffers for documents of up to `token_count` tokens, with their boundary."""
    shapes = (4, token_count, size), (token_count, 4 * size), (size, size), (3, size)
    return tuple(map(np.zeros, shapes))


def run_forward_backward(
    factors: Array, transitions: Array, marginals: Array, counts: Array, workspace: Workspace
) -> None:
    """Fill `marginals` for one document and its closing boundary, and add to the expected `counts`.

    `factors` and `transitions` are exponentiated scores. An empty `counts` skips transition counts.
    """
    last, size = len(factors) - 1, len(transitions)
    begins, continues, ends = BEGINS * size, CONTINUES * size, ENDS * size
    forward, odds, transposed, vectors = workspace
    # Forward variables: the mass of paths that are between spans (by previous slot), or that
    # enter, stay in or leave a span at each token t.
    between, enter, stay, leave = forward[0], forward[1], forward[2], forward[3]
    within, outside, entering = vectors[0], vectors[1], vectors[2]
    for k in range(size):
        within[k] = outside[k] = 0.0
    outside[0] = 1.0
    for t in range(last + 1):
        between[t, 0], enter[t, 0] = outside[0], 0.0
        any_end = np.float64(factors[t, ends])
        for k in range(1, size):
            odds[t, ends + k] = any_end * factors[t, ends + k]
            leave[t, k] = within[k] * odds[t, ends + k]
            between[t, k] = outside[k] + leave[t, k]
            enter[t, k] = 0.0
        if t == last:
            break
        for j in range(size):
            mass = between[t, j]
            for k in range(size):
                enter[t, k] += mass * transitions[j, k]
        total = between[t, 0]
        background = np.float64(factors[t, 0])
        any_start, any_stay = (factors[t, begins] / background, factors[t, continues] / background)
        for k in range(1, size):
            odds[t, begins + k] = any_start * factors[t, k] * factors[t, begins + k]
            odds[t, continues + k] = any_stay * factors[t, k] * factors[t, continues + k]
            enter[t, k] *= odds[t, begins + k]
            stay[t, k] = within[k] * odds[t, continues + k]
            total += between[t, k] + enter[t, k] + stay[t, k]
        odds[t, 0] = scale = 1.0 / total
        for k in range(size):
            within[k] = (enter[t, k] + stay[t, k]) * scale
            outside[k] = between[t, k] * scale

    # Backward pass: `within`, `outside` and `entering` now hold the backward variables.
    total = 0.0
    for j in range(size):
        within[j] = outside[j] = entering[j] = 0.0
        total += between[last, j] * transitions[j, 0]
        for k in range(size):
            transposed[k, j] = transitions[j, k]
    entering[0] = 1.0 / total
    for t in range(last, -1, -1):
        for k in range(size):
            beta = entering[k]
            for j in range(size):
                outside[j] += beta * transposed[k, j]
        for j in range(len(counts)):
            mass = between[t, j]
            for k in range(size):
                counts[j, k] += mass * transitions[j, k] * entering[k]
        begun = continued = ended = 0.0
        scale = odds[t - 1, 0]  # for the next iteration; unused after t = 0
        for k in range(1, size):
            marginals[t, begins + k] = begin = enter[t, k] * within[k]
            marginals[t, continues + k] = continuation = stay[t, k] * within[k]
            marginals[t, ends + k] = end = leave[t, k] * outside[k]
            marginals[t, k] = begin + continuation
            begun, continued, ended = begun + begin, continued + continuation, ended + end
            within[k] = within[k] * odds[t, continues + k] + outside[k] * odds[t, ends + k]
            within[k], outside[k] = within[k] * scale, outside[k] * scale
            entering[k] = within[k] * odds[t - 1, begins + k]
        outside[0], entering[0] = outside[0] * scale, 0.0
        marginals[t, 0] = 1.0 - begun - continued
        marginals[t, begins], marginals[t, continues], marginals[t, ends] = begun, continued, ended


def find_probable_spans(
    scores: Array, transitions: Array, boundaries: Array, is_required: Array
) -> tuple[Array, Array]:
    """Return rows (start, end, slot) and probabilities of the spans above MIN_PROBABILITY.

    For the columns of `is_required`, the threshold is relative to the slot's expected span count.
    """
    size = len(transitions)
    steps = len(scores) * size * (2 * size + 30)
    compute_marginals = select_kernel(run_forward_backward, steps)
    collect_spans = select_kernel(_collect_spans, steps)
    factors, transitions = np.clip(scores, MIN_SCORE, MAX_SCORE), np.exp(transitions)
    np.exp(factors, out=factors)  # several times as fast as in a kernel
    max_length = min(np.diff(boundaries).max(), _WINDOW_TOKENS + 2 * _OVERLAP + 1)
    workspace, marginals = allocate_workspace(max_length, size), np.zeros((max_length, 4 * size))
    capacity, no_counts = 4 * len(scores), np.zeros((0, 0))
    while True:
        spans, probabilities, count = np.empty((capacity, 3), np.int64), np.empty(capacity), 0
        for lower, start, end, upper in _iter_windows(boundaries):
            compute_marginals(factors[lower:upper], transitions, marginals, no_counts, workspace)
            count = collect_spans(
                marginals, lower, start, end, upper, is_required, spans, probabilities, count
            )
        if count < capacity:  # a full array may be truncated
            order = np.argsort(spans[:count, 0], kind="stable")
            return spans[order], probabilities[order]
        capacity *= 8


def _iter_windows(boundaries: Array) -> Iterator[tuple[int, int, int, int]]:
    """Yield (lower, start, end, upper): spans start in start:end, and lower:upper is context."""
    for previous, boundary in pairwise(boundaries.tolist()):
        for start in range(previous + 1, boundary, _WINDOW_TOKENS):
            end = min(start + _WINDOW_TOKENS, boundary)
            yield max(previous + 1, start - _OVERLAP), start, end, min(boundary, end + _OVERLAP) + 1


def _collect_spans(
    marginals: Array,
    lower: int,
    first_start: int,
    start_limit: int,
    upper: int,
    is_required: Array,
    spans: Array,
    probabilities: Array,
    count: int,
) -> int:
    """Append the spans of one window to the first `count` of `spans`, and return the new count."""
    size = len(is_required)
    for k in range(1, size):
        threshold = MIN_PROBABILITY
        if is_required[k]:
            presence = _MIN_PRESENCE
            for t in range(upper - lower):
                presence += marginals[t, BEGINS * size + k]
            if presence < 1:
                threshold *= presence
        for start in range(first_start - lower, start_limit - lower):
            # The posterior over tags is a Markov chain, so conditionals multiply.
            mass, end = marginals[start, BEGINS * size + k], start + 1
            while mass >= threshold:
                mass /= marginals[end - 1, k]
                probability = mass * marginals[end, ENDS * size + k]
                if probability >= threshold and count < len(probabilities):
                    spans[count, 0], spans[count, 1] = lower + start, lower + end
                    spans[count, 2], probabilities[count] = k, probability
                    count += 1
                mass *= marginals[end, CONTINUES * size + k]
                end += 1
    return count
