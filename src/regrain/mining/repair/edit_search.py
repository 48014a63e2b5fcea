"""Searches single edits that make a value more probable under the column's character model."""

import math
from collections.abc import Iterator

import numpy as np

from regrain.mining.detection.character_model import CharacterModel
from regrain.mining.detection.encoding import MaskedValues
from regrain.mining.detection.error_types import (
    ARBITRARY_CHARACTER_PROBABILITY,
    SUBSTITUTION_PROBABILITIES,
)

_MAX_SURPRISING_LOG_PROBABILITY = -4.5
_MIN_RELATIVE_SURPRISAL = 0.6  # of the worst character's, at which an earlier one is searched too
_WINDOW = 4  # characters before a surprise at which any edit is tried
_DELETION_WINDOW = 12  # a surplus character of a fixed-length run shows only at the run's end
_MIN_INSERTED_LOG_PROBABILITY = math.log(0.04)
_MIN_SUBSTITUTION_SCORE = math.log(1.5e-4)
_MAX_CHARACTERS = 2  # tried per offset, for substitution and for insertion
_MAX_SEARCHED_LENGTH = 200

_LOG_CHANNEL = np.full((128, 128), math.log(ARBITRARY_CHARACTER_PROBABILITY))
for (_intended, _written), _probability in SUBSTITUTION_PROBABILITIES.items():  # type: ignore[str-unpack]
    _LOG_CHANNEL[ord(_intended), ord(_written)] = math.log(_probability)


def iter_edits(
    model: CharacterModel, values: list[str], masked: MaskedValues, scores: np.ndarray
) -> Iterator[tuple[int, str]]:
    """Yield the index of a value and an edited copy, given the characters' log probabilities."""
    encoded, positions = masked.encoded, np.arange(len(scores))
    minima = np.minimum.reduceat(scores, encoded.starts)
    is_searched = minima < _MAX_SURPRISING_LOG_PROBABILITY
    is_searched &= encoded.ends - encoded.starts <= _MAX_SEARCHED_LENGTH
    distances = np.full(len(scores), len(scores) + _DELETION_WINDOW)
    for threshold in (minima, _MIN_RELATIVE_SURPRISAL * minima):
        surprises = np.where(scores <= threshold[encoded.owners], positions, len(scores))
        to_surprise = np.minimum.reduceat(surprises, encoded.starts)[encoded.owners] - positions
        distances = np.where(to_surprise >= 0, np.minimum(distances, to_surprise), distances)
    is_repeated = np.roll(encoded.code_points, -1) == encoded.code_points
    is_deleted = (distances <= _WINDOW) | ((distances <= _DELETION_WINDOW) & is_repeated)
    for index, offset in _list_locations(masked, is_deleted & is_searched[encoded.owners]):
        value = values[index]
        yield index, value[:offset] + value[offset + 1 :]
        if offset + 1 < len(value):
            yield index, value[:offset] + value[offset + 1] + value[offset] + value[offset + 2 :]

    is_in_window = (distances < _WINDOW) & is_searched[encoded.owners]
    if not len(window := np.flatnonzero(is_in_window)):
        return
    locations = _list_locations(masked, is_in_window)
    alphabet, predictions = model.predict_characters(masked, window)
    written = encoded.code_points[window, None]
    channel = _LOG_CHANNEL[np.minimum(alphabet, 127), np.minimum(written, 127)]
    substitutions = np.where((alphabet != written) & (written != 0), predictions + channel, -np.inf)
    for replaced_count, character_scores, min_score in (
        (1, substitutions, _MIN_SUBSTITUTION_SCORE),
        (0, predictions, _MIN_INSERTED_LOG_PROBABILITY),
    ):
        best = np.argsort(-character_scores, axis=1, kind="stable")[:, :_MAX_CHARACTERS]
        rows, ranks = np.nonzero(np.take_along_axis(character_scores, best, axis=1) > min_score)
        for row, code_point in zip(
            rows.tolist(), alphabet[best[rows, ranks]].tolist(), strict=True
        ):
            index, offset = locations[row]
            value = values[index]
            yield index, value[:offset] + chr(code_point) + value[offset + replaced_count :]


def _list_locations(masked: MaskedValues, is_selected: np.ndarray) -> list[tuple[int, int]]:
    owners, offsets = masked.encoded.owners[is_selected], masked.encoded.offsets[is_selected]
    return list(zip(owners.tolist(), offsets.tolist(), strict=True))
