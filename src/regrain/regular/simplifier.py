"""Rewrites that keep the language and make an expression shorter or easier to read.

They go from the leaves up, and never split a word: `Monday|Sunday` is not `(Mo|Su)nday`.
"""

from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby, takewhile
from operator import eq

from regrain.regular.syntax_tree import (
    MAX_DEPTH,
    Characters,
    Choice,
    Expression,
    Repeat,
    Sequence,
    as_repeat,
    choice,
    get_literal_text,
    get_options,
    get_parts,
    repeat,
    sequence,
)

_MAX_PAIRWISE_OPTIONS = 16  # options that are compared in pairs
_MAX_PERIOD = 12  # parts in a group that is looked for again
_MAX_SUFFIX_FACTORING_SIZE = 1000  # a larger choice has only its prefixes factored
_MAX_FACTORING_DEPTH = MAX_DEPTH // 8

type Units = tuple[Expression, ...]


@lru_cache(maxsize=4096)
def simplify(expression: Expression) -> Expression:
    """Return a shorter or more readable expression with the language of `expression`."""
    if isinstance(expression, Characters):
        return expression
    if isinstance(expression, Sequence):
        return _fold_repeats(sequence(*map(simplify, expression.parts)))
    if isinstance(expression, Choice):
        return _simplify_choice(choice(*map(simplify, expression.options)), 0)
    body = simplify(expression.body)
    if expression.max_count is None and (expression.min_count <= 1 or body.nullable):
        return repeat(_simplify_loop_body(body), 0 if expression.nullable else 1, None)
    return repeat(body, expression.min_count, expression.max_count)


@lru_cache(maxsize=4096)
def _estimate_length(expression: Expression) -> int:
    """Estimate the printed length of `expression`."""
    if isinstance(expression, Characters):
        return (
            1
            if expression.single_character
            else 2 + min(expression.count, 3 * len(expression.ranges))
        )
    if isinstance(expression, Sequence):
        return sum(
            _estimate_length(part) + 2 * isinstance(part, Choice) for part in expression.parts
        )
    if isinstance(expression, Choice):
        return sum(map(_estimate_length, expression.options)) + len(expression.options) - 1
    is_quantifier = expression.min_count <= 1 and expression.max_count in (1, None)
    brackets = 0 if isinstance(expression.body, Characters) else 2
    return _estimate_length(expression.body) + brackets + (1 if is_quantifier else 3)


def _simplify_loop_body(body: Expression) -> Expression:
    """Reduce `a+|b` and `a*b*` to `a|b`, which is equivalent inside a loop."""
    if isinstance(body, Choice):
        return choice(*map(_simplify_loop_body, body.options))
    if isinstance(body, Sequence) and body.nullable:
        return choice(*map(_simplify_loop_body, body.parts))
    if isinstance(body, Repeat) and body.min_count <= 1:
        return _simplify_loop_body(body.body)
    return body


def _fold_repeats(expression: Expression) -> Expression:
    """Turn the copies of a group into a count: `ab(ab)*` and `a(ba)*b` are `(ab)+`."""
    if not isinstance(expression, Sequence) or get_literal_text(expression) is not None:
        return expression
    parts = _collapse_copies(_rewrite_separated_runs(_remove_absorbed(expression.parts)))
    index = 0
    while index < len(parts):
        index = _absorb_copy(parts, index)
    return sequence(*parts)


def _remove_absorbed(parts: Units) -> Units:
    """Remove optional parts that an adjacent loop subsumes, as in `[0-9]?[0-9]+`."""
    kept: list[Expression] = []
    for part in parts:
        while kept and _can_absorb(part, kept[-1]):
            kept.pop()
        if not (kept and _can_absorb(kept[-1], part)):
            kept.append(part)
    return tuple(kept)


def _can_absorb(loop: Expression, other: Expression) -> bool:
    if not (other.nullable and isinstance(loop, Repeat) and loop.max_count is None):
        return False
    return _contains_language(repeat(loop.body, 0, None), other)


def _rewrite_separated_runs(parts: Units) -> list[Expression]:
    """Rewrite `x(-?x)*` as the conventional `x+(-x+)*`."""
    result: list[Expression] = []
    for part in parts:
        body, min_count, max_count = as_repeat(part)
        if (
            result
            and isinstance(last := result[-1], Characters)
            and (min_count, max_count) == (0, None)
        ):
            rows = [get_parts(option) for option in get_options(body)]
            if all(row[-1] == last for row in rows):
                gap, min_gap_count, max_gap_count = as_repeat(
                    choice(*(sequence(*row[:-1]) for row in rows))
                )
                if min_gap_count == 0:
                    result[-1] = run = repeat(last, 1, None)
                    part = repeat(sequence(repeat(gap, 1, max_gap_count), run), 0, None)
        result.append(part)
    return result


def _absorb_copy(parts: list[Expression], index: int) -> int:
    """Merge an adjacent copy into the repetition at `index`. Return the next index to visit."""
    loop = parts[index]
    if not (isinstance(loop, Repeat) and isinstance(loop.body, Sequence)):
        return index + 1
    # `ab(ab)?` reads better than `(ab){1,2}` only while the group is short.
    if loop.max_count == 1 and _estimate_length(loop.body) < 6:
        return index + 1
    body = list(loop.body.parts)
    copied_after = _count_common_prefix(body, parts[index + 1 : index + 1 + len(body)])
    copied_before = _count_common_prefix(body[::-1], parts[max(index - len(body), 0) : index][::-1])
    if copied_before + copied_after >= len(body):
        cut, start = len(body) - copied_before, index - copied_before
        max_count = None if loop.max_count is None else loop.max_count + 1
        rotated = sequence(*body[cut:], *body[:cut])
        parts[start : index + 1 + cut] = [repeat(rotated, loop.min_count + 1, max_count)]
        return start
    # `(x,)*x` as `x(,x)*`: people name the first item first.
    if loop.min_count == 0 and loop.max_count != 1 and copied_after:
        item, gap = body[:copied_after], sequence(*body[copied_after:])
        if get_literal_text(gap) or isinstance(gap, Characters):
            end = index + 1 + len(item)
            parts[index:end] = [*item, repeat(sequence(gap, *item), 0, loop.max_count)]
            return end
    return index + 1


