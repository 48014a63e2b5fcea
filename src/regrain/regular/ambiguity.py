"""Detects and removes ambiguity that causes catastrophic backtracking.

A backtracking engine tries every NFA path that matches a prefix of the text. An expression is
safe when the path count is small: at worst two loops that compete for the same characters.
"""

from functools import lru_cache

from regrain.regular.dfa import determinize
from regrain.regular.nfa import Nfa
from regrain.regular.syntax_tree import (
    NOTHING,
    Characters,
    Choice,
    Expression,
    Repeat,
    Sequence,
    character_ranges,
    choice,
    repeat,
    sequence,
)

_MAX_PATH_COUNT = 4096
_LOOP_PATH_COUNT = 32  # estimate for a loop that can exit at any offset
_MAX_PAIRS = 200_000


@lru_cache(maxsize=1024)
def unambiguous(expression: Expression) -> Expression:
    """Return an equivalent of `expression` that is safe to backtrack on; itself if it is safe.

    Raises TooLarge if the safe form exceeds the size limit, as for `([ab]+ ?)+a[ab]{20}[ab ]*`.
    """
    if _is_safe(expression):
        return expression
    # Rewrite only the ambiguous subexpression, so that the rest is preserved.
    if isinstance(expression, Sequence):
        expression = sequence(*map(unambiguous, expression.parts))
    elif isinstance(expression, Choice):
        expression = choice(*map(unambiguous, expression.options))
    elif isinstance(expression, Repeat):
        expression = repeat(
            unambiguous(expression.body), expression.min_count, expression.max_count
        )
    return expression if _is_safe(expression) else determinize(expression)


def _is_safe(expression: Expression) -> bool:
    return _estimate_path_count(expression, NOTHING) <= _MAX_PATH_COUNT or not _is_ambiguous(
        expression
    )


@lru_cache(maxsize=4096)
def _compute_first_set(expression: Expression) -> Characters:
    """Return the characters that a match of `expression` can start with."""
    if isinstance(expression, Characters):
        return expression
    if isinstance(expression, Repeat):
        return _compute_first_set(expression.body)
    if isinstance(expression, Choice):
        return character_ranges(
            span for option in expression.options for span in _compute_first_set(option).ranges
        )
    first_set = NOTHING
    for part in expression.parts:
        first_set |= _compute_first_set(part)
        if not part.nullable:
            break
    return first_set


def _estimate_path_count(expression: Expression, follow_set: Characters) -> int:
    """Estimate the paths that match one text. Only an LL(1) conflict multiplies the count."""
    if isinstance(expression, Characters):
        return 1
    if isinstance(expression, Sequence):
        path_count = 1
        for part in reversed(expression.parts):
            path_count *= _estimate_path_count(part, follow_set)
            follow_set = (
                _compute_first_set(part) | follow_set if part.nullable else _compute_first_set(part)
            )
        return path_count
    if isinstance(expression, Choice):
        options = expression.options
        has_conflict = (
            sum(_compute_first_set(option).count for option in options)
            > _compute_first_set(expression).count
        )
        if expression.nullable:
            has_conflict |= _compute_first_set(expression).overlaps(follow_set)
            has_conflict |= sum(option.nullable for option in options) > 1
        return max(_estimate_path_count(option, follow_set) for option in options) * (
            1 + has_conflict
        )

    body, min_count, max_count = expression.body, expression.min_count, expression.max_count
    path_count = _estimate_path_count(body, follow_set)
    if max_count != 1 and not isinstance(body, Characters):
        paths_per_iteration = _estimate_path_count(body, _compute_first_set(body)) * (
            1 + body.nullable
        )
        if paths_per_iteration > 1 and _is_ambiguous(repeat(body, 0, None)):
            path_count *= paths_per_iteration ** (
                min(max_count or _LOOP_PATH_COUNT, _LOOP_PATH_COUNT) - 1
            )
    if _compute_first_set(body).overlaps(follow_set):
        path_count *= (
            _LOOP_PATH_COUNT
            if max_count is None
            else min(max_count - min_count + 1, _LOOP_PATH_COUNT)
        )
    return path_count


@lru_cache(maxsize=1024)
def _is_ambiguous(expression: Expression) -> bool:
    """Return whether two paths converge on one text. Exceeding `_MAX_PAIRS` counts as True."""
    nfa = Nfa(expression)
    closures: dict[int, list[int]] = {}
    pending = [(nfa.start, nfa.start)]
    visited = set(pending)
    pair_count = 0
    while pending:
        pair = pending.pop()
        for state in pair:
            if state not in closures:
                closures[state], has_convergent_paths = nfa.traverse_epsilon_edges([state])
                if has_convergent_paths:
                    return True
        pair_count += len(closures[pair[0]]) * len(closures[pair[1]])
        if pair_count > _MAX_PAIRS:
            return True
        for left in closures[pair[0]]:
            for right in closures[pair[1]]:
                if left == right and pair[0] != pair[1]:
                    return True
                left_label, right_label = nfa.labels[left], nfa.labels[right]
                if (
                    left_label is None
                    or right_label is None
                    or not left_label.overlaps(right_label)
                ):
                    continue
                next_pair = nfa.successors[left][0], nfa.successors[right][0]
                if left != right and next_pair[0] == next_pair[1]:
                    return True
                if next_pair not in visited:
                    visited.add(next_pair)
                    pending.append(next_pair)
    return False
