"""Converts a DFA to an expression over the text of its words, by state elimination."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

from regrain.regular import (
    Expression,
    ExpressionTooLargeError,
    choice,
    eliminate_states,
    literal,
    sequence,
)

MAX_REGEX_SYMBOLS = 2_000
_START = -1  # a copy of state 0 whose edges have no leading separator


def build_expression(
    edges: Iterable[tuple[int, str, int, str]],
    accepting: Collection[int],
    classes: Mapping[str, str],
    separator: str,
    max_symbols: int,
) -> Expression:
    """Expand `classes` to their members and put `separator` between symbols; see `Automaton`."""
    members = defaultdict(list)
    for symbol, name in classes.items():
        members[name].append(symbol)
    labels: dict[tuple[int, int], list[str]] = defaultdict(list)
    for source, name, target, _ in edges:
        is_literal = name not in classes and bool(separator or len(name) == 1)
        labels[source, target] += [name] * is_literal + members[name]
    if len(labels) <= max_symbols:
        transitions = []
        for (source, target), symbols in labels.items():
            label = choice(*map(literal, symbols))
            transitions.append((source, sequence(literal(separator), label), target))
            if separator and source == 0:
                transitions.append((_START, label, target))
        finals = {*accepting, *([_START] if 0 in accepting else [])}
        with suppress(ExpressionTooLargeError):
            return eliminate_states(transitions, _START if separator else 0, finals, max_symbols)
    raise ExpressionTooLargeError(
        f"The regex would be too large: over {max_symbols:,} symbols. "
        "Use grammar, dot, svg or json instead."
    )
