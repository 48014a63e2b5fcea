"""The expression tree, and the constructors that are the only way to build one.

Constructors simplify locally, so these hold of every tree: no sequence or choice has a child of its
own kind or a single child; EMPTY and NOTHING occur only as a whole tree; a choice holds at most one
set of characters. Each node knows its hash, size and depth, so none of them costs a traversal.
"""

import sys
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from regrain.errors import InputError

# Traversals recurse, and Rust's regex refuses a nesting of 250, in which a class counts too.
MAX_DEPTH = 120


class ExpressionTooLargeError(InputError):
    """An expression would pass a stated limit of size or nesting."""


@dataclass(frozen=True, slots=True, eq=False)
class _Node:
    nullable: bool = field(init=False, repr=False)  # whether it matches the empty text
    size: int = field(init=False, repr=False)  # sets of characters in it, as printed
    depth: int = field(init=False, repr=False)
    _key: object = field(init=False, repr=False)
    _hash: int = field(init=False, repr=False)

    def _set_metadata(self, key: object, nullable: bool, size: int, depth: int) -> None:
        assign = object.__setattr__
        assign(self, "nullable", nullable)
        assign(self, "size", size)
        assign(self, "depth", depth)
        assign(self, "_key", key)
        assign(self, "_hash", hash(key))

    def _set_metadata_from_children(self, children: tuple[Expression, ...], nullable: bool) -> None:
        depth = max([child.depth for child in children], default=0) + 1
        self._set_metadata(children, nullable, sum([child.size for child in children]), depth)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            type(other) is type(self) and self._hash == other._hash and self._key == other._key
        )


@dataclass(frozen=True, slots=True, eq=False)
class Characters(_Node):
    """Any one of a set of characters: sorted, inclusive ranges of code points that do not touch."""

    ranges: tuple[tuple[int, int], ...]

    def __post_init__(self) -> None:
        self._set_metadata(self.ranges, False, 1, 0)

    def __contains__(self, character: str) -> bool:
        code_point = ord(character)
        index = bisect_right(self.ranges, (code_point, sys.maxunicode))
        return index > 0 and code_point <= self.ranges[index - 1][1]

    def __or__(self, other: Characters) -> Characters:
        if not self.ranges or self == other:
            return other
        return character_ranges(self.ranges + other.ranges) if other.ranges else self

    def __invert__(self) -> Characters:
        lows = [0, *(high + 1 for _, high in self.ranges)]
        highs = [*(low - 1 for low, _ in self.ranges), sys.maxunicode]
        return character_ranges(zip(lows, highs, strict=True))

    def __and__(self, other: Characters) -> Characters:
        return ~(~self | ~other)

    def __sub__(self, other: Characters) -> Characters:
        return ~(~self | other)

    def is_superset(self, other: Characters) -> bool:
        return self | other == self

    def overlaps(self, other: Characters) -> bool:
        return any(a <= d and c <= b for a, b in self.ranges for c, d in other.ranges)

    @property
    def count(self) -> int:
        return sum(high - low + 1 for low, high in self.ranges)

    @property
    def single_character(self) -> str | None:
        """The character, if the set holds exactly one."""
        ranges = self.ranges
        return chr(ranges[0][0]) if len(ranges) == 1 and ranges[0][0] == ranges[0][1] else None


@dataclass(frozen=True, slots=True, eq=False)
class Sequence(_Node):
    parts: tuple[Expression, ...]

    def __post_init__(self) -> None:
        self._set_metadata_from_children(self.parts, all(part.nullable for part in self.parts))


@dataclass(frozen=True, slots=True, eq=False)
class Choice(_Node):
    options: tuple[Expression, ...]

    def __post_init__(self) -> None:
        self._set_metadata_from_children(
            self.options, any(option.nullable for option in self.options)
        )


@dataclass(frozen=True, slots=True, eq=False)
class Repeat(_Node):
    body: Expression
    min_count: int
    max_count: int | None

    def __post_init__(self) -> None:
        body = self.body
        nullable = self.min_count == 0 or body.nullable
        self._set_metadata(
            (body, self.min_count, self.max_count), nullable, body.size, body.depth + 1
        )


Expression = Characters | Sequence | Choice | Repeat
type Counts = tuple[int, int | None]

EMPTY = Sequence(())
NOTHING = Characters(())
ANY = Characters(((0, sys.maxunicode),))


def character_ranges(pairs: Iterable[tuple[int, int]]) -> Characters:
    ranges: list[tuple[int, int]] = []
    for low, high in sorted(pairs):
        if low > high:
            continue
        if ranges and low <= ranges[-1][1] + 1:
            ranges[-1] = (ranges[-1][0], max(high, ranges[-1][1]))
        else:
            ranges.append((low, high))
    return Characters(tuple(ranges))


def characters(members: Iterable[str]) -> Characters:
    return character_ranges((code_point, code_point) for code_point in map(ord, members))


@lru_cache(maxsize=4096)
def _get_singleton_set(member: str) -> Characters:
    return characters(member)


