"""Rank functions for bottom-k sampling. A rank depends only on the row index.

Ranks are distinct and uniform over the unsigned 64-bit integers. A sample is the rows of lowest
rank, so it is the same for every source and batch size.
"""

from collections.abc import Callable

import polars as pl

type RankFunction = Callable[[pl.Series], pl.Series]


def rank_evenly(rows: pl.Series) -> pl.Series:
    """Fibonacci hashing: the rows of lowest rank are evenly spaced, but not periodic."""
    return rows.reinterpret(signed=False) * _to_uint64(0x9E3779B97F4A7C15)


def rank_randomly(rows: pl.Series) -> pl.Series:
    """SplitMix64, which unlike the hash of polars is the same in every version."""
    bits = rank_evenly(rows + 1)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits // _to_uint64(1 << shift))) * _to_uint64(factor)
    return bits


def find_sample_candidates(rows: pl.Series, size: int, rank: RankFunction) -> pl.Series:
    """Return the indices of the latest `rows` that may be among a table's `size` lowest ranks."""
    fraction = (size + 8 * size**0.5 + 30) / (rows[-1] + 1)
    return (rank(rows) <= _to_uint64(min(int(fraction * 2**64), 2**64 - 1))).arg_true()


def _to_uint64(number: int) -> pl.Series:
    return pl.Series([number], dtype=pl.UInt64)
