"""The sets of characters that a regex can name: shorthands, POSIX classes, categories and cases."""

import string
import sys
import unicodedata
from functools import cache, lru_cache

from regrain.regular.syntax_tree import Characters, characters

_DIGIT = characters(string.digits)
_WORD = characters(string.ascii_letters + string.digits + "_")
_SPACE = characters(string.whitespace)
SHORTHANDS = {"d": _DIGIT, "w": _WORD, "s": _SPACE, "D": ~_DIGIT, "W": ~_WORD, "S": ~_SPACE}
CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "v": "\v", "a": "\a", "e": "\x1b"}
POSIX = {
    "alpha": characters(string.ascii_letters),
    "alnum": characters(string.ascii_letters + string.digits),
    "upper": characters(string.ascii_uppercase),
    "lower": characters(string.ascii_lowercase),
    "xdigit": characters(string.hexdigits),
    "punct": characters(string.punctuation),
    "blank": characters(" \t"),
    "digit": _DIGIT,
    "space": _SPACE,
    "word": _WORD,
}


@lru_cache(maxsize=1024)
def add_case_variants(members: Characters) -> Characters:
    return members | characters(
        letter
        for pair in _list_case_pairs()
        if pair[0] in members or pair[1] in members
        for letter in pair
    )


@cache
def _list_case_pairs() -> list[str]:
    """Return each uppercase letter with its lowercase form. None lies past U+1F000."""
    letters = filter(str.isupper, map(chr, range(0x1F000)))
    return [c + c.lower() for c in letters if len(c.lower()) == 1 and c.lower().upper() == c]


@cache
def get_unicode_category(name: str) -> Characters:
    """Return the general category `name`, such as L or Lu. An unknown name gives the empty set."""
    all_characters = map(chr, range(sys.maxunicode + 1))
    return characters(c for c in all_characters if unicodedata.category(c).startswith(name))
