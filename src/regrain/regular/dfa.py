"""Rebuilds an expression from its minimal DFA, which makes it unambiguous."""

from collections import defaultdict
from itertools import pairwise

from regrain.regular.nfa import FINAL_STATE, Nfa
from regrain.regular.state_elimination import eliminate_states
from regrain.regular.syntax_tree import (
    Characters,
    Expression,
    ExpressionTooLargeError,
    character_ranges,
)

_MAX_STEPS = 2_000_000  # NFA states visited, or transitions compared


def determinize(expression: Expression) -> Expression:
    nfa = Nfa(expression)
    alphabet = _partition_alphabet(nfa)
    transitions, final_states = _build_subsets(nfa, alphabet)
    blocks = _partition_states(transitions, final_states)
    rows = {blocks[state]: row for state, row in enumerate(transitions)}
    edges = [
        (block, members, blocks[target])
        for block, row in rows.items()
        for members, target in zip(alphabet, row, strict=True)
    ]
    try:
        return eliminate_states(edges, blocks[0], {blocks[state] for state in final_states})
    except ExpressionTooLargeError:
        raise _build_size_error() from None


def _build_size_error() -> ExpressionTooLargeError:
    return ExpressionTooLargeError(
        "The regex is so ambiguous that a backtracking engine would hang, and its unambiguous "
        "form exceeds the size limit. End each repeated group with a distinct character."
    )


def _partition_alphabet(nfa: Nfa) -> list[Characters]:
    """Return the equivalence classes of characters that `nfa` does not distinguish."""
    sets = list(dict.fromkeys(members for members in nfa.labels if members is not None))
    if len(sets) * len(nfa.boundaries) > _MAX_STEPS:
        raise _build_size_error()
    classes = defaultdict(list)
    for low, end in pairwise(nfa.boundaries):
        classes[tuple(chr(low) in members for members in sets)].append((low, end - 1))
    return [character_ranges(ranges) for signature, ranges in classes.items() if any(signature)]


def _build_subsets(nfa: Nfa, alphabet: list[Characters]) -> tuple[list[list[int]], set[int]]:
    """Return the transition table and final states of the DFA, by subset construction."""
    representatives = [chr(members.ranges[0][0]) for members in alphabet]
    subsets = [nfa.compute_closure([nfa.start])]
    indices = {subsets[0]: 0}
    transitions, step_count = [], 0
    for subset in subsets:
        step_count += (len(subset) + 10) * len(representatives)
        if step_count > _MAX_STEPS:
            raise _build_size_error()
        row = []
        for character in representatives:
            target = nfa.step(subset, character)
            if target not in indices:
                indices[target] = len(subsets)
                subsets.append(target)
            row.append(indices[target])
        transitions.append(row)
    return transitions, {index for subset, index in indices.items() if FINAL_STATE in subset}


def _partition_states(transitions: list[list[int]], final_states: set[int]) -> list[int]:
    """Return each state's equivalence block, by Moore's partition refinement."""
    blocks = [int(state in final_states) for state in range(len(transitions))]
    for _ in range(_MAX_STEPS // (len(transitions) * len(transitions[0]) + 1)):
        indices: dict[tuple[int, ...], int] = {}
        refined = [
            indices.setdefault((block, *[blocks[target] for target in row]), len(indices))
            for block, row in zip(blocks, transitions, strict=True)
        ]
        if refined == blocks:
            return blocks
        blocks = refined
    raise _build_size_error()
