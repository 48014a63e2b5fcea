"""Finds misspelled words and values by edit distance, column frequency and word frequency."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import batched, islice

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from regrain.mining.detection.deletion_index import DeletionIndex
from regrain.mining.detection.encoding import EncodedValues
from regrain.mining.detection.lexicon import Lexicon, select_lexicon
from regrain.rewriting.clustering.links import Link, Spellings

MISSPELLING = "a rare spelling within two edits"
_MIN_WORD_LENGTH, _MAX_WORD_LENGTH = 4, 40
_MIN_LENGTH_FOR_TWO_EDITS = 8
_MIN_REAL_WORD_ZIPF = 2.7  # common misspellings occur in the lexicon below this frequency
_MIN_COMMON_WORD_ZIPF = 4.0
_MIN_ZIPF_DIFFERENCE = 1.5
_MIN_COUNT_RATIO = 5  # of two spellings that the lexicon does not tell apart
_MIN_DOMINANT_COUNT_RATIO = 20
_MAX_FREQUENT_VALUE_COUNT = 64
_MIN_FREQUENT_VALUE_LENGTH = 5
_LANGUAGE_SAMPLE_SIZE = 500
_BATCH_SIZE = 20_000
_ROMAN_NUMERAL = re.compile("[ivx]+")


def find_word_corrections(spellings: Spellings) -> dict[str, str]:
    """Return the column's misspelled words, each with the column's word that corrects it."""
    counts: Counter[str] = Counter()
    for words, count in zip(spellings.words, spellings.counts, strict=True):
        if len(words) > 1 and not _is_prose(words):
            continue
        for word in words:
            if _MIN_WORD_LENGTH <= len(word) <= _MAX_WORD_LENGTH and word.isalpha():
                counts[word] += count
    vocabulary = sorted(counts, key=counts.__getitem__, reverse=True)
    if len(vocabulary) < 2:
        return {}
    variants, targets = _find_neighbours(vocabulary)
    if not len(variants):
        return {}
    lexicon = _select_lexicon(spellings)
    word_counts = np.array([counts[word] for word in vocabulary], float)
    is_known = np.array([word in lexicon.zipfs for word in vocabulary])
    is_rare = word_counts[targets] >= _MIN_COUNT_RATIO * word_counts[variants]
    is_candidate = is_rare | is_known[targets] | is_known[variants]
    indices = zip(variants[is_candidate].tolist(), targets[is_candidate].tolist(), strict=True)
    pairs = ((vocabulary[variant], vocabulary[target]) for variant, target in indices)
    corrections: dict[str, str] = {}
    for pair in pairs:
        if pair[0] in corrections or not _is_within_edit_limit(*pair):
            continue
        for word, correction in (pair, pair[::-1]):
            is_free = word not in corrections and correction not in corrections
            if is_free and _is_misspelling(word, correction, counts, lexicon):
                corrections[word] = correction
    return corrections


def _is_prose(words: tuple[str, ...]) -> bool:
    """Return whether `words` are mostly alphabetic, unlike the fragments of a hash or code."""
    return len(words) < 4 or 3 * sum(map(str.isalpha, words)) > 2 * len(words) - 3


def _find_neighbours(vocabulary: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of words and of more frequent words with a common deletion key."""
    index, pairs = DeletionIndex(vocabulary), [np.zeros(0, int)]
    for start in range(0, len(vocabulary), _BATCH_SIZE):
        batch = EncodedValues.from_values(vocabulary[start : start + _BATCH_SIZE])
        queries, entries = index.find_neighbours(batch)
        codes = (queries + start) * len(vocabulary) + entries
        pairs.append(np.unique(codes[queries + start != entries]))
    return np.divmod(np.concatenate(pairs), len(vocabulary))


def _select_lexicon(spellings: Spellings) -> Lexicon:
    sample = islice(spellings.words, _LANGUAGE_SAMPLE_SIZE)
    return select_lexicon({word for words in sample for word in words if word.isalpha()})


def _is_within_edit_limit(word: str, correction: str) -> bool:
    limit = 2 if min(len(word), len(correction)) >= _MIN_LENGTH_FOR_TWO_EDITS else 1
    return bool(OSA.distance(word, correction, score_cutoff=limit) <= limit)