def literal(text: str) -> Expression:
    return (
        _get_singleton_set(text)
        if len(text) == 1
        else Sequence(tuple(map(_get_singleton_set, text)))
    )


def get_parts(expression: Expression) -> tuple[Expression, ...]:
    return expression.parts if isinstance(expression, Sequence) else (expression,)


def get_options(expression: Expression) -> tuple[Expression, ...]:
    return expression.options if isinstance(expression, Choice) else (expression,)


def get_children(expression: Sequence | Choice) -> tuple[Expression, ...]:
    return expression.parts if isinstance(expression, Sequence) else expression.options


def as_repeat(expression: Expression) -> tuple[Expression, int, int | None]:
    """Return the body and counts of `expression`. A non-repetition has the counts 1 and 1."""
    if isinstance(expression, Repeat):
        return expression.body, expression.min_count, expression.max_count
    return expression, 1, 1


def get_literal_text(expression: Expression) -> str | None:
    """Return the text of a literal, or None for any other expression."""
    text_characters = []
    for part in get_parts(expression):
        if not isinstance(part, Characters) or (only := part.single_character) is None:
            return None
        text_characters.append(only)
    return "".join(text_characters)


def sequence(*parts: Expression) -> Expression:
    joined: list[Expression] = []
    for part in parts:
        if isinstance(part, Characters) and not part.ranges:
            return NOTHING
        pieces = get_parts(part)
        if pieces:
            head = pieces[0]
            while joined and (merged := _merge_repeats(joined[-1], head)) is not None:
                joined.pop()
                head = merged
            joined.append(head)
            joined.extend(pieces[1:])
    return joined[0] if len(joined) == 1 else Sequence(tuple(joined))


def _merge_repeats(left: Expression, right: Expression) -> Expression | None:
    """Merge `x x+` into `x{2,}`, or return None. A doubled literal letter is not merged."""
    body, min_count, max_count = as_repeat(left)
    other, other_min_count, other_max_count = as_repeat(right)
    if body != other or (isinstance(left, Characters) and left.single_character and left == right):
        return None
    total = None if max_count is None or other_max_count is None else max_count + other_max_count
    return repeat(body, min_count + other_min_count, total)


def choice(*options: Expression) -> Expression:
    """Build the alternation of `options`, preserving their order."""
    counts: dict[Expression, list[Counts]] = {}
    class_ranges: list[tuple[int, int]] = []
    may_be_empty = False
    pending = list(reversed(options))
    while pending:
        body, min_count, max_count = as_repeat(pending.pop())
        may_be_empty |= min_count == 0 or body == EMPTY
        if max_count == 1 and isinstance(body, Choice):
            pending.extend(reversed(body.options))
        elif body != EMPTY and body != NOTHING:
            counts.setdefault(body, []).append((max(min_count, 1), max_count))

    distinct: list[Expression] = []
    class_index = 0
    for body, spans in counts.items():
        for min_count, max_count in _join_counts(spans):
            if max_count == 1 and isinstance(body, Characters):
                class_index = class_index if class_ranges else len(distinct)
                class_ranges.extend(body.ranges)
            else:
                distinct.extend(get_options(repeat(body, min_count, max_count)))
    if class_ranges:
        distinct.insert(class_index, character_ranges(class_ranges))
    if not distinct:
        return EMPTY if may_be_empty else NOTHING
    chosen = distinct[0] if len(distinct) == 1 else Choice(tuple(distinct))
    return optional(chosen) if may_be_empty else chosen


def _join_counts(spans: list[Counts]) -> list[Counts]:
    joined: list[Counts] = []
    for min_count, max_count in sorted(spans, key=lambda span: span[0]):
        if not joined or ((end := joined[-1][1]) is not None and min_count > end + 1):
            joined.append((min_count, max_count))
        else:
            joined[-1] = (
                joined[-1][0],
                None if end is None or max_count is None else max(end, max_count),
            )
    return joined


def repeat(body: Expression, min_count: int, max_count: int | None) -> Expression:
    """Build `min_count` to `max_count` repetitions of `body`. None means unbounded."""
    if min_count < 0 or (max_count is not None and max_count < min_count):
        raise ValueError(f"cannot repeat from {min_count} to {max_count} times")
    if max_count == 0 or body == EMPTY:
        return EMPTY
    if body == NOTHING:
        return NOTHING if min_count else EMPTY
    if max_count == 1 and (min_count == 1 or body.nullable):
        return body
    if body.nullable:
        min_count = 0
    if isinstance(body, Repeat):
        # The counts multiply unless that fills a gap: (x{2})? never has exactly one x.
        max_reached_count = (
            0 if min_count == 0 else None if body.max_count is None else min_count * body.max_count
        )
        if (
            min_count == max_count
            or max_reached_count is None
            or (min_count + 1) * body.min_count <= max_reached_count + 1
        ):
            total = (
                None if max_count is None or body.max_count is None else max_count * body.max_count
            )
            return repeat(body.body, min_count * body.min_count, total)
    return Repeat(body, min_count, max_count)


def optional(body: Expression) -> Expression:
    return repeat(body, 0, 1)
