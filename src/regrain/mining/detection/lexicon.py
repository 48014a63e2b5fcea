"""Word frequencies of natural languages, from the data files of wordfreq.

The files are read directly, in the format that `wordfreq.read_cBpack` documents: importing wordfreq
and loading a whole list would take longer than profiling a table.
"""

import gzip
from collections import Counter
from collections.abc import Collection
from functools import cache, cached_property
from importlib.util import find_spec
from itertools import filterfalse, islice, repeat
from pathlib import Path

lazy import msgpack

from regrain.mining.detection.deletion_index import DeletionIndex
from regrain.mining.detection.error_types import strip_accents
from regrain.valuetypes.masks import TERMINATOR

_MIN_ZIPF = 2.0  # rarer words count as unknown
_MIN_CORRECTION_ZIPF = 2.8
_MIN_COMMON_ZIPF = 3.3  # a word of this frequency is evidence of the language
_MIN_EVIDENT_WORD_LENGTH = 4
MIN_COVERAGE = 0.3
"""The fraction of a column's words that must be common in a language for its list to apply."""
_INFLECTIONS = ("", "s", "es", "ed", "ing", "ly", "en")
_MIN_WORDS_FOR_LANGUAGE = 20
_LANGUAGES = (  # those of wordfreq that are written in an alphabet, with spaces
    *("es", "fr", "de", "it", "pt", "nl", "ca", "sv", "da", "nb", "fi", "is", "pl", "cs", "sk"),
    *("sl", "sh", "hu", "ro", "lt", "lv", "tr", "id", "ms", "fil", "el", "ru", "uk", "bg", "mk"),
)


def _read_frequency_bands(language: str, size: str, min_zipf: float) -> list[list[str]]:
    """Return the words of `language` down to `min_zipf`. Band `i` has the Zipf value 9 - i/100."""
    spec = find_spec("wordfreq")
    assert spec and spec.origin
    directory = Path(spec.origin).with_name("data")
    path = directory / f"{size}_{language}.msgpack.gz"
    with gzip.open(path if path.exists() else directory / f"small_{language}.msgpack.gz") as file:
        unpacker = msgpack.Unpacker(file, read_size=1 << 16)
        unpacker.read_array_header()
        unpacker.skip()
        return list(islice(unpacker, round(100 * (9 - min_zipf))))


class Lexicon:
    """The Zipf frequencies (log10 of occurrences per billion words) of one language."""

    def __init__(self, bands: list[list[str]], language: str = "") -> None:
        self._bands, self.language = bands, language
        self.zipfs: dict[str, float] = {}
        for index, band in enumerate(bands):
            self.zipfs.update(zip(band, repeat(9 - index / 100)))
        accented = list(filterfalse(str.isascii, self.zipfs))
        unaccented = strip_accents(TERMINATOR.join(accented)).split(TERMINATOR)
        for word, folded in zip(accented, unaccented, strict=False):
            self.zipfs[folded] = max(self.zipfs[word], self.zipfs.get(folded, 0))

    def __reduce__(self) -> str | tuple[object, ...]:
        """Pickle by reference, so that a worker process loads and indexes a language once."""
        return (load_lexicon, (self.language,)) if self.language else "NO_LEXICON"

    @cached_property
    def corrections(self) -> list[str]:
        """The words that a misspelling may be corrected to, most frequent first."""
        bands = self._bands[: round(100 * (9 - _MIN_CORRECTION_ZIPF))]
        return [word for band in bands for word in band if len(word) > 2 and word.isalpha()]

    @cached_property
    def index(self) -> DeletionIndex:
        return DeletionIndex(self.corrections)

    def is_inflected(self, word: str) -> bool:
        """Return whether `word` has other forms of a similar frequency, which few names have."""
        stems = (word, word[:-1], word[:-2], word[:-3])
        forms = {stem + suffix for stem in stems if len(stem) > 3 for suffix in _INFLECTIONS}
        min_zipf = self.zipfs.get(word, 9) - 1.2
        return any(self.zipfs.get(form, 0) > min_zipf for form in forms - {word})

    def compute_coverage(self, word_counts: Counter[str]) -> float:
        """Return the fraction of the longer words in `word_counts` that are common words."""
        words = [word for word in word_counts if len(word) >= _MIN_EVIDENT_WORD_LENGTH]
        common = [word for word in words if self.zipfs.get(word, 0) >= _MIN_COMMON_ZIPF]
        get_count = word_counts.__getitem__
        return sum(map(get_count, common)) / max(1, sum(map(get_count, words)))


NO_LEXICON = Lexicon([])


@cache
def load_lexicon(language: str) -> Lexicon:
    return Lexicon(_read_frequency_bands(language, "large", _MIN_ZIPF), language)


@cache
def _load_common_words(language: str) -> frozenset[str]:
    bands = _read_frequency_bands(language, "small", _MIN_COMMON_ZIPF)
    return frozenset(word for band in bands for word in band)


def select_lexicon(words: Collection[str]) -> Lexicon:
    """Return the lexicon of the language in which most of a table's distinct `words` are common."""
    long_words = {word for word in words if len(word) >= _MIN_EVIDENT_WORD_LENGTH}
    if not long_words:
        return NO_LEXICON
    english = load_lexicon("en")
    coverage = english.compute_coverage(Counter(long_words))
    if coverage >= MIN_COVERAGE or len(long_words) < _MIN_WORDS_FOR_LANGUAGE:
        return english
    language = max(("en", *_LANGUAGES), key=lambda code: len(long_words & _load_common_words(code)))
    return load_lexicon(language)
