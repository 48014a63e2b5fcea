"""Time and step limits of the search, which runs in short slices and can stop between any two.

Scheduling depends on step counts alone. The clock and SIGINT only terminate the search, so one
that completes or reaches `work_limit` is deterministic.
"""

import signal
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np

from regrain.inference.search.prefix_tree import Array, PrefixTree
from regrain.inference.search.state_merging import STEPS, compute_colours
from regrain.jit import select_kernel

type StopReason = Literal["time_limit", "work_limit", "interrupt"]
type SlicedTask = Generator[None]
"""A coroutine that yields after each slice."""

_MIN_SLICE_STEPS = 2_000
_MAX_SLICE_STEPS = 2_000_000
_ACCESSES_PER_STEP = 3


class SearchBudget:
    """The step count and the stop conditions of one search."""

    def __init__(self, time_limit: float | None, work_limit: int | None) -> None:
        self.steps = 0
        self.interrupted = False
        self.time_limit = time_limit
        self._work_limit = work_limit
        self._start_time = time.monotonic()

    @property
    def elapsed_seconds(self) -> float:
        return time.monotonic() - self._start_time

    def get_stop_reason(self) -> StopReason | None:
        if self.interrupted:
            return "interrupt"
        if self.time_limit is not None and self.elapsed_seconds >= self.time_limit:
            return "time_limit"
        if self._work_limit is not None and self.steps >= self._work_limit:
            return "work_limit"
        return None

    def get_slice_steps(self) -> int:
        """Return the slice length, which grows with `steps` to amortise solver switches."""
        return min(max(self.steps // 8, _MIN_SLICE_STEPS), _MAX_SLICE_STEPS)

    def run(self, kernel: Callable[..., Any], step_estimate: int, arena: Array, *args: Any) -> Any:
        """Call `kernel(arena, *args)`, compiled if `step_estimate` warrants it; count its steps."""
        selected: Any = select_kernel(kernel, step_estimate * _ACCESSES_PER_STEP)
        arena[STEPS] = 0
        if selected is kernel:
            views = (arg.data if isinstance(arg, np.ndarray) else arg for arg in (arena, *args))
            result = kernel(*views)
        else:
            miss_count, start_time = len(selected.stats.cache_misses), time.monotonic()
            result = selected(arena, *args)
            if len(selected.stats.cache_misses) > miss_count:
                # One-time compilation does not count against `time_limit`.
                self._start_time += time.monotonic() - start_time
        self.steps += int(arena[STEPS])
        return result

    def get_colours(self, tree: PrefixTree, arena: Array) -> Array:
        """Return a colour per node of `tree`, equal for the nodes merged in `arena`."""
        colours = np.empty(tree.size, np.int32)
        self.run(compute_colours, tree.size, arena, tree.parent, tree.symbol, colours)
        return colours

    @contextmanager
    def capture_interrupt(self) -> Iterator[None]:
        """Turn the first SIGINT into a stop reason. A second one raises KeyboardInterrupt."""
        default_handler = signal.default_int_handler
        in_main_thread = threading.current_thread() is threading.main_thread()
        if not in_main_thread or signal.getsignal(signal.SIGINT) is not default_handler:
            yield
            return

        def handle_interrupt(*_: object) -> None:
            self.interrupted = True
            signal.signal(signal.SIGINT, default_handler)

        signal.signal(signal.SIGINT, handle_interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, default_handler)
