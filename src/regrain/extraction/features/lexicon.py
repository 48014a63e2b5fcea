"""Lexical classes, and patterns of words and classes. All matching ignores case and accents.

A token's class is its kind, unless it is in a word list. The built-in lists hold only
domain-independent words that ten examples cannot cover: months, weekdays and function words.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property, lru_cache

import numpy as np

from regrain.extraction.features import tokenizer
from regrain.extraction.features.hash_index import KeyIndex
from regrain.extraction.features.tokenizer import Array, Tokens, hash_arrays, mask_ranges, tokenize

MODEL_VERSION = 2  # a model keeps the tokens and decoding steps of the version that trained it
_BUILT_IN_LISTS = {  # English, French, German and Spanish
    "month": """january february march april may june july august september october november
        december jan feb mar apr jun jul aug sep sept oct nov dec janvier février mars avril mai
        juin juillet août septembre octobre novembre janv févr avr juil décembre januar februar
        märz juni juli oktober dezember enero febrero marzo abril mayo junio julio agosto
        septiembre octubre noviembre diciembre""",
    "weekday": """monday tuesday wednesday thursday friday saturday sunday mon tue tues wed thu
        thur thurs fri sat sun lundi mardi mercredi jeudi vendredi samedi dimanche montag dienstag
        mittwoch donnerstag freitag samstag sonntag lunes martes miércoles jueves viernes sábado
        domingo""",
    "link": """the an of in on at for to from by with and or but as into until about le la les un
        une de du des et ou au aux en dans sur pour par avec der die das und oder von mit für im
        zu el los las del con por para""",
}
_KIND_NAMES = ("edge", "word", "Word", "WORD", "initial", "number")
MONTH, WEEKDAY, FUNCTION_WORD, _FIRST_USER_CLASS = range(len(_KIND_NAMES), len(_KIND_NAMES) + 4)
RESERVED_CLASSES = (*_KIND_NAMES, *_BUILT_IN_LISTS)
CLASS_REFERENCE = re.compile(r"<([^<>]+)>")


class PhraseMatcher:
    """Matches a list of words and phrases."""

    def __init__(self, phrases: Iterable[str], splits_unspaced: bool) -> None:
        tokens = tokenize(list(phrases), splits_unspaced)
        starts, lengths = tokens.boundaries[:-1] + 1, np.diff(tokens.boundaries) - 1
        self._hashes_by_length = {
            length: KeyIndex(np.unique(_hash_phrases(tokens, starts[lengths == length], length)))
            for length in sorted(set(lengths.tolist()) - {0})
        }

    def find_ends(self, tokens: Tokens) -> Array:
        """Return the end index of the longest phrase that starts at each of `tokens`, or 0."""
        ends = np.zeros(len(tokens), np.int64)
        for length, index in self._hashes_by_length.items():
            hashes = _hash_phrases(tokens, np.arange(len(tokens) - length), length)
            starts = np.flatnonzero(index.find_keys(hashes))
            starts = starts[starts + length <= tokens.boundaries[tokens.document[starts] + 1]]
            ends[starts] = starts + length
        return ends


def _hash_phrases(tokens: Tokens, starts: Array, length: int) -> Array:
    return hash_arrays(*(tokens.word[starts + offset] for offset in range(length)))


@cache
def _index_built_in_words() -> tuple[KeyIndex, Array]:
    tokens = tokenize(list(_BUILT_IN_LISTS.values()))
    is_word = tokens.kind != tokenizer.BOUNDARY
    words, indices = np.unique(tokens.word[is_word], return_index=True)
    return KeyIndex(words), np.concatenate(([0], MONTH + tokens.document[is_word][indices]))


@lru_cache(maxsize=4096)
def _compile_literal(text: str, splits_unspaced: bool) -> PhraseMatcher:
    return PhraseMatcher([text], splits_unspaced)


class Lexicon:
    """The built-in classes and the user's word lists."""

    def __init__(self, lists: Mapping[str, Sequence[str]], version: int = MODEL_VERSION) -> None:
        self.version, self.splits_unspaced = version, version > 1
        self.lists = {
            name: PhraseMatcher(words, self.splits_unspaced) for name, words in lists.items()
        }
        self.names = (*RESERVED_CLASSES, *lists)

    def get_symbol(self, code: int) -> str:
        """Return the grammar symbol of class `code`. Negative codes are punctuation characters."""
        return f"<{self.names[code]}>" if code >= 0 else chr(-1 - code)

    def get_code(self, symbol: str) -> int:
        return self.names.index(symbol[1:-1]) if len(symbol) > 1 else -1 - ord(symbol)


class ClassifiedTokens:
    """A batch of tokens with their lexical classes."""

    def __init__(self, texts: Sequence[str], lexicon: Lexicon) -> None:
        self.tokens, self.lexicon = tokenize(texts, lexicon.splits_unspaced), lexicon

    @cached_property
    def built_in_classes(self) -> Array:
        """MONTH, WEEKDAY, FUNCTION_WORD or 0 for each token."""
        index, classes = _index_built_in_words()
        return np.asarray(classes[index.find_keys(self.tokens.word)])

    @cached_property
    def user_classes(self) -> Array:
        """The class code of the first user word list that contains each token, or 0."""
        user_classes = np.zeros(len(self.tokens), np.int64)
        for code, phrases in enumerate(self.lexicon.lists.values(), _FIRST_USER_CLASS):
            ends = phrases.find_ends(self.tokens)
            is_member = mask_ranges(np.flatnonzero(ends), ends[ends > 0], len(user_classes))
            user_classes[is_member & (user_classes == 0)] = code
        return user_classes

    @cached_property
    def classes(self) -> Array:
        """The code of each token's class."""
        kind, character = self.tokens.kind, self.tokens.first_character
        classes = np.where(kind == tokenizer.PUNCTUATION, -1 - character, kind)
        classes = np.where(self.built_in_classes, self.built_in_classes, classes)
        return np.where(self.user_classes, self.user_classes, classes)

    def get_symbols(self, start: int, end: int) -> tuple[str, ...]:
        return tuple(map(self.lexicon.get_symbol, self.classes[start:end].tolist()))

    def find_patterns(self, patterns: Iterable[str]) -> tuple[Array, Array]:
        """Return the token ranges of the matches of `patterns`, such as `room <number>`."""
        matches = [np.zeros((2, 0), np.int64)]
        for pattern in patterns:
            start = end = np.arange(len(self.tokens))
            for index, part in enumerate(CLASS_REFERENCE.split(pattern)):
                if index % 2 or part.strip():
                    end = self._find_ends(part, is_class=bool(index % 2))[end]
                    start, end = start[end > 0], end[end > 0]
            matches.append(np.array([start, end]))
        start, end = np.concatenate(matches, axis=1)
        return start, end

    def find_next_tokens(self, patterns: Iterable[str]) -> Array:
        """Return the index of the token after each match of `patterns`, skipping a colon."""
        _, end = self.find_patterns(patterns)
        end = end + (self.tokens.first_character[end] == ord(":"))
        return np.unique(end[self.tokens.kind[end] != tokenizer.BOUNDARY])

    def _find_ends(self, part: str, is_class: bool) -> Array:
        if not is_class:
            return _compile_literal(part, self.lexicon.splits_unspaced).find_ends(self.tokens)
        if part in self.lexicon.lists:
            return self.lexicon.lists[part].find_ends(self.tokens)
        code = RESERVED_CLASSES.index(part)
        is_member = (self.built_in_classes if code >= MONTH else self.tokens.kind) == code
        return np.where(is_member, np.arange(1, len(self.tokens) + 1), 0)
