r"""Parses a user's regex into a tree, so that it means one thing in every engine.

It describes the whole text, and `\d`, `\w` and `\s` are ASCII. What is not regular, or what engines
read differently, is refused. So is a regex past the limits, which keep every engine quick.
"""

import re
import string
import sys
from functools import lru_cache
from typing import NoReturn

from regrain.errors import InputError
from regrain.regular.character_classes import (
    CONTROLS,
    POSIX,
    SHORTHANDS,
    add_case_variants,
    get_unicode_category,
)
from regrain.regular.syntax_tree import (
    ANY,
    EMPTY,
    MAX_DEPTH,
    Characters,
    Expression,
    ExpressionTooLargeError,
    Repeat,
    character_ranges,
    characters,
    choice,
    get_children,
    repeat,
    sequence,
)

MAX_LENGTH = 100_000
MAX_NESTING = 50
MAX_EXPANDED_SIZE = 20_000

_QUANTIFIERS = {"*": (0, None), "+": (1, None), "?": (0, 1)}

_FLAGS = re.compile(r"\(\?([a-zA-Z]+)\)")
_START = re.compile(r"\^|\\A")
_END = re.compile(r"\$|\\[Zz]")
_COUNT = re.compile(r"\{(?=,?[0-9])([0-9]*)(,?)([0-9]*)\}")
_SPACED_COUNT = re.compile(r"\{ *[0-9]+ *([,-] *[0-9]* *)?\}")
_PLAIN_GROUP = re.compile(r"\?(:|P?<[^\W\d]\w*>|'\w+')")
_LOOKAROUND = re.compile(r"\?<?[=!]")
_CODE_POINT = re.compile(r"(?a)[xu]\{(\w{1,6})\}|x(\w\w)|u(\w{4})|U(\w{8})")
_LOW_SURROGATE = re.compile(r"\\u([dD][c-fC-F][0-9a-fA-F]{2})")
_PROPERTY = re.compile(r"[pP](?:\{(\w*)\}|([A-Z]))")
_POSIX_CLASS = re.compile(r"\[:([a-z]+):\]")


@lru_cache(maxsize=1024)
def parse(text: str) -> Expression:
    """Parse the regex `text`. Raises InputError with the offset, the cause and the remedy."""
    if len(text) > MAX_LENGTH:
        raise ExpressionTooLargeError(
            f"The regex has {len(text):,} characters. Shorten it to {MAX_LENGTH:,}."
        )
    expression = _Parser(text).parse_regex()
    if expression.depth > MAX_DEPTH:
        raise ExpressionTooLargeError(
            f"The regex has over {MAX_DEPTH} levels of nesting. Use fewer groups."
        )
    if _compute_expanded_size(expression) > MAX_EXPANDED_SIZE:
        raise ExpressionTooLargeError(
            f"With its counts written out, the regex has over {MAX_EXPANDED_SIZE:,} symbols. "
            "Use smaller counts, or + for any number."
        )
    return expression


