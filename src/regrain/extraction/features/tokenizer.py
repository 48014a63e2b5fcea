"""Splits a batch of texts into runs of letters, runs of digits and punctuation characters.

A batch is a set of integer arrays, with a boundary token before, between and after the documents.
Words are hashes that ignore case and accents. No token depends on its batch.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]

# Character kinds. An _ATTACHED character, such as a combining accent, joins the previous one.
_UNSEEN, _LOWER, _UPPER, _DIGIT, _PUNCTUATION, _BOUNDARY, _SPACE, _BREAK, _ATTACHED = range(9)
# Token kinds, then the kinds of whitespace gap before a token.
BOUNDARY, LOWER, CAPITALISED, UPPER, INITIAL, NUMBER, PUNCTUATION = range(7)
JOINED, SPACE, WIDE, LINE, PARAGRAPH, START, FINISH = range(7)

_UNSPACED_SCRIPT = re.compile("CJK|IDEOGRAPHIC|HIRAGANA|KATAKANA|THAI|LAO|KHMER|MYANMAR")
_FIRST_UNSPACED_CODE = 0xE00

_HASH_MULTIPLIER = np.int64(0x9E3779B97F4A7C15 - 2**64)
_character_kinds = np.zeros(0x110000, np.uint8)  # filled on first use of each code point
_is_unspaced, _is_mark = np.zeros(0x110000, bool), np.zeros(0x110000, bool)
_folded_codes = np.zeros(0x110000, np.int32)


def hash_arrays(first: Array, *others: Array | int) -> Array:
    """Return an elementwise 64-bit hash. Model files store it, so it must never change."""
    hashes: Array = (first.astype(np.int64, copy=False) + 1) * _HASH_MULTIPLIER
    for other in others:
        hashes ^= hashes >> 29
        hashes += other
        hashes *= _HASH_MULTIPLIER
    return hashes


def hash_runs(values: Array, starts: Array) -> Array:
    """Return a hash of each run of `values`. `starts` has the first index of each run."""
    position = np.arange(len(values)) - np.repeat(starts, np.diff(starts, append=len(values)))
    return np.asarray(np.add.reduceat(hash_arrays(values, position, 0), starts))


def sum_ranges(values: Array, start: Array, end: Array) -> Array:
    prefix_sums = np.concatenate(([0], np.cumsum(values)))
    return np.asarray(prefix_sums[end] - prefix_sums[start])


def mask_ranges(start: Array, end: Array, size: int) -> Array:
    """Return a mask of the `size` indices that lie in one of the ranges from `start` to `end`."""
    changes = np.bincount(start, minlength=size + 1) - np.bincount(end, minlength=size + 1)
    return np.cumsum(changes[:size]) > 0


@dataclass(frozen=True)
class Tokens:
    texts: Sequence[str]
    boundaries: Array  # document d has the tokens between boundaries[d] and boundaries[d + 1]
    start: Array  # offsets in the token's own document
    end: Array
    kind: Array
    gap: Array
    word: Array
    length: Array
    characters: Array  # the case-folded code points of all tokens
    character_offset: Array  # the start of each token in `characters`

    def __len__(self) -> int:
        return len(self.word)

    @cached_property
    def document(self) -> Array:
        """Each token's document index. A boundary belongs to the document that it closes."""
        return np.concatenate(([0], np.arange(len(self.texts)).repeat(np.diff(self.boundaries))))

    def hash_prefix(self, size: int) -> Array:
        start, last = self.character_offset, self.length - 1
        return hash_arrays(*(self.characters[start + np.minimum(i, last)] for i in range(size)))

    def hash_suffix(self, size: int) -> Array:
        start, last = self.character_offset, self.length - 1
        return hash_arrays(*(self.characters[start + np.maximum(last - i, 0)] for i in range(size)))

    @cached_property
    def first_character(self) -> Array:
        """The code point of each token's first character."""
        return np.asarray(self.characters[self.character_offset])

    def is_any_of(self, characters: str) -> Array:
        return np.asarray(_build_lookup_table(characters).take(self.first_character, mode="clip"))

    def hash_ranges(self, start: Array, end: Array) -> Array:
        """Return a hash of the words in each token range from `start` to `end`."""
        return hash_arrays(sum_ranges(self.word, start, end), self.word[start], 0)

    def get_text(self, start: int, end: int) -> str:
        """Return the text of the tokens from `start` to `end`, with whitespace collapsed."""
        text = self.texts[int(self.document[start])][self.start[start] : self.end[end - 1]]
        return " ".join(text.split())


