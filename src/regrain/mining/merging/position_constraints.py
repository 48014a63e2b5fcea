"""The heuristics of unique separators and predominant lengths, as a position for every symbol.

Only nodes of one position may merge. A separator with a fixed count splits the words into zones,
so no loop can contain it. In a zone of predominant length each offset is a separate position, so
it has no loop. Unlike a cycle check, this also prevents merges that would close a loop later.

Two extensions of the paper: zones are split recursively, which keeps the cents of an amount at two
digits; and the last occurrence of a separator that nearly all words contain also splits them, so a
domain keeps at least one dot.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass

type Word = tuple[int, ...]  # symbol IDs
type Position = tuple[Hashable, ...]
type _Slices = list[tuple[Word, int, int]]  # word, start, end

_MIN_PRESENT_FRACTION = 0.85  # of the words, that contain a required separator
_MAX_SURPLUS_FRACTION = 0.08  # of the words, that exceed a separator's fixed count
_MAX_ZONE_DEPTH = 3


@dataclass(frozen=True)
class PositionConstraints:
    word_counts: Mapping[Word, int]
    separators: Collection[int]
    select_lengths: Callable[[Counter[int]], list[int]]  # the predominant ones, from their counts

    @property
    def whole_words(self) -> _Slices:
        return [(word, 0, len(word)) for word in self.word_counts]

    def assign_positions(self) -> dict[Word, list[Position]]:
        """Return the position of each symbol of each word."""
        positions: dict[Word, list[Position]] = {w: [()] * len(w) for w in self.word_counts}
        pending: list[tuple[Position, _Slices, bool]] = [((), self.whole_words, False)]
        while pending:
            zone, slices, is_rigid = pending.pop()
            is_rigid = is_rigid or bool(self.find_lengths(slices))
            can_split = len(zone) < _MAX_ZONE_DEPTH
            fixed, required = self.find_separators(slices) if can_split else ({}, [])
            if not (separators := fixed or required[:1]):
                for word, start, end in slices:
                    for index in range(start, end):
                        positions[word][index] = (*zone, index - start) if is_rigid else zone
                continue
            subzones = defaultdict(list)
            for word, start, end in slices:
                indices = [index for index in range(start, end) if word[index] in separators]
                consumed: Word = ()
                for index in indices if fixed else indices[-1:]:
                    subzones[(*zone, consumed)].append((word, start, index))
                    consumed, start = (*consumed, word[index]), index + 1
                    positions[word][index] = (*zone, consumed, "separator")
                subzones[(*zone, consumed)].append((word, start, end))
            pending.extend((*subzone, is_rigid) for subzone in subzones.items())
        return positions

    def find_lengths(self, slices: _Slices) -> list[int]:
        """Return the predominant lengths of `slices`."""
        lengths: Counter[int] = Counter()
        for word, start, end in slices:
            lengths[end - start] += self.word_counts[word]
        return self.select_lengths(lengths)

    def find_separators(self, slices: _Slices) -> tuple[dict[int, int], list[int]]:
        """Return the fixed counts of separators in `slices`, and the other required separators."""
        histograms: dict[int, Counter[int]] = defaultdict(Counter)
        for word, start, end in slices:
            symbols = word[start:end]
            for symbol in set(symbols).intersection(self.separators):
                histograms[symbol][symbols.count(symbol)] += self.word_counts[word]
        fixed, required, total = {}, [], sum(self.word_counts[word] for word, _, _ in slices)
        for symbol, histogram in sorted(histograms.items()):
            mode = max(sorted(histogram), key=histogram.__getitem__)
            surplus = sum(weight for count, weight in histogram.items() if count > mode)
            is_present = histogram[mode] + surplus >= _MIN_PRESENT_FRACTION * total
            if is_present and surplus <= max(total >= 8, _MAX_SURPLUS_FRACTION * total):
                fixed[symbol] = mode
            elif histogram.total() >= _MIN_PRESENT_FRACTION * total:
                required.append(symbol)
        return fixed, required