def _compute_expanded_size(expression: Expression) -> int:
    """Return the size with counts unrolled. A non-ASCII class costs more in UTF-8 engines."""
    if isinstance(expression, Characters):
        is_wide = expression.count > 1 and expression.ranges[-1][1] > 0x7F
        return 1 + 3 * is_wide + len(expression.ranges) // 5
    if isinstance(expression, Repeat):
        return (expression.max_count or expression.min_count or 1) * _compute_expanded_size(
            expression.body
        )
    return sum(map(_compute_expanded_size, get_children(expression)))


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._offset = 0
        self._flags = ""
        self._end_anchor: int | None = None  # its offset in the last parsed subexpression
        self._anchor_count = 0

    def parse_regex(self) -> Expression:
        self._consume(_START)
        while flags := self._consume(_FLAGS):
            self._flags += flags[1]
            if set(flags[1]) - set("isau"):
                self._fail("only the flags (?i) and (?s) are supported", "Remove it", flags.start())
        expression = self._parse_choice(0, at_start=True)
        if self._peek():
            self._fail("this “)” closes no group", r"Write \) for the character itself")
        return expression

    def _peek(self, ahead: int = 0) -> str:
        return self._text[self._offset + ahead : self._offset + ahead + 1]

    def _consume(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._text, self._offset):
            self._offset = match.end()
        return match

    def _skip(self, character: str) -> bool:
        is_next = self._peek() == character
        self._offset += is_next
        return is_next

    def _fail(self, cause: str, remedy: str, offset: int | None = None) -> NoReturn:
        offset = self._offset if offset is None else offset
        raise InputError(f"At character {offset + 1} of the regex, {cause}. {remedy}.")

    def _parse_choice(self, depth: int, at_start: bool) -> Expression:
        options: list[Expression] = []
        end_anchor = None
        while not options or self._skip("|"):
            options.append(self._parse_sequence(depth, at_start))
            end_anchor = end_anchor if self._end_anchor is None else self._end_anchor
        self._end_anchor = end_anchor
        return choice(*options)

    def _parse_sequence(self, depth: int, at_start: bool) -> Expression:
        parts: list[Expression] = []
        self._end_anchor = None
        while self._peek() not in ("", "|", ")"):
            offset, anchor_count = self._offset, self._anchor_count
            if self._consume(_END):
                self._anchor_count, self._end_anchor = anchor_count + 1, offset
            elif self._end_anchor is not None:
                remedy = r"Write \$ for a dollar sign"
                self._fail("“$” ends the text, but more follows", remedy, self._end_anchor)
            elif self._consume(_START):
                self._anchor_count += 1
                if parts or not at_start:
                    self._fail(
                        "“^” is not at the start", r"Write \^ for the character itself", offset
                    )
            else:
                atom = self._parse_atom(depth, at_start and not parts)
                parts.append(
                    self._parse_repetition(atom, is_anchored=self._anchor_count > anchor_count)
                )
        return sequence(*parts)

    def _parse_repetition(self, atom: Expression, is_anchored: bool) -> Expression:
        offset = self._offset
        counts = self._parse_counts()
        if counts is None:
            return atom
        if is_anchored and counts[1] != 1:
            self._fail("a group with “^” or “$” in it is repeated", "Remove the anchor", offset)
        if self._peek() == "+":
            self._fail("a possessive repetition works only by backtracking", "Remove the “+”")
        self._skip("?")  # being lazy changes which match is found, not whether there is one
        return repeat(atom, *counts)

    def _parse_counts(self) -> tuple[int, int | None] | None:
        offset, character = self._offset, self._peek()
        if character in _QUANTIFIERS:
            self._offset += 1
            return _QUANTIFIERS[character]
        if not (match := self._consume(_COUNT)):
            if self._consume(_SPACED_COUNT):
                self._fail(
                    "this count is misspelt", r"Write it like {2,5}, or \{ for a brace", offset
                )
            return None
        if any(len(n) > 9 or int(n or 0) > MAX_EXPANDED_SIZE for n in (match[1], match[3])):
            self._fail(f"the count is above {MAX_EXPANDED_SIZE:,}", "Use + for any number", offset)
        min_count = int(match[1] or 0)
        max_count = int(match[3]) if match[3] else None if match[2] else min_count
        if max_count is not None and max_count < min_count:
            self._fail("the counts are out of order", f"Write {{{max_count},{min_count}}}", offset)
        return min_count, max_count

    def _parse_atom(self, depth: int, at_start: bool) -> Expression:
        offset, character = self._offset, self._peek()
        if self._parse_counts() is not None:
            remedy = f"Write \\{character} for the character itself, or .* for any text"
            self._fail(f"“{character}” has nothing to repeat", remedy, offset)
        if self._skip("("):
            return self._parse_group(depth + 1, at_start)
        if self._skip("["):
            return self._parse_class()
        if self._skip("."):
            return ANY if "s" in self._flags else ~characters("\n")
        return self._apply_case_flag(self._parse_character())

    def _parse_group(self, depth: int, at_start: bool) -> Expression:
        offset = self._offset - 1
        if depth > MAX_NESTING:
            self._fail(f"groups are nested over {MAX_NESTING} deep", "Use fewer groups", offset)
        if self._consume(_LOOKAROUND):
            cause = "lookaround is not supported, since RE2, polars and DuckDB cannot run it"
            self._fail(cause, "Say what the text is, such as [^0] in place of (?!0).", offset)
        if self._text.startswith("?P=", self._offset):
            self._reject_backreference(offset)
        if self._peek() == "?" and not self._consume(_PLAIN_GROUP):
            remedy = "Use a plain group; (?i) may stand at the very start"
            self._fail("this kind of group is not supported", remedy, offset)
        expression = EMPTY if self._peek() == ")" else self._parse_choice(depth, at_start)
        if not self._skip(")"):
            self._fail(
                "this “(” is never closed", r"Add “)”, or write \( for the character", offset
            )
        return expression

    def _reject_backreference(self, offset: int) -> NoReturn:
        cause = "a backreference is not supported, since no finite automaton can match one"
        self._fail(cause, "Write out each case as an option, such as aa|bb", offset)

    def _parse_class(self) -> Characters:
        offset = self._offset - 1
        if self._parse_posix_class(offset) is not None:
            self._fail("a named class must stand inside brackets", "Write [[:digit:]]", offset)
        negated = self._skip("^")
        ranges: list[tuple[int, int]] = []
        while not ranges or not self._skip("]"):
            if not self._peek():
                self._fail(
                    "this “[” is never closed", r"Add “]”, or write \[ for the character", offset
                )
            if self._text.startswith("&&", self._offset):
                self._fail("engines disagree on “&&” in a class", "List the characters")
            ranges.extend(self._parse_class_item().ranges)
        members = self._apply_case_flag(character_ranges(ranges))
        return ~members if negated else members

    def _parse_posix_class(self, offset: int) -> Characters | None:
        if not (match := _POSIX_CLASS.match(self._text, offset)):
            return None
        if match[1] not in POSIX:
            self._fail(f"there is no class {match[0]}", f"Use one of {', '.join(POSIX)}", offset)
        self._offset = match.end()
        return POSIX[match[1]]

    def _parse_class_item(self) -> Characters:
        offset = self._offset
        first = self._parse_posix_class(offset) or self._parse_character()
        if first.single_character is None or self._peek() != "-" or self._peek(1) in ("", "]"):
            return first
        self._offset += 1
        last = self._parse_character()
        if last.single_character is None:
            return first | characters("-") | last
        if last.single_character < first.single_character:
            self._fail(
                "this range runs backwards", r"Swap its ends, or write \- for a hyphen", offset
            )
        return character_ranges([(ord(first.single_character), ord(last.single_character))])

    def _parse_character(self) -> Characters:
        """Parse one literal character or escape sequence."""
        offset = self._offset
        is_escape = self._skip("\\")
        if is_escape and (match := self._consume(_CODE_POINT)):
            return self._decode_code_point(match[match.lastindex or 0], offset)
        if is_escape and (match := self._consume(_PROPERTY)):
            members = get_unicode_category(match[1] or match[2] or "?")
            if not members.ranges:
                remedy = r"Use a category such as \p{L}, or a range such as [а-я]"
                self._fail("this Unicode property is not supported", remedy, offset)
            return ~members if match[0][0] == "P" else members
        letter = self._peek()
        self._offset += 1
        if not letter:
            self._fail("a backslash ends it", r"Write \\ for the character itself", offset)
        if not is_escape or not (letter.isascii() and letter.isalnum()):
            return characters(letter)
        if letter in SHORTHANDS:
            return SHORTHANDS[letter]
        if letter in CONTROLS:
            return characters(CONTROLS[letter])
        if letter in "123456789k":
            self._reject_backreference(offset)
        if letter in "bB":
            remedy = "Remove it: the regex always describes the whole text"
            self._fail("a word boundary is lookaround, which is not supported", remedy, offset)
        remedy = r"Write \\ for a backslash, or \u00E9 for a character by its number"
        return self._fail(f"\\{letter} is not a known escape", remedy, offset)

    def _decode_code_point(self, digits: str, offset: int) -> Characters:
        if digits.strip(string.hexdigits) or int(digits, 16) > sys.maxunicode:
            self._fail("this is not the number of a character", r"Write it like \u00E9", offset)
        code_point = int(digits, 16)
        if 0xD800 <= code_point < 0xDC00 and (low := self._consume(_LOW_SURROGATE)):
            code_point = 0x10000 + (code_point - 0xD800) * 0x400 + int(low[1], 16) - 0xDC00
        return characters(chr(code_point))

    def _apply_case_flag(self, members: Characters) -> Characters:
        return add_case_variants(members) if "i" in self._flags else members