@cache
def _build_lookup_table(characters: str) -> Array:
    """Return a membership table by code point. Its last entry represents all higher ones."""
    table = np.zeros(ord(max(characters)) + 2, bool)
    table[list(map(ord, characters))] = True
    return table


def tokenize(texts: Sequence[str], splits_unspaced: bool = True) -> Tokens:
    """Tokenize `texts` as one batch.

    With `splits_unspaced`, each letter of a script without spaces is a token, with its marks.
    """
    codes = np.frombuffer(" ".join(["", *texts, ""]).encode("utf-32-le", "surrogatepass"), np.int32)
    kinds = _classify_codes(codes)
    boundary_offsets = np.cumsum([0, *(len(text) + 1 for text in texts)])
    kinds[boundary_offsets] = _BOUNDARY
    kinds[:-1][(codes[:-1] == ord("\r")) & (codes[1:] == ord("\n"))] = _ATTACHED

    offsets = np.flatnonzero(kinds != _ATTACHED)
    kinds = kinds[offsets]
    visible = np.flatnonzero(kinds <= _BOUNDARY)
    spaces = np.diff(visible, prepend=-1) - 1
    visible_kinds = kinds[visible]
    family = np.maximum(visible_kinds, _UPPER)
    is_start = (spaces > 0) | (family >= _PUNCTUATION)
    is_start[1:] |= family[1:] != family[:-1]
    if splits_unspaced and codes.max() >= _FIRST_UNSPACED_CODE:
        visible_codes = codes[offsets[visible]]
        is_unspaced = _is_unspaced[visible_codes]
        is_boundary = is_unspaced[1:] | is_unspaced[:-1]
        is_start[1:] |= is_boundary & ~_is_mark[visible_codes[1:]]
    starts = np.flatnonzero(is_start)
    length = np.diff(starts, append=len(visible))
    characters = _folded_codes[codes[offsets[visible]]]

    kind = _classify_tokens(visible_kinds, starts, length)
    boundaries = np.flatnonzero(kind == BOUNDARY)
    positions = visible[starts]
    breaks = np.diff(np.searchsorted(np.flatnonzero(kinds == _BREAK), positions), prepend=0)
    gap = np.where(breaks > 0, WIDE + np.minimum(breaks, 2), np.minimum(spaces[starts], WIDE))
    gap[boundaries[:-1] + 1] = START
    gap[boundaries] = FINISH

    base_offset = np.concatenate(([0], np.repeat(boundary_offsets[:-1] + 1, np.diff(boundaries))))
    start = offsets[positions]
    end = offsets[np.minimum(positions + length, len(offsets) - 1)]
    end -= (codes[end - 1] == ord("\r")) & (end > start)
    start, end, word = start - base_offset, end - base_offset, hash_runs(characters, starts)
    return Tokens(texts, boundaries, start, end, kind, gap, word, length, characters, starts)


def _classify_tokens(kinds: Array, starts: Array, length: Array) -> Array:
    first_kind = kinds[starts]
    kind = np.array([BOUNDARY, LOWER, CAPITALISED, NUMBER, PUNCTUATION, BOUNDARY])[first_kind]
    kind[(first_kind == _UPPER) & (kinds[starts + length - 1] == _UPPER)] = UPPER
    kind[(first_kind == _UPPER) & (length == 1)] = INITIAL
    return kind


def _classify_codes(codes: Array) -> Array:
    kinds: Array = _character_kinds[codes]
    if kinds.all():
        return kinds
    for code in set(codes[kinds == _UNSEEN].tolist()):
        character = chr(code)
        nfd = unicodedata.normalize("NFD", character.replace("’", "'"))
        is_accented = "\u0300" <= nfd[-1] <= "\u036f"
        _folded_codes[code] = ord(nfd.lower()[0]) if len(nfd) == 1 or is_accented else code
        _is_mark[code] = unicodedata.category(character)[0] == "M"
        _is_unspaced[code] = (character.isalpha() or _is_mark[code]) and bool(
            _UNSPACED_SCRIPT.search(unicodedata.name(character, ""))
        )
        _character_kinds[code] = _classify_character(character)
    return _character_kinds[codes]


def _classify_character(character: str) -> int:
    category = unicodedata.category(character)
    if character in "\n\r\v\f\x85\u2028\u2029":
        return _BREAK
    if character.isspace():
        return _SPACE
    if category == "Cf" or "\u0300" <= character <= "\u036f" or "\ufe00" <= character <= "\ufe0f":
        return _ATTACHED
    if category[0] in "LM":
        return _UPPER if character.isupper() else _LOWER
    return _DIGIT if category[0] == "N" else _PUNCTUATION
