"""Applies the fitted networks of `weights.json`, which benchmarks/detector/fit.py writes."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

WEIGHTS_PATH = Path(__file__).with_name("weights.json")
_MAX_BLOCK_MULTIPLICATIONS = 1 << 18  # OpenBLAS starts threads for a larger matrix product
_weights: dict[str, Any] = {}


@dataclass(frozen=True)
class Network:
    """A multilayer perceptron with ReLU units, from named features to log odds."""

    weights: Sequence[np.ndarray]
    biases: Sequence[np.ndarray]

    def compute_logits(self, features: np.ndarray) -> np.ndarray:
        """Return the log odds for each row of `features`."""
        # Small blocks of rows stay in one thread. Synchronising threads costs more than it saves.
        row_count, feature_count = features.shape
        block_size = max(1, _MAX_BLOCK_MULTIPLICATIONS // max(layer.size for layer in self.weights))
        activations = np.zeros((-(-row_count // block_size), block_size, feature_count), np.float32)
        activations.reshape(-1, feature_count)[:row_count] = features
        for index, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            inputs = np.maximum(activations, 0) if index else activations
            activations = inputs @ weights + biases
        return activations[..., 0].ravel()[:row_count]


def load_weights(path: Path = WEIGHTS_PATH) -> None:
    """Use the networks in the file at `path` in this process, as cross-validation needs."""
    _weights.update(json.loads(path.read_bytes()))
    load_network.cache_clear()


@cache
def load_network(name: str, feature_names: tuple[str, ...]) -> Network:
    """Return the network `name`, with its inputs in the order of `feature_names`."""
    if not _weights:
        load_weights()
    network = _weights[name]
    first_layer = [network["inputs"][feature_name] for feature_name in feature_names]
    weights = [np.array(layer, np.float32) for layer in (first_layer, *network["layers"])]
    return Network(weights, [np.array(biases, np.float32) for biases in network["biases"]])
