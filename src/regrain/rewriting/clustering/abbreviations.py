"""Links acronyms, contractions and truncations to the one value that they can stand for."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

from regrain.mining.detection.lexicon import load_lexicon
from regrain.rewriting.clustering.links import Link, Spellings

_MINOR_WORDS = frozenset(("of", "and", "the", "for", "&", "at", "in", "de"))
_MAX_CATEGORY_COUNT = 30  # among more values, a short value matches a long one by chance
_MAX_ACRONYM_CANDIDATE_COUNT = 300  # the same, for an acronym of two letters
_MAX_UNEXPLAINED_RATIO = 4  # of short uppercase values to those with an expansion
_MAX_CONTRACTION_LENGTH = 4
_MIN_TRUNCATED_LENGTH = 15
_MIN_WORD_ZIPF = 4.0


def link_abbreviations(spellings: Spellings) -> Iterator[Link]:
    yield from _link_acronyms(spellings)
    yield from _link_truncations(spellings)
    if len(spellings.values) <= _MAX_CATEGORY_COUNT:
        yield from _link_contractions(spellings)


def _link_to_frequent(first: int, second: int, reason: str) -> Link:
    return Link(max(first, second), min(first, second), reason)


def _link_acronyms(spellings: Spellings) -> Iterator[Link]:
    min_length = 2 if len(spellings.values) <= _MAX_ACRONYM_CANDIDATE_COUNT else 3
    acronyms = {
        key: index
        for index, key in enumerate(spellings.keys)
        if min_length <= len(key) <= 6 and key.isalpha() and spellings.values[index].isupper()
    }
    if not acronyms:
        return
    expansions = defaultdict(list)
    for index, words in enumerate(spellings.words):
        initials = "".join([word[0] for word in words if word not in _MINOR_WORDS])
        if (
            initials in acronyms
            and " " in spellings.values[index]
            and min(map(len, set(words) - _MINOR_WORDS)) > 2
        ):
            expansions[initials].append(index)
    # In a column of codes, two letters match the initials of some name by coincidence.
    are_codes = len(acronyms) > _MAX_UNEXPLAINED_RATIO * len(expansions)
    for initials, indices in expansions.items():
        if len(indices) == 1 and not (are_codes and len(initials) == 2):
            yield _link_to_frequent(acronyms[initials], indices[0], "an acronym")


def _link_contractions(spellings: Spellings) -> Iterator[Link]:
    """Link `F` to `Female` and `qtr` to `Quarter`."""
    names = {key: index for index, key in enumerate(spellings.keys) if key.isalpha()}
    short_keys = [key for key in names if len(key) <= _MAX_CONTRACTION_LENGTH]
    links = []
    for short_key in short_keys:
        matches = [
            key for key in names if _is_contraction(short_key, key, spellings.words[names[key]])
        ]
        if len(matches) == 1 and not _is_common_word(short_key):
            links.append(_link_to_frequent(names[short_key], names[matches[0]], "an abbreviation"))
    # In a column of codes, most short values have no long form, and a match is a coincidence.
    if 2 * len(links) >= sum(len(key) <= 2 for key in short_keys):
        yield from links


def _is_contraction(short_key: str, key: str, words: tuple[str, ...]) -> bool:
    if len(key) < len(short_key) + 2 and (short_key, key) != ("n", "no"):
        return False
    if len(words) > 1:
        return short_key == words[0] and len(short_key) <= 2
    consonants = re.sub("(?<=.)[aeiou]", "", key)
    return key.startswith(short_key) or bool(re.match(".*".join(short_key), consonants))


def _is_common_word(key: str) -> bool:
    if len(key) <= 2 and key != "no":
        return False
    has_vowel = not set(key).isdisjoint("aeiouy")
    return has_vowel and load_lexicon("en").zipfs.get(key, 0) >= _MIN_WORD_ZIPF


def _link_truncations(spellings: Spellings) -> Iterator[Link]:
    """Link a long value that ends inside a word to the only value that continues it."""
    indices = {
        value: index
        for index, value in enumerate(spellings.values)
        if len(value) >= _MIN_TRUNCATED_LENGTH and " " in value
    }
    values = sorted(indices)
    for position, value in enumerate(values[:-1]):
        longer = values[position + 1]
        if (
            longer.startswith(value)
            and re.fullmatch("[a-z]{2}|[A-Z]{2}", longer[len(value) - 1 : len(value) + 1])
            and bisect_left(values, value + "\U0010ffff", position) == position + 2
            and not re.search(r"\d", longer[len(value) :])
            and len(last_word := spellings.words[indices[value]][-1]) > 2
            and load_lexicon("en").zipfs.get(last_word, 0) < _MIN_WORD_ZIPF - 1
        ):
            yield Link(indices[value], indices[longer], "truncated inside a word")