def _is_misspelling(word: str, correction: str, counts: Counter[str], lexicon: Lexicon) -> bool:
    zipf, correction_zipf = lexicon.zipfs.get(word, 0), lexicon.zipfs.get(correction, 0)
    if zipf >= _MIN_REAL_WORD_ZIPF or _ROMAN_NUMERAL.fullmatch(word):
        return False
    is_rare = counts[correction] >= _MIN_COUNT_RATIO * counts[word]
    if word[0] != correction[0] and not (is_rare and _is_initial_typo(word, correction, lexicon)):
        return False
    if OSA.distance(word, correction) > 1:
        return is_rare and not zipf and bool(correction_zipf)
    if correction_zipf >= max(zipf, _MIN_ZIPF_DIFFERENCE) + _MIN_ZIPF_DIFFERENCE:
        return counts[correction] >= counts[word]
    return is_rare and not zipf and len(correction) > _MIN_WORD_LENGTH


def _is_initial_typo(word: str, correction: str, lexicon: Lexicon) -> bool:
    """Return whether a different first letter is an error. Names often differ in just that."""
    is_common = lexicon.zipfs.get(correction, 0) >= _MIN_COMMON_WORD_ZIPF
    return word not in lexicon.zipfs and (is_common or len(word) != len(correction))


def link_to_frequent_values(spellings: Spellings) -> Iterator[Link]:
    """Yield links from rare values to far more frequent values within two edits.

    This finds the errors that words alone do not show: those in short words and across spaces.
    """
    keys, counts = spellings.keys, spellings.counts
    targets = [
        index
        for index, key in enumerate(keys[:_MAX_FREQUENT_VALUE_COUNT])
        if counts[index] >= _MIN_DOMINANT_COUNT_RATIO * counts[-1]
        and len(key) >= _MIN_FREQUENT_VALUE_LENGTH
        and not key.isdigit()
    ]
    if not targets:
        return
    target_keys, lexicon = [keys[target] for target in targets], None
    for batch in batched(range(len(keys)), _BATCH_SIZE, strict=False):
        batch_keys = keys[batch[0] : batch[-1] + 1]
        distances = cdist(batch_keys, target_keys, scorer=OSA.distance, score_cutoff=2)
        for row, column in np.argwhere(distances <= 2).tolist():
            variant, target = batch[row], targets[column]
            is_rare = counts[target] >= _MIN_DOMINANT_COUNT_RATIO * counts[variant]
            if is_rare and _is_within_edit_limit(keys[variant], keys[target]):
                lexicon = lexicon or _select_lexicon(spellings)
                if _has_typo(spellings.words[variant], spellings.words[target], lexicon):
                    yield Link(variant, target, MISSPELLING)


def _has_typo(words: tuple[str, ...], target_words: tuple[str, ...], lexicon: Lexicon) -> bool:
    """Return whether `words` differ from `target_words` in letters only, and by a non-word."""
    numbers, target_numbers = ([w for w in x if not w.isalpha()] for x in (words, target_words))
    if numbers != target_numbers or not (words and target_words):
        return False
    added, removed = set(words) - set(target_words), set(target_words) - set(words)
    if (
        removed
        and max(map(len, removed)) < _MIN_WORD_LENGTH
        and not all(
            lexicon.zipfs.get(word, 0) >= _MIN_COMMON_WORD_ZIPF and len(word) > 1
            for word in removed
        )
    ):
        return False  # a short word that is not a common one is a code
    text = "".join(word for word in words if word in added)
    target_text = "".join(word for word in target_words if word in removed)
    if not (text and target_text and _is_within_edit_limit(text, target_text)):
        return False
    if words[0][0] != target_words[0][0] and not _is_initial_typo(
        words[0], target_words[0], lexicon
    ):
        return False
    if len(text) > 1 and sorted(text) == sorted(target_text) and len(words) > 2:  # `fo` for `of`
        return lexicon.zipfs.get(text, 0) < lexicon.zipfs.get(target_text, 0) - _MIN_ZIPF_DIFFERENCE
    max_zipf = _MIN_REAL_WORD_ZIPF if OSA.distance(text, target_text) < 2 else 0
    return any(
        lexicon.zipfs.get(word, 0) <= max_zipf and not _ROMAN_NUMERAL.fullmatch(word)
        for word in added
    )
