"""Linear-time matching with a lazy DFA, which also reports the offset of a mismatch."""

from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate, pairwise

from regrain.regular.nfa import FINAL_STATE, Nfa
from regrain.regular.syntax_tree import Characters, Expression, character_ranges

_MAX_CACHE_SIZE = 500_000  # NFA states and transitions, summed over all DFA states


@dataclass(frozen=True)
class Mismatch:
    """`at` is the offset of the first unexpected character, or the length of a truncated text."""

    at: int
    expected: Characters
    may_end: bool


@dataclass(slots=True, eq=False)
class _DfaState:
    nfa_states: frozenset[int]
    transitions: dict[str, _DfaState] = field(default_factory=dict)
    expected: Characters | None = None
    mismatch_cache: dict[int, Mismatch] = field(default_factory=dict)  # by offset


class _RepresentativeTable(dict[int, int]):
    """Maps a code point to the first one of its interval between two `boundaries`."""

    def __init__(self, boundaries: list[int]) -> None:
        self._boundaries = boundaries

    def __missing__(self, code_point: int) -> int:
        return self.setdefault(
            code_point, self._boundaries[bisect_right(self._boundaries, code_point) - 1]
        )


class Matcher:
    """A DFA for `expression` whose states are built on demand."""

    def __init__(self, expression: Expression) -> None:
        self.expression = expression
        self._nfa = Nfa(expression)
        self._dead = _DfaState(frozenset())
        self._start = _DfaState(self._nfa.compute_closure([self._nfa.start]))
        self._clear_cache()

    def matches(self, text: str) -> bool:
        at, state = self._consume_prefix(text)
        return at == len(text) and FINAL_STATE in state.nfa_states

    def mismatch(self, text: str) -> Mismatch | None:
        at, state = self._consume_prefix(text)
        may_end = FINAL_STATE in state.nfa_states
        if may_end and at == len(text):
            return None
        if state.expected is None:
            state.expected = character_ranges(self._nfa.collect_ranges(state.nfa_states))
        if at not in state.mismatch_cache:
            state.mismatch_cache[at] = Mismatch(at, state.expected, may_end)
        return state.mismatch_cache[at]

    def find_mismatches(self, texts: list[str]) -> list[Mismatch | None]:
        """Return `mismatch` of each of `texts`. Equivalent texts are matched once."""
        return list(map(cache(self.mismatch), self._normalize_texts(texts)))

    def match_texts(self, texts: list[str]) -> list[bool]:
        """Return `matches` of each of `texts`. Equivalent texts are matched once."""
        return list(map(cache(self.matches), self._normalize_texts(texts)))

    def _normalize_texts(self, texts: list[str]) -> list[str]:
        """Replace each character of `texts` by the first one that has the same transitions."""
        normalized = "".join(texts).translate(_RepresentativeTable(self._nfa.boundaries))
        ends = accumulate(map(len, texts), initial=0)
        return [normalized[at:end] for at, end in pairwise(ends)]

    def _consume_prefix(self, text: str) -> tuple[int, _DfaState]:
        """Return the length of the longest viable prefix of `text`, and the state after it."""
        state, dead = self._start, self._dead
        for at, character in enumerate(text):
            next_state = state.transitions.get(character) or self._add_transition(state, character)
            if next_state is dead:
                return at, state
            state = next_state
        return len(text), state

    def _add_transition(self, state: _DfaState, character: str) -> _DfaState:
        if self._cache_size > _MAX_CACHE_SIZE:
            self._clear_cache()
        nfa_states = self._nfa.step(state.nfa_states, character)
        next_state = self._states.get(nfa_states)
        if next_state is None:
            next_state = self._states[nfa_states] = _DfaState(nfa_states)
            self._cache_size += len(nfa_states)
        self._cache_size += 1
        state.transitions[character] = next_state
        return next_state

    def _clear_cache(self) -> None:
        """Discard all states. Their count can be exponential, and this bounds the memory."""
        self._start.transitions.clear()
        self._states = {state.nfa_states: state for state in (self._start, self._dead)}
        self._cache_size = 0
