"""Feature templates: a token's spelling, neighbours, shape, layout and repetitions.

A template gives each token one hashed value, and never crosses a document boundary. Model files
store these values, so changing a template requires a new format version.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from regrain.extraction.features import lexicon as classes
from regrain.extraction.features import tokenizer as kinds
from regrain.extraction.features.hash_index import factorize_keys
from regrain.extraction.features.lexicon import ClassifiedTokens, Lexicon
from regrain.extraction.features.tokenizer import JOINED, LINE, Array, hash_arrays, hash_runs

_YEAR, _ABBREVIATING_DOT = -1, -2
_BUILT_IN_TEMPLATES, _LIST_TEMPLATES = 33, 2


class FeatureGroup(NamedTuple):
    """The name of a group of templates, and their relative learning rate."""

    name: str
    learning_rate_factor: float = 1.0


WORDS, LISTS, BEFORE, AFTER = map(FeatureGroup, ("words", "lists", "before", "after"))
SHAPE, LAYOUT, REPEATS, BIAS = map(FeatureGroup, ("shape", "layout", "repeats", "bias"))
SPACING = FeatureGroup("spacing", learning_rate_factor=4.0)

type _Templates = Iterator[tuple[FeatureGroup, list[Array]]]


def iter_features(batch: ClassifiedTokens) -> Iterator[tuple[FeatureGroup, Array]]:
    """Yield each template's group and hashed values for `batch`, in a fixed order."""
    context = _TokenContext(batch)
    yield BIAS, hash_arrays(np.zeros(len(batch.tokens), np.int64))
    lexical = chain(context.iter_spelling(), context.iter_neighbours(), context.iter_shapes())
    for group, parts in chain(lexical, context.iter_layout(), context.iter_repeats()):
        yield group, hash_arrays(*parts)
    if batch.lexicon.lists:
        user_classes = batch.user_classes
        yield LISTS, hash_arrays(user_classes)
        yield LISTS, hash_arrays(user_classes[context.previous_word], user_classes)


def count_templates(lexicon: Lexicon) -> int:
    return _BUILT_IN_TEMPLATES + (_LIST_TEMPLATES if lexicon.lists else 0)


class _Segments:
    """A partition of the tokens into segments, such as lines, given a mask of their starts."""

    def __init__(self, is_start: Array) -> None:
        self.starts = np.flatnonzero(is_start)
        self.index = np.cumsum(is_start) - 1
        self.first = self.starts[self.index]
        self.last = np.append(self.starts[1:], len(is_start))[self.index] - 1

    def count_tokens(self, mask: Array) -> Array:
        """Return the number of tokens of `mask` in each token's segment."""
        return np.asarray(np.add.reduceat(mask.astype(np.int64), self.starts)[self.index])


def _shift_right(values: Array) -> Array:
    return np.concatenate((values[:1], values[:-1]))


def _quantize(counts: Array) -> Array:
    """Bin `counts` by powers of two: 0, 1, 2 to 3, 4 to 7 and so on."""
    return np.asarray(np.frexp(counts)[1])


