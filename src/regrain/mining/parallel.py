"""Distributes independent work over processes, where it repays their start-up.

The loky backend of joblib starts fresh interpreters, so it neither forks a threaded process nor
imports the caller's `__main__`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched, chain

lazy import joblib

MIN_WORKER_SECONDS = 2.0
"""The least work for one process. It takes about half a second to import and to load a lexicon."""
_CHUNKS_PER_WORKER = 2  # balances the load; the function is pickled once for each chunk

type _ChunkFunction[T, R] = Callable[[Sequence[T]], Iterable[R]]


def map_chunks[T, R](
    function: _ChunkFunction[T, R], items: Sequence[T], estimated_seconds: float
) -> Iterable[R]:
    """Return the results of `function` on consecutive chunks of `items`, concatenated in order.

    They must not depend on the chunk boundaries. `estimated_seconds` is the CPU time for all items.
    """
    worker_count = min(int(estimated_seconds / MIN_WORKER_SECONDS), len(items))
    if worker_count < 2 or (worker_count := min(worker_count, joblib.cpu_count())) < 2:
        return function(items)
    chunks = batched(items, -(-len(items) // (_CHUNKS_PER_WORKER * worker_count)), strict=False)
    results: Iterator[list[R]] = joblib.Parallel(worker_count, return_as="generator")(
        joblib.delayed(_collect_results)(function, chunk) for chunk in chunks
    )
    return chain.from_iterable(results)


def _collect_results[T, R](function: _ChunkFunction[T, R], chunk: Sequence[T]) -> list[R]:
    return list(function(chunk))
