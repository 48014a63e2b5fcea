"""Partitions frames by ranges of a key, with a bounded number of rows in memory."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

import polars as pl

from regrain.errors import InputError

MAX_BYTES_IN_MEMORY = 16 << 20
_GROUPS_PER_RUN = 32


def iter_key_ranges(frames: Iterable[pl.DataFrame], key: str) -> Iterator[pl.DataFrame]:
    """Yield the rows of `frames` in ascending, disjoint ranges of the integer column `key`.

    `frames` holds at least one frame. The rows of one range are in no particular order. A large
    input is written as sorted runs, so that a range reads only its own row groups of each run.
    """
    with ExitStack() as stack:
        directory = ""
        buffered: list[pl.DataFrame] = []
        paths: list[Path] = []
        quantiles: list[int] = []
        for frame in frames:
            if sum(part.estimated_size() for part in buffered) > MAX_BYTES_IN_MEMORY:
                run, buffered = pl.concat(buffered).sort(key), []
                group_size = run.height // _GROUPS_PER_RUN + 1
                quantiles += run[key].gather_every(group_size).to_list()
                try:
                    directory = directory or stack.enter_context(
                        tempfile.TemporaryDirectory(prefix="regrain-")
                    )
                    paths.append(Path(directory, f"{len(paths)}.parquet"))
                    run.write_parquet(paths[-1], compression="lz4", row_group_size=group_size)
                except OSError, pl.exceptions.ComputeError:
                    raise InputError(
                        f"The sorted rows do not fit in {tempfile.gettempdir()}. "
                        "Set TMPDIR to a directory with more free space."
                    ) from None
            buffered.append(frame)
        remainder = pl.concat(buffered)
        if not paths:
            yield remainder
            return
        runs = pl.concat([pl.scan_parquet(paths, glob=False), remainder.lazy()])
        bounds = sorted(set(sorted(quantiles)[_GROUPS_PER_RUN::_GROUPS_PER_RUN]))
        for start, end in pairwise([None, *bounds, None]):
            in_range = runs if start is None else runs.filter(pl.col(key) >= start)
            yield (in_range if end is None else in_range.filter(pl.col(key) < end)).collect()
