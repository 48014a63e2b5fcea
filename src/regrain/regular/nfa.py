"""Thompson's construction: an expression tree as an NFA, with repetition counts unrolled.

Its paths are those of a backtracking engine, so it serves both matching and the ambiguity test.
"""

from collections.abc import Iterable
from functools import cached_property

from regrain.regular.syntax_tree import Characters, Choice, Expression, Sequence

FINAL_STATE = 0


class Nfa:
    """State `s` consumes one of `labels[s]` (epsilon if None) and moves to `successors[s]`."""

    def __init__(self, expression: Expression) -> None:
        self.labels: list[Characters | None] = [None]
        self.successors: list[list[int]] = [[]]
        self.start = self._build_fragment(expression, FINAL_STATE)

    def _add_state(self, labels: Characters | None, successors: list[int]) -> int:
        self.labels.append(labels)
        self.successors.append(successors)
        return len(self.labels) - 1

    def _build_fragment(self, expression: Expression, continuation: int) -> int:
        """Return the start state of a fragment that matches `expression`, then `continuation`."""
        if isinstance(expression, Characters):
            return self._add_state(expression, [continuation])
        if isinstance(expression, Choice):
            return self._add_state(
                None, [self._build_fragment(option, continuation) for option in expression.options]
            )
        if isinstance(expression, Sequence):
            for part in reversed(expression.parts):
                continuation = self._build_fragment(part, continuation)
            return continuation
        body, required, state = expression.body, expression.min_count, continuation
        if expression.max_count is None:
            loop = self._add_state(None, [continuation])
            body_start = self._build_fragment(body, loop)
            self.successors[loop].append(body_start)
            state, required = (body_start, required - 1) if required else (loop, 0)
        else:
            for _ in range(expression.max_count - required):
                state = self._add_state(None, [self._build_fragment(body, state), continuation])
        for _ in range(required):
            state = self._build_fragment(body, state)
        return state

    def compute_closure(self, states: Iterable[int]) -> frozenset[int]:
        """Return the labelled and final states in the epsilon closure of `states`."""
        return frozenset(self.traverse_epsilon_edges(states)[0])

    def traverse_epsilon_edges(self, states: Iterable[int]) -> tuple[list[int], bool]:
        """Return the epsilon closure of `states`, and whether two paths converge in it."""
        pending = list(states)
        visited = set(pending)
        closure_states, has_convergent_paths = [], False
        while pending:
            state = pending.pop()
            if state == FINAL_STATE or self.labels[state] is not None:
                closure_states.append(state)
                continue
            for successor in self.successors[state]:
                if successor in visited:
                    has_convergent_paths = True
                else:
                    visited.add(successor)
                    pending.append(successor)
        return closure_states, has_convergent_paths

    def step(self, states: Iterable[int], character: str) -> frozenset[int]:
        return self.compute_closure(
            {
                self.successors[state][0]
                for state in states
                if (members := self.labels[state]) is not None and character in members
            }
        )

    @cached_property
    def boundaries(self) -> list[int]:
        """The sorted code points, including 0, at which some label's range starts or ends."""
        ranges = self.collect_ranges(range(len(self.labels)))
        return sorted({0, *(boundary for low, high in ranges for boundary in (low, high + 1))})

    def collect_ranges(self, states: Iterable[int]) -> list[tuple[int, int]]:
        """Return the code point ranges that label `states`."""
        sets = {self.labels[state] for state in states}
        return [span for members in sets if members is not None for span in members.ranges]
