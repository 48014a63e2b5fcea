"""Each exact solver in isolation, against brute force and against the other."""

from itertools import count

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support.words import generate_dfa_sample, is_consistent

from regrain import InputError, infer, jit
from regrain.inference.learner import DEGREES
from regrain.inference.sample import build_sample
from regrain.inference.search import budget
from regrain.inference.search.branch_and_bound import solve_branch_and_bound
from regrain.inference.search.prefix_tree import build_prefix_tree
from regrain.inference.search.sat_encoding import solve_sat

SOLVERS = solve_branch_and_bound, solve_sat
labelled_words = st.dictionaries(st.text("abc", max_size=3), st.booleans(), min_size=1, max_size=6)
gap_pattern_lists = st.lists(
    st.lists(st.sampled_from(["a", "b", ...]), min_size=1, max_size=4)
    .filter(lambda parts: ... in parts)
    .map(tuple),
    max_size=2,
)


def accepts_gap_pattern(transitions, accepting, gap_patterns):
    """Search the product of the automaton and each gap pattern for an accepted match."""
    for parts in gap_patterns:
        reached = [(0, 0)]
        for state, position in reached:
            if position == len(parts):
                if state in accepting:
                    return True
                continue
            is_gap = parts[position] is ...
            successors = {(state, position + 1)} if is_gap else set()
            for (source, symbol), target in transitions.items():
                if source == state and (is_gap or symbol == parts[position]):
                    successors.add((target, position if is_gap else position + 1))
            reached += successors - set(reached)
    return False


def is_solution(prefix_states, labels, gap_patterns, degree):
    """Check the paper's constraints directly on a map from prefixes to states."""
    transitions, incoming = {}, {0: None} if degree == "strict" else {}
    for prefix, state in prefix_states.items():
        if (
            prefix
            and transitions.setdefault((prefix_states[prefix[:-1]], prefix[-1]), state) != state
        ):
            return False
        if prefix and degree != "loose" and incoming.setdefault(state, prefix[-1]) != prefix[-1]:
            return False
    ends = [
        {prefix_states[w] for w in prefix_states if labels.get(w) is label}
        for label in (True, False)
    ]
    return not ends[0] & ends[1] and not accepts_gap_pattern(transitions, ends[0], gap_patterns)


def find_min_state_count(prefixes, *problem):
    def extend(prefix_states, max_states):
        if not is_solution(prefix_states, *problem):
            return False
        if len(prefix_states) == len(prefixes):
            return True
        choices = range(min(max(prefix_states.values()) + 2, max_states))
        return any(
            extend(prefix_states | {prefixes[len(prefix_states)]: s}, max_states) for s in choices
        )

    return next(max_states for max_states in count(1) if extend({"": 0}, max_states))


def decide(solver, tree, max_states):
    decision = solver(tree, max_states, budget.SearchBudget(None, None))
    try:
        while True:
            next(decision)
    except StopIteration as stop:
        return stop.value


@settings(max_examples=200, derandomize=True, deadline=None)
@given(labelled_words, gap_pattern_lists, st.sampled_from(DEGREES))
def test_minimal_by_brute_force(labels, gap_patterns, degree):
    accepted = [word for word in labels if labels[word]]
    rejected = [word for word in labels if not labels[word]]
    try:
        tree = build_prefix_tree(build_sample(accepted, rejected + gap_patterns), degree)
    except InputError:
        assume(False)
    prefixes = {word[:stop] for word in labels for stop in range(len(word) + 1)}
    prefixes = sorted(prefixes, key=lambda prefix: (len(prefix), prefix))
    min_states = find_min_state_count(prefixes, labels, gap_patterns, degree)

    for solver in SOLVERS:
        assert min_states == 1 or decide(solver, tree, min_states - 1) is None
        colours = decide(solver, tree, min_states).tolist()
        states = [colours.index(colour) for colour in colours]
        assert len(set(states)) == min_states
        assert is_solution(dict(zip(prefixes, states, strict=True)), labels, gap_patterns, degree)
    for method in "auto", "greedy":
        result = infer(
            accepted, rejected + gap_patterns, degree=degree, method=method, time_limit=None
        )
        automaton = result.automaton
        assert result.lower_bound <= min_states <= automaton.state_count
        assert result.is_minimal or method == "greedy"
        assert is_consistent(automaton, accepted, rejected)
        transitions = {(edge.source, edge.symbol): edge.target for edge in automaton.edges}
        assert not accepts_gap_pattern(transitions, automaton.accepting, gap_patterns)


@pytest.mark.parametrize("degree", DEGREES)
@pytest.mark.parametrize("size", [(5, 2, 25, 7), (4, 3, 25, 4), (3, 16, 14, 2), (8, 2, 150, 8)])
def test_exact_solvers_agree(size, degree):
    for seed in range(3):
        sample = generate_dfa_sample(*size, seed)
        tree = build_prefix_tree(build_sample(*sample), degree)
        min_states = infer(*sample, degree=degree, time_limit=None).lower_bound
        for solver in SOLVERS:
            assert min_states == 1 or decide(solver, tree, min_states - 1) is None
            assert decide(solver, tree, min_states) is not None


def test_interpreted_and_compiled_kernels_agree(monkeypatch):
    accepted, rejected = generate_dfa_sample(30, 3, 60, 6)
    rejected.append((..., *"0120120", ...))
    results = []
    for select in (lambda kernel, _: kernel), (lambda kernel, _: jit.compile_kernel(kernel)):
        monkeypatch.setattr(budget, jit.select_kernel.__name__, select)
        results.append(infer(accepted, rejected, time_limit=None, work_limit=1_500_000))
    assert results[0] == results[1]