def _count_common_prefix(first: Iterable[Expression], second: Iterable[Expression]) -> int:
    """Return the length of the common prefix of `first` and `second`."""
    return sum(takewhile(bool, map(eq, first, second, strict=False)))


def _collapse_copies(parts: list[Expression]) -> list[Expression]:
    """Replace three consecutive copies of a group, or two of a long one, by a repetition."""
    counted: list[Expression] = []
    index = 0
    while index < len(parts):
        replacement, step = parts[index], 1
        for period in range(2, min(_MAX_PERIOD, (len(parts) - index) // 2) + 1):
            if parts[index] != parts[index + period]:
                continue
            group, copies = parts[index : index + period], 2
            if parts[index + period : index + 2 * period] != group:
                continue
            if get_literal_text(body := sequence(*group)) is not None:
                continue
            while parts[index + copies * period : index + (copies + 1) * period] == group:
                copies += 1
            if copies > 2 or _estimate_length(body) > 20:
                replacement, step = repeat(body, copies, copies), copies * period
                break
        counted.append(replacement)
        index += step
    return counted


def _simplify_choice(expression: Expression, depth: int) -> Expression:
    """Factor out the options' common prefixes or suffixes, whichever result is shorter."""
    body, min_count, max_count = as_repeat(expression)
    if not isinstance(body, Choice) or depth > _MAX_FACTORING_DEPTH:
        return expression
    return repeat(_extract_common_affixes(body, depth), min_count, max_count)


@lru_cache(maxsize=1024)
def _extract_common_affixes(expression: Choice, depth: int) -> Expression:
    best = choice(*_remove_subsumed(expression.options))
    while isinstance(best, Choice):
        ends = (1, -1) if best.size <= _MAX_SUFFIX_FACTORING_SIZE else (1,)
        min_word_length = 2 if all(get_literal_text(option) for option in best.options) else 3
        rows = [_split_units(option, min_word_length) for option in best.options]
        shorter = min(
            (_extract_common_affix(rows, end, depth) for end in ends), key=_estimate_length
        )
        if len(get_options(shorter)) >= len(best.options):
            break
        best = shorter
    return best


def _extract_common_affix(rows: list[Units], direction: int, depth: int) -> Expression:
    groups: dict[Expression, list[Units]] = {}
    for row in rows:
        groups.setdefault(row[::direction][0], []).append(row[::direction])
    options = []
    for group in groups.values():
        plain = [sequence(*row[::direction]) for row in group]
        if len(group) > 1:
            shared = 1
            while all(shared < len(row) and row[shared] == group[0][shared] for row in group):
                shared += 1
            rest = choice(*(sequence(*row[shared:][::direction]) for row in group))
            row = (*group[0][:shared], _simplify_choice(rest, depth + 1))
            factored = _fold_repeats(sequence(*row[::direction]))
            # One option that continues another reads best as an optional group, even if longer.
            allowance = 3 if rest.nullable else 0
            if (
                _estimate_length(factored)
                < sum(map(_estimate_length, plain)) + len(plain) - 1 + allowance
            ):
                plain = [factored]
        options.extend(plain)
    return choice(*options)


def _split_units(option: Expression, min_word_length: int) -> Units:
    """Return the parts of `option`, with each word as one unit."""
    units: list[Expression] = []
    for is_word, run in groupby(get_parts(option), _is_letter):
        parts = tuple(run)
        units.extend([Sequence(parts)] if is_word and len(parts) >= min_word_length else parts)
    return tuple(units)


def _is_letter(part: Expression) -> bool:
    return isinstance(part, Characters) and (part.single_character or "").isalpha()


def _remove_subsumed(options: Units) -> list[Expression]:
    kept = list(options)
    if len(options) <= _MAX_PAIRWISE_OPTIONS:
        superset = [option for option in options if get_literal_text(option) is None]
        for option in options:
            if any(
                other != option and _contains_language(other, option) and other in kept
                for other in superset
            ):
                kept.remove(option)
    return kept


def _contains_language(superset: Expression, subset: Expression) -> bool:
    """Test language inclusion structurally. False negatives are possible."""
    if superset == subset:
        return True
    if isinstance(superset, Characters):
        return isinstance(subset, Characters) and superset.is_superset(subset)
    if isinstance(superset, Choice):
        return any(_contains_language(option, subset) for option in superset.options)
    parts = get_parts(subset)
    if isinstance(superset, Sequence):
        return len(parts) == len(superset.parts) and all(
            map(_contains_language, superset.parts, parts, strict=True)
        )
    bodies, min_counts, max_counts = zip(*map(as_repeat, parts), strict=True)
    return (
        sum(min_counts) >= superset.min_count
        and (
            superset.max_count is None
            or (None not in max_counts and sum(max_counts) <= superset.max_count)
        )
        and all(_contains_language(superset.body, body) for body in bodies)
    )
