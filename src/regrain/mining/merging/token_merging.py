"""Node merging with tokens as symbols, which finds repeated and optional groups."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import groupby

from regrain.mining.merging.automaton import SymbolAutomaton, iter_bits
from regrain.mining.merging.node_merging import NodeMerger
from regrain.mining.merging.position_constraints import PositionConstraints
from regrain.regular import Expression, choice, get_literal_text, repeat, sequence, to_regex

_MAX_NODES = 600


def merge_tokens(word_counts: Mapping[tuple[Expression, ...], int]) -> Expression:
    """Return one expression that accepts every word of `word_counts`. None is discarded."""
    words: Counter[tuple[Expression, ...]] = Counter()
    for word, count in word_counts.items():
        words[tuple(_join_separators(word))] += count
    tokens = sorted({token for word in words for token in word}, key=to_regex)
    ids = {token: index for index, token in enumerate(tokens)}
    counts = {tuple(ids[token] for token in word): count for word, count in words.items()}
    separators = {ids[token] for token in tokens if _is_separator(token)}
    positions = PositionConstraints(counts, separators, _select_lengths).assign_positions()
    automaton = SymbolAutomaton(sorted(counts), positions, list(map(_is_separator, tokens)))
    result = None
    if len(automaton.nodes) <= _MAX_NODES:
        NodeMerger(automaton).merge_all()
        result = automaton.to_expression(
            lambda n: choice(*(tokens[i] for i in iter_bits(n.symbols)))
        )
    return result or repeat(choice(*tokens), 0 if () in word_counts else 1, None)  # in any order


def _join_separators(word: tuple[Expression, ...]) -> Iterator[Expression]:
    """Join consecutive separators into one token: the slashes of `://` are not those of a path."""
    for is_separator, run in groupby(word, _is_separator):
        tokens = list(run)
        yield from [sequence(*tokens)] if is_separator else tokens


@lru_cache(maxsize=1024)
def _is_separator(token: Expression) -> bool:
    return (text := get_literal_text(token)) is not None and not any(map(str.isalnum, text))


def _select_lengths(lengths: Counter[int]) -> list[int]:
    """Treat two token counts as an optional group, and three or more as a repeated group."""
    if len(lengths) <= 2:
        return sorted(lengths)
    return [length for length, count in lengths.items() if count >= 0.97 * lengths.total()]
