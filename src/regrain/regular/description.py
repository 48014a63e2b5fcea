"""Describes an expression in English."""

import string
import unicodedata
from itertools import groupby

from regrain.regular.printer import is_visible, iter_display_ranges
from regrain.regular.syntax_tree import (
    ANY,
    EMPTY,
    NOTHING,
    Characters,
    Choice,
    Expression,
    Repeat,
    Sequence,
    characters,
    get_literal_text,
    sequence,
)

_MAX_LISTED = 8
_MAX_DIGITS = 3  # of the numbers in a range that is named as one
_CHARACTER_NAMES = {" ": "space", "\t": "tab", "\n": "line break", "\r": "carriage return"}
_NAMED_SUBSETS = (
    ("letter", characters(string.ascii_letters)),
    ("capital letter", characters(string.ascii_uppercase)),
    ("lower-case letter", characters(string.ascii_lowercase)),
    ("digit", characters(string.digits)),
)
_NAMED_SETS = {
    ANY: "character",
    ~characters("\n"): "character",
    characters(string.hexdigits): "hexadecimal digit",
    characters(string.digits + "abcdef"): "lower-case hexadecimal digit",
    characters(string.digits + "ABCDEF"): "upper-case hexadecimal digit",
    characters(string.whitespace): "white-space character",
}


def describe(expression: Expression) -> str:
    """Describe `expression` in English, such as: “$”, 1 or more digits, “.”, then 2 digits."""
    if expression == EMPTY:
        return "no text"
    if (text := get_literal_text(expression)) is not None:
        return _quote_text(text)
    if isinstance(expression, Characters):
        return describe_characters(expression)
    if isinstance(expression, Repeat):
        return _describe_repeat(expression)
    if isinstance(expression, Choice):
        if numbers := _describe_number_range(expression):
            return numbers
        if all(map(_is_simple, expression.options)):
            return _join_options(
                [phrase for x in expression.options for phrase in _list_alternatives(x)]
            )
        return "either " + "; or ".join(map(_describe_nested, expression.options))
    phrases = []
    for is_text, parts in groupby(
        expression.parts, lambda part: get_literal_text(part) is not None
    ):
        if is_text:
            phrases.append(describe(sequence(*parts)))
        else:
            phrases.extend(map(_describe_nested, parts))
    return f"{', '.join(phrases[:-1])}, then {phrases[-1]}"


def describe_characters(members: Characters) -> str:
    """Describe the set `members` in English, such as: a digit or “-”."""
    return "nothing" if members == NOTHING else _join_options(_list_nouns(members, plural=False))


def _describe_number_range(expression: Choice) -> str | None:
    """Describe `0[1-9]|1[0-2]` as a number from 01 to 12, or return None."""
    texts = sorted(_enumerate_numerals(expression) or (), key=lambda text: (len(text), text))
    if len(texts) < 4 or not texts[0]:
        return None
    width, first = len(texts[0]), int(texts[0])
    is_range = all(text == f"{number:0{width}}" for number, text in enumerate(texts, first))
    return f"a number from {texts[0]} to {texts[-1]}" if is_range else None


def _enumerate_numerals(expression: Expression) -> set[str] | None:
    """Return the language of `expression` if it has only short digit strings, else None."""
    if isinstance(expression, Characters):
        digits = {digit for digit in string.digits if digit in expression}
        return digits if len(digits) == expression.count else None
    if isinstance(expression, Repeat):
        if expression.max_count is None or expression.max_count > _MAX_DIGITS:
            return None
        alternatives = [
            (expression.body,) * n for n in range(expression.min_count, expression.max_count + 1)
        ]
    elif isinstance(expression, Choice):
        alternatives = [(option,) for option in expression.options]
    else:
        alternatives = [expression.parts]
    numerals: set[str] = set()
    for parts in alternatives:
        texts = {""}
        for part in parts:
            suffixes = _enumerate_numerals(part)
            if suffixes is None or max(map(len, texts)) + max(map(len, suffixes)) > _MAX_DIGITS:
                return None
            texts = {text + suffix for text in texts for suffix in suffixes}
        numerals |= texts
    return numerals


