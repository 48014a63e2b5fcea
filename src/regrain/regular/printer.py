"""Prints a tree as regex text. No other module knows precedence, escapes and dialects.

Every dialect's text matches the same strings. It uses classes that are written out, plain groups
and counts of at most 255 (PostgreSQL's limit), nested to at most 1,000 (RE2's).
"""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from regrain.errors import InputError
from regrain.regular.syntax_tree import (
    ANY,
    Characters,
    Choice,
    Expression,
    Repeat,
    Sequence,
    character_ranges,
    characters,
    get_children,
)

MAX_COUNT = 255
MAX_NESTED_COUNT = 1000


@dataclass(frozen=True, eq=False)
class Dialect:
    """One engine's syntax for the constructs that differ between engines."""

    escapes: tuple[str, str, str]  # of a code point of one byte, of two, and of more
    end: str = "$"
    special: str = r"\.^$*+?()[]{}|"
    anything: str = r"[\s\S]"
    nothing: str = r"[^\s\S]"
    all_but_newline: str = r"[^\n]"
    group: str = "("
    hyphen: str = "-"  # last in a class
    has_surrogates: bool = False
    backtracks: bool = True


_BYTE, _SHORT, _LONG, _BRACED = r"\x{:02X}", r"\u{:04X}", r"\U{:08X}", r"\x{{{:X}}}"
_DIALECTS = {
    "python": Dialect((_BYTE, _SHORT, _LONG), r"\Z", all_but_newline=".", has_surrogates=True),
    # For the `u` flag, without which a character past U+FFFF counts as two.
    "javascript": Dialect((_BYTE, _SHORT, r"\u{{{:X}}}"), special=Dialect.special + "/"),
    "java": Dialect((_BYTE, _SHORT, _BRACED), r"\z"),
    "re2": Dialect((_BYTE, _BRACED, _BRACED), all_but_newline=".", backtracks=False),
    # Its \x takes every hexadecimal digit that follows.
    "postgresql": Dialect(
        (_SHORT, _SHORT, _LONG), anything=".", nothing=r"[^\u0000-\U0010FFFF]", backtracks=False
    ),
}
DIALECTS = tuple(_DIALECTS)

_NAMED_ESCAPES = {"\t": r"\t", "\n": r"\n", "\r": r"\r", "\f": r"\f"}
_BLANK_LETTERS = "\u034f\u115f\u1160\u2800\u3164\uffa0"
_SURROGATES = character_ranges([(0xD800, 0xDFFF)])
_NEWLINE = characters("\n")
_WIDE_RANGE = 60  # a range of more characters is never taken apart
_ALPHANUMERIC = ((0x41, 0x5A), (0x61, 0x7A), (0x30, 0x39))  # in the order that people write


def to_regex(
    expression: Expression, dialect: str | Dialect = "python", anchored: bool = False
) -> str:
    """Print `expression` in `dialect`: for a full match or, if `anchored`, for a search."""
    if isinstance(dialect, str):
        if dialect not in _DIALECTS:
            raise InputError(f"`dialect` must be one of {', '.join(DIALECTS)}, got {dialect!r}.")
        dialect = _DIALECTS[dialect]
    if anchored:
        return f"^{_print_operand(expression, dialect)}{dialect.end}"
    return _print_expression(expression, dialect)


def is_visible(character: str) -> bool:
    """Return whether `character` renders as a visible, identifiable glyph."""
    return (
        character.isprintable()
        and character not in _BLANK_LETTERS
        and (character < "\u180b" or "VARIATION SELECTOR" not in unicodedata.name(character, ""))
    )


