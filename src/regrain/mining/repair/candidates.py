"""Generates the candidate corrections of suspect values, with their named features."""

import math
import re
from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from regrain.mining.detection import misspellings
from regrain.mining.detection.encoding import MaskedValues
from regrain.mining.detection.error_types import Edit, ErrorType, find_edit
from regrain.mining.detection.misspellings import WORD, WordCorrection
from regrain.mining.detection.rare_masks import LEVELS
from regrain.mining.detection.value_features import FeatureExtractor, ValueBatch
from regrain.mining.repair.edit_search import iter_edits
from regrain.mining.repair.rewrites import generate_rewrites
from regrain.valuetypes.cluster_keys import compute_spelling_keys

_CLASS_NAMES = ("none", "digit", "letter", "space", "other")
FEATURE_NAMES = (
    *(f"edit.{error_type.name.lower()}" for error_type in ErrorType),
    *(f"edit.{side}_{name}" for side in ("written", "intended") for name in _CLASS_NAMES),
    *(
        f"edit.{name}"
        for name in ("channel", "size", "at_start", "at_end", "keeps_spelling", "is_foreign")
    ),
    *(f"candidate.{name}" for name in ("exists", "score", "posterior", "character_gain")),
    *(f"candidate.{name}" for name in ("min_log_probability", "count", "occurs", "is_suspect")),
    *(f"candidate.{name}" for name in ("is_violation", "context_count", "dependency_support")),
    *(f"candidate.{level}_fraction" for level in LEVELS[1:]),
    *misspellings.CHANGE_FEATURE_NAMES,
)
type Hint = tuple[str, int]  # the value that a dependency predicts, and the rows that have it

_MAX_CANDIDATES = 5
_MAX_SCORE_DEFICIT = 7.0  # nats behind the best candidate
_MIN_SCORE = -3.0
_TOKEN_END, _NEXT_TOKEN = re.compile(r"[^\W_]*"), re.compile(r"\W{1,2}\w+")


class Candidate(NamedTuple):
    """A correction of the suspect at `owner`. `corrected` is None for an unknown correction."""

    owner: int
    corrected: str | None
    edit: Edit | None
    score: float = 0.0  # noisy-channel log odds


def _replace_word(value: str, correction: WordCorrection) -> str:
    """Apply `correction` to `value`, in the letter case of the misspelt word."""

    def replace(match: re.Match[str]) -> str:
        word, new_word = match[0], correction.new_word
        if word.lower() != correction.word:
            return word
        return (
            new_word.upper()
            if word.isupper()
            else new_word.title()
            if word[0].isupper()
            else new_word
        )

    return WORD.sub(replace, value)


def _classify_text(text: str) -> int:
    if not text:
        return 0
    return 1 if text.isdecimal() else 2 if text.isalpha() else 3 if text.isspace() else 4


def find_changed_token(value: str, corrected: str, edit: Edit) -> tuple[int, int, int]:
    """Return the start of the alphanumeric token around `edit`, and its end in either value."""
    start = edit.offset
    while start and value[start - 1].isalnum():
        start -= 1
    tail = _TOKEN_END.match(value, edit.offset + len(edit.written))
    end = tail.end() if tail else len(value)
    return start, end, end + len(corrected) - len(value)


