"""The inferred DFA, which does not depend on the search's libraries.

State 0 is the initial state, and a missing transition rejects.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from regrain.display.automaton_diagram import render_dot, render_svg
from regrain.errors import InputError
from regrain.inference import serialization
from regrain.inference.productions import format_productions
from regrain.inference.regex_conversion import MAX_REGEX_SYMBOLS, build_expression
from regrain.inference.sample import split_word
from regrain.regular import Expression, find_reachable, to_regex
from regrain.storage.atomic_write import write_text
from regrain.storage.text_files import AnyPath, get_display_name
lazy from regrain.storage.table import format_names

_MAX_SHOWN_SYMBOLS = 8


class Edge(NamedTuple):
    source: int
    symbol: str
    target: int
    tag: str
    """Which sample words use the edge: "s" accepted, "f" rejected, "sf" both."""


@dataclass(frozen=True)
class Deviation:
    """The first position after which a word has no accepted continuation."""

    index: int
    """The index of `symbol` in the word, or the word's length if it ends too early."""
    symbol: str | None
    """The symbol found, or None if the word ends too early."""
    expected_symbols: tuple[str, ...]
    """The symbols and classes that are valid at `index`, sorted."""
    can_end: bool
    """Whether the word could have ended at `index`."""

    def describe(self) -> str:
        """Return a phrase such as "found 'pay', expected 'review' or the end"."""
        names = [format_names([symbol]) for symbol in self.expected_symbols[:_MAX_SHOWN_SYMBOLS]]
        if (omitted_count := len(self.expected_symbols) - len(names)) > 0:
            names.append(f"{omitted_count:,} more")
        *others, last = names + ["the end"] * self.can_end or ["nothing"]
        expected = f"{', '.join(others)} or {last}" if others else last
        found = "the end" if self.symbol is None else format_names([self.symbol])
        return f"found {found}, expected {expected}"


@dataclass(frozen=True, repr=False)
class Automaton:
    """A deterministic automaton over characters or tokens."""

    state_count: int
    accepting: frozenset[int]
    edges: tuple[Edge, ...]
    classes: Mapping[str, str] = field(default=frozendict(), hash=False)
    """Maps a symbol to its lexical class. Other symbols represent themselves."""
    enrich: bool = True
    """Whether a word may use the edges that only rejected words use."""
    separator: str = ""
    """The text between the symbols of a word: empty for characters, a space for tokens."""
    edge_counts: tuple[int, ...] = field(default=(), compare=False)
    """How often the sample's words traverse each of `edges`. Empty if unknown."""

    def accepts(self, word: Iterable[str]) -> bool:
        """Return whether `word` is in the language.

        A str is split at `separator`, if there is one, unless all its characters are symbols.
        """
        transitions, state = self._transitions, 0
        try:
            for symbol in self._split_text(word):
                state = transitions[symbol][state]
        except KeyError:
            return False
        return state in self.accepting

    def find_deviation(self, word: Iterable[str]) -> Deviation | None:
        """Return where `word` leaves the language, or None if `accepts(word)`."""
        transitions, state, index = self._live_transitions, 0, 0
        found: str | None = None
        for symbol in self._split_text(word):
            target = transitions[state].get(self.classes.get(symbol, symbol))
            if target is None:
                found = symbol
                break
            state, index = target, index + 1
        if found is None and state in self.accepting:
            return None
        return Deviation(index, found, tuple(transitions[state]), state in self.accepting)

    @cached_property
    def symbols(self) -> tuple[str, ...]:
        """The symbols and classes on the edges, sorted."""
        return tuple(sorted({edge.symbol for edge in self.edges}))

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        """The valid input symbols: edge symbols and class members."""
        return frozenset({*self.symbols, *self.classes})

    @cached_property
    def usable_edges(self) -> tuple[Edge, ...]:
        return self.edges if self.enrich else tuple(e for e in self.edges if "s" in e.tag)

    @cached_property
    def live_edges(self) -> tuple[Edge, ...]:
        """The edges that some word of the language uses."""
        edges, sink = self.usable_edges, -1
        successors, predecessors = defaultdict(set), defaultdict(set, {sink: set(self.accepting)})
        for source, _, target, _ in edges:
            successors[source].add(target)
            predecessors[target].add(source)
        reached, productive = find_reachable(0, successors), find_reachable(sink, predecessors)
        return tuple(e for e in edges if e.source in reached and e.target in productive)

    def to_grammar(self, name: str = "word") -> str:
        """Return a right-linear grammar with the start symbol `name`, one production per line."""
        return format_productions(name, self.live_edges, self.accepting)

    def to_regex(self, dialect: str = "python") -> str:
        """Return a full-match regex in `dialect`. Raises InputError if it is too large."""
        return to_regex(self.to_expression(), dialect)

    def to_expression(self, max_symbols: int = MAX_REGEX_SYMBOLS) -> Expression:
        """Return the language as a syntax tree. Raises TooLarge above `max_symbols` symbols."""
        edges = self.live_edges
        return build_expression(edges, self.accepting, self.classes, self.separator, max_symbols)

    def to_dot(self) -> str:
        return render_dot(self.state_count, self.accepting, self.edges, self.edge_counts)

    def to_svg(self) -> str:
        """Return an SVG diagram. Raises InputError if it is too large."""
        return render_svg(self.state_count, self.accepting, self.edges, self.edge_counts)

    def to_json(self) -> str:
        return serialization.format_json(self.to_data())

    def save(self, path: AnyPath) -> None:
        write_text(path, self.to_json())

    @staticmethod
    def load(path: AnyPath) -> Automaton:
        return Automaton.from_data(serialization.read_json(path), get_display_name(path))

    def to_data(self) -> dict[str, Any]:
        """Return versioned, JSON-serialisable data for `from_data`."""
        return serialization.serialize_fields(vars(self))

    @staticmethod
    def from_data(data: object, source: str = "The data") -> Automaton:
        """Validate and load `data` from `to_data`. `source` names the data in error messages."""
        fields = serialization.deserialize_fields(data, source)
        fields["edges"] = tuple(map(Edge._make, fields["edges"]))
        return Automaton(**fields)

    def __repr__(self) -> str:
        return f"<Automaton: {self.state_count} states, {len(self.edges)} edges>"

    def _repr_svg_(self) -> str | None:
        try:
            return self.to_svg()
        except InputError:
            return None

    def _split_text(self, word: Iterable[str]) -> Iterable[str]:
        if self.separator and isinstance(word, str) and not self.vocabulary.issuperset(word):
            return split_word(word, self.separator)
        return word

    @cached_property
    def _live_transitions(self) -> list[dict[str, int]]:
        """Per state, the targets of its live edges, in symbol order."""
        transitions: list[dict[str, int]] = [{} for _ in range(self.state_count)]
        for source, symbol, target, _ in sorted(self.live_edges):
            transitions[source][symbol] = target
        return transitions

    @cached_property
    def _transitions(self) -> dict[str, dict[int, int]]:
        by_class: dict[str, dict[int, int]] = defaultdict(dict)
        for source, symbol, target, _ in self.usable_edges:
            by_class[symbol][source] = target
        members = {symbol: by_class.get(name, {}) for symbol, name in self.classes.items()}
        return {**by_class, **members}