def _print_expression(expression: Expression, dialect: Dialect) -> str:
    if isinstance(expression, Characters):
        return _print_class(expression, dialect)
    if isinstance(expression, Sequence):
        return "".join([_print_operand(part, dialect) for part in expression.parts])
    if isinstance(expression, Choice):
        return "|".join([_print_expression(option, dialect) for option in expression.options])
    body = expression.body
    if isinstance(body, Characters):
        atom, count_limit = _print_class(body, dialect), MAX_COUNT
    else:
        atom = f"{dialect.group}{_print_expression(body, dialect)})"
        count_limit = max(1, min(MAX_COUNT, MAX_NESTED_COUNT // _compute_nested_count(body)))
    return _print_split_repeat(
        atom, expression.min_count, expression.max_count, count_limit, dialect
    )


def _print_operand(expression: Expression, dialect: Dialect) -> str:
    text = _print_expression(expression, dialect)
    return f"{dialect.group}{text})" if isinstance(expression, Choice) else text


def _compute_nested_count(expression: Expression) -> int:
    """Return the largest product of nested repetition counts."""
    if isinstance(expression, Characters):
        return 1
    if isinstance(expression, Repeat):
        count = min(MAX_COUNT, expression.max_count or expression.min_count or 1)
        return count * _compute_nested_count(expression.body)
    return max(map(_compute_nested_count, get_children(expression)), default=1)


def _print_split_repeat(
    atom: str, min_count: int, max_count: int | None, count_limit: int, dialect: Dialect
) -> str:
    """Print a repetition of `atom` with no count above `count_limit`."""
    if (max_count or min_count) <= count_limit:
        return _print_repeat(atom, min_count, max_count)
    block = _print_repeat(atom, count_limit, count_limit)
    blocks, rest = divmod(min_count, count_limit)
    if max_count is None:
        return block * blocks + _print_repeat(atom, rest, None)
    optional_block_count, optional_remainder = divmod(max_count - min_count, count_limit)
    optional_text = _print_repeat(atom, 0, optional_remainder)
    for _ in range(optional_block_count):
        if dialect.backtracks:  # a whole block or less than one: there is only one way to match
            optional_text = (
                f"{dialect.group}{block}{optional_text}|{_print_repeat(atom, 0, count_limit - 1)})"
            )
        else:
            optional_text += _print_repeat(atom, 0, count_limit)
    return block * blocks + _print_repeat(atom, rest, rest) + optional_text


def _print_repeat(atom: str, min_count: int, max_count: int | None) -> str:
    if max_count is None:
        return atom + {0: "*", 1: "+"}.get(min_count, f"{{{min_count},}}")
    if max_count <= 1:
        return "" if max_count == 0 else atom if min_count else atom + "?"
    if min_count == max_count:
        return atom * 2 if max_count == 2 and len(atom) == 1 else f"{atom}{{{max_count}}}"
    return f"{atom}{{{min_count},{max_count}}}"


@lru_cache(maxsize=4096)
def _print_class(members: Characters, dialect: Dialect) -> str:
    complement = ~members
    negated = members.count > ANY.count // 2 and len(complement.ranges) <= len(members.ranges)
    listed = complement if negated else members
    if not dialect.has_surrogates:
        listed -= _SURROGATES
    if not listed.ranges:
        return dialect.anything if negated else dialect.nothing
    if negated:
        return (
            dialect.all_but_newline
            if listed == _NEWLINE
            else f"[^{_print_class_members(listed, dialect)}]"
        )
    if listed.single_character is not None:
        return _escape_character(listed.single_character, dialect.special, dialect)
    return f"[{_print_class_members(listed, dialect)}]"


def _print_class_members(members: Characters, dialect: Dialect) -> str:
    items, hyphen = [], ""
    for low, high in iter_display_ranges(members):
        if low == high == ord("-"):
            hyphen = dialect.hyphen
        else:
            ends = [
                _escape_character(chr(code_point), r"\[]^-", dialect)
                for code_point in sorted({low, high})
            ]
            items.append("-".join(ends))
    return "".join(items) + hyphen


def iter_display_ranges(members: Characters) -> Iterator[tuple[int, int]]:
    """Yield the ranges of `members` in conventional order: letters, digits, then punctuation."""
    wide = [(low, high) for low, high in members.ranges if high - low > _WIDE_RANGE]
    rest = members - character_ranges(wide)
    ranges = [span for kind in _ALPHANUMERIC for span in (rest & character_ranges([kind])).ranges]
    ranges += sorted([*wide, *(rest - character_ranges(_ALPHANUMERIC)).ranges])
    for low, high in ranges:
        is_punctuation = 0x20 <= low <= high < 0x7F and not chr(low).isalnum()
        if (is_punctuation and high - low <= _WIDE_RANGE) or high - low < 2:
            yield from ((code_point, code_point) for code_point in range(low, high + 1))
        else:
            yield low, high


def _escape_character(character: str, special: str, dialect: Dialect) -> str:
    if character in special:
        return "\\" + character
    if character in _NAMED_ESCAPES:
        return _NAMED_ESCAPES[character]
    if is_visible(character):
        return character
    code_point = ord(character)
    return dialect.escapes[(code_point > 0xFF) + (code_point > 0xFFFF)].format(
        code_point, character=character
    )
