"""Fits a multilayer perceptron with Adam, by the likelihood of groups of alternatives.

Each group is one value, and each of its rows one way in which the value may be wrong. The rows
compete, in a softmax, with the value being valid, whose logit is 0.
"""

from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize

from regrain.mining.detection.network import Network

_BATCH_SIZE = 512
_OFFSET_PENALTY = 8.0
_LEARNING_RATE = 0.004
_WEIGHT_DECAY = 0.4
_INPUT_NOISE = 0.15  # standard deviations; keeps a network from recognising single columns
_FIRST_DECAY, _SECOND_DECAY = 0.9, 0.995


@dataclass(frozen=True)
class Examples:
    features: np.ndarray  # per row
    is_target: np.ndarray  # per row: whether it agrees with the label; none does in a valid value
    sizes: np.ndarray  # per group: its row count
    weights: np.ndarray  # per group
    folds: np.ndarray  # per group

    @classmethod
    def concatenate(cls, parts: list[Self]) -> Self:
        return cls(
            *(np.concatenate([getattr(p, field.name) for p in parts]) for field in fields(cls))
        )


def fit_network(
    examples: Examples,
    held_out_fold: int | None,
    widths: tuple[int, ...],
    epoch_count: int,
    seed: int,
) -> Network:
    """Return a network with hidden layers of `widths`, fitted on all but `held_out_fold`."""
    rng = np.random.default_rng(seed)
    reference = examples.features[:: 1 + len(examples.features) // 50_000].astype(np.float32)
    mean, scale = reference.mean(axis=0), np.maximum(reference.std(axis=0), 0.25)
    shapes = list(pairwise((len(mean), *widths, 1)))
    parameters = [
        rng.normal(0, rows**-0.5, (rows, columns)).astype(np.float32) for rows, columns in shapes
    ]
    parameters += [np.zeros(columns, np.float32) for _, columns in shapes]
    weights, biases = parameters[: len(shapes)], parameters[len(shapes) :]
    moments = [[np.zeros_like(parameter) for parameter in parameters] for _ in range(2)]
    groups, starts = (
        np.flatnonzero(examples.folds != held_out_fold),
        np.cumsum(examples.sizes) - examples.sizes,
    )
    order = np.concatenate([rng.permutation(groups) for _ in range(epoch_count)])
    batches = np.array_split(order, len(order) // _BATCH_SIZE)
    noise = rng.normal(0, _INPUT_NOISE, (20_000, len(mean))).astype(np.float32)
    for step, batch in enumerate(batches, 1):
        sizes = examples.sizes[batch]
        batch_starts = np.cumsum(sizes) - sizes
        rows = np.repeat(starts[batch] - batch_starts, sizes) + np.arange(sizes.sum())
        noise_start = rng.integers(len(noise) - len(rows))
        inputs = (examples.features[rows] - mean) / scale
        activations = [inputs + noise[noise_start : noise_start + len(rows)]]
        for layer_weights, layer_biases in zip(weights, biases, strict=True):
            outputs = activations[-1] @ layer_weights + layer_biases
            activations.append(outputs if layer_weights is weights[-1] else np.maximum(outputs, 0))
        odds = np.exp(np.clip(activations.pop()[:, 0], -30, 30))
        target_odds = odds * examples.is_target[rows]
        errors = odds / np.repeat(1 + np.add.reduceat(odds, batch_starts), sizes)
        errors -= target_odds / np.repeat(np.add.reduceat(target_odds, batch_starts) + 1e-30, sizes)
        delta = (errors * np.repeat(examples.weights[batch], sizes)).astype(np.float32)[:, None]
        weight_gradients, bias_gradients = [], []
        for layer_weights, inputs in zip(weights[::-1], activations[::-1], strict=True):
            weight_gradients.insert(0, inputs.T @ delta)
            bias_gradients.insert(0, delta.sum(axis=0))
            if layer_weights is not weights[0]:
                delta = (delta @ layer_weights.T) * (inputs > 0)
        rate = _LEARNING_RATE * min(step / 100, 1 - step / (len(batches) + 1))
        gradients = [*weight_gradients, *bias_gradients]
        for parameter, gradient, first, second in zip(parameters, gradients, *moments, strict=True):
            first += (1 - _FIRST_DECAY) * (gradient - first)
            second += (1 - _SECOND_DECAY) * (gradient**2 - second)
            parameter *= 1 - rate * _WEIGHT_DECAY * (parameter.ndim > 1)
            parameter -= rate * first / (np.sqrt(second / (1 - _SECOND_DECAY**step)) + 1e-6)
    first_weights = weights[0] / scale[:, None]  # folds the standardization into the first layer
    return Network([first_weights, *weights[1:]], [biases[0] - mean @ first_weights, *biases[1:]])


def average_networks(networks: list[Network]) -> Network:
    """Return one network whose logit is the mean of those of `networks`."""
    first, *hidden, last = zip(*(network.weights for network in networks), strict=True)
    *biases, last_biases = zip(*(network.biases for network in networks), strict=True)
    return Network(
        [np.hstack(first), *(block_diag(*layer) for layer in hidden), np.vstack(last) / len(last)],
        [*map(np.hstack, biases), np.mean(last_biases, axis=0)],
    )


def fit_offsets(examples: Examples, logits: np.ndarray, held_out_fold: int | None) -> Network:
    """Return the linear model of the `examples`' features whose output best corrects `logits`."""
    starts = np.cumsum(examples.sizes) - examples.sizes
    weights = examples.weights * (examples.folds != held_out_fold)
    is_error = np.logical_or.reduceat(examples.is_target, starts)

    def compute_loss(parameters: np.ndarray) -> float:
        totals = np.logaddexp.reduceat(
            logits + examples.features @ parameters[1:] + parameters[0], starts
        )
        loss = weights @ (np.logaddexp(0, totals) - totals * is_error)
        return loss + _OFFSET_PENALTY * parameters @ parameters

    parameters = minimize(compute_loss, np.zeros(1 + examples.features.shape[1])).x
    return Network([parameters[1:, None]], [parameters[:1]])
