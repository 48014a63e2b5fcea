"""Gap patterns (negative descriptions): words with wildcards, such as `(..., "hour", ...)`.

They are matched by the Shift-And algorithm with one bit per pattern position. Patterns are packed
into masks that fit an int32 entry of the search arena.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from types import EllipsisType

type GapPattern = tuple[str | EllipsisType, ...]

_MASK_BITS = 31
MAX_PATTERN_SYMBOLS = _MASK_BITS - 1


@dataclass(frozen=True)
class BitParallelMatcher:
    """Shift-And matcher of several patterns. Every mask is a set of positions."""

    width: int
    starts: int
    gaps: int
    ends: int
    symbol_masks: dict[str, int]

    def step(self, positions: int, symbol: str) -> int:
        return (positions & self.symbol_masks.get(symbol, 0)) << 1 | positions & self.gaps

    def matches(self, word: Iterable[str]) -> bool:
        positions = self.starts
        for symbol in word:
            positions = self.step(positions, symbol)
        return bool(positions & self.ends)


def count_symbols(pattern: GapPattern) -> int:
    return len(pattern) - pattern.count(...)


def compile_patterns(gap_patterns: Iterable[GapPattern]) -> BitParallelMatcher:
    width = starts = gaps = ends = 0
    symbol_masks: dict[str, int] = {}
    for pattern in gap_patterns:
        starts |= 1 << width
        for part in pattern:
            if isinstance(part, str):
                symbol_masks[part] = symbol_masks.get(part, 0) | 1 << width
                width += 1
            else:
                gaps |= 1 << width
        ends |= 1 << width
        width += 1
    return BitParallelMatcher(width, starts, gaps, ends, symbol_masks)


def pack_patterns(gap_patterns: Sequence[GapPattern]) -> tuple[BitParallelMatcher, ...]:
    """Distribute `gap_patterns` over matchers of at most `_MASK_BITS` positions each."""
    groups: list[list[GapPattern]] = []
    free_bits = 0
    for pattern in gap_patterns:
        width = count_symbols(pattern) + 1
        if width > free_bits:
            groups.append([])
            free_bits = _MASK_BITS
        groups[-1].append(pattern)
        free_bits -= width
    return tuple(map(compile_patterns, groups))
