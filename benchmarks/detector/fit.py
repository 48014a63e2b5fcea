"""Fits the detector's networks, writes weights.json, and scores them on held-out tables.

    python benchmarks/detector/fit.py [--folds N]

It needs the data that REGRAIN_DATA names (see docs/figures.md). It ends with the
scores of `tables.py detection repair`, each table under networks that never saw its portal.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

sys.path.insert(0, str(Path(__file__).parents[1] / "scorers"))

import tables
from bounds import report_metrics
from optimizer import Examples, average_networks, fit_network, fit_offsets
from training_tables import TrainingTable, assign_fold, iter_training_tables

from regrain.mining.column_analysis import ColumnAnalysis
from regrain.mining.detection.error_model import ErrorModel
from regrain.mining.detection.misspellings import Vocabulary
from regrain.mining.detection.network import WEIGHTS_PATH, Network, load_weights
from regrain.mining.detection.posterior import CALIBRATION_INDICES, NETWORK_FEATURES, Screener
from regrain.mining.detection.value_features import FEATURE_NAMES, FeatureExtractor
from regrain.quality.fit_inputs import build_fit_inputs
from regrain.storage.table import Column

_ARCHITECTURES = {  # the hidden widths, the epochs and the size of the ensemble
    "format": ((32, 16), 6, 1),
    "screening": ((48, 16), 7, 1),
    "decision": ((40, 16), 9, 3),
}
_EASY_NEGATIVES_PER_COLUMN, _HARD_NEGATIVES_PER_COLUMN = 15, 40
_WRONG_LABEL_WEIGHT = 2.0  # the labels miss many errors, which count as valid values
_MAX_LABELS_PER_COLUMN = 20  # more labelled errors of one column share this weight


def analyze_table(table: TrainingTable) -> tuple[list[ColumnAnalysis], Vocabulary]:
    columns = [Column(name) for name in table.cells]
    inputs, _ = build_fit_inputs(pl.DataFrame(table.cells), columns, columns, {})
    analyses = [analysis for pair in inputs if (analysis := ColumnAnalysis(*pair)).values]
    return analyses, Vocabulary.from_columns(a.values for a in analyses)


def label_values(
    table: TrainingTable, analysis: ColumnAnalysis, values: list[str]
) -> tuple[list[tables.Annotation], np.ndarray]:
    """Return the label and the weight of each of `values`. Unreliable labels have the weight 0."""
    labels = [table.get_label(analysis.options.column_name, value) for value in values]
    kinds = np.array([label.label for label in labels])
    is_natural_error = np.isin(kinds, ("wrong", "variant"))
    weights = np.where(
        is_natural_error, min(1, _MAX_LABELS_PER_COLUMN / max(1, is_natural_error.sum())), 1.0
    )
    weights[kinds == "wrong"] *= _WRONG_LABEL_WEIGHT
    is_certain = np.array([value in analysis.certain_errors for value in values])
    weights[(kinds == "unsure") | (is_certain & (kinds != "planted"))] = 0
    return labels, weights * table.weight


def discount_unlabelled(
    table: TrainingTable, features: np.ndarray, is_error: np.ndarray, weights: np.ndarray
) -> None:
    """Return the label and the weight of each of `values`. An unreliable label weighs 0."""
    if table.labelled is None:
        for name, factor in (("variants.exists", 0.0), ("words.exists", 0.2)):
            weights[(features[:, FEATURE_NAMES.index(name)] > 0) & ~is_error] *= factor


def iter_value_examples(table: TrainingTable, fold: int) -> Iterator[Examples]:
    """Yield every erroneous value of `table`, and a weighted sample of the valid ones."""
    rng = np.random.default_rng(0)
    analyses, vocabulary = analyze_table(table)
    tails = [FEATURE_NAMES.index(f"masks.{level}.tail") for level in ("value", "mask", "template")]
    flags = [
        FEATURE_NAMES.index(f"{group}.exists") for group in ("neighbours", "variants", "words")
    ] + [FEATURE_NAMES.index("table.has_core")]
    for analysis in analyses:
        features = FeatureExtractor(analysis.column_values, vocabulary).compute_batch().features
        labels, weights = label_values(table, analysis, analysis.values)
        is_error = np.array([label.label != "valid" for label in labels])
        discount_unlabelled(table, features, is_error, weights)
        is_hard = (features[:, tails].min(axis=1) < -2.5) | features[:, flags].any(axis=1)
        is_hard |= features[:, FEATURE_NAMES.index("characters.rank")] < -3
        rates = np.where(
            is_hard,
            _HARD_NEGATIVES_PER_COLUMN / (is_hard.sum() + 1),
            _EASY_NEGATIVES_PER_COLUMN / ((~is_hard).sum() + 1),
        )
        rates = np.where(is_error, 1, np.minimum(rates * table.weight, 1))
        kept = (rng.random(len(rates)) < rates) & (weights > 0)
        ones = np.ones(kept.sum(), int)
        yield Examples(features[kept], is_error[kept], ones, (weights / rates)[kept], fold * ones)


def iter_candidate_examples(
    table: TrainingTable, fold: int, screening: Network
) -> Iterator[Examples]:
    """Yield the candidates of the suspects that `screening` finds in `table`."""
    analyses, vocabulary = analyze_table(table)
    evidence, error_models = [], []
    for analysis in analyses:
        screener = Screener(analysis.column_values, vocabulary, analysis.known_errors, screening)
        evidence.append(screener.screen_values(analysis.options.hints))
        error_models.append(screener.estimate_error_model(evidence[-1]))
    table_model = ErrorModel.from_columns(error_models)
    for analysis, batches, error_model in zip(analyses, evidence, error_models, strict=True):
        for batch in batches:
            labels, weights = label_values(table, analysis, batch.values)
            is_error = np.array([label.label != "valid" for label in labels])
            discount_unlabelled(table, batch.features, is_error, weights)
            is_target = []
            for label, start, end in zip(labels, batch.bounds, batch.bounds[1:], strict=False):
                hits = [
                    candidate.corrected == label.expected
                    for candidate in batch.candidates[start + 1 : end]
                ]
                if label.label == "valid" or label.expected is None:
                    is_target += [label.label != "valid"] * (end - start)
                else:
                    is_target += [not any(hits), *hits]
            features = batch.compute_decision_features(error_model, table_model)
            yield Examples(
                features,
                np.array(is_target),
                np.diff(batch.bounds),
                weights,
                np.full(len(labels), fold),
            )


def reweight_errors(examples: Examples) -> None:
    """Discount errors that only add ordinary words to a value, as many valid names do.

    Emphasise the only error of a column of numbers or codes: planting makes few of them.
    """

    def get_feature(name: str) -> np.ndarray:
        return examples.features[:, NETWORK_FEATURES["decision"].index(name)]

    is_ambiguous = (
        examples.is_target
        & (get_feature("edit.added_text") > get_feature("edit.is_foreign"))
        & (get_feature("masks.rarest_class") > np.log(0.05))
    )
    starts = np.cumsum(examples.sizes) - examples.sizes
    examples.weights[np.logical_or.reduceat(is_ambiguous, starts)] *= 0.1
    is_alone = (
        examples.is_target
        & (get_feature("prior.column_errors") < 0)
        & (get_feature("masks.digit_fraction") > 0.3)
        & (get_feature("masks.template.fraction") + get_feature("masks.last_run.fraction") < -3.5)
    )
    examples.weights[np.logical_or.reduceat(is_alone, starts)] *= 4


def fit_named_network(name: str, examples: Examples, held_out_fold: int | None) -> Network:
    if name == "format":  # its features are the first of the screening network's
        features = examples.features[:, : len(NETWORK_FEATURES[name])]
        examples = replace(examples, features=features)
    widths, epoch_count, size = _ARCHITECTURES[name]
    return average_networks(
        [fit_network(examples, held_out_fold, widths, epoch_count, seed) for seed in range(size)]
    )


def add_calibration(
    networks: dict[int | None, dict[str, Network]], real_tables: list[tuple[TrainingTable, int]]
) -> None:
    """Give each fold's `networks` the offsets that fit the other folds' held-out `real_tables`."""
    parts = [
        (part, networks[fold]["decision"].compute_logits(part.features))
        for table, fold in real_tables
        for part in iter_candidate_examples(table, fold, networks[fold]["screening"])
    ]
    examples = Examples.concatenate([part for part, _ in parts])
    examples = replace(examples, features=examples.features[:, CALIBRATION_INDICES])
    logits = np.concatenate([logits for _, logits in parts])
    for fold, named_networks in networks.items():
        named_networks["calibration"] = fit_offsets(examples, logits, fold)


def write_weights(networks: dict[str, Network], path: Path) -> None:
    def to_list(array: np.ndarray) -> list:
        return np.round(array.astype(float), 3).tolist()

    content = {
        name: {
            "inputs": dict(zip(NETWORK_FEATURES[name], to_list(network.weights[0]), strict=True)),
            "layers": list(map(to_list, network.weights[1:])),
            "biases": list(map(to_list, network.biases)),
        }
        for name, network in networks.items()
    }
    path.write_text(json.dumps(content, separators=(",", ":")).replace('],"', '],\n"') + "\n")


def cross_validate(weight_paths: list[Path]) -> int:
    """Score each real table under the weights of its fold. Return the scorer's exit status."""

    class HeldOutTables(list):
        def __iter__(self) -> Iterator[tables.Table]:
            for table in super().__iter__():
                load_weights(weight_paths[assign_fold(table.name, len(weight_paths))])
                yield table

    held_out = HeldOutTables(tables.load_tables(tables.DATA_DIRECTORY))
    tasks = (tables.score_detection, tables.score_repair)
    return report_metrics([metric for task in tasks for metric in task(held_out, lambda *_: None)])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folds", type=int, default=4)
    fold_count = parser.parse_args().folds
    training = [(table, assign_fold(table.source, fold_count)) for table in iter_training_tables()]
    folds = [*range(fold_count), None]
    examples = Examples.concatenate([e for pair in training for e in iter_value_examples(*pair)])
    networks = {
        fold: {name: fit_named_network(name, examples, fold) for name in ("format", "screening")}
        for fold in folds
    }
    # Each table is screened by the network that did not see it, as a user's table will be.
    examples = Examples.concatenate(
        [
            part
            for table, fold in training
            for part in iter_candidate_examples(table, fold, networks[fold]["screening"])
        ]
    )
    reweight_errors(examples)
    for fold in folds:
        networks[fold]["decision"] = fit_named_network("decision", examples, fold)
    add_calibration(networks, [pair for pair in training if pair[0].is_original])
    with tempfile.TemporaryDirectory() as directory:
        paths = [Path(directory, f"{fold}.json") for fold in range(fold_count)]
        for fold, path in zip(folds, [*paths, WEIGHTS_PATH], strict=True):
            write_weights(networks[fold], path)
        return cross_validate(paths)


if __name__ == "__main__":
    raise SystemExit(main())