def _is_simple(expression: Expression) -> bool:
    """Return whether the description is a single phrase, which can be a list item."""
    if isinstance(expression, Repeat):
        return _is_simple(expression.body)
    return isinstance(expression, Characters) or get_literal_text(expression) is not None


def _list_alternatives(option: Expression) -> list[str]:
    return (
        _list_nouns(option, plural=False) if isinstance(option, Characters) else [describe(option)]
    )


def _describe_nested(expression: Expression) -> str:
    """Describe `expression`, in parentheses if it contains list separators."""
    phrase = describe(expression)
    is_list = isinstance(expression, Choice | Characters) and (", " in phrase or "; " in phrase)
    return f"({phrase})" if is_list else phrase


def _describe_repeat(expression: Repeat) -> str:
    body, min_count, max_count = expression.body, expression.min_count, expression.max_count
    is_compound = isinstance(body, Sequence) and get_literal_text(body) is None
    body_phrase = f"({describe(body)})" if is_compound else _describe_nested(body)
    if max_count == 1:
        return f"optionally {body_phrase}"
    if max_count is None:
        count = f"{min_count} or more"
    elif min_count == max_count:
        count = str(max_count)
    elif min_count == 0:
        count = f"up to {max_count}"
    else:
        count = f"{min_count} {'or' if max_count == min_count + 1 else 'to'} {max_count}"
    if not isinstance(body, Characters):
        return f"{body_phrase} {count} times"
    nouns = _list_nouns(body, plural=True)
    return f"{count} {'of ' if nouns[0].startswith('“') else ''}{_join_options(nouns)}"


def _list_nouns(members: Characters, plural: bool) -> list[str]:
    if members in _NAMED_SETS:
        return [_inflect(_NAMED_SETS[members], plural)]
    if members.count > ANY.count // 2:
        excluded = _join_options(_list_nouns(~members, plural))
        return [f"{_inflect('character', plural)} other than {excluded}"]
    nouns = []
    for name, subset in _NAMED_SUBSETS:
        if members.is_superset(subset):
            nouns.append(_inflect(name, plural))
            members -= subset
    for low, high in iter_display_ranges(members):
        first, last = chr(low), chr(high)
        if low == high:
            nouns.append(_describe_character(first, plural))
            continue
        name = "letter" if (first + last).isalpha() else "character"
        if first in string.digits and last in string.digits:
            nouns.append(f"{_inflect('digit', plural)} from {first} to {last}")
        else:
            bounds = " to ".join(map(_describe_character, first + last))
            nouns.append(f"{_inflect(name, plural)} from {bounds}")
    return nouns


def _inflect(name: str, plural: bool) -> str:
    return name + "s" if plural else f"{'an' if name[0] in 'aeiou' else 'a'} {name}"


def _describe_character(character: str, plural: bool = False) -> str:
    if character in _CHARACTER_NAMES:
        return _inflect(_CHARACTER_NAMES[character], plural)
    if is_visible(character):
        return f"“{character}”"
    name = unicodedata.name(character, "").lower()
    return _inflect(name, plural) if name else f"U+{ord(character):04X}"


def _quote_text(text: str) -> str:
    if len(text) == 1:
        return _describe_character(text)
    return "“" + "".join(c if is_visible(c) else f"<U+{ord(c):04X}>" for c in text) + "”"


def _join_options(phrases: list[str]) -> str:
    if len(phrases) > _MAX_LISTED + 1:
        phrases = [*phrases[:_MAX_LISTED], f"{len(phrases) - _MAX_LISTED} others"]
    return phrases[0] if len(phrases) == 1 else f"{', '.join(phrases[:-1])} or {phrases[-1]}"
