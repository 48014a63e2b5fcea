"""Generates example strings from an expression, for columns whose cells must not be shown."""

import string
from collections.abc import Container
from functools import lru_cache
from random import Random

from regrain.regular.printer import is_visible
from regrain.regular.syntax_tree import (
    NOTHING,
    Characters,
    Choice,
    Expression,
    Repeat,
    Sequence,
    characters,
)

_PREFERRED_SETS = tuple(
    map(characters, (string.ascii_lowercase, string.ascii_uppercase + string.digits, " "))
)
_ATTEMPTS_PER_EXAMPLE = 10
_MAX_EXTRA_CHARACTERS = 5
_MAX_OPTIONAL_DEPTH = 2  # deeper repetitions use their minimum count, which bounds the length


def generate_examples(
    expression: Expression, count: int = 3, excluded: Container[str] = ()
) -> tuple[str, ...]:
    """Return up to `count` distinct, non-empty strings that match `expression`.

    No result is in `excluded`. The same arguments give the same strings on every run.
    """
    if expression == NOTHING:
        return ()
    random = Random(0)
    examples: dict[str, None] = {}
    for _ in range(count * _ATTEMPTS_PER_EXAMPLE):
        if (text := _generate_text(expression, random, 0)) and text not in excluded:
            examples[text] = None
        if len(examples) == count:
            break
    return tuple(examples)


def _generate_text(expression: Expression, random: Random, depth: int) -> str:
    match expression:
        case Characters():
            return random.choice(_list_candidates(expression))
        case Sequence(parts=parts):
            return "".join(_generate_text(part, random, depth) for part in parts)
        case Choice(options=options):
            return _generate_text(random.choice(options), random, depth)
        case Repeat(body=body):
            count = expression.min_count
            if depth < _MAX_OPTIONAL_DEPTH:
                count = _select_repeat_count(expression, random)
            return "".join(_generate_text(body, random, depth + 1) for _ in range(count))


def _select_repeat_count(repeat: Repeat, random: Random) -> int:
    extra_count = _MAX_EXTRA_CHARACTERS if isinstance(repeat.body, Characters) else 1
    if repeat.max_count is None:
        return repeat.min_count + random.randint(extra_count // 2, extra_count)
    return random.randint(repeat.min_count, min(repeat.max_count, repeat.min_count + extra_count))


@lru_cache(maxsize=1024)
def _list_candidates(members: Characters) -> list[str]:
    """Return some of `members`: ASCII letters and digits, or else visible ones, if possible."""
    subsets = (members & preferred for preferred in _PREFERRED_SETS)
    ranges = next((subset.ranges for subset in subsets if subset.ranges), members.ranges)
    candidates = [chr(code) for low, high in ranges[:64] for code in range(low, high + 1)[:64]]
    return list(filter(is_visible, candidates)) or candidates