class CandidateGenerator:
    """Finds corrections by the statistics of `extractor`, without the values in `is_suspect`."""

    def __init__(self, extractor: FeatureExtractor, is_suspect: np.ndarray) -> None:
        self._extractor, self._words, column = extractor, extractor.words, extractor.column
        self._characters = extractor.characters.reweight(extractor.character_weights * ~is_suspect)
        self._counts = extractor.counts
        self._suspects = {column.values[index] for index in np.flatnonzero(is_suspect).tolist()}
        self._text = "\n".join(column.values).lower()
        self._padded_width = next(
            (len(v) for v in column.values if v[0] == "0" and v.isdecimal()), 0
        )
        # Good-Turing: new values are about as frequent as those that were seen once.
        self._log_novelty = math.log((column.counts[~is_suspect] == 1).sum() + 1)

    def generate_candidates(
        self, batch: ValueBatch, indices: list[int], hints: Mapping[str, Hint]
    ) -> tuple[list[Candidate], np.ndarray]:
        """Return the candidates of the `indices` of `batch` in order, and their `FEATURE_NAMES`.

        The first candidate of each suspect is the unknown correction.
        """
        values = [batch.values[index] for index in indices]
        masked = MaskedValues.from_values(values)
        character_scores = self._characters.score_characters(masked)
        value_scores = np.add.reduceat(character_scores, masked.encoded.starts).tolist()
        proposed, word_scores = self._propose_corrections(batch, indices, hints)
        for owner, corrected in iter_edits(self._characters, values, masked, character_scores):
            proposed.setdefault((owner, corrected), None)
        pairs = [pair for pair in proposed if pair[1].strip() and pair[1] != values[pair[0]]]
        corrected_masked = MaskedValues.from_values([corrected for _, corrected in pairs])
        scores, starts = (
            self._characters.score_characters(corrected_masked),
            corrected_masked.encoded.starts,
        )
        sums, minima = (f.reduceat(scores, starts).tolist() for f in (np.add, np.minimum))
        options: list[list[tuple[float, int, Edit]]] = [[] for _ in values]
        for index, pair in enumerate(pairs):
            owner, corrected = pair
            gain = sums[index] - value_scores[owner]
            if (count := self._counts.get(corrected, 0)) and count >= batch.counts[indices[owner]]:
                gain = max(
                    gain,
                    min(math.log(count) - self._log_novelty - value_scores[owner], gain + 8),
                    6.0,
                )
            is_hinted = values[owner] in hints and hints[values[owner]][0] == corrected
            if gain > 0 or pair in word_scores or is_hinted:
                edit = find_edit(values[owner], corrected, proposed[pair])
                score = max(gain + edit.log_probability, word_scores.get(pair, -math.inf))
                options[owner].append((max(score, 0) + 5 if is_hinted else score, index, edit))

        candidates: list[Candidate] = []
        rows: list[tuple[float, ...]] = []
        for owner, value_options in enumerate(options):
            candidates.append(Candidate(owner, None, None))
            value_options.sort(reverse=True)
            best_score = value_options[0][0] if value_options else 0.0
            min_score = max(best_score - _MAX_SCORE_DEFICIT, _MIN_SCORE)
            total = sum(math.exp(score - best_score) for score, _, _ in value_options)
            for score, index, edit in islice(value_options, _MAX_CANDIDATES):
                if score >= min_score:
                    candidates.append(Candidate(owner, pairs[index][1], edit, score))
                    posterior = score - best_score - math.log(total)
                    rows.append((posterior, sums[index] - value_scores[owner], minima[index]))
        return candidates, self._compute_features(values, candidates, rows, hints)

    def _propose_corrections(
        self, batch: ValueBatch, indices: list[int], hints: Mapping[str, Hint]
    ) -> tuple[dict[tuple[int, str], ErrorType | None], dict[tuple[int, str], float]]:
        """Return the corrections from other values, words and rewrites, and the words' scores."""
        values, column_values = [batch.values[i] for i in indices], self._extractor.column.values
        similar = self._extractor.neighbours.find_similar_values(values, batch.counts[indices])
        proposed: dict[tuple[int, str], ErrorType | None] = {}
        word_scores = {}
        for owner, (value, matches) in enumerate(
            zip(values, batch.matches[:, indices].T.tolist(), strict=True)
        ):
            for corrected, error_type in generate_rewrites(value).items():
                proposed[owner, corrected] = error_type
            if value.isdecimal() and len(value) < self._padded_width:
                proposed[owner, value.zfill(self._padded_width)] = ErrorType.LOST_ZEROS
            others = [*similar[owner], *(column_values[match] for match in matches if match >= 0)]
            for correction in batch.word_corrections.get(indices[owner], ())[:3]:
                others.append(_replace_word(value, correction))
                word_scores[owner, others[-1]] = correction.score
            for corrected in (*others, *hints.get(value, ())[:1]):
                proposed.setdefault((owner, corrected), None)
        return proposed, word_scores

    def _compute_features(
        self,
        values: list[str],
        candidates: list[Candidate],
        score_rows: list[tuple[float, ...]],
        hints: Mapping[str, Hint],
    ) -> np.ndarray:
        features = np.zeros((len(candidates), len(FEATURE_NAMES)), np.float32)
        known = [
            (c.owner, c.corrected, c.edit, c.score) for c in candidates if c.corrected and c.edit
        ]
        if not known:
            return features
        texts = [corrected for _, corrected, _, _ in known]
        value_keys, keys = compute_spelling_keys(values), compute_spelling_keys(texts)
        violations = self._extractor.column.value_type.find_violations(texts)
        fractions = self._extractor.masks.compute_log_fractions(MaskedValues.from_values(texts))
        rows, categories = [], []
        for index, (owner, corrected, edit, score) in enumerate(known):
            value, count, hint = (
                values[owner],
                self._counts.get(corrected, 0),
                hints.get(values[owner]),
            )
            posterior, gain, min_log_probability = score_rows[index]
            context_count, word_change = self._describe_word_change(value, corrected, edit)
            categories.append(
                (edit.error_type, *map(_classify_text, (edit.written, edit.intended)))
            )
            rows.append(
                (
                    edit.log_probability,
                    math.log(len(edit.written) + len(edit.intended)),
                    edit.offset == 0,
                    edit.offset + len(edit.written) == len(value),
                    keys[index] == value_keys[owner],
                    self._extractor.misplacement.is_foreign(edit.written),
                    1.0,
                    math.asinh(score / 4),
                    posterior,
                    math.asinh(gain / 4),
                    min_log_probability,
                    math.log1p(count),
                    count > 0,
                    corrected in self._suspects,
                    corrected in violations,
                    math.log1p(context_count),
                    math.log1p(hint[1]) if hint and hint[0] == corrected else 0.0,
                    *fractions[1:, index],
                    *word_change,
                )
            )
        is_known = np.flatnonzero([candidate.edit is not None for candidate in candidates])
        first_columns = np.array([0, len(ErrorType), len(ErrorType) + len(_CLASS_NAMES)])
        features[is_known[:, None], np.array(categories) + first_columns] = 1
        features[is_known, -len(rows[0]) :] = rows
        return features

    def _describe_word_change(
        self, value: str, corrected: str, edit: Edit
    ) -> tuple[int, tuple[float, ...]]:
        """Return how often the corrected token occurs with a neighbour, and its features."""
        start, end, new_end = find_changed_token(value, corrected, edit)
        word, new_word = value[start:end].lower(), corrected[start:new_end].lower()
        if word == new_word or not WORD.fullmatch(new_word):
            return 0, misspellings.NO_CHANGE
        before = _NEXT_TOKEN.match(corrected[:start][::-1])
        after = _NEXT_TOKEN.match(corrected, new_end)
        bigrams = (before and before[0][::-1] + new_word, after and new_word + after[0])
        count = sum(self._text.count(bigram.lower()) for bigram in bigrams if bigram)
        return count, self._words.describe_change(word, new_word)
