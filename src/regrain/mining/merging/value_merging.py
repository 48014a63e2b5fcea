"""The paper's algorithm on characters: merge, drop the strings on rare edges, and repeat.

The training set is a bounded sample of the sorted values, so their order does not affect the
result, and the merging time is bounded.
"""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import reduce
from itertools import count, pairwise
from operator import or_
from typing import NamedTuple

from regrain import regular
from regrain.errors import InputError
from regrain.mining.merging.automaton import SymbolAutomaton, SymbolNode, iter_bits
from regrain.mining.merging.node_merging import DEFAULT_THRESHOLD, NodeMerger
from regrain.mining.merging.position_constraints import PositionConstraints, Word

_MAX_STRINGS, _MAX_SYMBOLS, _MAX_STRING_LENGTH = 50, 2000, 200  # in the training set
_RARE_EDGE_FRACTION = 0.04  # of the strings
_RARE_GROUP_FRACTION = 0.10  # of the strings, over all edges between two node groups
_MIN_SUPPORT = 5  # strings, to detect errors or a predominant length
_MAX_DROPPED_FRACTION = 1 / 3
_SEPARATOR = "separator"
_CLASSES = [
    regular.character_ranges([(ord(first), ord(last))])
    for first, last in ("09", "az", "AZ", "ая", "АЯ", "αω", "ΑΩ", "את", "ءي", "٠٩", "ぁん", "ァン")
] + [regular.character_ranges([bounds]) for bounds in ((0x4E00, 0x9FFF), (0xAC00, 0xD7A3))]


class MergeResult(NamedTuple):
    expression: regular.Expression | None  # None if the values have no clear pattern
    dropped: tuple[str, ...]  # the training strings that were classified as errors
    trace: tuple[str, ...]


def merge_values(values: Sequence[str], threshold: float = DEFAULT_THRESHOLD) -> MergeResult:
    """Infer the expression of `values`. Nodes merge while their similarity exceeds `threshold`."""
    if not 0 < threshold < 1:
        raise InputError(f"`threshold` must be between 0 and 1, got {threshold!r}.")
    return _ValueMerger(_sample_strings(sorted(values)), threshold).compute_result()