class _TokenContext:
    def __init__(self, batch: ClassifiedTokens) -> None:
        self.tokens = tokens = batch.tokens
        kind, gap = tokens.kind, tokens.gap
        self.indices = indices = np.arange(len(tokens))
        self.is_boundary, self.is_number = kind == kinds.BOUNDARY, kind == kinds.NUMBER
        self.is_punctuation = is_punctuation = kind == kinds.PUNCTUATION
        self.is_alphabetic = ~(is_punctuation | self.is_number | self.is_boundary)
        self.next = indices + ~self.is_boundary
        self.second_previous = _shift_right(indices - ~self.is_boundary)
        self.previous_word = self._find_previous(~is_punctuation)
        word_indices = np.where(is_punctuation, len(indices), indices)
        self.next_word = np.minimum.accumulate(word_indices[::-1])[::-1]
        self.spacing = np.where(gap == kinds.WIDE, kinds.SPACE, gap)
        self.chunks, self.lines = _Segments(gap != JOINED), _Segments(gap >= LINE)

        follows_letter = _shift_right((tokens.length == 1) & (kind < kinds.NUMBER))
        is_abbreviation = (tokens.first_character == ord(".")) & (gap == JOINED) & follows_letter
        built_in = batch.built_in_classes
        is_date_word = (built_in == classes.MONTH) | (built_in == classes.WEEKDAY)
        self.word = np.where(is_date_word, built_in, tokens.word)
        self.word[is_abbreviation] = _ABBREVIATING_DOT
        self.shape = np.where(self.is_punctuation, self.word, self._compute_shapes())
        self.shape[built_in == classes.FUNCTION_WORD] = 8 * classes.FUNCTION_WORD + kinds.BOUNDARY
        self.family = np.where(self.is_alphabetic, kinds.LOWER, kind)
        self.coarse_shape = np.where(self.is_punctuation, self.word, self.family)
        self.sized_shape = hash_arrays(self.coarse_shape, np.minimum(tokens.length, 5))
        self.term = np.where(self.is_number, self.shape, self.word)
        self.line_head = self.term[self.lines.first]

    def _find_previous(self, mask: Array) -> Array:
        """Return the index of the last token of `mask`, or boundary, before each token."""
        indices = np.where(mask | self.is_boundary, self.indices, 0)
        return _shift_right(np.maximum.accumulate(indices))

    def _compute_shapes(self) -> Array:
        tokens, kind, length = self.tokens, self.tokens.kind, self.tokens.length
        shape = kind + 8 * np.minimum(length, 6) * self.is_number
        four_digit = np.flatnonzero(self.is_number & (length == 4))
        offsets = tokens.character_offset[four_digit]
        century = 10 * tokens.characters[offsets] + tokens.characters[offsets + 1] - 11 * ord("0")
        shape[four_digit[(century == 19) | (century == 20)]] = _YEAR
        # Case is uninformative in a single-case document, so token length replaces it.
        documents = _Segments(tokens.gap >= kinds.START)
        upper_count = documents.count_tokens((kind > kinds.LOWER) & (kind < kinds.NUMBER))
        lower_count = documents.count_tokens((kind == kinds.LOWER) | (kind == kinds.CAPITALISED))
        is_caseless = (upper_count * lower_count == 0) & self.is_alphabetic
        by_length = np.array([0, kinds.INITIAL, kinds.UPPER, kinds.CAPITALISED])
        return np.where(is_caseless, by_length[np.minimum(length, 3)], shape)

    def iter_spelling(self) -> _Templates:
        tokens, chunks, suffix = self.tokens, self.chunks, self.tokens.hash_suffix(2)
        yield WORDS, [self.word]
        yield WORDS, [tokens.first_character, tokens.hash_suffix(1)]
        yield WORDS, [tokens.hash_prefix(2)]
        yield WORDS, [tokens.hash_prefix(3)]
        yield WORDS, [suffix]
        yield WORDS, [self.term[np.minimum(self.next_word[chunks.first], chunks.last)]]
        yield BEFORE, [suffix[self.previous_word]]

    def iter_neighbours(self) -> _Templates:
        term, gap = self.term, self.tokens.gap
        yield BEFORE, [_shift_right(term), gap >= LINE]
        yield BEFORE, [term[self.previous_word]]
        yield BEFORE, [term[self.second_previous], _shift_right(term)]
        yield BEFORE, [self.sized_shape[self.previous_word], self.sized_shape[self.next_word]]
        last_number = self._find_previous(self.is_number)
        distance = self.chunks.index - self.chunks.index[last_number]
        yield BEFORE, [self.shape[last_number], _quantize(np.minimum(distance, 8))]
        yield AFTER, [term[self.next_word[self.next]]]
        yield AFTER, [gap[self.next], self.is_punctuation[self.next]]

    def iter_shapes(self) -> _Templates:
        shape, coarse_shape, spacing = self.shape, self.coarse_shape, self.spacing
        yield SHAPE, [shape]
        yield SHAPE, [_shift_right(shape), spacing, shape]
        yield SHAPE, [shape[self.previous_word], spacing, shape[self.next_word]]
        yield SHAPE, [self.sized_shape[self.second_previous], _shift_right(coarse_shape), spacing]
        yield SHAPE, [hash_runs(shape, self.chunks.starts)[np.maximum(self.chunks.index - 1, 0)]]
        yield SPACING, [spacing]
        yield SPACING, [_shift_right(coarse_shape), spacing, coarse_shape]
        yield SPACING, [_shift_right(self.family), spacing, self.family]

    def iter_layout(self) -> _Templates:
        tokens, lines, chunk = self.tokens, self.lines, self.chunks.index
        yield LAYOUT, [self.line_head]
        word_count = lines.count_tokens(~self.is_punctuation)
        lower_thirds = 3 * lines.count_tokens(tokens.kind == kinds.LOWER) // (word_count + 1)
        yield LAYOUT, [_quantize(word_count), lower_thirds, lines.count_tokens(self.is_number) > 0]
        chunk_offset = chunk - chunk[lines.first]
        yield LAYOUT, [_quantize(chunk_offset)]
        yield LAYOUT, [_quantize(chunk[lines.last] - chunk)]
        lower, upper = tokens.boundaries[tokens.document], tokens.boundaries[tokens.document + 1]
        yield LAYOUT, [_quantize(lines.index - lines.index[lower])]
        yield LAYOUT, [6 * (self.indices - lower) // (upper - lower)]
        follows_punctuation = _shift_right(self.is_punctuation) & (tokens.gap != JOINED)
        phrases = _Segments((tokens.gap >= LINE) | follows_punctuation)
        since, until = chunk - chunk[phrases.first], chunk[phrases.last] - chunk
        yield LAYOUT, [np.minimum(since, 2), np.minimum(until, 2)]
        stop = self._find_previous(self.is_punctuation | (tokens.gap[self.next] >= LINE))
        yield LAYOUT, [self.word[stop] * self.is_punctuation[stop]]

    def iter_repeats(self) -> _Templates:
        """Yield whether a word or bigram repeats, and the line head of its first occurrence."""
        word, document = self.word, self.tokens.document
        unigrams, _ = factorize_keys(hash_arrays(word, document))
        bigrams, first_indices = factorize_keys(hash_arrays(_shift_right(word), word, document))
        word_repeats = (np.bincount(unigrams)[unigrams] > 1) & (self.is_alphabetic | self.is_number)
        bigram_repeats = (np.bincount(bigrams)[bigrams] > 1) & ~self.is_boundary
        yield REPEATS, [word_repeats, bigram_repeats, bigram_repeats[self.next], self.tokens.kind]
        first = first_indices[bigrams]
        earlier_head = np.where((first < self.indices) & bigram_repeats, self.line_head[first], 0)
        yield REPEATS, [earlier_head]
