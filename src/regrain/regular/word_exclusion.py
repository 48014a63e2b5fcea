"""Subtracts a finite set of words from an expression, and preserves its structure.

A text differs from every excluded word either by stopping early or at a first character where it
leaves them all. So there is one option for each prefix of an excluded word.
"""

from collections import defaultdict
from collections.abc import Iterable

from regrain.regular.matcher import Matcher
from regrain.regular.simplifier import simplify
from regrain.regular.syntax_tree import (
    EMPTY,
    Characters,
    Choice,
    Expression,
    ExpressionTooLargeError,
    Repeat,
    characters,
    choice,
    get_literal_text,
    get_options,
    literal,
    repeat,
    sequence,
)

_MAX_SIZE = 100_000

type Derivative = tuple[Characters, Expression]


def exclude_words(expression: Expression, words: Iterable[str]) -> Expression:
    """Return `expression` without `words`. Raises TooLarge if the result exceeds `_MAX_SIZE`."""
    words = set(words)
    excluded = sorted(filter(Matcher(expression).matches, words)) if words else []
    if not excluded:
        return expression
    kept = []
    for option in get_options(expression):
        if (text := get_literal_text(option)) is None:
            kept.append(_subtract_words(option, list(filter(Matcher(option).matches, excluded))))
        elif text not in words:
            kept.append(option)
    return choice(*kept)


def _subtract_words(expression: Expression, words: list[str]) -> Expression:
    if not words:
        return expression
    options: list[Expression] = []
    size = 0
    pending = [("", [expression], words)]
    while pending:
        prefix, residuals, words = pending.pop()
        branches = defaultdict(list)
        for word in words:
            if word != prefix:
                branches[word[len(prefix)]].append(word)
        branch_characters = characters(branches)
        derivatives = list(
            dict.fromkeys(
                derivative
                for residual in residuals
                for derivative in _compute_derivatives(residual)
            )
        )
        if branches:
            suffixes = [
                sequence(first - branch_characters, residual) for first, residual in derivatives
            ]
        else:
            suffixes = list(map(_remove_empty_word, residuals))
        if prefix not in words and any(residual.nullable for residual in residuals):
            suffixes.append(EMPTY)
        options.append(sequence(literal(prefix), choice(*suffixes)))
        size += options[-1].size + len(prefix)
        if size > _MAX_SIZE:
            raise ExpressionTooLargeError(
                f"Excluding these values needs a regex of over {_MAX_SIZE:,} symbols."
            )
        for character, branch in reversed(branches.items()):
            after = [residual for first, residual in derivatives if character in first]
            pending.append((prefix + character, after, branch))
    return simplify(choice(*options))


def _remove_empty_word(expression: Expression) -> Expression:
    if not expression.nullable:
        return expression
    if isinstance(expression, Repeat) and not expression.body.nullable:
        return repeat(expression.body, 1, expression.max_count)
    return choice(*(sequence(*derivative) for derivative in _compute_derivatives(expression)))


def _compute_derivatives(expression: Expression) -> list[Derivative]:
    """Return Antimirov's partial derivatives: each first character with its residual."""
    if isinstance(expression, Characters):
        return [(expression, EMPTY)]
    if isinstance(expression, Choice):
        return [
            derivative
            for option in expression.options
            for derivative in _compute_derivatives(option)
        ]
    if isinstance(expression, Repeat):
        max_count = None if expression.max_count is None else expression.max_count - 1
        remaining_repeat = repeat(expression.body, max(expression.min_count - 1, 0), max_count)
        return [
            (first, sequence(residual, remaining_repeat))
            for first, residual in _compute_derivatives(expression.body)
        ]
    derivatives = []
    for index, part in enumerate(expression.parts):
        after = expression.parts[index + 1 :]
        derivatives += [
            (first, sequence(residual, *after)) for first, residual in _compute_derivatives(part)
        ]
        if not part.nullable:
            break
    return derivatives