def _sample_strings(ordered: list[str]) -> list[str]:
    """Return a systematic sample of `ordered`, which preserves the fraction of each format."""
    for size in range(min(len(ordered), _MAX_STRINGS), 0, -1):
        sample = [ordered[(2 * index + 1) * len(ordered) // (2 * size)] for index in range(size)]
        if sum(min(len(value), _MAX_STRING_LENGTH) for value in sample) <= _MAX_SYMBOLS:
            return sample
    return []


def _select_lengths(lengths: Counter[int]) -> list[int]:
    """Return the modes if they cover nearly all strings. Adjacent modes are a range instead."""
    total = lengths.total()
    modes = sorted(length for length in lengths if lengths[length] >= max(2, 0.15 * total))
    coverage = sum(lengths[length] for length in modes)
    are_apart = all(b - a > 2 or (b - a == 2 and not lengths[a + 1]) for a, b in pairwise(modes))
    return modes if total >= _MIN_SUPPORT and are_apart and coverage >= 0.85 * total else []


def _get_symbol_type(char: str) -> str:
    """Return one type for all separators, and one per script and Unicode category."""
    if (category := unicodedata.category(char))[0] not in "LMN":
        return _SEPARATOR
    return f"{unicodedata.name(char, '?').split()[0]} {category}"


class _ValueMerger:
    def __init__(self, strings: list[str], threshold: float) -> None:
        self._strings, self._threshold = strings, threshold
        truncated = [string[:_MAX_STRING_LENGTH] for string in strings]
        self._alphabet = sorted(set("".join(truncated)))
        ids = {char: index for index, char in enumerate(self._alphabet)}
        self._types = list(map(_get_symbol_type, self._alphabet))
        self._separators = {index for index, name in enumerate(self._types) if name == _SEPARATOR}
        self._class_symbols = {cls: sum(1 << ids[c] for c in ids if c in cls) for cls in _CLASSES}
        self._words: dict[int, Word] = dict(enumerate(tuple(ids[c] for c in s) for s in truncated))
        self._trace = ["Training set:", *map(self._format_string, self._words)]

    def compute_result(self) -> MergeResult:
        self._apply_heuristics()
        if (expression := self._infer_expression()) is None:
            self._trace.append("No clear pattern")
        else:
            self._trace.append(f"Regular expression: <{regular.to_regex(expression)}>")
        dropped = tuple(s for index, s in enumerate(self._strings) if index not in self._words)
        return MergeResult(expression, dropped, tuple(self._trace))

    def _infer_expression(self) -> regular.Expression | None:
        run_numbers = count(1)
        while self._words and len(self._words) >= (1 - _MAX_DROPPED_FRACTION) * len(self._strings):
            automaton = self._run_merging(next(run_numbers))
            if outliers := self._find_outliers(automaton):
                self._drop_strings(outliers, "potential data errors")
                continue
            expression = automaton.to_expression(self._get_label)
            try:
                return expression and regular.unambiguous(expression)
            except regular.ExpressionTooLargeError:
                break
        return None

    def _build_constraints(self) -> PositionConstraints:
        return PositionConstraints(Counter(self._words.values()), self._separators, _select_lengths)

    def _apply_heuristics(self) -> None:
        overlong = [i for i, string in enumerate(self._strings) if len(string) > _MAX_STRING_LENGTH]
        self._drop_strings(overlong, "its length")
        constraints = self._build_constraints()
        counts = constraints.find_separators(constraints.whole_words)[0].items()
        unique = "".join(f"<{self._alphabet[symbol]}>" for symbol, n in counts if n == 1)
        self._trace.append(f"Unique separators: {unique}" if unique else "No unique separators")
        modes = "".join(f"<{n}>" for n in constraints.find_lengths(constraints.whole_words))
        self._trace.append(f"Predominant lengths: {modes}" if modes else "No predominant lengths")
        invalid = [i for i, w in self._words.items() if any(w.count(s) != n for s, n in counts)]
        self._drop_strings(invalid, "separator composition")

    def _run_merging(self, run_number: int) -> SymbolAutomaton:
        words, positions = list(self._words.values()), self._build_constraints().assign_positions()
        automaton = SymbolAutomaton(words, positions, self._types)
        merger = NodeMerger(automaton, self._threshold)
        merger.merge_all(self._find_class)
        steps = merger.step_counts
        self._trace.append(
            f"Run {run_number}: Merges: {sum(map(len, words)) - len(automaton.nodes)}; "
            f"Generalizations: {steps['successors']}+{steps['predecessors']};"
            + (f" Backtracks: {steps['backtracks']};" if steps["backtracks"] else "")
        )
        return automaton

    def _find_class(self, symbols: int) -> int:
        """Return the class with six of `symbols`, or four if it is small or widely used."""
        for char_class, members in self._class_symbols.items():
            is_dense = char_class.count <= 10 or members.bit_count() >= 13
            if (symbols & members).bit_count() >= (4 if is_dense else 6):
                return members
        return 0

    def _get_label(self, node: SymbolNode) -> regular.Characters:
        label = regular.characters(self._alphabet[symbol] for symbol in iter_bits(node.symbols))
        classes = (cls for cls, members in self._class_symbols.items() if members & node.symbols)
        return label | next(classes, regular.NOTHING) if node.is_class else label

    def _find_outliers(self, automaton: SymbolAutomaton) -> list[int]:
        """Return the indices of the strings on edges that few strings traverse.

        Errors resemble each other, so edges are also pooled by node group, with a higher limit. A
        spurious separator inherits the edges of the node it merged with, so it is counted apart.
        """
        if (size := len(self._strings)) < _MIN_SUPPORT:
            return []
        edges = []
        pooled: dict[Hashable, int] = defaultdict(int)
        for node in (automaton.start, *automaton.nodes):
            for target, words in node.successors.items():
                edges.append(words)
                pooled[node.group, target.group] |= words
        for bit, word in enumerate(self._words.values()):
            for separator in self._separators.intersection(word):
                pooled[separator] |= 1 << bit
        rare = [words for words in edges if words.bit_count() <= max(1, _RARE_EDGE_FRACTION * size)]
        rare += [w for w in pooled.values() if w.bit_count() <= max(1, _RARE_GROUP_FRACTION * size)]
        outliers = reduce(or_, rare, 0)
        return [index for bit, index in enumerate(self._words) if outliers >> bit & 1]

    def _drop_strings(self, indices: list[int], cause: str) -> None:
        for index in indices:
            del self._words[index]
            self._trace.append(f"String {self._format_string(index)} disqualified due to {cause}")

    def _format_string(self, index: int) -> str:
        text = self._strings[index]
        return f"({index:02})=<{text[:_MAX_STRING_LENGTH]}{'…' * (len(text) > _MAX_STRING_LENGTH)}>"
