"""Patterns for values with too many templates to enumerate: names, addresses, paths."""

import re
from collections import Counter

from regrain.mining.patterns.pattern import Pattern
from regrain.mining.patterns.templates import DIGITS, LETTERS, MIXED, RUNS
from regrain.regular import Expression, Matcher, characters, choice, literal, repeat, sequence
from regrain.valuetypes.masks import (
    TERMINATOR,
    compute_mask,
    compute_masks,
    expand_classes,
    is_word_character,
    join_values,
)
lazy from regrain.mining.merging import merge_tokens

_MIN_PROSE_SPACES = 2.5  # per value
_MAX_MERGED_TEMPLATES, _MAX_MERGED_SEPARATORS = 60, 3
_NAME_PUNCTUATION = " &'’(),-./"
_NAME_MASK = re.compile(f"[Aa][Aa{re.escape(_NAME_PUNCTUATION)}]*")
_MIN_NAME_MASKS = 8
_PUNCTUATION = frozenset(filter(str.isascii, _NAME_PUNCTUATION))
_URL_CHARACTERS = "0Aa#%&+,-./:=?_~"
_MAX_WORD_LENGTH = 25
_DIGIT_NEXT_TO_LETTER = re.compile(r"[^\W\d][0-9]|[0-9][^\W\d]")
_UP_TO_LAST_PUNCTUATION = re.compile(r".*[^\w\s]", re.DOTALL)


def is_free_text(values: list[str]) -> bool:
    """Return whether `values` are sentences: mostly letters, with a variable word count."""
    symbols = compute_mask(join_values(values))
    length = len(symbols) - len(values)
    if 4 * symbols.count("9") > length:
        return False
    if symbols.count(" ") >= _MIN_PROSE_SPACES * len(values):
        return len({v.count(" ") for v in values}) >= 3 and len(_find_common_prefix(values)) < 5
    unspaced_count = 0 if symbols.isascii() else sum(map(_is_unspaced_script, symbols))
    return 2 * unspaced_count > length > 10 * len(values) and len(set(map(len, values))) >= 5


def _is_unspaced_script(char: str) -> bool:
    return "\u0e00" <= char < "\u0f00" or "\u3000" <= char < "\ua000"


def _find_common_prefix(values: list[str]) -> str:
    first, last = min(values), max(values)
    return next((first[:index] for index, char in enumerate(first) if char != last[index]), first)


def _repeat_classes(chars: set[str], min_count: int = 1) -> Expression:
    return repeat(expand_classes(chars), min_count, None)


def _are_free_form_names(mask_counts: Counter[str]) -> bool:
    """Return whether `mask_counts` describe an open vocabulary of names."""
    total = mask_counts.total()
    other_count = sum(n for mask, n in mask_counts.items() if not _NAME_MASK.fullmatch(mask))
    symbol_counts = (sum(n for mask, n in mask_counts.items() if char in mask) for char in ",-./")
    return other_count <= 0.1 * total and max(symbol_counts) <= total / 2


def infer_names(values: list[str], is_open_list: bool) -> Pattern | None:
    """Return a pattern if `values` are names. It allows punctuation that the sample lacks.

    Names must have many masks, unless `is_open_list` says that `values` recur as categories do.
    """
    mask_counts = Counter(compute_masks(values))
    is_varied = is_open_list or len(mask_counts) >= _MIN_NAME_MASKS
    if not (is_varied and _are_free_form_names(mask_counts)):
        return None
    initials, observed = {value[0] for value in values}, set("".join(values))
    if " " not in observed and min(map(len, values)) > _MAX_WORD_LENGTH:
        return None
    alphabet = {char for char in observed if not char.isdecimal()}
    alphabet.update(_PUNCTUATION if len(observed & _PUNCTUATION) > 2 else " '-.")
    if any(char.islower() and char.isascii() for char in observed):
        alphabet.add("é")  # expands to all accented letters
    elif any(char.isupper() and char.isascii() for char in observed):
        alphabet.add("É")
    non_digit, digit = expand_classes(alphabet), expand_classes("0")
    if not any(map(str.isdecimal, observed)):
        expression = sequence(expand_classes(initials), repeat(non_digit, 0, None))
    elif _DIGIT_NEXT_TO_LETTER.search(join_values(values)) or not all(map(str.isalpha, initials)):
        expression = repeat(non_digit | digit, 1, None)
    else:  # numbers are separate words, so a digit between letters is an error
        separator = characters({*_PUNCTUATION, *(c for c in observed if not is_word_character(c))})
        letter = non_digit - separator
        word = sequence(separator, choice(repeat(letter, 0, None), repeat(digit, 1, None)))
        expression = sequence(repeat(letter, 1, None), repeat(word, 0, None))
    case = "in capitals" if "".join(observed).isupper() else "starting with a capital"
    return Pattern(expression, f"words, {case}" if "".join(initials).isupper() else "words")


def merge_templates(groups: dict[str, list[str]]) -> Pattern | None:
    """Merge the templates of `groups`, unless the result fails on the held-out singletons."""
    if not 2 < len(groups) <= _MAX_MERGED_TEMPLATES:
        return None
    values = [value for group in groups.values() for value in group]
    observed = set(join_values(values)) - {TERMINATOR}
    alphanumeric = set(filter(is_word_character, observed))
    recurring = [tokens for tokens, group in groups.items() if len(group) > 1]
    if len(observed - alphanumeric) > _MAX_MERGED_SEPARATORS or not recurring:
        return None
    runs = dict.fromkeys(RUNS, _repeat_classes(alphanumeric))
    if not any(re.search("x|9a|a9", tokens) for tokens in groups):
        letters = alphanumeric - set("0123456789")
        runs |= {DIGITS: _repeat_classes({"0"}), LETTERS: _repeat_classes(letters)}
        if all(map(str.istitle, values)):
            upper = set(filter(str.isupper, letters))
            runs[LETTERS] = sequence(expand_classes(upper), _repeat_classes(letters - upper, 0))

    def merge_groups(templates: list[str]) -> Expression:
        words: Counter[tuple[Expression, ...]] = Counter()
        for tokens in templates:
            word = tuple(runs.get(t) or literal(t) for t in re.sub("[9ax]{2,}", MIXED, tokens))
            words[word] += len(groups[tokens])
        return merge_tokens(words)

    expression = merge_groups(recurring)
    matcher = Matcher(expression)
    miss_count = sum(len(group) == 1 and not matcher.matches(group[0]) for group in groups.values())
    if miss_count > 0.01 * len(values):
        return None
    return Pattern(merge_groups(list(groups)) if miss_count else expression)


def infer_character_set(values: list[str]) -> Pattern:
    """Return the common prefix of `values`, followed by their characters in any order."""
    match = len(values) >= 10 and _UP_TO_LAST_PUNCTUATION.match(_find_common_prefix(values))
    prefix = match[0] if match else ""
    suffixes = [value[len(prefix) :] for value in values]
    alphabet = set("".join(suffixes))
    if "://" in prefix:
        alphabet.update(_URL_CHARACTERS)
    if " " in alphabet and len(alphabet & _PUNCTUATION) > 1:
        alphabet |= _PUNCTUATION
    suffix = _repeat_classes(alphabet, int(all(suffixes)))
    return Pattern(sequence(literal(prefix), suffix))
