"""The inferred automata: one per slot over lexical classes, and one for the order of slots.

Inference is the greedy method on a sample of bounded size, so it is fast and deterministic.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import accumulate, groupby
from types import EllipsisType

import numpy as np

from regrain.extraction.features.lexicon import ClassifiedTokens, Lexicon
from regrain.extraction.features.tokenizer import BOUNDARY, Array
from regrain.extraction.spans import SpanArrays
from regrain.inference import Automaton, infer
from regrain.inference.gap_patterns import compile_patterns
from regrain.jit import select_kernel

type Word = tuple[str, ...]
type Description = Sequence[str | EllipsisType]
_WordCounts = Counter[tuple[int, ...]]  # keyed by sequences of class codes

_MAX_POSITIVE_SYMBOLS, _MAX_NEGATIVE_SYMBOLS = 400, 60
_MAX_MATCH_TOKENS = 40
_infer_greedily = partial(
    infer, method="greedy", degree="strict", enrich=False, time_limit=None, catch_interrupt=False
)


def infer_slot_grammar(
    batch: ClassifiedTokens, spans: SpanArrays, negatives: Iterable[Word]
) -> Automaton:
    """Infer an automaton that accepts frequent `spans`, but no `negatives` or near misses."""
    if not spans.size:
        return Automaton(1, frozenset(), ())
    accepted, misses = _WordCounts(), _WordCounts()
    for start, end in zip(spans.start.tolist(), spans.end.tolist(), strict=True):
        context = tuple(batch.classes[start - 1 : end + 1].tolist())
        accepted[context[1:-1]] += 1
        misses.update((context[:-1], context[1:], context[2:-1], context[1:-2]))
    for word in list(misses):
        if not word or BOUNDARY in word or word in accepted or misses[word] < 3:
            del misses[word]
    positives = _select_most_frequent(accepted, _MAX_POSITIVE_SYMBOLS, batch.lexicon)
    near_misses = _select_most_frequent(misses, _MAX_NEGATIVE_SYMBOLS, batch.lexicon)
    return _infer_greedily(positives, sorted({*near_misses, *negatives} - {*positives})).automaton


def _select_most_frequent(counts: _WordCounts, max_symbols: int, lexicon: Lexicon) -> list[Word]:
    ranked = sorted(counts, key=lambda word: (-counts[word], len(word), word))
    totals = accumulate(map(len, ranked), initial=0)
    selected = (word for word, total in zip(ranked, totals, strict=False) if total < max_symbols)
    return [tuple(map(lexicon.get_symbol, word)) for word in selected]


def collapse_slot_order(slots: Iterable[str]) -> Word:
    """Return `slots` with consecutive duplicates collapsed."""
    return tuple(slot for slot, _ in groupby(slots))


def infer_structure_grammar(orders: Iterable[Word], unusual: Sequence[Description]) -> Automaton:
    """Infer an automaton of the slot bigrams in `orders` that rejects the `unusual` orders."""
    is_unusual = compile_patterns(map(tuple, unusual)).matches
    usual = [order for order in set(orders) if not is_unusual(order)]
    return _infer_greedily(usual, unusual).automaton if usual else Automaton(1, frozenset(), ())


def format_structure_grammar(structure: Automaton) -> str:
    """Return the production rules of `structure`, naming each state by its incoming slot."""
    rules = structure.to_grammar("document")
    names = {f"document_{edge.target}": f"after_{edge.symbol}" for edge in structure.live_edges}
    distinct = {*names.values(), *structure.symbols}
    is_unique = len(distinct) == len(names) + len(structure.symbols)
    if not is_unique or not all(map(str.isidentifier, distinct)):
        return rules
    return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), rules)


class SlotGrammars:
    """The `automata` of all slots in one transition table, for matching spans in bulk."""

    def __init__(self, automata: Sequence[Automaton], lexicon: Lexicon) -> None:
        self.automata = tuple(automata)
        codes = {symbol: lexicon.get_code(symbol) for dfa in automata for symbol in dfa.symbols}
        self._codes = np.array(sorted({BOUNDARY, *codes.values()}))
        column = {code: index for index, code in enumerate(self._codes.tolist())}
        self._starts = np.cumsum([1, *(dfa.state_count for dfa in automata)])  # state 0 rejects
        self._table = np.zeros((self._starts[-1], len(column)), np.int64)
        self._accepting = np.zeros(self._starts[-1], bool)
        for start, automaton in zip(self._starts.tolist(), automata, strict=False):
            self._accepting[[start + state for state in automaton.accepting]] = True
            for source, symbol, target, _ in automaton.usable_edges:
                self._table[start + source, column[codes[symbol]]] = start + target

    def accepts_spans(self, batch: ClassifiedTokens, spans: SpanArrays) -> Array:
        states = self._starts[spans.slot]
        kernel = select_kernel(_run_automata, 3 * int((spans.end - spans.start).sum()))
        kernel(self._table, self._encode_classes(batch), spans.start, spans.end, states)
        return np.asarray(self._accepting[states])

    def find_matches(self, batch: ClassifiedTokens, slot: int) -> tuple[Array, Array]:
        """Return the longest token range that the grammar of `slot` accepts from each token."""
        symbols, start = self._encode_classes(batch), np.arange(len(batch.tokens))
        states, ends = np.full(len(start), self._starts[slot]), np.zeros(len(start), np.int64)
        for length in range(1, _MAX_MATCH_TOKENS + 1):
            states = self._table[states, symbols[start + length - 1]]
            start, states = start[states > 0], states[states > 0]
            accepted = start[self._accepting[states]]
            ends[accepted] = accepted + length
        return np.flatnonzero(ends), ends[ends > 0]

    def _encode_classes(self, batch: ClassifiedTokens) -> Array:
        codes = np.where(np.isin(batch.classes, self._codes), batch.classes, BOUNDARY)
        return np.searchsorted(self._codes, codes)


def _run_automata(table: Array, symbols: Array, start: Array, end: Array, states: Array) -> None:
    for index in range(len(states)):
        for token in range(start[index], end[index]):
            states[index] = table[states[index], symbols[token]]
